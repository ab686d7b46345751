from concurrent.futures import ThreadPoolExecutor

from tests.support.api import unique
from tests.support.steps import main, set_


def automation(name, n):
    return {"kind": "Automation", "name": name, "steps": [set_("a", {"n": n})]}


def test_apply_is_idempotent_and_shows_the_difference(api):
    name = unique("flow")
    answers = [api.apply(automation(name, n))["changes"][0] for n in (1, 1, 2)]
    assert [each["action"] for each in answers] == ["created", "unchanged", "updated"]
    assert [line for line in answers[2]["diff"].splitlines() if line[0] in "+-"] == [
        "-      n: 1",
        "+      n: 2",
    ]
    assert api.get(f"/v1/automations/{name}")["version"] == 2


def test_a_dry_run_changes_nothing(api):
    name = unique("flow")
    assert api.apply(automation(name, 1), dryRun=True)["changes"][0]["action"] == "created"
    assert api.send("GET", f"/v1/automations/{name}").status_code == 404


def test_apply_is_all_or_nothing_and_names_every_missing_reference(api):
    name, task = unique("flow"), api.template(main("pass"))
    response = api.try_apply(
        automation(name, 1),
        {"kind": "JobTemplate", "name": name, "component": f"{task}x"},
        {"kind": "JobTemplate", "name": task, "component": task, "componentVersion": 9},
        automation(unique("flow"), 1) | {"owner": "nobody-here"},
    )
    errors = response.json()["errors"]
    assert [each["location"][1:] for each in errors] == [
        [1, "component"],
        [2, "componentVersion"],
        [3, "owner"],
    ]
    assert f'Did you mean "{task}"?' in errors[0]["message"]
    assert api.send("GET", f"/v1/automations/{name}").status_code == 404


def test_definitions_in_one_batch_refer_to_each_other_in_any_order(api):
    name = unique("thing")
    applied = api.apply(
        {
            "kind": "JobTemplate",
            "name": name,
            "component": name,
            "principal": {"mode": "serviceAccount", "name": name},
        },
        {"kind": "User", "name": f"{name}-user", "owner": name},
        {"kind": "Component", "name": name, "source": main("pass"), "owner": name},
        {"kind": "ServiceAccount", "name": name},
    )
    assert [change["action"] for change in applied["changes"]] == ["created"] * 4


def test_simultaneous_applies_create_once(api):
    definition = automation(unique("flow"), 1)
    with ThreadPoolExecutor(8) as pool:
        actions = list(pool.map(lambda _: api.apply(definition)["changes"][0]["action"], range(8)))
    assert sorted(actions) == ["created"] + ["unchanged"] * 7


def test_a_deleted_definition_keeps_its_id_and_history_and_can_come_back(api):
    name = api.automation(set_("a"))
    path, run = f"/v1/automations/{name}", api.start(name, wait=60)
    id_ = api.ok("DELETE", path)["id"]
    assert api.send("POST", f"{path}/runs").status_code == 404
    assert [each["id"] for each in api.get("/v1/runs", automation=name)["items"]] == [run["id"]]
    assert api.ok("POST", f"{path}/restore")["id"] == id_
    assert api.start(name, wait=60)["status"] == "FINISHED"


def test_lists_come_a_page_at_a_time_newest_first(api):
    name = api.automation(set_("a"))
    ids = [api.start(name)["id"] for _ in range(3)]
    first = api.get("/v1/runs", automation=name, limit=2)
    second = api.get("/v1/runs", automation=name, limit=2, cursor=first["nextCursor"])
    assert [each["id"] for each in first["items"] + second["items"]] == ids[::-1]
    assert (second["nextCursor"], "steps" in first["items"][0]) == (None, False)
