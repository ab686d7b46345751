"""The bounds on a run's open items and requests in flight, in the interpreter by itself."""

import asyncio
import math
from datetime import UTC, datetime, timedelta
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stepwell.core import limits
from stepwell.core.definitions.automation import Automation
from stepwell.core.interpreter.frames import Frame
from stepwell.core.interpreter.interpreter import Interpreter
from stepwell.core.interpreter.records import Payload
from stepwell.core.interpreter.shares import share_of
from stepwell.core.interpreter.waiting import Waiting
from stepwell.core.steps.base import Result
from stepwell.testing.journal import MemoryJournal
from tests.support.steps import for_each, http, set_
from tests.support.worlds import BareWorld

GET = http("get", "https://service.example")


class World(BareWorld):
    def __init__(self, outcome=None):
        self.outcome, self.effects, self.under_way, self.most = outcome, 0, 0, 0

    async def perform(self, step, context):
        self.effects += 1
        self.under_way += 1
        self.most = max(self.most, self.under_way)
        try:
            await asyncio.sleep(0)
            if self.outcome:
                await self.outcome()
        finally:
            self.under_way -= 1
        return Result([])


def body_of(*steps):
    return Automation.model_validate({"kind": "Automation", "name": "a", "steps": [*steps]}).body


def nested(*sizes, **fields):
    step = GET
    for depth, size in enumerate(reversed(sizes)):
        step = for_each(f"each{depth}", step, items=list(range(size)), concurrency=100)
    return step | fields


def settle(interpreter, step):
    trigger = (Payload.of([]),)
    frame = asyncio.run(interpreter.settle_all(Frame(body_of(step), "", trigger, {}, {}, trigger)))
    return frame.records[step["id"]]


def interpreter_in(world, journal=None):
    return Interpreter(journal or MemoryJournal(), world, strict_variables=False)


@pytest.fixture
def ten_permits(monkeypatch):
    monkeypatch.setattr(limits, "SHARED_ITEM_PERMITS", 10)


@pytest.mark.parametrize("sizes", [(20, 20), (12, 3, 2, 4), (1, 50)])
def test_nested_loops_share_their_permits_and_all_items_end(ten_permits, sizes):
    interpreter = interpreter_in(world := World())
    assert settle(interpreter, nested(*sizes)).status == "FINISHED"
    assert (world.effects, world.most, interpreter.permits.free) == (math.prod(sizes), 11, 10)


def test_a_loop_that_times_out_gives_back_its_permits(ten_permits):
    interpreter = interpreter_in(World(asyncio.Future))
    assert settle(interpreter, nested(6, 20, timeout=0.05)).error["code"] == "timeout"
    assert interpreter.permits.free == 10


@pytest.mark.parametrize(("held_by", "opened"), [(None, range(400, 401)), ("a limit", range(40))])
def test_waiting_items_free_their_permits_but_a_rate_limit_opens_few(ten_permits, held_by, opened):
    async def wait():
        raise Waiting(datetime.now(UTC) + timedelta(hours=1), is_timed=True, held_by=held_by)

    journal = MemoryJournal()
    with pytest.raises(Waiting):
        settle(interpreter_in(world := World(wait), journal), nested(20, 20))
    assert world.effects in opened
    assert settle(interpreter_in(world := World(), journal), nested(20, 20)).status == "FINISHED"
    assert world.effects == 400


def test_a_step_with_no_effect_beside_it_has_the_whole_share():
    body = body_of(nested(1), set_("aside", after="trigger"), GET | {"after": "each0"})
    assert share_of(body, "each0") == share_of(body, "get") == (limits.RUN_REQUESTS, False)


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(1, 100), st.sets(st.integers(0, 5))), min_size=2, max_size=6))
def test_steps_that_can_run_together_never_have_more_than_the_runs_share(shapes):
    body = body_of(
        *(
            for_each(f"s{n}", GET | {"id": f"get{n}"}, concurrency=concurrency)
            | {"after": [f"s{each}" for each in parents if each < n]}
            for n, (concurrency, parents) in enumerate(shapes)
        )
    )
    for size in range(1, len(shapes) + 1):
        for ids in combinations(body.steps, size):
            if not any(body.graph.ancestors[each].intersection(ids) for each in ids):
                assert sum(share_of(body, each).requests for each in ids) <= limits.RUN_REQUESTS
