"""Projects, file references, and who may use them."""

from uuid import uuid4

import pytest

from tests.support.api import unique
from tests.support.data import Project, blob_of
from tests.support.hooks import Hook
from tests.support.steps import code, main, set_, where
from tests.support.waiting import until

MAKE = code("make", "return api.files.create('invoice.txt', 'Total: 12 €')")


@pytest.fixture
def project(api):
    return Project(api)


def author(api):
    return api.account(grants=["automation:*:write"])


def test_files_are_uploaded_listed_downloaded_and_deleted(api, project):
    page = project.upload("in/a b#1.html", b"<script>", {"Content-Type": "text/html"})
    project.upload("empty", b"")
    assert (page["name"], page["size"], page["mime"]) == ("a b#1.html", 8, "text/html")
    assert (project.paths(), project.content("empty")) == (["empty", "in/a b#1.html"], b"")
    response = api.send("GET", f"/v1/files/{page['fileId']}", headers={"Range": "bytes=1-6"})
    assert (response.content, response.headers["content-security-policy"]) == (b"script", "sandbox")
    api.ok("DELETE", f"{project.path}/in/a%20b%231.html")
    assert project.paths() == ["empty"]
    assert api.send("GET", f"/v1/files/{page['fileId']}").status_code == 403
    assert api.http.put(f"{project.path}/a//b", content=b"x").status_code == 422


def test_get_gives_references_newest_first_from_a_file_or_a_folder(api, project):
    for path in ("in/a.csv", "in/deep/b.csv", "inbox/c.csv", "in/a.csv"):
        project.upload(path, b"x")
    run = api.run(
        project.step("all", "get"),
        project.step("folder", "get", path="in/"),
        project.step("one", "get", path="{{trigger.path}}"),
        project.step("latest", "get", limit=1),
        project.step("unresolved", "get", path="in/{{trigger.typo}}"),
        project.step("empty", "get", path="in/{{trigger.blank}}"),
        set_("text", {"line": "{{steps.one.output.name}}, {{steps.one.output.mime}}"}),
        input={"path": "inbox/c.csv", "blank": ""},
    )
    paths = {step["id"]: [file.get("path") for file in step["output"]] for step in run["steps"]}
    assert paths["all"] == ["in/a.csv", "inbox/c.csv", "in/deep/b.csv"]
    assert (paths["folder"], paths["latest"]) == (["in/a.csv", "in/deep/b.csv"], ["in/a.csv"])
    assert paths["unresolved"] == paths["empty"] == []
    assert "no file matches" in run.step("empty")["warnings"][-1]
    assert run.output("text") == [{"line": "c.csv, text/csv"}]
    too_many = {"kind": "Automation", "name": "n", "steps": [project.step("a", "get", limit=101)]}
    assert api.try_apply(too_many).status_code == 422


def test_save_replaces_a_file_and_an_earlier_reference_keeps_its_bytes(api, project):
    project.upload("out/7.txt", b"old")
    run = api.run(
        project.step("before", "get"),
        MAKE,
        project.step("save", "save", path="out/{{trigger.n}}.txt", file="{{steps.make.output}}"),
        project.step("filed", "save", path="archive/"),
        project.step("lost", "save", path="out/{{trigger.typo}}.txt"),
        code("read", "return api.files.read(api.items[0]).decode()", after=["before"]),
        input={"n": 7},
    )
    assert (run.output("read"), project.content("out/7.txt")) == (["old"], "Total: 12 €".encode())
    assert (project.paths(), run.output("lost")) == (["archive/7.txt", "out/7.txt"], [])
    assert run.step("save")["detail"]["files"] == [
        {
            "name": "7.txt",
            "size": 13,
            "mime": "text/plain",
            "as": f'saved in project "{project.name}"',
        }
    ]


def test_a_reference_is_good_only_where_its_file_is_within_reach(api, project):
    theirs = Project(api, owner=api.account().name)
    private = theirs.upload("private.txt", b"no")
    another_runs = api.run(MAKE).output("make")[0]
    name = api.automation(project.step("save", "save", path="got", file="{{trigger[0]}}"))
    invented = {"name": "x.pdf", "size": 1, "mime": "application/pdf"}
    for file in (private, another_runs, invented, invented | {"fileId": str(uuid4())}):
        error = api.start(name, file, wait=60).step("save")["error"]
        assert error == {"code": "no_access", "message": f"No access to '{file['name']}'."}
    assert project.paths() == []

    theirs.define(shared=True)
    [saved] = api.start(name, private | {"size": 99, "mime": "a/b"}, wait=60).output("save")
    assert (saved["size"], saved["mime"], project.content("got")) == (2, "text/plain", b"no")
    api.ok("DELETE", f"/v1/projects/{theirs.name}")
    assert api.start(name, private, wait=60)["status"] == "ERROR"


def test_a_shared_project_is_read_by_all_and_written_by_its_owner(api, project):
    project.upload("terms.txt", b"terms")
    other = author(api)
    save = {"kind": "Automation", "name": unique("a"), "steps": [MAKE, project.step("s", "save")]}
    assert other.send("GET", project.path).status_code == 403
    project.define(shared=True)
    name = other.automation(project.step("get", "get"))
    assert other.start(name, wait=60).output("get")[0]["name"] == "terms.txt"
    assert other.try_apply(save).status_code == 403
    assert other.http.put(f"{project.path}/terms.txt", content=b"mine").status_code == 403
    project.define(shared=False)
    assert other.start(name, wait=60).step("get")["error"]["code"] == "no_access"


def test_changes_publish_events_that_can_be_filtered_by_project(api, project):
    name = api.automation(code("read", "return api.files.read(api.input('message')['file']).hex()"))
    only = where("message.project", "eq", project.name)
    api.subscribe({"automation": name}, type="PROJECT_FILE_CREATED", filter=only)
    Project(api).upload("elsewhere", b"\x00")
    project.upload("a", b"\x01")
    project.upload("a", b"\x02")
    assert [run.output("read") for run in until(lambda: api.runs_of(name))] == [["01"]]
    api.ok("DELETE", f"{project.path}/a")
    events = api.get("/v1/event-history", metadata=f"project={project.name}")["items"][::-1]
    assert [each["type"].removeprefix("PROJECT_FILE_") for each in events] == [
        "CREATED",
        "UPDATED",
        "DELETED",
    ]


def test_an_upload_to_a_webhook_is_for_its_own_run_alone(api, project):
    hook = Hook(api, {"mode": "webhook"}, project.step("save", "save", file="{{trigger.scan}}"))
    for _ in range(2):
        hook.post(files={"scan": ("scan.png", b"\xff")})
    runs = api.runs_of(hook.name)
    assert ([run["status"] for run in runs], project.content("scan.png")) == (
        ["FINISHED"] * 2,
        b"\xff",
    )
    assert api.start(hook.name, runs[0]["input"], wait=60)["status"] == "ERROR"


def test_a_component_reads_and_saves_files_with_its_own_rights(api, project):
    project.upload("in.csv", "\ufeffa\nb\n".encode())
    source = main(f"""
        [file] = api.files.get("{project.name}", "in.csv")
        made = api.files.create("n.txt", "|".join(api.files.open(file).read().split()))
        return api.files.save("{project.name}", "out/", made)["path"]
    """)
    job = api.job(source, principal=api.runner(f"project:{project.name}:write"))
    assert (job["result"], project.content("out/n.txt")) == ("out/n.txt", b"a|b")
    assert "may not read project" in api.job(source)["error"]["message"]


def test_content_goes_when_the_last_file_that_has_it_goes(stack, api, project):
    kept, dropped = api.run(MAKE, project.step("save", "save")), api.run(MAKE)
    shared, alone = (blob_of(stack, run.output("make")[0]) for run in (kept, dropped))
    gone = blob_of(stack, project.upload("gone", b"x"))
    api.ok("DELETE", f"{project.path}/gone")
    age = "UPDATE runs SET finished_at = now() - interval '20 years' WHERE id = ANY($1)"
    stack.sql(age, [kept["id"], dropped["id"]])
    target = {"operation": {"purgeHistory": {"olderThan": 19 * 365 * 86400}}}
    api.apply(
        {
            "kind": "Schedule",
            "name": (name := unique("purge")),
            "cron": "0 0 1 1 *",
            "target": target,
        }
    )
    api.ok("POST", f"/v1/schedules/{name}/trigger")
    until(lambda: not alone.exists() and not gone.exists())
    until(lambda: not stack.sql("SELECT FROM errands WHERE subject = $1", shared.name))
    assert project.content("invoice.txt") == "Total: 12 €".encode()


def test_a_shared_project_lets_others_list_projects_only_until_it_is_deleted(api):
    project, stranger = Project(api, shared=True), api.account()
    assert stranger.send("GET", "/v1/projects").status_code == 200
    api.ok("DELETE", f"/v1/projects/{project.name}")
    assert stranger.send("GET", "/v1/projects").status_code == 403
