"""What does not depend on the item is worked out once, however many items there are."""

import sys

import pytest

from stepwell.core.interpreter.records import items_of
from stepwell.core.variables.gaps import Gap, Lack, marked
from tests.core.test_interpreter import settled
from tests.support.steps import condition, filter_, for_each, set_, where


def calls_made(step, items):
    """Count the calls of functions that the step takes, which measures work without a clock."""
    calls = 0

    def count(_frame, event, _argument):
        nonlocal calls
        calls += event == "call"

    sys.setprofile(count)
    try:
        record = settled(step, items)
    finally:
        sys.setprofile(None)
    assert (record.status, record.notes.warnings) == ("FINISHED", [])
    return calls


def rows(number):
    return [{"e": f"User{n}@example.com", "tags": [n] * 33} for n in range(number)]


def per_item(template):
    return set_("a", {"v": template}, perItem=True)


JOINED = "{{trigger[*].e | join | length}}"
STEPS = {
    "a whole variable": per_item(JOINED),
    "text": per_item(f"{{{{item.e}}}} of {JOINED}"),
    "beside each item's own list": per_item(["{{item.tags[*] | length}}", JOINED]),
    "many variables": per_item([f'{{{{trigger[*].e | join("{n}") | length}}}}' for n in range(34)]),
    "a comparison's value": filter_("a", where("item.tags[0]", "lt", JOINED)),
    "in": filter_("a", where("item.e", "in", "{{trigger[*].e}}", caseSensitive=False)),
    "contains": filter_("a", where("trigger[*].e", "contains", "{{item.e}}")),
    "a search of joined text": filter_(
        "a", where("item.e", "startsWith", "{{trigger[*].e | join}}")
    ),
    "equal lists": filter_("a", where("trigger[*].e", "eq", "{{trigger[*].e}}")),
    "a body": for_each("a", set_("b", {"v": JOINED})),
    "a condition in a body": for_each(
        "a", condition("b", where("item.e", "in", "{{trigger[*].e}}"))
    ),
}


@pytest.mark.parametrize("name", STEPS)
def test_work_grows_in_step_with_the_items(name):
    _gap_in_use = marked("", Gap(Lack.NULL, "makes every value worth a search"))
    few, many = (calls_made(STEPS[name], rows(number)) for number in (40, 160))
    assert many < 4.1 * few


def test_work_on_a_list_inside_the_only_item_is_shared_too():
    step = for_each(
        "a",
        set_("b", {"v": "{{trigger.rows[*].e | join | length}}"}),
        items="{{trigger.rows}}",
    )
    few, many = (calls_made(step, [{"rows": rows(number)}]) for number in (40, 160))
    assert many < 4.1 * few


def test_shared_work_is_not_mistaken_for_an_items_own():
    items = [{"tags": [n] * 40} for n in range(50)]
    own = for_each(
        "a",
        set_("b", {"tags": "{{item.tags}}"}),
        set_("c", {"v": "{{steps.b.output.tags | json}}"}),
    )
    values = items_of(settled(own, items).output)
    assert values == [{"v": str([n] * 40).replace(" ", "")} for n in range(50)]
