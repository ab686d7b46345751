"""Hints leave outside the transactions that cause them, and none is lost unnoticed."""

import asyncio
from contextlib import asynccontextmanager, suppress
from uuid import uuid4

import pytest

from stepwell.core.errors import Unavailable
from stepwell.db import announcer
from stepwell.db.changes import KEPT
from stepwell.db.database import Database
from stepwell.db.migrate import migrate
from stepwell.db.notifications import Notifications
from tests.support.steps import set_
from tests.support.updates import following
from tests.support.waiting import until

ANNOUNCE = "SELECT pg_current_xact_id()::text, announce('test', $1)"
END_THE_ANNOUNCERS = """
    SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory' AND classid = 20
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""


@pytest.fixture(scope="module")
def url(stack):
    """A database that no other process listens to."""
    name = f"hints_{uuid4().hex}"
    stack.sql(f"CREATE DATABASE {name}")
    url = f"{stack.server_env['STEPWELL_DATABASE_URL'].rpartition('/')[0]}/{name}"

    async def prepare():
        async with Database.open(url) as database:
            await migrate(database)

    asyncio.run(prepare())
    yield url
    stack.sql(f"DROP DATABASE {name} WITH (FORCE)")


async def holds(condition):
    await asyncio.to_thread(until, condition)


class Listener:
    def __init__(self, database):
        self.notifications = Notifications(database.connector)
        self.changes = self.notifications.changes
        self.start = None

    def heard(self):
        """The changes since it began to listen, or None after a reset."""
        return self.changes.since(self.start)

    async def until(self, id_):
        while id_ not in [each.id for each in self.heard()]:
            await self.changes.wait_beyond(self.changes.position, 60)
        return self.heard()

    async def until_reset(self):
        await holds(lambda: self.heard() is None)


@asynccontextmanager
async def listening(url):
    async with Database.open(url) as database:
        listener = Listener(database)
        task = asyncio.create_task(listener.notifications.listen())
        try:
            await holds(lambda: listener.changes.mark)
            listener.start = listener.changes.position
            yield listener
        finally:
            task.cancel()


@asynccontextmanager
async def gathering(url, wake=lambda _: False):
    async with Database.open(url) as database, database.announcer.gathering(wake):
        await holds(lambda: database.announcer.is_gathering)
        yield database


async def announce(database, id_):
    async with database.connection() as sql:
        return await sql.fetchval(ANNOUNCE, id_)


def test_no_commit_of_a_server_notifies_and_that_of_a_command_does(url, monkeypatch):
    monkeypatch.setattr(announcer, "PAUSE_SECONDS", 3600)
    ids = [f"{number:0200}" for number in range(200)]  # One notification cannot hold them.

    async def use():
        async with listening(url) as listener, Database.open(url) as command:
            async with gathering(url) as first, gathering(url) as second:
                commits = {await announce((first, second)[int(each) % 2], each) for each in ids}
            own = await announce(command, "command")
            return commits, own, await listener.until("command")

    commits, own, (*heard, last) = asyncio.run(use())
    batches = {each.transaction for each in heard}
    assert (sorted(each.id for each in heard), last.transaction) == (ids, own)
    assert (len(commits), len(batches), commits & batches) == (200, 4, set())


def test_a_hint_waits_for_its_commit_and_goes_with_a_rollback(url):
    async def use():
        async with listening(url) as listener, gathering(url) as database:
            with suppress(KeyError):
                async with database.transaction() as sql:
                    await sql.execute(ANNOUNCE, "undone")
                    raise KeyError
            async with database.connection() as sql:
                async with sql.transaction():
                    await sql.execute(ANNOUNCE, "before")
                    with suppress(KeyError):
                        async with sql.transaction():
                            await sql.execute(ANNOUNCE, "saved")
                            await sql.execute(ANNOUNCE, "again")
                            raise KeyError
                    await sql.execute(ANNOUNCE, "again")
                    await announce(database, "other")
                    assert len(await listener.until("other")) == 1
                return await listener.until("again")  # The connection is still on loan.

    assert [each.id for each in asyncio.run(use())] == ["other", "before", "again"]


def test_an_end_is_sent_at_once_unless_this_process_waited_for_it(url, monkeypatch):
    monkeypatch.setattr(announcer, "PAUSE_SECONDS", 3600)
    here, elsewhere, woken = str(uuid4()), uuid4(), []

    def wake(id_):
        woken.append(id_)
        return id_ == here

    async def use():
        async with listening(url) as listener, gathering(url, wake) as database:
            await announce(database, "first")
            await listener.until("first")
            with listener.notifications.watch(elsewhere) as ended:
                async with database.connection() as sql:
                    await sql.execute("SELECT announce('ended', $1)", here)
                    assert woken == [here]
                    await sql.execute("SELECT announce('ended', $1)", str(elsewhere))
                await asyncio.wait_for(ended.wait(), 60)
            return listener.heard()

    _, *ends = asyncio.run(use())
    assert (len(ends), len({each.transaction for each in ends})) == (2, 1)


async def lose_a_statement(database):
    with suppress(Unavailable):
        async with database.connection() as sql:
            await sql.execute("SELECT pg_terminate_backend(pg_backend_pid())")


async def lose_the_announcer(database):
    async with database.connection() as sql:
        await sql.execute(END_THE_ANNOUNCERS)


async def announce_too_much(database):
    async with database.connection() as sql:
        await sql.execute("SELECT announce('test', n::text) FROM generate_series(0, $1) n", KEPT)


@pytest.mark.parametrize("lose", [lose_a_statement, lose_the_announcer, announce_too_much])
def test_lost_hints_reset_the_listeners_and_wake_those_who_wait(url, lose):
    async def use():
        async with listening(url) as listener, gathering(url) as database:
            with listener.notifications.watch(uuid4()) as woken:
                await lose(database)
                await listener.until_reset()
                assert woken.is_set()
            await holds(lambda: database.announcer.is_gathering)

    asyncio.run(use())


def test_a_silent_process_is_taken_for_lost(url, monkeypatch):
    monkeypatch.setattr(announcer, "SILENCE_SECONDS", 0.2)
    monkeypatch.setattr(announcer, "PAUSE_SECONDS", 3600)

    async def use():
        async with listening(url) as listener, gathering(url):
            await listener.until_reset()

    asyncio.run(use())


def test_a_process_that_stops_resets_nobody_and_one_that_is_killed_resets_all(api, stack):
    def ids():
        living = "SELECT id FROM announcers WHERE NOT pg_try_advisory_xact_lock(20, id)"
        return {id_ for (id_,) in stack.sql(living)}

    def add_api():
        before, other = ids(), stack.add_api()
        [id_] = until(lambda: ids() - before)
        return other, stack.others[-1], id_

    until(lambda: len(ids()) == len(stack.sql("SELECT FROM announcers")))
    try:
        (first, stopped, id_), (_, killed, _) = add_api(), add_api()
        with following(api) as updates:
            flow = first.get(f"/v1/automations/{first.automation(set_('a'))}")
            stopped.terminate()
            assert stopped.wait(60) == 0
            assert not stack.sql("SELECT FROM announcers WHERE id = $1", id_)
            updates.hear("event", api.publish("CUSTOM_FLUSH")["id"])
            updates.hear("definition", flow["id"])
            killed.kill()
            updates.until("reset")
    finally:
        stack.stop_others()
