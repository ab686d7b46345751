"""Saving warns of a field that is read from several items, where that can be foreseen."""

import pytest

from stepwell.core.definitions.validation import check
from tests.support.steps import code, condition, filter_, for_each, http, loop, set_, where

TOTAL = {"total": "{{trigger.total}}"}
LARGE = filter_("large", where("item.total", "gt", 1))
UNNAMED = {"type": "set", "values": {"id": 1}}
READ_A = set_("read", {"id": "{{steps.a.output.id}}"})


def read(*match, **fields):
    step = {"id": "a", "type": "database", "database": "orders", "operation": "read"}
    given = {**step, "match": list(match), **fields}
    return {key: value for key, value in given.items() if value is not None}


def warnings(*steps, **fields):
    checked = check([{"kind": "Automation", "name": "a", "steps": list(steps), **fields}])
    assert checked.is_valid, checked.problems
    return checked.problems


def test_a_filter_that_reads_its_own_input_is_told_of_item():
    [warning] = warnings(filter_("large", where("trigger.total", "gt", 1)))
    assert warning.location == (0, "steps", 0, "where", "field")
    assert "write item.total in a filter" in warning.message


@pytest.mark.parametrize(
    "steps",
    [
        [set_("each", TOTAL, perItem=True)],
        [LARGE, for_each("each", set_("inner", TOTAL))],
        [code("a", "return []"), for_each("each", READ_A, items="{{steps.a.output}}")],
        [read(), READ_A],
        [read({"column": "total", "op": "gt", "value": 1}), READ_A],
        [http("a", "https://h.example", paging={"by": "link"}), READ_A],
        [for_each("a", set_("inner")), READ_A],
        [loop("a", set_("inner"), collect=True), READ_A],
        [{"id": "a", "type": "project", "project": "files", "operation": "get"}, READ_A],
    ],
)
def test_a_list_that_is_expected_to_hold_several_needs_an_index(steps):
    [warning] = warnings(*steps)
    assert "may have several items" in warning.message


def test_demo_data_of_several_items_shows_what_the_trigger_will_be():
    trigger = {"mode": "webhook", "demoData": [{}, {}], "response": TOTAL}
    found = warnings(set_("a", TOTAL), trigger=trigger, concurrency={"key": "{{trigger.shop}}"})
    assert [each.location[1] for each in found] == ["steps", "trigger", "concurrency"]


@pytest.mark.parametrize(
    "steps",
    [
        [set_("a", TOTAL)],
        [for_each("each", set_("inner", TOTAL), items="{{trigger.lines}}")],
        [read(), filter_("large", where("item.total", "gt", "{{trigger.total}}"))],
        [read(limit=1), READ_A],
        [read({"column": "id", "value": 1}), READ_A],
        [read(), set_("all", {"a": "{{steps.a.output[*].id}}", "b": "{{steps.a.output[0].id}}"})],
        [read(), condition("one", where("steps.a.output", "lengthEq", 1)), READ_A],
        [read(), LARGE, set_("found", {"id": "{{steps.large.output.id}}"})],
        [for_each("each", set_("a"), READ_A)],
        [read(id=None), for_each("each", UNNAMED, set_("b", {"id": "{{steps.1.output.id}}"}))],
    ],
)
def test_a_list_that_may_well_hold_one_raises_no_alarm(steps):
    assert warnings(*steps) == []
