import pytest

from stepwell.core.definitions.automation import Automation
from stepwell.core.definitions.demo_data import propose_demo_data
from stepwell.core.errors import Invalid
from tests.support.steps import code, condition, filter_, for_each, http, loop, set_, where


def proposal(*steps, **fields):
    document = {"kind": "Automation", "name": "flow", "steps": list(steps), **fields}
    return propose_demo_data(Automation.model_validate(document))


def reading(*paths, id_="read", **fields):
    return set_(id_, {f"v{n}": f"{{{{{path}}}}}" for n, path in enumerate(paths)}, **fields)


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (["trigger"], {}),
        (["trigger.buyer", "trigger.buyer.email"], {"buyer": {"email": "someone@example.com"}}),
        (["steps.trigger.output.orderId", "steps.0.output.isPaid"], {"orderId": 1, "isPaid": True}),
        (["trigger[1].total"], [{"total": 100}] * 2),
        (["trigger.tags[-2]"], {"tags": ["example tags"] * 2}),
        (["trigger.rows[*].cells[*].id"], {"rows": [{"cells": [{"id": 1}]}]}),
        (["trigger.a | round(2)", "trigger.b | join", "trigger.c | date", "trigger.d | default(7)"],
         {"a": 1.5, "b": ["example b"], "c": "2027-01-31T09:30:00Z", "d": 7}),
        (['trigger["paid.at"]'], {"paid.at": "2027-01-31T09:30:00Z"}),
    ],
)  # fmt: skip
def test_every_path_gets_a_value_that_suits_its_name(paths, expected):
    assert proposal(reading(*paths)) == expected


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        (where("trigger.x", "eq", False), False),
        (where("trigger.x", "ne", True), False),
        (where("trigger.x", "gt", 99.5), 100.5),
        (where("trigger.x", "in", ["new", "open"]), "new"),
        (where("trigger.x", "notIn", ["closed"]), "example x"),
        (where("trigger.x", "before", "2030-01-02"), "2030-01-01T00:00:00Z"),
        (where("trigger.x", "lengthGt", 1), ["example x"] * 2),
        (where("trigger.x[*].name", "contains", "bug"), [{"name": "bug"}]),
        (where("trigger.x", "lt", "{{trigger.x}}"), 1),
        ({"and": [where("trigger.x", "gte", 5), where("trigger.x", "eq", 20)]}, 20),
    ],
)
def test_a_compared_value_has_the_type_of_the_comparison_and_passes_it(test, expected):
    assert proposal(condition("if", test)) == {"x": expected}


def test_an_item_is_followed_back_to_the_trigger():
    lines = for_each("lines", reading("order.id", "item.sku"), items="{{order.lines}}")
    assert proposal(
        filter_("large", where("item.total", "gte", 250)),
        set_("copy", {"all": "{{steps.large.output.orders}}"}),
        for_each("each", lines, items="{{steps.copy.output.all}}", **{"as": "order"}),
        loop("pages", reading("loop.previous.cursor", id_="page"), initial="{{trigger.start}}"),
    ) == {
        "total": 250,
        "orders": [{"lines": [{"sku": "example sku"}], "id": 1}],
        "start": {"cursor": "example cursor"},
    }


def test_an_item_from_elsewhere_says_nothing_about_the_trigger():
    assert proposal(code("make", "return []"), reading("item.id", perItem=True)) == {}


def test_a_url_and_a_webhooks_response_are_read_too():
    trigger = {"mode": "webhook", "response": {"got": "{{trigger.ref}}"}}
    assert proposal(http("get", "{{trigger.shop}}/orders/{{trigger.slug}}"), trigger=trigger) == {
        "shop": "https://example.com",
        "slug": "example slug",
        "ref": "example ref",
    }


@pytest.mark.parametrize("path", ["[999999999999]", "[999]" * 5, ".a" * 5000], ids=len)
def test_a_path_that_needs_a_huge_value_is_refused(path):
    with pytest.raises(Invalid, match="Write it by hand"):
        proposal(reading(f"trigger{path}"))
