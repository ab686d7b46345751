"""Stepwell behind PgBouncer."""

import asyncio

import pytest
from yarl import URL

from stepwell.core.errors import SetupError, Unavailable
from stepwell.db.connecting import Connector
from stepwell.db.database import Database
from stepwell.db.startup import check_connection
from tests.support.pgbouncer import pgbouncer
from tests.support.steps import set_
from tests.support.updates import following


@pytest.fixture
def pooled(stack, tmp_path):
    with pgbouncer(stack.server_env["STEPWELL_DATABASE_URL"], tmp_path) as urls:
        yield urls


def test_an_installation_migrates_runs_and_hears_of_changes_in_session_mode(install, tmp_path):
    one = install()
    with pgbouncer(one.env["STEPWELL_DATABASE_URL"], tmp_path) as urls:
        one.env["STEPWELL_DATABASE_URL"] = f"{urls['session']}?connect_timeout=10&keepalives=1"
        api = one.start().api
        flow = api.automation(set_("a"))
        with following(api) as updates:
            run = api.ok("POST", f"/v1/automations/{flow}/runs", wait=60)
            updates.hear("run", run["id"])
        assert run["status"] == "FINISHED"
        assert one.doctor()["postgres"]["status"] == "ok"


def test_a_transaction_that_goes_idle_is_ended_on_a_reused_server_connection_too(pooled):
    async def limit():
        async with Database.open(pooled["session"]) as database, database.connection() as sql:
            return await sql.fetchval("SHOW idle_in_transaction_session_timeout")

    async def go_idle():
        async with Database.open(pooled["session"]) as database, database.transaction() as sql:
            await sql.execute("SET LOCAL idle_in_transaction_session_timeout = 1")
            ended = asyncio.Event()
            sql.add_termination_listener(lambda _: ended.set())
            await ended.wait()
            await sql.execute("SELECT")

    assert [asyncio.run(limit()) for _ in range(2)] == ["8s", "8s"]
    with pytest.raises(Unavailable):
        asyncio.run(go_idle())


def test_the_other_modes_and_wrong_credentials_are_refused_and_not_waited_for(pooled):
    session = URL(pooled["session"])
    for url, words in {
        pooled["transaction"]: "a pooler in transaction mode. Use the pooler's session mode",
        pooled["statement"]: "statement pooling mode",
        session.with_password("wrong"): "authentication failed",
        session.with_user("stranger"): "authentication failed",
        session.with_path("missing"): "no such database",
        session.with_query(search_path="public"): "unsupported startup parameter",
    }.items():
        with pytest.raises(SetupError, match=words):
            asyncio.run(check_connection(Connector(str(url))))
