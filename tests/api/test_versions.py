import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import unique
from tests.support.steps import filter_, for_each, main, set_, where


class Flow:
    """An automation whose one step gives the number that it was last edited to."""

    def __init__(self, api, **fields):
        self.api, self.name = api, unique("flow")
        self.path = f"/v1/automations/{self.name}"
        self.versions = f"{self.path}/versions"
        self.created = self.edit(1, **fields)

    def edit(self, n, **fields):
        steps = fields.pop("steps", [set_("a", {"n": n})])
        document = {"kind": "Automation", "name": self.name, "steps": steps, **fields}
        return self.api.try_apply(document)

    def save(self, **body):
        return self.api.ok("POST", self.versions, body)

    def alias(self, alias, to):
        return self.api.send("PUT", f"{self.versions}/aliases/{alias}", {"to": to})

    def runs(self):
        return self.api.start(self.name, wait=60).output("a")[0]["n"]

    def listed(self, key):
        return [each[key] for each in self.api.get(self.versions)["items"]]


@pytest.fixture
def flow(api):
    return Flow(api)


def test_a_version_is_saved_on_demand_and_never_changes(api, flow):
    assert flow.listed("number") == []
    flow.save(note="First\0é", alias="v1.0")
    flow.edit(2)
    first = api.get(f"{flow.versions}/1")
    assert first == api.get(f"{flow.versions}/v1.0")
    assert (first["note"], first["savedBy"], first["aliases"]) == ("First\0é", "admin", ["v1.0"])
    assert first["definition"]["steps"] == [set_("a", {"n": 1})]


def test_runs_take_the_draft_unless_it_names_a_version_or_an_alias(flow):
    flow.save(alias="live")
    flow.edit(2)
    flow.save()
    flow.edit(3)
    assert flow.runs() == 3
    flow.edit(3, activeVersion=2)
    assert flow.runs() == 2
    flow.edit(3, activeVersion="live")
    assert (flow.runs(), flow.listed("isActive")) == (1, [False, True])
    flow.alias("live", 2)
    assert flow.runs() == 2


def test_a_file_that_names_an_alias_applies_to_an_instance_that_has_never_seen_it(api):
    flow = Flow(api, activeVersion="live")
    assert "becomes version 1" in flow.created.json()["warnings"][0]["message"]
    [warning] = flow.edit(2, activeVersion="live").json()["warnings"]
    assert "runs still take" in warning["message"]
    assert flow.listed("aliases") == [["live"]]
    [mistake] = flow.edit(2, activeVersion="lvie").json()["errors"]
    assert mistake["location"][2:] == ["activeVersion"]
    assert 'Did you mean "live"?' in mistake["message"]
    assert "has no version 2" in Flow(api, activeVersion=2).created.text


def test_restore_replaces_the_draft_and_keeps_newer_versions_and_the_active_one(api, flow):
    flow.save()
    flow.edit(2)
    flow.save()
    flow.edit(3, activeVersion=2)
    token = api.get(flow.path)["version"]
    assert api.send("POST", f"{flow.versions}/1/restore", {"version": token - 1}).status_code == 409
    draft = api.ok("POST", f"{flow.versions}/1/restore", {"version": token})
    assert (draft["steps"], draft["activeVersion"]) == ([set_("a", {"n": 1})], 2)
    assert (draft["version"], flow.listed("number")) == (token + 1, [2, 1])


def test_an_alias_in_use_stays_and_every_move_is_audited(api, flow):
    flow.save(alias="live")
    flow.save(alias="next")
    flow.edit(1, activeVersion="live")
    flow.alias("live", "next")
    removals = [
        api.send("DELETE", f"{flow.versions}/aliases/{a}") for a in ("live", "next", "next")
    ]
    assert [each.status_code for each in removals] == [409, 200, 404]
    assert flow.listed("aliases") == [["live"], []]
    log = api.get("/v1/audit", target=f"automation/{flow.name}")["items"]
    assert [(each["action"], each["detail"]) for each in log[:2]] == [
        ("alias.removed", {"alias": "next", "was": 2}),
        ("alias.set", {"alias": "live", "number": 2, "was": 1}),
    ]


def test_what_cannot_name_a_version_is_refused(api, flow):
    flow.save()
    refused = [("draft", 1), ("7", 1), ("a", True), ("a", 2**40), ("a", 9), ("a", "draft")]
    assert [flow.alias(*each).status_code for each in refused] == [422] * 4 + [404] * 2
    assert api.send("GET", f"{flow.versions}/{'9' * 30}").status_code == 422


def test_moving_an_alias_needs_the_right_to_act_as_the_owner(api, flow):
    flow.save()
    grant = f"automation:{flow.name}:write"
    flow.api = api.account(grants=[grant])
    assert flow.alias("live", 1).status_code == 403
    flow.api = api.account(grants=[grant, "user:admin:run"])
    assert flow.alias("live", 1).status_code == 200


def test_a_version_is_validated_against_what_exists_now(api, flow):
    task = api.template(main("pass"))
    flow.edit(1, steps=[{"type": "job", "template": task}])
    flow.save()
    flow.edit(2)
    flow.save(alias="live")
    assert api.get(f"{flow.versions}/1/validation")["isValid"]
    api.ok("DELETE", f"/v1/job-templates/{task}")
    found = api.get(f"{flow.versions}/1/validation")
    assert (found["isValid"], found["problems"][0]["location"]) == (False, ["steps", 0, "template"])
    assert api.get(f"{flow.versions}/draft/validation")["isValid"]

    assert "version 1 cannot run now" in flow.edit(2, activeVersion=1).json()["detail"]
    flow.edit(2, activeVersion="live")
    assert flow.alias("live", 1).status_code == 422
    assert api.send("POST", f"{flow.versions}/1/restore").status_code == 422
    assert flow.listed("aliases") == [["live"], []]


def test_a_version_that_no_longer_fits_its_database_warns_and_does_not_hold_up_the_draft(api):
    table = {"kind": "Database", "name": unique("db"), "columns": {"old": {"type": "text"}}}
    api.apply(table)
    insert = {"type": "database", "database": table["name"], "operation": "insert"}
    flow = Flow(api, steps=[insert | {"values": {"old": "x"}}], activeVersion="live")
    path = f"/v1/databases/{table['name']}"
    api.ok("PUT", path, api.get(path) | {"columns": {"new": {"type": "text"}}}, allowDataLoss=True)
    [problem] = api.get(f"{flow.versions}/live/validation")["problems"]
    assert problem["location"] == ["steps", 0, "values", "old"]
    warnings = flow.edit(2, activeVersion="live").json()["warnings"]
    assert "version 1 cannot run now" in warnings[0]["message"]


def test_put_takes_what_get_gave_and_a_stale_token_is_a_conflict(api):
    flow = Flow(api, trigger={"mode": "webhook"})
    read = api.get(flow.path)
    saved = api.ok("PUT", flow.path, read | {"description": "Mine"})
    assert saved == api.get(flow.path) | {"warnings": []}
    assert saved["version"] == read["version"] + 1
    for stale in (read, read | {"version": None}):
        assert api.send("PUT", flow.path, stale).status_code == 409
    assert flow.edit(5, version=read["version"]).status_code == 409
    assert api.get(flow.path)["description"] == "Mine"
    assert flow.edit(5, version=saved["version"]).status_code == 200
    latest = api.ok("DELETE", flow.path)
    assert api.send("PUT", flow.path, latest).status_code == 409


def test_put_creates_any_kind_and_locates_mistakes_in_the_body(api):
    path = f"/v1/service-accounts/{unique('account')}"
    assert [api.send("PUT", path, {}).status_code for _ in range(2)] == [201, 409]
    for key, value in (("name", "other"), ("kind", "User"), ("rolse", []), ("owner", "no-one")):
        [mistake] = api.send("PUT", path, {"version": 1, key: value}).json()["errors"]
        assert mistake["location"] == [key]


def test_of_simultaneous_saves_exactly_one_wins(api, flow):
    read = api.get(flow.path)

    def save(n):
        return api.send("PUT", flow.path, read | {"description": str(n)}).status_code

    with ThreadPoolExecutor(8) as pool:
        statuses = list(pool.map(save, range(8)))
    assert sorted(statuses) == [200] + [409] * 7
    assert api.get(flow.path)["description"] == str(statuses.index(200))


def test_a_run_on_proposed_demo_data_leaves_nothing_unresolved(api):
    line = set_("line", {"text": "{{item.price | round(2)}} for {{trigger['the buyer'].email}}"})
    steps = [
        filter_("large", where("item.total", "gt", 100)),
        for_each("each", line, items="{{steps.large.output.lines}}"),
        set_("last", {"tag": "{{steps.trigger.output.tags[1]}}", "ids": "{{trigger.rows[*].id}}"}),
    ]
    name = api.automation(*steps, strictVariables=True)
    proposed = api.get(f"/v1/automations/{name}/demo-data")
    run = api.start(name, proposed["demoData"], wait=60)
    assert (proposed["isProposed"], set(run.statuses.values())) == (True, {"FINISHED"})
    assert run.output("each") == [{"text": "1.50 for someone@example.com"}]
    api.automation(*steps, name=name, trigger={"demoData": {}})
    assert api.get(f"/v1/automations/{name}/demo-data") == {"demoData": {}, "isProposed": False}


def test_versions_from_the_command_line(stack, flow):
    def cli(command, *arguments):
        result = stack.cli("version", command, f"automation/{flow.name}", *arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout

    assert "abc123" in cli("save", "--note", "abc123")
    assert cli("alias", "live", "1").splitlines()[1].split()[:2] == ["1", "live"]
    flow.edit(2)
    assert "n: 1" in cli("show", "live")
    cli("restore", "live")
    assert (flow.runs(), cli("validate", "1")) == (1, "No mistakes.\n")
    cli("unalias", "live")
    assert [each["aliases"] for each in json.loads(cli("list", "--json"))] == [[]]
    flow.edit("{{trigger.id}}")
    assert json.loads(stack.cli("demo-data", flow.name).stdout) == {"id": 1}


def test_a_cursor_past_every_version_lists_them_all(api):
    path = f"/v1/automations/{api.automation(set_('a'))}/versions"
    api.ok("POST", path, {})
    assert [each["number"] for each in api.get(path, cursor=2**40)["items"]] == [1]
