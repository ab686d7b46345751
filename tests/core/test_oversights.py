"""Warnings, on saving, of steps that would silently do something else."""

from stepwell.core.definitions.automation import Automation
from tests.support.steps import for_each, http, set_

WRITE = {
    "id": "save",
    "type": "database",
    "database": "orders",
    "operation": "insert",
    "values": {"n": 1},
}


def warned_places(*steps):
    automation = Automation.model_validate({"kind": "Automation", "name": "a", "steps": [*steps]})
    problems = list(automation.problems())
    assert all(each.is_warning for each in problems)
    return [each.location for each in problems]


def test_reading_the_rows_of_a_write_that_gives_none_is_warned_of():
    readers = [
        for_each("each", set_("inner", {"rows": "{{steps.save.output}}"})),
        set_("count", {"n": "{{steps.save.detail.count}}"}, after=["save"]),
    ]
    assert warned_places(WRITE, *readers) == []
    assert warned_places(WRITE | {"returning": False}, *readers) == [
        ("steps", 1),
        ("steps", 1, "steps", 0, "values", "rows"),
    ]


def test_a_json_body_with_no_content_type_is_warned_of():
    url, body = "https://h.example", '{"n": "{{trigger.n}}"}'
    assert warned_places(
        http("untyped", url, body=body),
        http("typed", url, body=body, headers={"content-type": "text/plain"}),
        http("prose", url, body="Hi {{trigger.n}}"),
    ) == [("steps", 0, "with", "body")]
