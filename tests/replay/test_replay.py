"""Workflows in flight must survive an upgrade, so recorded histories must still replay."""

import asyncio
from pathlib import Path

import pytest
from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer
from temporalio.workflow import NondeterminismError

from stepwell.core import planner
from stepwell.worker.worker import WORKFLOWS

HISTORIES = Path(__file__).with_name("histories")


def load(file):
    return WorkflowHistory.from_json(file.stem, file.read_text())


def replay(file):
    """In Temporal's sandbox, which refuses a workflow the clock, random numbers and I/O."""
    return asyncio.run(Replayer(workflows=WORKFLOWS).replay_workflow(load(file)))


@pytest.mark.parametrize("file", sorted(HISTORIES.glob("*.json")), ids=lambda file: file.stem)
def test_a_recorded_history_replays(file):
    assert replay(file).replay_failure is None


def test_every_workflow_type_has_a_history():
    started = (
        load(file).events[0].workflow_execution_started_event_attributes
        for file in HISTORIES.glob("*.json")
    )
    assert {each.workflow_type.name for each in started} == {each.__name__ for each in WORKFLOWS}


def test_a_change_to_the_planner_is_caught(monkeypatch):
    monkeypatch.setattr(planner.Leg, "admits", lambda *_: False)
    with pytest.raises(NondeterminismError):
        replay(HISTORIES / "run-chain.json")
