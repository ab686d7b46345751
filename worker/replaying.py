"""Replaying workflows' histories against the code that is installed."""

import logging
import re
from dataclasses import dataclass

from temporalio.api.enums.v1 import EventType
from temporalio.api.history.v1 import HistoryEvent
from temporalio.client import WorkflowHistory
from temporalio.converter import DataConverter
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.worker import Replayer

from stepwell.adapters.converter import CONVERTER
from stepwell.worker.worker import RUNNER, WORKFLOWS

_TASK_STARTED = EventType.EVENT_TYPE_WORKFLOW_TASK_STARTED
_TASK_COMPLETED = EventType.EVENT_TYPE_WORKFLOW_TASK_COMPLETED


@dataclass(frozen=True)
class Divergence:
    """The first event of a history that the installed code does not reproduce."""

    event_id: int
    event: str
    """The event's type, with its activity and its summary if it has them."""
    cause: str


def silence_sdk() -> None:
    """Stop Temporal's SDK from logging a traceback each time that a part of a history fails."""
    logging.getLogger("temporalio").setLevel(logging.CRITICAL)
    Runtime.set_default(
        Runtime(telemetry=TelemetryConfig(logging=None)), error_if_already_set=False
    )


async def first_divergence(history: WorkflowHistory) -> Divergence | None:
    if (cause := await _failure(history)) is None:
        return None
    events = list(history.events)
    if named := re.search(r"HistoryEvent\(id: (\d+)", cause):
        event = events[int(named[1]) - 1]
    else:
        event = await _first_that_fails(history)
    return Divergence(event.event_id, _described(event), cause)


async def _failure(history: WorkflowHistory) -> str | None:
    replayer = Replayer(workflows=WORKFLOWS, workflow_runner=RUNNER, data_converter=CONVERTER)
    result = await replayer.replay_workflow(history, raise_on_replay_failure=False)
    if result.replay_failure is None:
        return None
    text = str(result.replay_failure)
    said = re.search(r'message: "((?:[^"\\]|\\.)*)"', text)
    return re.sub(r"\\(.)", r"\1", said[1]) if said else text


async def _first_that_fails(history: WorkflowHistory) -> HistoryEvent:
    """Find the first event that fails to replay, by bisection.

    A history can be cut wherever a workflow task begins.
    """
    events = list(history.events)
    ends = [each.event_id for each in events if each.event_type == _TASK_STARTED] + [len(events)]
    low, high = 0, len(ends) - 1
    while low < high:
        middle = (low + high) // 2
        if await _failure(WorkflowHistory(history.workflow_id, events[: ends[middle]])):
            high = middle
        else:
            low = middle + 1
    window = events[ends[low - 1] if low else 0 : ends[low]]
    return next((each for each in window if each.event_type != _TASK_COMPLETED), window[0])


def _described(event: HistoryEvent) -> str:
    kind = EventType.Name(event.event_type).removeprefix("EVENT_TYPE_").title().replace("_", "")
    details = [event.activity_task_scheduled_event_attributes.activity_type.name]
    if event.user_metadata.HasField("summary"):
        details.append(
            DataConverter.default.payload_converter.from_payload(event.user_metadata.summary)
        )
    return " ".join(filter(None, [kind, *details]))
