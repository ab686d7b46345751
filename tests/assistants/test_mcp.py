import json
import subprocess
import sys

import httpx
import pytest
from jsonschema import Draft202012Validator

from tests.support.api import unique
from tests.support.assistant import Assistant
from tests.support.receiver import Reply
from tests.support.steps import code, for_each, main, set_

LONG = 8202522731445525542
PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
ACCEPT = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}


@pytest.fixture
def assistant(api):
    return Assistant(api)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_official_client_builds_runs_mends_and_retries_an_automation(api, receiver, mode):
    author = api.account(roles=["AUTOMATION_ADMIN"])
    assistant, name = Assistant(author, mode), unique("flow")
    receiver.routes["/wrong"] = lambda _: Reply({}, status=404)
    text = f"""
kind: Automation
name: {name}
steps:
  - {{id: note, type: tool, tool: http, with: {{method: POST, url: "{receiver.url}/note"}}}}
  - id: tell
    type: tool
    after: [noet]
    tool: http
    with: {{method: POST, url: "{receiver.url}/wrong", body: {{id: "{{{{trigger.id}}}}"}}}}
"""
    mistake = assistant.refusal("validate_definition", definition=text)
    assert ("steps[1].after" in mistake, 'Did you mean "note"?' in mistake) == (True, True)
    text = f"```yaml{text.replace('noet', 'note')}```"
    assert assistant.call("validate_definition", definition=text)["isValid"]
    assert author.send("GET", f"/v1/automations/{name}").status_code == 404

    assistant.call("save_definition", definition=text)
    failed = assistant.call("start_run", automation=name, input={"id": LONG})
    assert (failed["status"], failed["steps"]["tell"]["status"]) == ("ERROR", "ERROR")

    definition = assistant.call("get_definition", kind="Automation", name=name)["definition"]
    definition["steps"][1]["with"]["url"] = f"{receiver.url}/right"
    assistant.call("save_definition", definition=definition)
    retried = assistant.call("retry_run", id=failed["id"], fromStep="tell", definition="current")
    assert (retried["status"], retried["steps"]["note"]["reused"]) == ("FINISHED", True)
    assert (len(receiver.to("/note")), receiver.to("/right")[0].json) == (1, {"id": LONG})
    assert assistant.call("get_run", id=retried["id"])["input"] == {"id": LONG}
    listed = assistant.call("list_runs", automation=name, status="ERROR")["items"]
    assert [each["id"] for each in listed] == [failed["id"]]

    audited = api.get("/v1/audit", actor=author.name)["items"][::-1]
    assert [each["action"] for each in audited] == [
        *("definition.created", "run.started", "definition.updated", "run.started")
    ]


def test_a_save_needs_the_present_token(api, assistant):
    name = api.automation(set_("a"))
    read = assistant.call("get_definition", kind="Automation", name=name)["definition"]
    blind = {"kind": "Automation", "name": name, "steps": [set_("blind")]}
    assert "exists already" in assistant.refusal("save_definition", definition=blind)
    api.automation(set_("theirs"), name=name)
    assert "has changed since" in assistant.refusal("save_definition", definition=read)
    assert api.get(f"/v1/automations/{name}")["steps"][0]["id"] == "theirs"


@pytest.mark.parametrize(
    ("trigger", "expected"),
    [
        ({}, {"total": 100}),
        ({"trigger": {"mode": "webhook", "demoData": None}}, {"total": 100}),
        ({"trigger": {"demoData": [{"total": LONG}]}}, [{"total": LONG}]),
    ],
)
def test_a_saved_automation_always_has_demo_data(api, assistant, trigger, expected):
    name, where = unique("flow"), {"field": "item.total", "op": "gte", "value": 100}
    steps = [{"id": "large", "type": "filter", "where": where}]
    definition = {"kind": "Automation", "name": name, "steps": steps, **trigger}
    assistant.call("save_definition", definition=json.dumps(definition, indent="\t"))
    assert api.get(f"/v1/automations/{name}")["trigger"]["demoData"] == expected
    run = assistant.call("start_run", automation=name)
    assert (run["inputSource"], len(run["steps"]["large"]["output"])) == ("demo", 1)


def test_every_tool_acts_with_the_callers_own_rights(api):
    name, template = api.automation(set_("a")), api.template(main("pass"))
    run, job = api.start(name, wait=60), api.start_job(template)
    mine = api.automation(set_("a"))
    assistant = Assistant(api.account(grants=[f"automation:{mine}:run"]))
    definition = {"kind": "Automation", "name": mine, "steps": [set_("b")], "version": 1}
    refused = {
        "get_definition": {"kind": "Automation", "name": name},
        "validate_definition": {"definition": definition},
        "save_definition": {"definition": definition},
        "start_run": {"automation": name},
        "get_run": {"id": run["id"]},
        "list_runs": {"automation": name},
        "retry_run": {"id": run["id"], "fromStep": None},
        "cancel_run": {"id": run["id"]},
        "start_job": {"template": template},
        "retry_job": {"id": job["id"]},
        "run_job_now": {"id": job["id"]},
        "cancel_job": {"id": job["id"]},
        "get_job": {"id": job["id"]},
        "list_jobs": {"template": template},
    }
    for tool, arguments in refused.items():
        assert "That needs the grant" in assistant.refusal(tool, **arguments), tool
    listed = assistant.call("list_definitions", kind="Automation")["items"]
    assert [each["name"] for each in listed] == [mine]
    guide = assistant.text("get_guide")
    assert (mine in guide, name in guide, template in guide) == (True, False, False)
    tools = assistant.session(lambda client: client.list_tools()).tools
    assert {each.name for each in tools} - set(refused) == {
        *("list_definitions", "get_guide", "get_schema")
    }
    assert {each.name for each in tools if not each.annotations.read_only_hint} == {
        *("save_definition", "start_run", "retry_run", "cancel_run"),
        *("start_job", "retry_job", "run_job_now", "cancel_job"),
    }


def test_no_secret_and_no_hooks_key_is_shown(api, assistant):
    value, name = unique("value"), unique("flow")
    steps = [set_("a", {"v": f"{{{{secrets.{api.secret(value)}}}}}"})]
    definition = {"kind": "Automation", "name": name, "trigger": {"mode": "webhook"}}
    said = assistant.text("save_definition", definition={**definition, "steps": steps})
    said += assistant.text("get_definition", kind="Automation", name=name)
    said += assistant.text("start_run", automation=name) + assistant.text("get_guide")
    hook = api.get(f"/v1/automations/{name}")["hook"]
    assert [each in said for each in (hook["url"], "***", hook["key"], value)] == [
        *(True, True, False, False)
    ]


def test_a_job_is_started_once_for_a_key_and_shows_its_result_and_log(api, assistant):
    template = api.template('def main(api):\n    print("hello")\n    return api.input("n")')
    asked = {"template": template, "input": {"n": LONG}, "idempotencyKey": "once", "wait": 50}
    job = assistant.call("start_job", **asked)
    assert (job["status"], job["result"], job["log"]["lines"]) == ("FINISHED", LONG, ["hello"])
    assert assistant.call("start_job", **asked)["id"] == job["id"]
    assert assistant.call("get_job", id=job["id"], select="result") == LONG
    assert len(assistant.call("list_jobs", template=template)["items"]) == 1


def test_a_large_run_is_cut_to_fit_and_any_part_of_it_can_be_selected(api, assistant):
    run = api.run(
        code("many", 'return [{"n": n, "text": "x" * 100} for n in range(5000)]'),
        code("some", "return api.items[:1000]"),
        for_each("each", set_("inner", {"twice": "{{item}}"}), items=[7, 8]),
    )
    text = assistant.text("get_run", id=run["id"])
    steps = json.loads(text.partition("\n\nThis was cut")[0])["steps"]
    assert len(text) < 41_000
    assert steps["many"]["output"].startswith("[cut: ")
    *kept, mark = steps["some"]["output"]
    assert mark == f"[cut: {1000 - len(kept):,} more items]"
    assert steps["each"]["output"] == [{"twice": 7}, {"twice": 8}]
    rest = assistant.call("get_run", id=run["id"], select="steps/many/output", offset=4998)
    assert [each["n"] for each in rest] == [4998, 4999]
    assert assistant.call("get_run", id=run["id"], inside="each/1", select="steps/inner/input") == [
        8
    ]
    assert 'Did you mean "many"?' in assistant.refusal("get_run", id=run["id"], select="steps/mny")


def test_a_definition_is_given_whole_or_not_at_all(api, assistant):
    whole, huge = (api.automation(set_("a", {"v": "x" * size})) for size in (100_000, 300_000))
    read = assistant.call("get_definition", kind="Automation", name=whole)
    assert read["definition"]["steps"][0]["values"]["v"] == "x" * 100_000
    assert "stepwell export" in assistant.refusal("get_definition", kind="Automation", name=huge)


def test_schemas_stand_alone(assistant):
    for of, name, good, bad in [
        ("step", "filter", {"type": "filter", "where": {"field": "item", "op": "empty"}}, {}),
        ("step", "for_each", for_each("a", set_("b")), {"type": "for_each"}),
        ("kind", "Automation", {"kind": "Automation", "name": "a", "steps": [{}]}, {"name": 1}),
    ]:
        validator = Draft202012Validator(assistant.call("get_schema", of=of, name=name))
        assert (validator.is_valid(good), validator.is_valid(bad)) == (True, False)
    assert (
        "url" in assistant.call("get_schema", of="tool", name="http")["inputSchema"]["properties"]
    )


@pytest.mark.parametrize(
    ("tool", "arguments", "words"),
    [
        ("get_schema", {"of": "step", "name": "foreach"}, 'Did you mean "for_each"?'),
        ("get_schema", {"of": "tool", "name": "a\x00.b"}, "tool"),
        ("get_run", {"id": "seven"}, "id: "),
        ("start_run", {"automaton": "a"}, 'Did you mean "automation"?'),
        ("start_run", {"automation": "a", "input": '{"a": 1}'}, "JSON inside a string"),
        ("list_definitions", {"kind": "secret"}, '"Automation"'),
        ("save_definition", {"definition": "a: 1\n---\nb: 2"}, "line 3: a second definition"),
        ("save_definition", {"definition": "just words"}, "one object"),
        ("save_definition", {"definition": {"kind": "Automation", "trigger": 1}}, "trigger: "),
    ],
)
def test_bad_arguments_are_tool_errors_that_say_what_to_mend(assistant, tool, arguments, words):
    assert words in assistant.refusal(tool, **arguments)


def test_a_call_needs_no_session_and_takes_only_json_numbers(api):
    call = {"name": "start_run", "arguments": {"automation": "a", "input": [float("nan")]}}
    response = api.send("POST", "/mcp", {**PING, "method": "tools/call", "params": call}, ACCEPT)
    assert "mcp-session-id" not in response.headers
    assert "NaN is not a JSON number" in response.json()["result"]["content"][0]["text"]


def test_only_a_key_opens_it_and_only_to_a_bounded_body(api):
    assert api.send("POST", "/mcp", PING, ACCEPT).status_code == 200
    assert api.send("POST", "/mcp", {**PING, "x": "x" * 6_000_000}, ACCEPT).status_code == 413
    assert api.send("POST", "/mcp", PING, {**ACCEPT, "Origin": api.url}).status_code == 403
    assert api.send("GET", "/mcp").status_code == 405
    with httpx.Client(base_url=api.url, headers=ACCEPT, trust_env=False) as browser:
        assert browser.post("/mcp", json=PING).status_code == 401
        token = api.ok("POST", "/v1/accounts/admin/sign-in-links")["token"]
        csrf = browser.post("/v1/session", json={"token": token}).json()["csrfToken"]
        refused = browser.post("/mcp", json=PING, headers={"X-CSRF-Token": csrf})
        assert (browser.get("/v1/me").status_code, refused.status_code) == (200, 401)


def test_the_api_starts_without_importing_the_library():
    program = "import sys, stepwell.api.app; sys.exit('mcp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
