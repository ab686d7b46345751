import json
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from stepwell.core.definitions.automation import RunBucket
from stepwell.core.errors import Failure, Invalid
from stepwell.core.notes import Notes
from stepwell.core.steps.project import ProjectStep
from stepwell.core.steps.wait import WaitStep
from stepwell.core.variables.resolver import Items, Unresolved, Variables
from stepwell.core.variables.strictly import key_of
from stepwell.core.variables.syntax import parse_path
from stepwell.core.variables.urls import resolve_url
from tests.support.values import json_values, texts


def variables(*items, is_strict=False):
    return Variables({"trigger": Items(list(items))}, Notes(), is_strict)


def test_a_whole_expression_keeps_its_type_whatever_spaces_surround_it():
    assert variables({"n": 7}).resolve([" {{trigger.n}} ", "{{ trigger.n }}\n"]) == [7, 7]


def test_inside_text_values_become_json_and_null_becomes_nothing():
    scope = variables(
        {"l": [1, "é"], "o": {"a": None}, "b": True, "z": None, "n": 8202522731445525542}
    )
    text = scope.resolve("{{trigger.l}} {{trigger.o}} {{trigger.b}} <{{trigger.z}}> {{trigger.n}}")
    assert text == '[1,"é"] {"a":null} true <> 8202522731445525542'
    assert scope.notes.warnings == []


def test_one_item_needs_no_index_and_several_do():
    assert variables({"a": 1}).resolve(["{{trigger.a}}", "{{trigger}}"]) == [1, [{"a": 1}]]
    several = variables({"a": 1}, {"a": 2})
    assert several.resolve(["{{trigger[1].a}}", "{{trigger[*].a}}"]) == [2, [1, 2]]


@pytest.mark.parametrize(
    "template",
    [
        "{{trigger.a}}",
        "Hi {{trigger.a}}",
        "{{trigger.a | default(0)}}",
        "{{trigger[0].lines.a}}",
        "{{trigger[*].lines.a | length}}",
    ],
)
def test_a_field_of_several_items_fails_and_names_the_cures(template):
    item = {"a": 1, "lines": [{"a": 1}, {"a": 2}]}
    cures = r"has 2 items.*\[0\]\.a.*\[\*\]\.a.*item\.a in a filter.*perItem.*for_each"
    with pytest.raises(Failure, match=cures) as raised:
        variables(item, item).resolve(template)
    assert (raised.value.code, raised.value.is_permanent) == ("several_items", True)


def test_a_field_of_no_items_is_only_missing():
    assert variables().resolve(["{{trigger.a}}", "{{trigger.a | default(1)}}"]) == [None, 1]


@pytest.mark.parametrize(
    ("template", "message", "expected"),
    [
        ("{{message.t}}/{{message.c}}", {"t": "a", "c": 0}, "a/0"),
        ("{{message.t}}/{{message.c}}", {"t": "a"}, None),
        ("{{message.t}}/{{message.c}}", {"t": "a", "c": None}, None),
        ("{{message.c}}", {"c": " "}, None),
        ("{{message.c | json}}", {"c": None}, None),
        ("{{message.c}}", [{"c": 1}, {"c": 2}], None),
        ("{{message.c | length}}", {"c": []}, "0"),
        ('{{message.t}}/{{message.c | default("")}}', {"t": "a"}, "a/"),
        ("{{message.c}}", {"c": {"id": 1, "name": None}}, '{"id":1,"name":null}'),
        ("", {}, ""),
    ],
)
def test_a_key_with_a_part_that_has_no_value_is_no_key(template, message, expected):
    assert key_of(template, {"message": message}) == expected


@pytest.mark.parametrize(
    ("items", "cause"),
    [([{"c": 1}, {"c": 2}], "trigger has 2 items"), ([{"c": " "}], "missing or empty")],
)
def test_a_concurrency_key_that_cannot_be_made_refuses_the_start(items, cause):
    with pytest.raises(Invalid, match=cause):
        RunBucket(key='shop/{{trigger.c | default("none")}}').key_for(Items(items))


def test_a_path_with_a_blank_part_names_no_file():
    step = {"type": "project", "project": "files", "operation": "get", "path": "a/{{trigger.c}}"}
    assert ProjectStep.model_validate(step).request(variables({"c": " "}))["path"] is None


def test_a_wait_does_not_match_on_half_of_a_value():
    event = {"type": "CUSTOM_PAID", "match": {"message.order": "{{trigger.shop}}/{{trigger.id}}"}}
    step = WaitStep.model_validate({"type": "wait", "event": event})
    with pytest.raises(Failure, match=r"trigger\.id}} is null"):
        step.request(variables({"shop": "north", "id": None}))


def test_quoted_keys_reach_dots_spaces_and_braces():
    scope = variables({"a.b c": {"}}": 1}})
    assert scope.resolve('{{trigger["a.b c"]["}}"]}}') == 1


def test_braces_can_be_written_literally_and_next_to_a_variable():
    assert variables({"a": 1}).resolve('{{"{{"}}x}} {{{trigger.a}}}') == "{{x}} {1}"


def test_an_unresolved_variable_is_left_out_null_or_empty_with_one_warning():
    scope = variables({"a": {}})
    typo = "{{trigger.a.typo}}"
    assert scope.resolve({"key": typo, "list": [typo], "text": f"<{typo}>"}) == {
        "list": [None],
        "text": "<>",
    }
    assert scope.notes.warnings == [f'{typo} is unresolved: trigger.a has no "typo".']


def test_strict_variables_fail_instead():
    with pytest.raises(Failure, match='has no "typo"'):
        variables({}, is_strict=True).resolve("x{{trigger.typo}}")


@given(json_values)
def test_data_comes_through_exactly_and_is_never_evaluated(value):
    resolved = variables({"v": value, "f": "evaluated"}).resolve({"copy": ["{{trigger.v}}"]})
    assert json.dumps(resolved) == json.dumps({"copy": [value]})


@given(texts, json_values)
def test_any_key_can_be_reached_in_quotes(key, value):
    assert variables({key: value}).resolve([f"{{{{trigger[{json.dumps(key)}]}}}}"]) == [value]


@given(
    json_values, st.lists(st.sampled_from([".a", ".5", "[0]", "[-1]", "[*]", '[""]']), max_size=4)
)
def test_no_path_crashes_and_whatever_is_left_out_is_explained(item, segments):
    scope = variables(item)
    value = scope.look_up(parse_path("trigger" + "".join(segments)))
    assert not isinstance(value, Unresolved) or scope.notes.warnings


@pytest.mark.parametrize(
    ("template", "value", "expected"),
    [
        (
            "https://h.example/repos/{{trigger.v}}/issues",
            "a/b c",
            "https://h.example/repos/a/b%20c/issues",
        ),
        (
            "https://h.example/?q={{trigger.v}}",
            "a/b&admin=1#",
            "https://h.example/?q=a%2Fb%26admin%3D1%23",
        ),
        ("https://h.example/{{trigger.v}}", "%2e%2e/x?y", "https://h.example/%252e%252e/x%3Fy"),
        ("{{trigger.v}}/x", "https://h.example/a?b", "https://h.example/a?b/x"),
        (
            "https://{{trigger.v}}.h.example/",
            "other.example/",
            "https://other.example%2F.h.example/",
        ),
        ("https://h.example{{trigger.v}}", "/a b", "https://h.example/a%20b"),
        ("https://api{{trigger.v}}.h.example", 2, "https://api2.h.example"),
    ],
)
def test_in_a_url_a_variable_stays_data(template, value, expected):
    assert resolve_url(template, variables({"v": value})) == expected


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("https://h.example/files/{{trigger.v}}", "a/../../admin"),
        ("https://h.example/files/.{{trigger.v}}/x", "."),
        ("https://h.example/users/{{trigger.v}}/sessions", "."),
        ("https://h.example{{trigger.v}}", ".other.example"),
    ],
)
def test_a_variable_cannot_climb_the_path_or_extend_the_host(template, value):
    with pytest.raises(Failure) as raised:
        resolve_url(template, variables({"v": value}))
    assert raised.value.code == "unsafe_url"


@given(texts, texts)
def test_whatever_goes_into_a_url_reads_back_from_the_same_place(path, query):
    assume(not {".", ".."} & set(path.split("/")))
    template = "https://h.example/a/{{trigger.p}}?q={{trigger.q}}&last=1"
    url = urlsplit(resolve_url(template, variables({"p": path, "q": query})))
    assert (url.netloc, unquote(url.path), url.fragment) == ("h.example", f"/a/{path}", "")
    assert parse_qsl(url.query, keep_blank_values=True) == [("q", query), ("last", "1")]
