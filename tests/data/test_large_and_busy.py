"""Databases whose rows are large, or whose table is held for long."""

import asyncio
from contextlib import closing, contextmanager
from http.client import HTTPConnection

import asyncpg

from stepwell.core.databases.cells import CELL_CHARACTERS
from stepwell.resources.databases.table_store import hold_shape
from tests.support.data import Database
from tests.support.waiting import until


def test_a_page_of_large_rows_ends_early_and_says_so(stack, api):
    database = Database(api, {"n": "integer!", "body": "text"})
    stack.sql(
        f'INSERT INTO databases."{database.name}" (n, body) '
        "SELECT generate_series(1, 17), repeat('x', $1)",
        CELL_CHARACTERS,
    )
    page = api.get(f"{database.path}/rows", orderBy="-n")
    assert [row["n"] for row in page["items"]] == list(range(17, 9, -1))
    assert database.column("n", orderBy="-n", cursor=page["nextCursor"], limit=1) == [9]
    written = api.ok("PUT", f"{database.path}/rows", {"rows": [{"n": 17 - n} for n in range(17)]})
    assert (written["count"], written["items"]) == (17, page["items"])
    assert len(database.export().splitlines()) == 18


@contextmanager
def migrating(stack, database):
    with asyncio.Runner() as runner:
        sql = runner.run(asyncpg.connect(stack.server_env["STEPWELL_DATABASE_URL"]))
        try:
            runner.run(sql.execute("BEGIN"))
            runner.run(hold_shape(sql, database.name, to_change=True))
            yield
        finally:
            runner.run(sql.close())


def test_requests_that_wait_for_a_migration_leave_connections_for_the_rest(stack, api):
    busy, other = Database(api, {"n": "integer"}), Database(api, {"n": "integer"}, [{"n": 1}])
    clients = [HTTPConnection(api.url.removeprefix("http://")) for _ in range(30)]
    with migrating(stack, busy):
        for client in clients:
            client.request("GET", f"{busy.path}/rows", None, {"Authorization": f"Bearer {api.key}"})
        until(lambda: stack.sql("SELECT FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"))
        assert api.run(other.step("read", "read")).output("read") == other.rows() == [{"n": 1}]
    for client in clients:
        with closing(client):
            assert client.getresponse().status == 200
