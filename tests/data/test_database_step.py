"""The `database` step."""

import asyncio

import asyncpg
import pytest

from tests.support.data import Database, Project, rule
from tests.support.steps import code, condition, for_each, loop, where
from tests.support.waiting import until

COLUMNS = {"id": "text!", "status": "text", "owner": "text"}
ROWS = [
    {"id": "a-", "status": "old", "owner": None},
    {"id": "a-2", "status": "old", "owner": "team-red"},
    {"id": "a-3", "status": "new", "owner": "team-"},
]


@pytest.fixture
def database(api):
    return Database(api, COLUMNS, ROWS)


def test_each_operation_gives_its_rows(api, database):
    run = api.run(
        database.step("insert", "insert", values={"id": "{{trigger.id}}", "status": "new"}),
        database.step("upsert", "upsert", values={"id": "{{trigger.id}}", "owner": "me"}),
        database.step("by-match", "upsert", rule("id", "eq", "c"), values={"status": "new"}),
        database.step("bulk", "upsert", values="{{trigger.rows}}"),
        database.step("update", "update", rule("status", "eq", "old"), values={"owner": None}),
        database.step("delete", "delete", rule("id", "in", "{{steps.update.output[*].id}}")),
        database.step("read", "read", rule("status", "eq", "new"), orderBy="-id", limit=2),
        input={"id": "b", "rows": [{"id": "c", "owner": "you"}, {"status": "keyless"}]},
    )
    assert run.output("upsert") == [{"id": "b", "status": "new", "owner": "me"}]
    assert run.output("delete") == [row | {"owner": None} for row in ROWS[:2]]
    assert run.output("read") == run.output("bulk") + run.output("upsert")
    assert (run.step("read")["detail"]["hasMore"], run.step("read")["warnings"]) == (True, [])
    assert database.column("id") == ["a-3", "b", "c"]


def test_a_rule_without_its_value_matches_nothing_and_warns(api, database):
    rules = [
        rule("owner", "eq", "{{trigger.typo}}"),
        rule("owner", "ne", "{{trigger.typo}}"),
        rule("owner", "eq", "{{trigger.null}}"),
        rule("owner", "notIn", ["x", "{{trigger.typo}}"]),
        rule("owner", "contains", "{{trigger.blank}}"),
        rule("id", "eq", "a-{{trigger.typo}}"),
        rule("id", "eq", "a-{{trigger.null}}"),
        rule("owner", "startsWith", "team-{{trigger.blank}}"),
        rule("owner", "ne", "team-{{trigger.spaces}}"),
        rule("owner", "ne", "{{trigger.spaces}}"),
        rule("owner", "ne", "{{trigger.typo | default(null)}}"),
        rule("owner", "ne", "{{trigger.null | json}}"),
        rule("owner", "notIn", "{{trigger.none}}"),
        rule("owner", "notIn", "{{trigger.people[*].typo}}"),
        rule("owner", "startsWith", "team-{{trigger.none | default('red') | join}}"),
    ]
    old = rule("status", "eq", "old")
    steps = [
        database.step(f"{operation}-{n}", operation, old, each, **fields)
        for n, each in enumerate(rules)
        for operation, fields in [
            ("read", {}),
            ("update", {"values": {"status": "x"}}),
            ("delete", {}),
        ]
    ]
    given = {"null": None, "blank": "", "spaces": "  ", "none": [], "people": [{"id": 1}]}
    run = api.run(*steps, input=given)
    assert (run["status"], database.rows()) == ("FINISHED", ROWS)
    assert all("no row matches" in step["warnings"][-1] for step in run["steps"])
    assert all(step["output"] == [] for step in run["steps"])
    assert "{{trigger.typo}} is unresolved" in run["steps"][0]["warnings"][0]


def test_an_upsert_whose_key_is_unresolved_writes_nothing_and_warns(api, database):
    keys = ["{{trigger.typo}}", "a-{{trigger.typo}}", "{{trigger.null}}", "a-{{trigger.null}}"]
    steps = [
        *(database.step(None, "upsert", values={"id": key, "status": "x"}) for key in keys),
        *(
            database.step(None, "upsert", rule("id", "eq", key), values={"status": "x"})
            for key in keys
        ),
    ]
    run = api.run(*(step | {"id": n} for n, step in enumerate(steps, 1)), input={"null": None})
    assert (run["status"], database.rows()) == ("FINISHED", ROWS)
    assert all("was not written" in step["warnings"][-1] for step in run["steps"])


def test_an_unresolved_value_is_left_out_of_a_write(api, database):
    partly = {"status": "done", "owner": "team-{{trigger.typo}}"}
    run = api.run(
        database.step("some", "update", rule("id", "eq", "a-2"), values=partly),
        database.step("none", "insert", values={"id": "{{trigger.typo}}"}),
        input={},
    )
    assert database.rows() == [ROWS[0], ROWS[1] | {"status": "done"}, ROWS[2]]
    assert "{{trigger.typo}} is unresolved" in run.step("some")["warnings"][0]
    assert run.output("none") == []


def test_if_a_read_finds_none_the_insert_runs(api, database):
    run = api.run(
        database.step("find", "read", rule("id", "eq", "z")),
        condition("none", where("steps.find.output", "empty")),
        database.step("add", "insert", values={"id": "z"}, after=["none.true"]),
    )
    assert (run.output("find"), database.column("id")[-1]) == ([], "z")


def test_a_loop_follows_a_cursor_from_page_to_page(api):
    rows = [{"n": n, "group": n % 2 or None} for n in range(1100)]
    database = Database(api, {"n": "integer", "group": "integer"}, rows)
    cursor = "{{loop.steps.page.detail.nextCursor}}"
    page = database.step("page", "read", orderBy="group", cursor=cursor)
    run = api.run(
        loop("all", page, until=where("steps.page.detail.hasMore", "eq", False), collect=True),
        strictVariables=True,
    )
    assert run.output("all") == rows[1::2] + rows[::2]
    assert (run.step("all")["detail"]["passes"], run["warningCount"]) == (3, 0)


def test_a_step_is_checked_against_the_real_columns_when_it_is_saved(api, database):
    for step, words in [
        (database.step("a", "delete"), "at least one rule"),
        (database.step("a", "update", values={"status": "x"}), "at least one rule"),
        (database.step("a", "read", rule("stauts", "eq", "x")), 'Did you mean "status"?'),
        (database.step("a", "delete", rule("owner", "ne", "")), 'use "empty"'),
        (database.step("a", "insert", values={"ownr": "{{trigger.x}}"}), 'Did you mean "owner"?'),
        (database.step("a", "upsert", values={"status": "x"}), "matches on a unique key"),
        (database.step("a", "read", orderBy="-day"), 'no column "day"'),
        (database.step("a", "read", limit="{{trigger.n}}"), '"limit" must be a whole number'),
        (database.step("a", "read", returning=False), '"read" takes no "returning"'),
    ]:
        response = api.try_apply({"kind": "Automation", "name": "checked", "steps": [step]})
        assert words in response.json()["detail"]


def test_a_secret_is_never_written_to_a_row(stack, api, database):
    secret = api.secret("s3cret-for-a-row")
    values = {"id": "b", "owner": f"Bearer {{{{secrets.{secret}}}}}"}
    run = api.run(database.step("a", "insert", values=values))
    assert '"owner" holds a secret' in run.step("a")["error"]["message"]
    assert (database.rows(), stack.places_holding("s3cret-for-a-row", run)) == (ROWS, [])


def test_a_file_column_gets_a_copy_and_a_text_column_no_file(api):
    database, project = Database(api, {"scan": "file", "note": "text"}), Project(api)
    forged = {"fileId": "1", "name": "x.pdf", "size": 1, "mime": "a/b"}
    made = "{{steps.make.output}}"
    run = api.run(
        code("make", "return api.files.create('a.pdf', b'%PDF')"),
        database.step("copy", "insert", values={"scan": made}),
        database.step("text", "insert", values={"note": made}, after="make"),
        database.step("forged", "insert", values={"scan": forged}, after="make"),
    )
    assert run.step("copy")["detail"]["files"][0]["as"] == 'copy in column "scan"'
    assert ".name, .size or .mime" in run.step("text")["error"]["message"]
    assert run.step("forged")["error"]["message"] == "No access to 'x.pdf'."
    api.run(
        database.step("read", "read"),
        project.step("save", "save", file="{{steps.read.output.scan}}"),
    )
    assert project.content("a.pdf") == b"%PDF"


def test_a_write_happens_once_although_its_worker_is_killed_before_the_record(own_stack):
    """A lock holds item 10 between its insert and its record, which is when everything dies."""
    own_stack.env["STEPWELL_LEASE_SECONDS"] = "2"
    stack = own_stack.start()
    database = Database(stack.api, {"n": "integer"})
    stack.sql("""
        CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN PERFORM pg_advisory_xact_lock(7); RETURN NEW; END'
    """)
    stack.sql("""
        CREATE TRIGGER hold BEFORE INSERT OR UPDATE ON run_steps FOR EACH ROW
        WHEN (NEW.status = 'FINISHED' AND NEW.path ~ '10') EXECUTE FUNCTION hold()
    """)
    each = for_each("each", database.step("add", "insert", values={"n": "{{item}}"}), concurrency=1)
    name = stack.api.automation(each)

    async def run_until_killed():
        holder = await asyncpg.connect(stack.server_env["STEPWELL_DATABASE_URL"])
        await holder.execute("SELECT pg_advisory_lock(7)")
        run = stack.api.start(name, list(range(20)))
        waiting = "SELECT FROM pg_locks WHERE locktype = 'advisory' AND objid = 7 AND NOT granted"
        await asyncio.to_thread(until, lambda: stack.sql(waiting))
        assert database.column("n") == list(range(10))
        stack.kill()
        holder.terminate()
        return run

    run = asyncio.run(run_until_killed())
    database.api = stack.start().api
    assert stack.api.finish(run).output("each") == database.rows() == [{"n": n} for n in range(20)]
