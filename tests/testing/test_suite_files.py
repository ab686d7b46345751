"""Test files, their mistakes, and the command."""

import re
from xml.etree import ElementTree

import pytest

from stepwell.cli.verdicts import run_tests
from tests.support.stack import ROOT, stepwell
from tests.support.steps import condition, for_each, http, set_, where
from tests.support.suites import complaints, write_suite

STEPS = [
    condition("check", where("trigger.ok", "exists")),
    http("fetch", "https://example.com/?key={{secrets.token}}", after="check.true"),
    for_each("first", set_("inner")),
    for_each("second", set_("inner")),
]
PASSING = {"expect": {"path": ["check"]}}


@pytest.mark.parametrize(
    ("test", "mistake"),
    [
        ({"standins": {}}, 'Did you mean "standIns"?'),
        ({"standIns": {"fecth": {}}}, 'no step "fecth". Did you mean "fetch"?'),
        ({"standIns": {"fetch": {"ouptut": 1}}}, 'Did you mean "output"?'),
        ({"standIns": {"first/inner": [{}, {"eror": "x"}]}}, 'Did you mean "error"?'),
        ({"standIns": {"fetch": 200}}, "a stand-in is an object"),
        ({"standIns": {"fetch": [{}, {}]}}, "gives one answer here"),
        ({"standIns": {"inner": {}}}, '"first/inner" or "second/inner"'),
        ({"standIns": {"check": {}}}, 'needs a "branch"'),
        ({"standIns": {"check": {"branch": 1}}}, 'has no branch "1"'),
        ({"secrets": {"tokne": "x"}}, 'Did you mean "token"?'),
        ({"expect": {}}, "expects nothing"),
        ({"expect": {"outputs": {}, "path": None}}, "expects nothing"),
        ({"expect": {"output": {"fetch": 1}}}, 'Did you mean "outputs"?'),
        ({"expect": {"path": ["check", "fecth"]}}, 'Did you mean "fetch"?'),
        ({"expect": {"path": ["first/inner"]}}, "lists top-level steps"),
        ({"expect": {"outputs": {"frist/inner": []}}}, 'Did you mean "first/inner"?'),
        ({"expect": {"requests": {"fecth": []}}}, 'Did you mean "fetch"?'),
        ({"expect": {"requests": {"check": []}}}, "makes no request"),
        ({"expect": {"branches": {"check": "ture"}}}, 'Did you mean "true"?'),
        ({"expect": {"errors": {"fetch": ""}}}, "cannot be empty"),
    ],
)
def test_a_mistake_is_never_a_test_that_passes(tmp_path, test, mistake):
    assert complaints(tmp_path, STEPS, **PASSING) == ""
    assert mistake in complaints(tmp_path, STEPS, **PASSING | test)


@pytest.mark.parametrize("command", ["test", "validate"])
def test_mistakes_come_with_their_file_and_line(tmp_path, command):
    write_suite(tmp_path, STEPS)
    (tmp_path / "flow.test.yaml").write_text("""\
automation: flow
tests:
  - name: one
    expect:
      outputs:
        fecth.status: 200
---
automation: flwo
tests: [{name: two, expect: {status: ERROR}}]
""")
    (tmp_path / "empty.test.yml").write_text("# later\n")
    result = stepwell(command, ".", cwd=tmp_path)
    assert result.returncode == 1
    assert result.stderr.splitlines()[:-1] == [
        "empty.test.yml: it holds no tests.",
        'flow.test.yaml:6: there is no step "fecth". Did you mean "fetch"?',
        'flow.test.yaml:8: there is no automation "flwo" beside this file. Did you mean "flow"?',
    ]


def test_a_test_needs_only_its_own_automation_to_be_sound(tmp_path):
    write_suite(tmp_path, STEPS, PASSING)
    (tmp_path / "compose.yaml").write_text("services: {a: b: c}")
    (tmp_path / "tests").mkdir()
    assert [each.outcome for each in run_tests([tmp_path / "flow.test.yaml"])] == ["passed"]
    (tmp_path / "flow.test.yaml").rename(tmp_path / "tests" / "flow.test.yaml")
    assert [each.outcome for each in run_tests([tmp_path])] == ["passed"]
    assert "flow.yaml:" in complaints(tmp_path, [set_("a", after="nowhere")], **PASSING)


def test_finding_no_tests_or_no_file_is_a_failure(tmp_path):
    write_suite(tmp_path, STEPS, PASSING)
    for paths in (["flow.yaml"], [".", "absent"]):
        assert [each.outcome for each in run_tests([tmp_path / p for p in paths])] == ["error"]


def test_junit_xml_is_well_formed_whatever_the_text(tmp_path):
    odd = '<a b="&">]]>\0\x1b[31m\uffff'
    failing = {"name": odd, "standIns": {"check": {"error": odd}}, **PASSING}
    write_suite(tmp_path, STEPS, PASSING, failing)
    result = stepwell("test", tmp_path, "--junit", tmp_path / "reports" / "junit.xml")
    assert (result.returncode, result.stdout.splitlines()[-1]) == (1, "1 passed, 1 failed.")
    assert "\x1b" not in result.stdout
    [suite] = ElementTree.parse(tmp_path / "reports" / "junit.xml").getroot()
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["2", "1", "0"]
    assert [[each.tag for each in case] for case in suite] == [[], ["failure"]]
    assert suite[1].get("name") == r'<a b="&">]]>\u0000\u001b[31m\uffff'
    assert suite[1].get("name") in suite[1][0].text


def test_the_examples_pass_without_importing_the_server():
    result = stepwell("test", ROOT / "examples", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert result.returncode == 0, result.stdout
    imported = set(re.findall(r"\| +(\w+)$", result.stderr, re.MULTILINE))
    assert "pydantic_monty" in imported
    assert imported & {"aiohttp", "asyncpg", "fastapi", "httpx", "temporalio"} == set()
