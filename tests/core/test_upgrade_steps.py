"""What `stepwell doctor` says of steps that do more than they did in the last release."""

import pytest

from stepwell.core.definitions.automation import Automation
from stepwell.core.definitions.component import Component
from stepwell.doctor.upgrade.steps import CHECKS
from tests.support.data import rule
from tests.support.steps import code, for_each, http, loop, main, set_


def database(operation, *match, **fields):
    step = {"id": "a", "type": "database", "database": "orders", "operation": operation}
    return step | ({"match": list(match)} if match else {}) | fields


def said_of(definition):
    return [sentence for check in CHECKS for sentence in check(definition)]


def automation(step):
    return Automation.model_validate({"kind": "Automation", "name": "flow", "steps": [step]})


PAGE = database("read", cursor="{{loop.steps.a.detail.nextCursor}}")


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (loop("all", PAGE), ['Loop "all"', "50,000 rows", '"maxPasses"']),
        (loop("all", PAGE | {"limit": 10}, maxPasses=3), ["after 30 rows"]),
        (for_each("each", database("read")), ['Step "each/a"', '"limit: 500"']),
        (database("delete", rule("status", "eq", "old")), ['Step "a"', '"returning: false"']),
        (database("insert", values="{{trigger}}"), ['"returning: false"']),
        (code("a", "return api.database.read('orders')"), ['Line 2 of step "a"', "cursor=None"]),
        (code("a", "return api.files.get('scans')"), ["limit=100"]),
        (set_("a", timeout=1), ['Step "a"', '"timeout" of 1 s']),
    ],
)
def test_a_step_that_is_touched_is_named_with_its_cure(step, words):
    [sentence] = said_of(automation(step))
    assert [each for each in words if each not in sentence] == []


@pytest.mark.parametrize(
    "step",
    [
        loop("all", PAGE, maxPasses=100_000),
        database("read", limit=500),
        database("read", cursor=None),
        database("delete", rule("status", "eq", "old"), returning=False),
        database("delete", rule("id", "eq", "{{trigger.id}}")),
        database("insert", values={"id": "{{trigger.id}}"}),
        code("a", "return api.database.read('orders', cursor=None), api.files.read(api.items)"),
        http("a", "https://shop.example") | {"timeout": 1},
    ],
)
def test_a_step_that_is_not_touched_is_not_named(step):
    assert said_of(automation(step)) == []


def test_a_component_that_reads_with_no_limit_is_named():
    source = main("return api.database.read('orders')")
    [sentence] = said_of(Component(kind="Component", name="report", source=source))
    assert sentence.startswith("Line 2 of the source reads every matching row")
