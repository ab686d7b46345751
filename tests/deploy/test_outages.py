"""A PostgreSQL that is late, goes silent, or is demoted."""

import asyncio
import re

import httpx
import pytest
from yarl import URL

from stepwell.core.errors import Unavailable
from stepwell.db import lifeline
from stepwell.db.connecting import Connector
from stepwell.db.database import Database
from stepwell.db.notifications import Notifications
from tests.support.api import Api
from tests.support.link import Link
from tests.support.stack import spawn, stepwell
from tests.support.steps import set_
from tests.support.waiting import until


@pytest.fixture
def link(stack):
    direct = URL(stack.server_env["STEPWELL_DATABASE_URL"])
    link = Link(direct.port)
    link.url = f"{direct.with_port(link.port)}?connect_timeout=1"
    yield link
    link.close()


@pytest.fixture
def _short_rounds(monkeypatch):
    monkeypatch.setattr(lifeline, "ROUND_SECONDS", 0.1)
    monkeypatch.setattr(lifeline, "UNHEARD_SECONDS", 0.5)


def test_an_api_and_a_worker_answer_probes_until_postgresql_comes_and_then_work(install, link):
    one = install()
    one.cli("migrate")
    api = Api(one.env["STEPWELL_PUBLIC_URL"], one.cli("admin-key"))
    late = str(URL(one.env["STEPWELL_DATABASE_URL"]).with_port(link.port))
    env = one.env | {"STEPWELL_DATABASE_URL": late}
    link.reset()
    commands = (["api", "--port", one.port], ["worker", "--port=0"])
    one.processes = [spawn(command, env, one.log) for command in commands]
    worker = until(lambda: re.search(r"metrics are at (\S+)/metrics", one.log.read_text()))[1]

    def statuses(path):
        try:
            return [httpx.get(url + path, trust_env=False).status_code for url in (api.url, worker)]
        except httpx.TransportError:
            return None

    assert (until(lambda: statuses("/healthz")), statuses("/readyz")) == ([200] * 2, [503] * 2)
    assert api.send("GET", "/v1/runs").status_code == 503
    assert "waits for PostgreSQL" in one.log.read_text()

    link.mend()
    until(lambda: statuses("/readyz") == [200] * 2)
    run = api.ok("POST", f"/v1/automations/{api.automation(set_('a'))}/runs", wait=60)
    assert run["status"] == "FINISHED"


def test_a_wrong_password_or_missing_tables_end_the_process_even_after_a_wait(install, link):
    one = install()
    url = URL(one.env["STEPWELL_DATABASE_URL"]).with_port(link.port)
    wrong = one.env | {"STEPWELL_DATABASE_URL": str(url.with_password("hunter2"))}
    done = stepwell("worker", env=wrong, timeout=60)
    assert (done.returncode, "password authentication failed" in done.stderr) == (1, True)

    link.reset()
    env = one.env | {"STEPWELL_DATABASE_URL": str(url)}
    [process] = one.processes = [spawn(["api", "--port=0"], env, one.log)]
    until(lambda: "waits for PostgreSQL" in one.log.read_text())
    link.mend()
    assert process.wait(60) == 1
    assert "Run `stepwell migrate` first." in one.log.read_text()


@pytest.mark.usefixtures("_short_rounds")
def test_a_query_on_a_silent_network_fails_and_its_connection_is_replaced(link):
    async def use():
        async with Database.open(link.url) as database:
            async with database.connection(), database.connection():
                link.silence()
            with pytest.raises(Unavailable):
                async with database.transaction() as sql:
                    await sql.execute("SELECT")
            link.mend()
            async with database.connection() as first, database.connection() as second:
                return [await each.fetchval("SELECT 1") for each in (first, second)]

    assert asyncio.run(use()) == [1, 1]


@pytest.mark.usefixtures("_short_rounds")
def test_a_connection_that_is_lost_alone_is_closed_and_slow_work_is_left_to_end(stack):
    async def use():
        async with Database.open(stack.server_env["STEPWELL_DATABASE_URL"]) as database:
            async with database.connection() as busy, database.connection() as unused:
                await busy.execute("SELECT pg_sleep(1.5)")
                assert await unused.fetchval("SELECT 1") == 1
            with pytest.raises(Unavailable):  # noqa: PT012
                async with database.connection() as lost:
                    lost._transport.pause_reading()  # Its answer never comes.
                    await lost.execute("SELECT")

    asyncio.run(use())


def test_the_listener_leaves_a_connection_that_has_turned_read_only(stack):
    class Demoted(Notifications):
        async def _begin(self, connection):
            await super()._begin(connection)
            await connection.execute("SET default_transaction_read_only = on")
            begun.put_nowait(connection)

    async def use():
        notifications = Demoted(Connector(stack.server_env["STEPWELL_DATABASE_URL"]))
        listening = asyncio.create_task(notifications.listen())
        first, second = await begun.get(), await begun.get()
        assert (first.is_closed(), second.is_closed()) == (True, False)
        listening.cancel()

    begun = asyncio.Queue()
    asyncio.run(use())


def test_one_refused_write_replaces_every_connection_of_the_pool(stack):
    async def use():
        async with Database.open(stack.server_env["STEPWELL_DATABASE_URL"]) as database:
            async with database.connection() as first, database.connection() as second:
                for each in (first, second):
                    await each.execute("SET default_transaction_read_only = on")
            with pytest.raises(Unavailable, match="ReadOnly"):
                async with database.connection() as sql:
                    await sql.execute("DELETE FROM secrets WHERE false")
            async with database.connection() as first, database.connection() as second:
                return [await e.execute("DELETE FROM secrets WHERE false") for e in (first, second)]

    assert asyncio.run(use()) == ["DELETE 0"] * 2
