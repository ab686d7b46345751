import json

import pytest

from tests.support.api import unique
from tests.support.model import CREDITS, PATH, Model, calls, prompt_in, says
from tests.support.steps import set_

GREET = set_("greet", {"text": "Hello, {{trigger.name}}"})


def drafts(name, *steps, notes="", **fields):
    definition = {"kind": "Automation", "name": name, "steps": steps, **fields}
    return says({"yaml": json.dumps(definition), "notes": notes})


def design(api, agent, headers=None, wait=60, **body):
    body = {"description": "Greet people.", "agent": agent, **body}
    return api.ok("POST", "/v1/designs", body, headers, wait=wait)


def database(api, **fields):
    name = unique("table")
    api.apply({"kind": "Database", "name": name, "columns": {"total": {"type": "text"}}, **fields})
    return name


def read(table):
    return {"id": "read", "type": "database", "database": table, "operation": "read"}


def test_a_draft_is_mended_as_its_caller_billed_to_them_and_never_saved(stack, api, receiver):
    author, name = api.account(grants=["automation:flow-*:write"]), unique("flow")
    theirs, mine = database(api), database(api, owner=author.name)
    trigger = {"mode": "schedule", "cron": "* * * * *"}
    model = Model(
        receiver,
        says({"yaml": "steps: [", "notes": ""}),
        drafts(name, GREET, schedule="daily"),
        drafts(name, GREET, read(theirs)),
        drafts(name, GREET, read(mine), trigger=trigger, owner="admin", notes="Check the time."),
    )
    agent = model.agent(api, shared=True, tools=["http"], instructions="Prefer short names.")
    asked = {"description": unique("wish"), "headers": {"Idempotency-Key": "once"}}
    made = design(author, agent, **asked)

    assert (made["status"], made["notes"]) == ("FINISHED", "Check the time."), made
    assert made["definition"] == {
        "kind": "Automation",
        "name": name,
        "trigger": {
            **trigger,
            "demoData": {"name": made["definition"]["trigger"]["demoData"]["name"]},
        },
        "steps": [GREET, read(mine)],
    }
    instructions, _, *others = model.requests[-1]["messages"]
    for words, told in zip(
        ["line 1", 'unknown key "schedule"', "may not read"], others[1::2], strict=True
    ):
        assert words in told["content"]
    known = [mine, '"total"', "slack.post", "flow-*", "Prefer short names.", theirs]
    assert [each in instructions["content"] for each in known] == [True] * 5 + [False]
    assert not any(request.get("tools") for request in model.requests)

    assert design(author, agent, **asked)["id"] == made["id"]
    assert (len(model.requests), made["credits"]) == (4, 4 * CREDITS)
    assert author.get("/v1/credits")["items"][0]["spent"] == 4 * CREDITS
    assert stack.sql("SELECT FROM definitions WHERE name = $1", name) == []
    audited = api.get("/v1/audit", actor=author.name)["items"]
    assert [each["action"] for each in audited] == ["run.started"]
    assert api.account().send("GET", f"/v1/designs/{made['id']}").status_code == 403
    assert (
        author.get(f"/v1/runs/{made['id']}/definition")["definition"]["steps"][0]["agent"] == agent
    )
    author.apply({**made["definition"], "trigger": {}})


def test_a_new_draft_never_takes_the_name_of_an_automation(api, receiver):
    name = api.automation(set_("old"))
    api.ok("DELETE", f"/v1/automations/{api.automation(set_('old'), name=f'{name}-2')}")
    made = design(api, Model(receiver, drafts(name, GREET, version=1)).agent(api))
    assert (made["definition"]["name"], "version" in made["definition"]) == (f"{name}-3", False)


def test_a_change_keeps_the_name_and_the_token_and_leaves_the_saved_one_alone(api, receiver):
    name = api.automation(set_("old"), trigger={"mode": "webhook"}, layout={"old": [1, 2]})
    before = api.get(f"/v1/automations/{name}")
    model = Model(receiver, drafts("renamed", set_("old"), GREET, activeVersion=1))
    made = design(api, model.agent(api), automation=before)
    assert "id: old" in prompt_in(model.requests[0])
    assert before["hook"]["key"] not in json.dumps([model.requests, api.reread(made)])
    assert api.get(f"/v1/automations/{name}") == before
    saved = api.ok("PUT", f"/v1/automations/{name}", made["definition"])
    assert (len(saved["steps"]), saved["layout"], saved.get("activeVersion")) == (
        *(2, {"old": [1, 2]}, None),
    )


def test_a_model_that_cannot_mend_fails_with_the_validators_words_and_can_be_retried(api, receiver):
    role = {"kind": "User", "name": unique("user"), "roles": ["INSTANCE_ADMIN"]}
    model = Model(
        receiver,
        calls(("http", {"url": f"{receiver.url}/called"})),
        says({"yaml": json.dumps(role), "notes": ""}),
    )
    failed = design(api, model.agent(api, tools=["http"]))
    assert (failed["status"], failed["definition"], len(model.requests)) == ("ERROR", None, 6)
    assert '"kind" must be "Automation"' in failed["error"]["message"]
    assert receiver.to("/called") == []
    model.script = [drafts(unique("flow"), GREET)]
    assert api.get(f"/v1/designs/{api.retry(failed)['id']}")["definition"]["steps"] == [GREET]


def test_a_design_outlives_its_worker_and_repeats_no_answer(own_stack, receiver):
    api = own_stack.start().api
    response = api.send("POST", "/v1/designs", {"description": "Greet people."})
    assert (response.status_code, "kind: Agent, name: designer" in response.text) == (404, True)

    gate = receiver.hold(PATH)
    model = Model(receiver, drafts("greet"), lambda _: gate.wait() and drafts("greet", GREET))
    model.agent(api, name="designer")
    wish = unique("wish")
    begun = api.ok("POST", "/v1/designs", {"description": wish})
    receiver.wait_for(PATH, 2)
    own_stack.kill()
    gate.set()
    made = own_stack.start().api.get(f"/v1/designs/{begun['id']}", wait=120)
    assert (made["definition"]["steps"], made["credits"]) == ([GREET], 2 * CREDITS)
    assert [len(each["messages"]) for each in model.requests] == [2, 4, 4]
    assert set(own_stack.places_holding(wish, made)) <= {"payloads", "run_steps"}


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"description": " "}, '"description"'),
        ({"automation": {"name": "no name"}}, "a name is up to 100"),
        ({"automation": {"name": "mine", "description": "x" * 200_001}}, "200,000 bytes"),
        ({"automation": {"name": "theirs"}}, "automation:theirs:write"),
        ({}, "may not create automations"),
    ],
)
def test_a_request_that_could_not_succeed_costs_nothing(api, receiver, body, words):
    model = Model(receiver, drafts("greet", GREET))
    body = {"description": "Greet people.", "agent": model.agent(api, shared=True), **body}
    assert words in api.account().send("POST", "/v1/designs", body, wait=60).json()["detail"]
    assert model.requests == []


def test_the_command_prints_yaml_that_applies(stack, api, receiver, tmp_path):
    name, file = unique("flow"), tmp_path / "draft.yaml"
    model = Model(receiver, drafts(name, GREET, notes="All \x1b[2Jset."))
    agent = model.agent(api)
    result = stack.cli("design", "Greet people.", "--agent", agent)
    assert result.stderr.startswith("All [2Jset.\nwarning: trigger.demoData"), result.stderr
    file.write_text(result.stdout)
    model.script = [drafts("other", GREET, set_("more"))]
    file.write_text(stack.cli("design", "Add a step.", "--agent", agent, "--change", file).stdout)
    assert stack.cli("apply", file).returncode == 0
    assert api.start(name, wait=60).statuses == {"greet": "FINISHED", "more": "FINISHED"}
