"""Turns that are taken late or never used, and waiters who do not come."""

import asyncio
from dataclasses import replace
from types import SimpleNamespace
from uuid import uuid4

import httpx
import pytest

from stepwell.adapters.egress.messages import Reply
from stepwell.core.fairness import Share
from stepwell.core.interpreter.marking import EffectMark
from stepwell.core.interpreter.waiting import Waiting
from stepwell.core.notes import Notes
from stepwell.core.rate_limit import RateLimit
from stepwell.effects.draining import Drain
from stepwell.effects.pacing.gate import Gate, Pace
from stepwell.effects.tools.base import ToolCall
from stepwell.effects.tools.plugins import run_plugin
from stepwell.resources.pacing import store, turns
from stepwell.resources.pacing.turns import Deferred, Granted, Limit
from tests.support.data import acting_for


def limit_of(requests, per):
    return Limit.of(RateLimit(requests=requests, per=per), "a test", uuid4())


@pytest.fixture
def in_worker(stack, api):
    async def run(work):
        async with acting_for(stack, api) as actor:
            return await work(actor)

    return lambda work: asyncio.run(run(work))


@pytest.fixture
def ask(in_worker):
    async def ask(actor, limit, waiter):
        async with actor.backend.db.transaction() as sql:
            return await turns.ask(sql, [limit], waiter or uuid4(), Share("one"))

    return lambda limit, waiter=None: in_worker(lambda actor: ask(actor, limit, waiter))


def let_pass(stack, limit, seconds):
    for table, column in (("rate_turns", "seen_by"), ("rate_queue", "due_at")):
        change = f"{column} = {column} - make_interval(secs => $2)"
        stack.sql(f"UPDATE {table} SET {change} WHERE key = $1", limit.key, seconds)


def test_the_turn_of_a_lost_worker_counts_from_the_latest_that_it_could_be_used(
    stack, ask, monkeypatch
):
    monkeypatch.setattr(turns, "FRESH_SECONDS", 600)
    limit, waiter = limit_of(1, 10), uuid4()
    assert isinstance(ask(limit), Granted)
    let_pass(stack, limit, 300)
    assert isinstance(ask(limit, waiter), Deferred)
    let_pass(stack, limit, 311)
    assert isinstance(ask(limit, waiter), Granted)


def test_a_waiter_who_does_not_come_holds_nobody_up_and_finds_no_turn_kept(stack, ask):
    limit, late = limit_of(1, 30), uuid4()
    ask(limit)
    assert isinstance(ask(limit, late), Deferred)
    let_pass(stack, limit, 40)
    assert isinstance(ask(limit), Granted)
    assert isinstance(ask(limit, late), Deferred)


def test_turns_go_round_the_shares_by_weight_and_then_round_their_waiters(in_worker):
    limit, flood, batch = limit_of(1, 30), [uuid4() for _ in range(6)], uuid4()
    shares = dict.fromkeys(flood, Share("flood", "low")) | {batch: Share("batch", "high")}

    async def serve(sql):
        """Let the span pass with every waiter at hand, and return the one who gets the turn."""
        await sql.execute(
            "UPDATE rate_turns SET seen_by = now() - interval '40 s' WHERE key = $1", limit.key
        )
        for waiter, share in shares.items():
            at_hand = "due_at = clock_timestamp() + interval '0.4 s'"
            await sql.execute(f"UPDATE rate_queue SET {at_hand} WHERE key = $1", limit.key)
            if isinstance(await turns.ask(sql, [limit], waiter, share), Granted):
                await turns.ask(sql, [limit], waiter, share)
                return waiter
        return None

    async def work(actor):
        async with actor.backend.db.transaction() as sql:
            await turns.ask(sql, [limit], uuid4(), shares[flood[0]])
            for waiter, share in shares.items():
                await turns.ask(sql, [limit], waiter, share)
            return [await serve(sql) for _ in range(20)]

    served = in_worker(work)
    assert served[:6] == [batch] * 6
    assert [each for each in served if each != batch] == flood[:2]


def test_a_request_takes_a_new_turn_if_its_own_went_stale_or_it_is_written_twice(
    stack, in_worker, monkeypatch
):
    limit, marks = limit_of(10, 3600), []

    async def store_mark(is_set):
        marks.append(is_set)

    async def exchange(before_writing):
        monkeypatch.setattr(turns, "FRESH_SECONDS", 600)
        await before_writing()
        await before_writing()
        return Reply(200, httpx.Headers(), b"", None)

    async def confirm():
        pass

    monkeypatch.setattr(turns, "FRESH_SECONDS", 0)
    url = httpx.URL("https://service.example")
    pace = Pace(mark=EffectMark(store_mark))
    in_worker(lambda actor: Gate(actor, pace, confirm, lambda _: [limit]).exchange(url, exchange))
    assert marks == [True, False, True]
    query = "SELECT number FROM rate_turns WHERE key = $1 AND seen_by <= now() ORDER BY number"
    assert [row[0] for row in stack.sql(query, limit.key)] == [0, 1, 2]


def test_a_plugin_is_marked_before_it_runs_but_not_while_it_waits_for_a_turn(in_worker):
    marks = []

    async def store_mark(is_set):
        marks.append(is_set)

    class OwnLibrary:
        async def run(self, call):
            assert marks == [True]
            async with call.connect("service.example", 1, 1):
                pass

    limit = limit_of(1, 3600)

    async def work(actor):
        async with actor.backend.db.transaction() as sql:
            await turns.ask(sql, [limit], uuid4(), Share("one"))
        actor = replace(actor, services=SimpleNamespace(drain=Drain()))
        pace = Pace(limit, may_start_over=True, mark=EffectMark(store_mark))
        with pytest.raises(Waiting), pace.calling():
            await run_plugin(OwnLibrary(), ToolCall(actor, Notes(), pace=pace))

    in_worker(work)
    assert marks == [True, False]


def test_turns_are_forgotten_once_no_span_holds_them(stack, ask, in_worker):
    async def forget(actor):
        async with actor.backend.db.connection() as sql:
            await store.forget_old(sql)

    hourly, daily = limit_of(1, 3600), limit_of(1, 86400)
    for limit in (hourly, hourly, daily, daily):
        ask(limit)
        let_pass(stack, limit, 10)
    for limit in (hourly, daily):
        let_pass(stack, limit, 3 * 3600)
    in_worker(forget)
    query = "SELECT key FROM rate_turns UNION ALL SELECT key FROM rate_queue"
    kept = [row[0] for row in stack.sql(query)]
    assert (kept.count(hourly.key), kept.count(daily.key)) == (0, 1)
