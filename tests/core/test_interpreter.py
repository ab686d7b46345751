"""The interpreter by itself: what long loops cost, and the timeouts of pure steps."""

import asyncio
from itertools import count
from types import SimpleNamespace

import pytest

from stepwell.core import limits
from stepwell.core.definitions.automation import Automation
from stepwell.core.interpreter import trying
from stepwell.core.interpreter.frames import Frame
from stepwell.core.interpreter.interpreter import Interpreter
from stepwell.core.interpreter.records import Payload, items_of
from stepwell.core.interpreter.waiting import Waiting
from stepwell.core.steps.base import Result
from stepwell.testing.journal import MemoryJournal
from tests.support.steps import condition, filter_, loop, set_, wait, where
from tests.support.worlds import BareWorld


class World(BareWorld):
    """Each effect waits once, and then passes its input on."""

    async def perform(self, step, context):
        if not context.record.state.has_waited:
            raise Waiting
        return Result()


class CountingJournal(MemoryJournal):
    recalls = 0

    async def recall(self, path):
        self.recalls += 1
        return await super().recall(path)


def settled(step, items=(), journal=None):
    """The record of the step, which is taken up anew after each wait."""
    body = Automation.model_validate({"kind": "Automation", "name": "a", "steps": [step]}).body
    trigger, journal = (Payload.of(list(items)),), journal or MemoryJournal()

    async def to_the_end():
        while True:
            interpreter = Interpreter(journal, World(), strict_variables=False)
            try:
                return await interpreter.settle_all(Frame(body, "", trigger, {}, {}, trigger))
            except Waiting:
                continue

    return asyncio.run(to_the_end()).records[step["id"]]


def test_a_loop_stops_at_100_passes_unless_it_is_allowed_more():
    for fields, passes in [({}, 100), ({"maxPasses": 1500}, 1500)]:
        record = settled(loop("a", set_("n", {"n": "{{loop.index}}"}), **fields))
        assert (record.status, items_of(record.output)) == ("FINISHED", [{"n": passes - 1}])
        assert (record.notes.detail["passes"], record.notes.detail["capReached"]) == (passes, True)
        assert record.notes.warnings == [f"The loop stopped at its cap of {passes} passes."]


def test_a_loop_that_waits_in_every_pass_does_not_go_back_over_its_passes_each_time():
    values = {"n": "{{loop.index}}", "before": "{{loop.steps.n.output.n | default(-1)}}"}
    step = loop("a", set_("n", values), wait("pause", seconds=1), maxPasses=200, collect=True)
    record = settled(step, journal=(journal := CountingJournal()))
    assert items_of(record.output) == [{"n": n, "before": n - 1} for n in range(200)]
    assert [each["index"] for each in record.notes.detail["results"]] == list(range(200))
    assert journal.recalls < 6 * 200


def test_a_loop_stops_once_it_has_collected_too_much_across_its_waits(monkeypatch):
    monkeypatch.setattr(limits, "OUTPUT_BYTES", 1000)
    large = set_("large", {"text": "x" * 300})
    record = settled(loop("a", large, wait("pause", seconds=1), collect=True))
    assert (record.error["code"], record.notes.detail["passes"]) == ("output_too_large", 4)


@pytest.fixture
def clock(monkeypatch):
    """A minute passes each time that a deadline is looked at."""
    seconds = count(step=60)
    monkeypatch.setattr(trying, "time", SimpleNamespace(monotonic=lambda: next(seconds)))
    return seconds


@pytest.mark.parametrize(
    "step",
    [
        set_("a"),
        set_("a", {"n": "{{item}}"}, perItem=True),
        filter_("a", where("item", "gt", 0)),
        condition("a", where("trigger", "notEmpty")),
        {"id": "a", "type": "switch", "cases": [{"name": "b", "where": where("trigger", "empty")}]},
    ],
)
def test_every_pure_step_keeps_to_its_timeout(clock, step):
    assert settled(step | {"timeout": 600}, [1, 2]).status == "FINISHED"
    record = settled(step | {"timeout": 30}, [1, 2])
    assert record.error == {"code": "timeout", "message": "The step ran past its timeout of 30 s."}
    assert (record.output, record.branch, record.is_live) == ((), None, False)


@pytest.mark.parametrize("step", [set_("a", perItem=True), filter_("a", where("item", "gt", 0))])
def test_a_step_that_is_out_of_time_takes_no_further_item(clock, step):
    record = settled(step | {"timeout": 600, "onError": "branch"}, range(50_000))
    assert (record.error["code"], record.branch) == ("timeout", "error")
    assert next(clock) == 660
