"""What goes into a run comes out exactly."""

import json

import pytest

from tests.support.bulk import whole
from tests.support.steps import code, condition, for_each, http, set_, where

BIG_ID = 8202522731445525542
BOTH_RUNTIMES = [
    code("light", "return api.items"),
    code("full", "return api.items", runtime="cpython"),
]


def nested(levels):
    value = {}
    for _ in range(levels - 1):
        value = {"a": value}
    return value


@pytest.mark.parametrize(
    "item",
    [
        {"id": BIG_ID, "huge": 10**40, "float": 0.1, "whole": 1.0},
        {"nul": "a\0b", "six": "\\u0000", "a\0key": 1, "emoji": "é😀\u2028"},
        {"z": 1, "a": 2, "mm": 3},
        {"body": "{{secrets.token}} {% if %} {{trigger}}"},
        {"text": "x" * 10_000_000},
        nested(200),
    ],
    ids=["numbers", "characters", "key order", "braces", "10 MB", "200 levels"],
)
def test_data_passes_through_every_kind_of_step_exactly(api, receiver, item):
    run = api.run(
        *BOTH_RUNTIMES,
        set_("wrapped", {"v": "{{item}}"}, perItem=True),
        for_each("each", set_("again", {"v": "{{item.v}}"})),
        http("post", receiver.url, method="POST", body="{{steps.each.output.v}}"),
        input=item,
    )
    copies = [
        whole(api, run, "input"),
        run.output("full")[0],
        run.output("each")[0]["v"],
        receiver.requests[0].json,
    ]
    assert {json.dumps(copy) for copy in copies} == {json.dumps(item)}


def test_half_a_surrogate_pair_is_stored_and_read_back(api):
    run = api.run(
        set_("copy", {"v": "<{{trigger.v}}>"}),
        code("full", "return api.items", runtime="cpython"),
        input={"v": "\ud83d"},
    )
    assert run.output("full") == [{"v": "<\ud83d>"}]


def test_a_19_digit_integer_is_exact_in_text_and_comparisons(api):
    run = api.run(
        set_("text", {"v": "id {{trigger.id}}", "n": " {{trigger.id}} "}),
        condition("near", where("trigger.id", "eq", BIG_ID + 1)),
        condition("same", where("trigger.id", "eq", str(BIG_ID))),
        input={"id": BIG_ID},
    )
    assert run.output("text") == [{"v": f"id {BIG_ID}", "n": BIG_ID}]
    assert (run.step("near")["branch"], run.step("same")["branch"]) == ("false", "true")


def test_nul_in_a_result_a_log_and_an_error_is_kept(api):
    run = api.run(
        code("ok", r"print('a\0b'); return ['a\0b', '\\u0000']"),
        code("bad", r"raise ValueError('c\0d')"),
    )
    assert (run.output("ok"), run.step("ok")["detail"]["stdout"]) == (["a\0b", "\\u0000"], "a\0b\n")
    assert "c\0d" in run["error"]["message"]


@pytest.mark.parametrize(
    ("given", "items", "source"),
    [
        (None, [{"demo": 1}], "demo"),
        ({}, [{}], "explicit"),
        ([], [], "explicit"),
        ([1, 2], [1, 2], "explicit"),
    ],
)
def test_explicit_input_always_wins_over_demo_data(api, given, items, source):
    run = api.run(set_("s", {"all": "{{trigger}}"}), trigger={"demoData": {"demo": 1}}, input=given)
    assert (run.output("s"), run.step("s")["input"], run["inputSource"]) == (
        [{"all": items}],
        items,
        source,
    )


def test_an_unresolved_variable_warns_unless_variables_are_strict(api):
    steps = [
        condition("if", where("trigger.n", "eq", 1)),
        set_("other", after=["if.false"]),
        set_(
            "s",
            {"gone": "{{steps.other.output.from}}", "status": "{{steps.other.status}}"},
            after=["if.true", "other"],
        ),
    ]
    loose = api.run(*steps, input={"n": 1})
    assert (loose["status"], loose.output("s")) == ("FINISHED", [{"status": "SKIPPED"}])
    assert loose.step("s")["warnings"] == [
        '{{steps.other.output.from}} is unresolved: step "other" was skipped.'
    ]
    strict = api.run(*steps, input={"n": 1}, strictVariables=True)
    assert (strict["status"], strict.step("s")["error"]["code"]) == ("ERROR", "unresolved_variable")


def test_a_run_knows_its_id_and_its_steps_their_times(api):
    run = api.run(set_("s", {"id": "{{run.id}}", "at": "{{run.startedAt}}"}))
    assert run.output("s") == [{"id": run["id"], "at": run["startedAt"]}]
    step = run.step("s")
    assert (
        run["createdAt"]
        <= run["startedAt"]
        <= step["startedAt"]
        <= step["finishedAt"]
        <= run["finishedAt"]
    )


@pytest.mark.parametrize(
    "step",
    [
        set_("big", {"all": "{{trigger}}"}, perItem=True),
        set_("big", {"text": "{{trigger}}" * 1000}),
        for_each("big", set_("copy", {"all": "{{trigger}}"})),
        code("big", "return 'x' * 70_000_000"),
        code("big", "return 'x' * 70_000_000", runtime="cpython"),
    ],
)
def test_an_output_past_64_mb_fails_its_step(api, step):
    run = api.run(step, input=["x" * 200] * 10_000)
    assert run.step("big")["error"] == {
        "code": "output_too_large",
        "message": "The output is larger than the limit of 64 MB.",
    }


def test_500_steps_run(api):
    chain = [set_(f"c{i}", {"n": i}) for i in range(250)]
    fan = [code(f"f{i}", "return api.items", after=["c249"]) for i in range(249)]
    run = api.run(*chain, *fan, set_("last", after=[step["id"] for step in fan]))
    assert run.step("last")["input"] == [{"n": 249}] * 249


def test_half_a_surrogate_pair_in_the_light_runtime_is_refused_with_the_way_out(api):
    error = api.run(code("a", "return api.input()"), input={"m": "\ud800"}).step("a")["error"]
    assert "cannot take text that holds half of a surrogate pair" in error["message"]
    assert "cpython" in error["message"]
