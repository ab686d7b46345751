import json
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given
from ruamel.yaml import YAML

from stepwell.core.documents import yaml_events, yaml_reader
from stepwell.core.documents.json_reader import read_json
from stepwell.core.documents.yaml_reader import read_yaml
from stepwell.core.documents.yaml_writer import write
from tests.support.values import json_values


def value_of(text):
    [node], remarks = read_yaml(text)
    assert remarks == []
    return node.value


def mistakes_in(text):
    return [(each.line, each.message) for each in read_yaml(text)[1] if not each.is_warning]


@pytest.mark.parametrize(
    "text",
    [
        "2027-01-31",
        "2027-01-31T09:30:00Z",
        "01234",
        "09:30",
        "no",
        "on",
        "0x1F",
        "0o17",
        "1_000",
        "+48123456789",
        "1234e56",
        ".inf",
        "1.2.3",
        "=",
        "a#b",
    ],
)
def test_what_would_not_come_back_as_written_stays_text(text):
    assert value_of(f"v: {text}") == {"v": text}


def test_plain_numbers_booleans_and_null_keep_their_types():
    parsed = value_of("[8202522731445525542, -0.5, 1.5e3, true, null, '5', !!str 6]")
    assert json.dumps(parsed) == '[8202522731445525542, -0.5, 1500.0, true, null, "5", "6"]'


def test_keys_are_always_text():
    assert value_of("{1: a, true: b, 2027-01-01: c}") == {"1": "a", "true": "b", "2027-01-01": "c"}


@pytest.mark.parametrize(
    "line",
    [
        "v: {{trigger.n}}",
        "v: {{ trigger.n }} and more",
        "v: {url: https://h.example/{{trigger.n}}}",
        "v: [{{trigger.n}}]",
        "v: */5 * * * *",
        "v: * * * * *",
        "v: {cron: */5 * * * *}",
        "v: Issue #{{n}}",
        "v: Issue #42",
        "v: #fff",
        "v: Issue # {{trigger.n}} is open",
        "v: 2027 #{{trigger.n}}",
        "v: &copy; 2027",
        "v: {total: 1,250.00}",
        "v: {note: Hello, world}",
        "v: Note: read this",
        "v: @here",
        "v: !important",
        "v: 0.12345678901234567890123",
    ],
)
def test_what_needs_quotes_gets_a_message_that_says_so(line):
    [(number, message)] = mistakes_in(f"first: 1\n{line}\nlast: 2\n")
    assert number == 2
    assert "quote" in message.lower()


def test_comments_are_not_mistaken_for_text():
    assert value_of("a: b  # uses {{trigger.x}} later\nc: 5 #five\nd: 'x' #1\n") == {
        "a": "b",
        "c": 5,
        "d": "x",
    }


def test_a_word_after_a_hash_gets_a_warning():
    _, [remark] = read_yaml("text: Post to #general")
    assert remark.is_warning
    assert '"Post to #general"' in remark.message


def test_every_mistake_in_a_file_is_found_at_once():
    found = mistakes_in("a: {{x}}\nb: 1\nb: 2\nc: */5 * * * *\n---\nd: {{y}} z\n")
    assert sorted(line for line, _ in found) == [1, 3, 4, 6]
    assert 'duplicate key "b", also on line 2' in dict(found)[3]


def test_a_tab_is_named():
    assert "tab" in mistakes_in("a:\n\tb: 1\n")[0][1]


def test_empty_documents_are_passed_over():
    nodes, remarks = read_yaml("---\n---\n# nothing\n---\na: 1\n...\n---\n")
    assert ([node.value for node in nodes], remarks) == ([{"a": 1}], [])


def test_anchors_and_merges_work():
    assert value_of("a: &x {p: 1, q: 2}\nb: {<<: *x, q: 3}")["b"] == {"p": 1, "q": 3}


def test_aliases_that_multiply_are_refused():
    levels = "".join(f"k{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}*a{i}]\n" for i in range(12))
    assert "aliases expand" in mistakes_in(f"k0: &a0 [x]\n{levels}")[0][1]


def test_nesting_past_the_limit_is_refused():
    assert "200 levels" in mistakes_in("[" * 5000)[0][1]


@given(json_values)
def test_what_is_written_reads_back_exactly(value):
    assert json.dumps(value_of(write([{"v": value}]))) == json.dumps({"v": value})


@given(json_values)
def test_json_reads_as_json_does(value):
    for options in ({"indent": "\t"}, {"ensure_ascii": False, "separators": (",", "\n:")}):
        [node], remarks = read_json(json.dumps({"v": value}, **options))
        assert (json.dumps(node.value), remarks) == (json.dumps({"v": value}), [])


@pytest.mark.parametrize(
    "text",
    ['{"a": [1 2]}', '{"a": NaN}', '{"a":}', '{"a": 1 // note\n}', '{"a": 1, "a": 2}', "{'a': 1}"],
)
def test_broken_json_is_not_guessed_at(text):
    assert len(read_json(text)[1]) == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("%YAML 1.3\n---\na: 1", "not valid YAML"),
        ('a: "\\U00110000"', "not valid YAML"),
        ("a:\xa01\nb: 2", "no-break space"),
    ],
)
def test_odd_files_get_a_message(text, cause):
    assert cause in mistakes_in(text)[0][1]


def as_the_slow_parser_reads(text):
    with patch.object(yaml_reader, "events_in", YAML(typ="safe", pure=True).parse):
        return read_yaml(text)


@pytest.mark.parametrize(
    "text",
    [
        "a: {url: http://h.example:80/?q=1, b: [x:y, :z]}\nc: 1 #5",
        'a: 1\nb: "\\ud83d\\ude00"\nc: [é😀, x] #1',
        "a:\tb",
        "a: x\u2028y\nb: 1",
        "a: &x.y 1\nb: *x.y\nc: &x?y 2",
        "a: 1\n*x: 2",
        "a: [!t :b, ? :c]",
        "|\n- a",
        "- <<: \n- b",
        "%YAML 1.2\n---\na: 1",
        "a:\n  - b\n c: {{d}}\ne: 'f",
        "a: |#x\n  b",
        "a: 1\nb: \x07",
    ],
)
def test_the_fast_parser_changes_no_value_message_or_line(text):
    assert read_yaml(text) == as_the_slow_parser_reads(text)


def test_ordinary_files_need_only_the_fast_parser(monkeypatch):
    monkeypatch.delattr(yaml_events, "YAML")
    files = list((Path(__file__).parents[2] / "examples").rglob("*.yaml"))
    assert files
    assert [each for each in files if not read_yaml(each.read_text())[0]] == []


@pytest.mark.parametrize("ending", ["  - a: {{b}}\n c", "  - a: 1\n\tb: 2", "  - !tag a #1"])
def test_the_slow_parser_is_spared_the_entries_before_a_mistake(monkeypatch, ending):
    entries = "".join(f"  - id: s{n}\n    with:\n      a: [1, 2] # Why.\n" for n in range(100))
    text = "a: 1\n---\n" * 50 + f"kind: Automation\nsteps:\n{entries}{ending}"
    expected, lengths, parse = as_the_slow_parser_reads(text), [], YAML.parse
    monkeypatch.setattr(
        YAML, "parse", lambda self, text: lengths.append(len(text.split())) or parse(self, text)
    )
    assert read_yaml(text) == expected
    assert expected[1]
    assert 0 < max(lengths) < 50
