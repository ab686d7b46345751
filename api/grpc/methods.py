"""What each method of stepwell.proto does."""

from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated
from uuid import UUID

from pydantic import Field

from stepwell.api.grpc.calls import Call
from stepwell.api.grpc.messages import validated
from stepwell.api.grpc.watching import Reader, states_of
from stepwell.api.routes.jobs import JobRequest
from stepwell.api.routes.runs import RunRequest
from stepwell.core.access import Principal
from stepwell.core.base_definition import Name
from stepwell.core.events import EventRequest
from stepwell.core.model import Model
from stepwell.core.tools.webhooks import WebhookRequest
from stepwell.core.view import View
from stepwell.resources.backend import Backend
from stepwell.resources.deliveries import service as deliveries
from stepwell.resources.jobs import accepting as job_accepting
from stepwell.resources.jobs import actions as job_actions
from stepwell.resources.jobs import service as jobs
from stepwell.resources.runs import accepting as run_accepting
from stepwell.resources.runs import service as runs
from stepwell.resources.subscriptions import history as events

Method = Callable[[Call], AsyncIterator[View]]

_STOP_SECONDS = 3


class _Wait(Model):
    wait: float = Field(0, ge=0, le=3600)


class _Which(Model):
    id: Annotated[UUID, Field(strict=False)]


class _StartJob(JobRequest):
    template: Name


class _StartRun(RunRequest):
    automation: Name


async def _start_job(call: Call) -> UUID:
    asked = validated(_StartJob, call.fields)
    timing = job_accepting.Timing(asked.scheduled_for, asked.start_by)
    job = await job_accepting.start(call.backend, asked.template, call.start(asked.input), timing)
    return UUID(str(job["id"]))


async def _start_run(call: Call) -> UUID:
    asked = validated(_StartRun, call.fields)
    start = call.start(asked.input)
    run = await run_accepting.start(call.backend, asked.automation, start, asked.version)
    return UUID(str(run["id"]))


async def _publish_event(call: Call) -> UUID:
    asked = validated(EventRequest, call.fields)
    return await events.publish(call.backend, asked, call.start(None))


async def _send_webhook(call: Call) -> UUID:
    asked = validated(WebhookRequest, call.fields)
    return await deliveries.send(call.backend, asked, call.start(None))


async def _named(call: Call) -> UUID:
    return validated(_Which, call.fields).id


def _cancelled_by(
    cancel: Callable[[Backend, Principal, UUID], Awaitable[object]],
) -> Callable[[Call], Awaitable[UUID]]:
    async def act(call: Call) -> UUID:
        await cancel(call.backend, call.caller, id_ := await _named(call))
        return id_

    return act


async def _cancel_job(call: Call) -> UUID:
    """It may be the job's retry that is cancelled."""
    return await job_actions.cancel(call.backend, call.caller, await _named(call))


@dataclass(frozen=True)
class _Once:
    """Acts, and answers with the record that the action names."""

    act: Callable[[Call], Awaitable[UUID]]
    read: Reader
    wait: float = 0

    async def __call__(self, call: Call) -> AsyncIterator[View]:
        wait = validated(_Wait, {"wait": call.fields.pop("wait", self.wait)}).wait
        yield await self.read(call.backend, call.caller, await self.act(call), wait)


@dataclass(frozen=True)
class _Watch:
    read: Reader

    async def __call__(self, call: Call) -> AsyncIterator[View]:
        async for state in states_of(call, self.read, await _named(call)):
            yield state


METHODS: dict[str, Method] = {
    "StartJob": _Once(_start_job, jobs.get),
    "GetJob": _Once(_named, jobs.get),
    "WatchJob": _Watch(jobs.get),
    "CancelJob": _Once(_cancel_job, jobs.get, _STOP_SECONDS),
    "StartRun": _Once(_start_run, runs.get),
    "GetRun": _Once(_named, runs.get),
    "WatchRun": _Watch(runs.get),
    "CancelRun": _Once(_cancelled_by(runs.cancel), runs.get),
    "PublishEvent": _Once(_publish_event, events.get),
    "GetEvent": _Once(_named, events.get),
    "WatchEvent": _Watch(events.get),
    "SendWebhook": _Once(_send_webhook, deliveries.get),
    "GetWebhook": _Once(_named, deliveries.get),
    "WatchWebhook": _Watch(deliveries.get),
    "CancelWebhook": _Once(_cancelled_by(deliveries.cancel), deliveries.get),
}
