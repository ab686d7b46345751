import pytest
from hypothesis import given
from hypothesis import strategies as st

from stepwell.core.definitions.validation import check
from tests.support.steps import code, condition, filter_, for_each, http, loop, set_, where
from tests.support.values import json_values

YES = where("trigger.ok", "eq", True)


def automation(*steps, **fields):
    return {"kind": "Automation", "name": "flow", "steps": list(steps), **fields}


def messages(*steps, warnings=False):
    return [
        each.message for each in check([automation(*steps)]).problems if each.is_warning == warnings
    ]


def reads(variable):
    return {"v": f"{{{{{variable}}}}}"}


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([set_("a", perItme=True)], 'unknown key "perItme". Did you mean "perItem"?'),
        ([{"type": "filter", "wher": YES}], 'unknown key "wher". Did you mean "where"?'),
        ([{"type": "foreach"}], 'Did you mean "for_each"?'),
        ([set_("a"), set_("a")], 'duplicate step id "a"'),
        ([set_(2), {"type": "set", "values": {}}], 'duplicate step id "2"'),
        ([set_("a"), for_each("b", set_("a"))], 'duplicate step id "a"'),
        ([set_(1), for_each("b", {"type": "set", "values": {}})], 'duplicate step id "1"'),
        ([set_("trigger")], "the id of the trigger"),
        (
            [set_("each"), set_("tell", after=["eahc"])],
            'step "tell" follows "eahc", which does not exist. Did you mean "each"?',
        ),
        ([set_("a", after=["b"]), set_("b")], "cycle: a → b → a"),
        ([set_("a", after=["a"])], "cycle: a → a"),
        ([condition("if", YES), set_("a", after=["if.ture"])], 'Did you mean "true"?'),
        ([set_("a"), set_("b", after=["a.true"])], '"a" has no branches'),
        ([set_("a"), for_each("b", set_("c", after=["a"]))], "only its siblings"),
        ([set_("a"), set_("b", reads("steps.a.output"), after=["trigger"])], "not upstream"),
        ([for_each("a", set_("b")), set_("c", reads("steps.b.output"))], "inside another step"),
        ([set_("a"), set_("b", reads("steps.a.outptu"))], 'Did you mean "output"?'),
        ([set_("a"), set_("b", reads("a.x"))], 'Did you mean "steps.a.output"?'),
        ([set_("a", reads("item.x"))], '"item" is out of scope'),
        ([for_each("a", set_("b", reads("loop.index")))], '"loop" is out of scope'),
        ([for_each("a", set_("b"), items="{{item.x}}")], '"item" is out of scope'),
        ([for_each("a", set_("b"), items="trigger.x")], "variable in braces"),
        ([set_("a", reads("secrets"))], "must name one secret"),
        ([set_("a", reads("trigger.a + 1"))], "nothing in it is calculated"),
        ([set_("a", {"v": "{{trigger.a"})], "never closed"),
        ([set_("a", {"{{trigger.a}}": 1})], "a key cannot hold a variable"),
        ([condition("a", where("{{trigger.x}}", "exists"))], "without braces"),
        ([condition("a", where("trigger.x", "notEmtpy"))], 'Did you mean "notEmpty"?'),
        ([condition("a", where("trigger.x", "eq"))], 'needs a "value"'),
        ([condition("a", where("trigger.x", "regex", r"(a)\1"))], "not valid RE2"),
        ([condition("a", where("trigger.x", "before", "01/02/2027"))], "needs a date"),
        ([loop("a", set_("b"), maxPasses=100_001)], "less than or equal to 100000"),
        ([http("a", "https://h.example", metod="POST")], 'Did you mean "method"?'),
        ([http("a", 5)], "Put it in quotes"),
        ([{"type": "tool", "tool": "http"}], '"url" is required'),
        ([code("a", "import socket")], 'no module "socket". Set "runtime: cpython"'),
        ([code("a", "return (")], "line 2 of the code"),
        ([{"type": "code", "source": "x = 1"}], "def main(api)"),
        ([set_(f"s{i}") for i in range(501)], "the limit is 500"),
    ],
)
def test_a_mistake_is_named_once_with_its_likely_fix(steps, expected):
    [message] = messages(*steps)
    assert expected in message


def test_mistakes_of_shape_do_not_hide_mistakes_in_the_graph():
    found = check(
        [
            automation(
                {"id": "a", "type": "fliter"},
                condition("b", YES, colour="red"),
                set_("c", reads("steps.d.output"), after=["b.maybe"]),
                for_each("d", set_("e", after=["nowhere"]), concurency=2),
                descripton="",
            )
        ]
    ).problems
    assert sorted(each.location[1:] for each in found) == [
        ("descripton",),
        ("steps", 0, "type"),
        ("steps", 1, "colour"),
        ("steps", 2, "after", 0),
        ("steps", 2, "values", "v"),
        ("steps", 3, "concurency"),
        ("steps", 3, "steps", 0, "after", 0),
    ]


def test_a_body_sees_the_steps_and_names_around_it():
    inner = for_each(
        "lines",
        set_(
            "line",
            {
                "all": [
                    "{{order.id}}",
                    "{{item}}",
                    "{{steps.head.output}}",
                    "{{steps.first.output}}",
                    "{{loop.steps.orders.output}}",
                ]
            },
        ),
    )
    orders = for_each("orders", set_("head"), inner, **{"as": "order"})
    until = where("steps.orders.output", "empty")
    assert (
        messages(
            set_("first"),
            loop("again", orders, until=until),
            filter_("last", where("item", "exists")),
        )
        == []
    )


def test_a_join_on_only_some_branches_gets_a_warning():
    fetch = set_("fetch", after=["trigger"])
    [warning] = messages(
        condition("ok", YES), fetch, set_("j", after=["ok.true", "fetch"]), warnings=True
    )
    assert '"ok" takes "false"' in warning
    assert "join: any" in warning


@pytest.mark.parametrize(
    "steps",
    [
        [set_("a", after=["ok.true"]), set_("b", after=["ok.false"]), set_("j", after=["a", "b"])],
        [set_("a", after=["ok.true"]), set_("b", after=["ok.true"]), set_("j", after=["a", "b"])],
        [set_("a", after=["trigger"]), set_("j", after=["ok.true", "a"], join="any")],
    ],
)
def test_a_join_that_does_what_it_seems_to_gets_none(steps):
    assert messages(condition("ok", YES), *steps, warnings=True) == []


def test_a_name_defined_twice_is_a_mistake():
    [problem] = check(
        [{"kind": "User", "name": "x"}, {"kind": "ServiceAccount", "name": "x"}]
    ).problems
    assert (problem.location, problem.message) == ((1, "name"), 'the account "x" is defined twice.')


@pytest.mark.parametrize(
    ("groups", "loops", "is_valid"),
    [(50, 16, True), (51, 0, False), (190, 0, False), (0, 17, False), (0, 95, False)],
)
def test_nesting_has_limits(groups, loops, is_valid):
    test = YES
    for _ in range(groups):
        test = {"not": test}
    step = condition("a", test)
    for number in range(loops):
        step = for_each(f"each{number}", step)
    assert ["nest" in each and "limit" in each for each in messages(step)] == [True] * (
        not is_valid
    )


_KEYS = [
    "id",
    "after",
    "where",
    "values",
    "steps",
    "items",
    "with",
    "tool",
    "source",
    "cases",
    "until",
    "as",
]
_TYPES = ["condition", "filter", "switch", "set", "code", "tool", "for_each", "loop"]
_steps = st.recursive(
    json_values,
    lambda inner: st.lists(
        st.builds(
            lambda type_, keys: {"type": type_, **keys},
            st.sampled_from(_TYPES),
            st.dictionaries(
                st.sampled_from(_KEYS), inner | st.sampled_from([YES, "http", "1"]), max_size=3
            ),
        ),
        max_size=3,
    ),
    max_leaves=8,
)


@given(_steps)
def test_any_document_is_either_usable_or_explained(steps):
    checked = check([{"kind": "Automation", "name": "flow", "steps": steps}])
    if checked.is_valid:
        assert len(checked.definitions[0].body.steps) == len(steps)
    else:
        assert all(problem.message for problem in checked.problems)
