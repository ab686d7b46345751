"""The doctor names stored definitions that the rules for variables are likely to touch."""

import pytest

from stepwell.core.definitions.validation import DEFINITION
from stepwell.doctor.upgrade.variables import CHECKS
from tests.support.steps import filter_, for_each, http, set_, where
from tests.support.tools import tool

URL = "https://h.example/orders"
JSON = {"content-type": "application/json"}
GET_FILES = {"id": "get", "type": "project", "project": "files", "operation": "get"}


def findings(*steps, **fields):
    document = {"kind": "Automation", "steps": list(steps)} if steps else {}
    definition = DEFINITION.validate_python({"name": "stored", **document, **fields})
    return [sentence for check in CHECKS for sentence in check(definition)]


@pytest.mark.parametrize(
    ("step", "cure"),
    [
        (http("a", URL, method="DELETE", query={"c": "{{trigger.c}}"}), "default(null)"),
        (tool("a", "webhook.send", {"url": URL + "?c={{trigger.c}}"}), "default(null)"),
        (tool("a", "shop.orders_delete", {"customer": "{{trigger.c}}"}), "default(null)"),
        (set_("a", {"name": "{{steps.get.output.name}}"}), "steps.get.output[0].name"),
        (filter_("a", where("item.to", "notIn", "{{trigger.blocked}}")), "default([])"),
        (filter_("a", {"not": where("item.to", "eq", "{{trigger.me}}")}), "give it a default"),
        (filter_("a", where("item.to", "contains", "{{item.q}}")), 'default("")'),
        (filter_("a", where("item.id", "regex", "/^inv/i")), "(?i)^inv"),
        (filter_("a", where("item.tags", "lengthGt", 0, type="list")), 'Leave out "type"'),
        (http("a", URL, headers=JSON, body='{"a": {{trigger.a}}}'), "as one variable"),
        (http("a", URL, method="PUT", body="{{steps.get.output[0]}}"), "| json"),
    ],
)
def test_each_finding_names_the_step_and_the_cure(step, cure):
    [sentence] = findings(GET_FILES, step)
    assert sentence.startswith('Step "a" ')
    assert cure in sentence


@pytest.mark.parametrize(
    "step",
    [
        http("a", URL, query={"c": "{{trigger.c}}"}),
        http("a", URL + "/{{trigger.id}}?key={{secrets.key}}", method="DELETE"),
        http("a", URL, method="DELETE", query={"c": "{{trigger.c | default(null)}}"}),
        tool("a", "shop.orders_list", {"customer": "{{trigger.c}}"}),
        filter_("a", where("item.to", "in", "{{item.allowed}}")),
        filter_("a", where("item.to", "notIn", ["b"])),
        filter_("a", where("item.to", "endsWith", "@{{item.domain}}")),
        filter_("a", where("item.to", "contains", '{{item.q | default("")}}')),
        http("a", URL, headers=JSON, body='{"a": {{trigger.a | json}}}'),
        http("a", URL, method="POST", body="{{trigger}}"),
    ],
)
def test_what_is_not_touched_is_not_named(step):
    assert findings(step) == []


def test_inner_steps_and_filters_outside_steps_are_named_too():
    pattern = where("item.id", "regex", "/^inv/i")
    inner = {"type": "filter", "where": pattern}
    assert findings(for_each("each", inner))[0].startswith('Step "each/1" ')
    event = {"kind": "Event", "type": "CUSTOM_A", "target": {"automation": "a"}}
    [sentence] = findings(**event, filter={**pattern, "field": "message.id"})
    assert sentence.startswith('Its "filter" ')


def test_a_poll_whose_json_body_has_no_content_type_is_named():
    request = {"url": URL, "method": "POST", "body": '{"since": "{{cursor}}"}'}
    [sentence] = findings(kind="Provider", poll={"request": request})
    assert sentence.startswith('Its "poll" escapes the variables in its JSON body')
    plain = {**request, "headers": {"content-type": "text/plain"}}
    assert findings(kind="Provider", poll={"request": plain}) == []
