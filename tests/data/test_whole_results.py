"""Reads and writes give all of their rows, or fail."""

import asyncio

import asyncpg
import pytest

from stepwell.core.databases.cells import CELL_CHARACTERS
from stepwell.core.databases.definition import Database as Definition
from stepwell.core.jsonvalue import encode
from stepwell.db.transactions import kept_alive
from stepwell.resources.databases.table_store import Table
from stepwell.resources.definitions.store import parse
from tests.support.bulk import whole
from tests.support.data import Database, Project, rule
from tests.support.steps import code, filter_, main, set_, where
from tests.support.suites import complaints

EVERY_ROW = rule("n", "gte", 0)


def numbered(stack, api, size, body="NULL"):
    database = Database(api, {"n": "integer!", "body": "text"})
    stack.sql(
        f'INSERT INTO databases."{database.name}" (n, body) '
        f"SELECT generate_series(0, {size - 1}), {body}"
    )
    return database


def numbers(rows):
    return [row["n"] for row in rows]


@pytest.fixture
def too_large(stack, api):
    return numbered(stack, api, 17, f"repeat('x', {CELL_CHARACTERS})")


def test_none_of_600_opt_outs_gets_past_a_filter_on_them(stack, api):
    opt_outs = numbered(stack, api, 600)
    allowed = where("item.n", "notIn", "{{steps.opt-outs.output[*].n}}")
    run = api.run(
        opt_outs.step("opt-outs", "read"),
        code("everyone", "return [{'n': n} for n in range(602)]"),
        filter_("allowed", allowed),
    )
    assert (numbers(run.output("allowed")), run["warningCount"]) == ([600, 601], 0)


def test_one_plain_read_gives_a_whole_table_in_order(stack, api):
    step = api.run(numbered(stack, api, 51_000).step("all", "read", orderBy="-n")).step("all")
    assert numbers(whole(api, step, "output")) == list(range(51_000))[::-1]
    assert step["detail"] == {"count": 51_000, "hasMore": False, "nextCursor": None}


def test_a_limit_or_a_cursor_key_asks_for_a_page_whatever_the_cursor_is(stack, api):
    database = numbered(stack, api, 501)
    run = api.run(
        database.step("limit", "read", limit=500),
        database.step("null", "read", cursor=None),
        database.step("unresolved", "read", cursor="{{trigger.cursor}}"),
        input={},
    )
    for step in run["steps"]:
        assert (numbers(step["output"]), step["detail"]["hasMore"]) == (list(range(500)), True)
    assert [len(step["warnings"]) for step in run["steps"]] == [0, 0, 1]


@pytest.mark.parametrize("returning", [True, False])
def test_a_write_counts_every_row_and_gives_them_all_or_none(api, returning):
    database, rows = Database(api, {"n": "integer!", "body": "text"}), range(700, 0, -1)
    run = api.run(
        database.step("insert", "insert", values="{{trigger}}", returning=returning),
        database.step("upsert", "upsert", values="{{trigger}}", returning=returning),
        database.step("update", "update", EVERY_ROW, values={"body": "x"}, returning=returning),
        database.step("delete", "delete", EVERY_ROW, returning=returning),
        input=[{"n": n} for n in rows],
    )
    for step in run["steps"]:
        assert numbers(step["output"]) == (list(rows) if returning else [])
        assert step["detail"] == {"count": 700}
    assert (database.rows(), run["warningCount"]) == ([], 0)


def test_the_rows_of_a_write_that_gives_none_are_unresolved(stack, api):
    run = api.run(
        numbered(stack, api, 2).step("drop", "delete", EVERY_ROW, returning=False),
        set_("read", {"rows": "{{steps.drop.output}}"}),
    )
    [warning] = run.step("read")["warnings"]
    assert (run.output("read"), 'has "returning: false"' in warning) == ([{}], True)


def test_rows_of_many_batches_reach_the_next_step_with_a_secret_masked(stack, api):
    database, secret = numbered(stack, api, 10_000, "repeat('x', 200)"), api.secret("x" * 200)
    values = {"rows": "{{steps.drop.output | length}}", "key": f"{{{{secrets.{secret}}}}}"}
    run = api.run(database.step("drop", "delete", EVERY_ROW), set_("read", values))
    assert run.output("drop") == [{"n": n, "body": "***"} for n in range(10_000)]
    assert run.output("read")[0]["rows"] == 10_000


def test_rows_that_are_too_large_for_an_output_fail_a_read_and_roll_back_a_write(api, too_large):
    run = api.run(
        too_large.step("read", "read"),
        too_large.step("limit", "read", limit=17, after=[]),
        too_large.step("delete", "delete", EVERY_ROW, after=[]),
        too_large.step("upsert", "upsert", values="{{trigger}}", after=[]),
        code("code", f"api.database.read('{too_large.name}')", after=[]),
        input=[{"n": n} for n in range(18)],
    )
    errors = {step["id"]: step["error"]["message"] for step in run["steps"]}
    assert all("larger than the limit of 64 MB" in each for each in errors.values())
    assert all("a page at a time" in errors[each] for each in ("read", "limit", "code"))
    assert all('"returning: false"' in errors[each] for each in ("delete", "upsert"))
    again = api.run(too_large.step("delete", "delete", EVERY_ROW, returning=False))
    assert again.step("delete")["detail"] == {"count": 17}


def test_a_write_is_rolled_back_if_only_its_escapes_make_it_too_large(stack, api):
    database = numbered(stack, api, 3, f"repeat(chr(1), {CELL_CHARACTERS})")
    step = api.run(database.step("drop", "delete", EVERY_ROW)).step("drop")
    assert ('"returning: false"' in step["error"]["message"], step["detail"]) == (True, {})
    assert stack.sql(f'SELECT count(*) FROM databases."{database.name}"')[0][0] == 3


def test_postgresql_measures_rows_of_every_type_closely_and_never_too_high(stack, api):
    row = {
        "text": "żółw",
        "integer": -17,
        "decimal": "0.50",
        "boolean": False,
        "datetime": "2027-01-31T09:30:00Z",
        "json": {"a": [1, None]},
        "file": Project(api).upload("a", b""),
    }
    columns = {type_: type_ for type_ in row}
    database = Database(api, columns, [row, {"text": None}])
    table = Table(None, parse(encode(database.definition(columns)).decode(), Definition))
    [[measured]] = stack.sql(f"SELECT sum({table.encoded_size}) FROM {table}")
    assert 0 <= len(encode(database.rows())) - measured < 30


@pytest.mark.parametrize("runtime", ["light", "cpython"])
def test_code_reads_every_row_unless_it_asks_for_a_page(stack, api, runtime):
    body = f"""
        name = "{numbered(stack, api, 600).name}"
        reads = [api.database.read(name), api.database.read(name, cursor=None)]
        return [[len(each["items"]), bool(each["nextCursor"])] for each in reads]
    """
    assert api.run(code("a", body, runtime=runtime)).output("a") == [[600, False], [500, True]]


def test_code_is_warned_of_a_rule_that_has_no_value(stack, api):
    database = numbered(stack, api, 2)
    body = f"return [api.database.delete('{database.name}', {rule('n', 'ne', None)}) for _ in 'ab']"
    warning = 'api.database.delete: The rule on "n" has no value, so no row matches.'
    assert api.run(code("a", body)).step("a")["warnings"] == [warning]
    job = api.job(main(body), principal=api.runner(f"database:{database.name}:write"))
    assert (api.logs(job), database.column("n")) == ([f"warning: {warning}"], [0, 1])


def test_code_gets_every_file_of_a_project_unless_it_gives_a_limit(api):
    project = Project(api)
    body = f"""
        file = api.files.create("a.txt", "a")
        for n in range(101):
            api.files.save("{project.name}", f"{{n}}.txt", file)
        return [len(api.files.get("{project.name}")), len(api.files.get("{project.name}", limit=3))]
    """
    assert api.run(code("a", body)).output("a") == [101, 3]


def test_under_stepwell_test_a_write_that_returns_nothing_only_counts_its_stand_in(tmp_path):
    drop = {"id": "drop", "type": "database", "database": "orders", "operation": "delete"}
    steps = [
        drop | {"match": [EVERY_ROW], "returning": False},
        set_("told", {"count": "{{steps.drop.detail.count}}"}),
    ]
    stand_ins = {"drop": {"output": [{"n": 1}, {"n": 2}]}}
    expect = {"outputs": {"drop": [], "told": [{"count": 2}]}}
    assert complaints(tmp_path, steps, standIns=stand_ins, expect=expect) == ""


def test_a_transaction_outlasts_its_idle_limit_while_its_process_is_busy(stack, monkeypatch):
    monkeypatch.setattr("stepwell.db.transactions._PING_SECONDS", 0.01)

    async def after_slow_work():
        url = stack.server_env["STEPWELL_DATABASE_URL"]
        limit = {"idle_in_transaction_session_timeout": "1s"}
        sql, other = await asyncpg.connect(url, server_settings=limit), await asyncpg.connect(url)
        try:
            async with sql.transaction():
                await kept_alive(sql, other.execute("SELECT pg_sleep(1.2)"))
                return await sql.fetchval("SELECT 'open'")
        finally:
            await asyncio.gather(sql.close(), other.close())

    assert asyncio.run(after_slow_work()) == "open"
