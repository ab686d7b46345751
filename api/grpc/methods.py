"""The implementation of each method of stepwell.proto."""

from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated
from uuid import UUID

from pydantic import Field

from stepwell.api.grpc.calls import Call
from stepwell.api.grpc.messages import validated
from stepwell.api.grpc.watching import Reader, states_of
from stepwell.api.payloads import PayloadAddress
from stepwell.api.routes.jobs import CANCEL_WAIT_SECONDS, JobRequest
from stepwell.api.routes.jobs import RetryRequest as JobRetryRequest
from stepwell.api.routes.runs import RunRequest
from stepwell.core.base_definition import Name
from stepwell.core.events import EventRequest
from stepwell.core.model import Model
from stepwell.core.tools.webhooks import WebhookRequest
from stepwell.core.view import View
from stepwell.resources.deliveries import service as deliveries
from stepwell.resources.jobs import accepting as job_accepting
from stepwell.resources.jobs import actions as job_actions
from stepwell.resources.jobs import service as jobs
from stepwell.resources.runs import accepting as run_accepting
from stepwell.resources.runs import retrying
from stepwell.resources.runs import service as runs
from stepwell.resources.subscriptions import history as events

Method = Callable[[Call], AsyncIterator[View]]


class _Wait(Model):
    wait: float = Field(0, ge=0, le=3600)


class _ById(Model):
    id: Annotated[UUID, Field(strict=False)]


class _StartJob(JobRequest):
    template: Name


class _StartRun(RunRequest):
    automation: Name


class _GetPayload(Model):
    url: str = Field(max_length=20_000)
    offset: int = Field(0, ge=0)
    limit: int | None = Field(None, ge=1)


async def _get_payload(call: Call) -> AsyncIterator[View]:
    asked = validated(_GetPayload, call.fields)
    address = PayloadAddress.parse(asked.url)
    yield await address.page(call.backend, call.caller, asked.offset, asked.limit)


async def _start_job(call: Call) -> UUID:
    asked = validated(_StartJob, call.fields)
    timing = job_accepting.Timing(asked.scheduled_for, asked.start_by)
    job = await job_accepting.start(call.backend, asked.template, call.start(asked.input), timing)
    return job.id


async def _start_run(call: Call) -> UUID:
    asked = validated(_StartRun, call.fields)
    start = call.start(asked.input)
    run = await run_accepting.start(call.backend, asked.automation, start, asked.version)
    return run.id


async def _publish_event(call: Call) -> UUID:
    asked = validated(EventRequest, call.fields)
    return await events.publish(call.backend, asked, call.start(None))


async def _send_webhook(call: Call) -> UUID:
    asked = validated(WebhookRequest, call.fields)
    return await deliveries.send(call.backend, asked, call.start(None))


def _take_id(call: Call) -> UUID:
    """Take the id out of the request, which leaves the fields that HTTP has in its body."""
    given = {"id": call.fields.pop("id")} if "id" in call.fields else {}
    return validated(_ById, given).id


async def _get(call: Call) -> UUID:
    return _take_id(call)


async def _cancel_job(call: Call) -> UUID:
    return await job_actions.cancel(call.backend, call.caller, _take_id(call))


async def _retry_job(call: Call) -> UUID:
    id_, asked = _take_id(call), validated(JobRetryRequest, call.fields)
    return await job_actions.retry(call.backend, call.caller, id_, asked.input)


async def _run_job_now(call: Call) -> UUID:
    return await job_actions.run_now(call.backend, call.caller, _take_id(call))


async def _cancel_run(call: Call) -> UUID:
    return (await runs.cancel(call.backend, call.caller, _take_id(call))).id


async def _retry_run(call: Call) -> UUID:
    id_, asked = _take_id(call), validated(retrying.RetryRequest, call.fields)
    run = await retrying.retry(call.backend, id_, asked, call.start(None))
    return run.id


async def _replay_event(call: Call) -> UUID:
    only = call.fields.get("only", ())
    return await events.replay(call.backend, _take_id(call), call.start(None), only)


async def _cancel_webhook(call: Call) -> UUID:
    await deliveries.cancel(call.backend, call.caller, id_ := _take_id(call))
    return id_


async def _resend_webhook(call: Call) -> UUID:
    return await deliveries.resend(call.backend, _take_id(call), call.start(None))


@dataclass(frozen=True)
class _Unary:
    """A method that acts, and answers with the record whose id the action returns."""

    act: Callable[[Call], Awaitable[UUID]]
    read: Reader
    wait: float = 0

    async def __call__(self, call: Call) -> AsyncIterator[View]:
        wait = validated(_Wait, {"wait": call.fields.pop("wait", self.wait)}).wait
        id_ = await self.act(call)
        await call.admission.aclose()
        yield await self.read(call.backend, call.caller, id_, wait)


@dataclass(frozen=True)
class _Watch:
    """A method that answers with each state of a record, until the record ends."""

    read: Reader

    async def __call__(self, call: Call) -> AsyncIterator[View]:
        async for state in states_of(call, self.read, _take_id(call)):
            yield state


METHODS: dict[str, Method] = {
    "StartJob": _Unary(_start_job, jobs.get),
    "GetJob": _Unary(_get, jobs.get),
    "WatchJob": _Watch(jobs.get),
    "CancelJob": _Unary(_cancel_job, jobs.get, CANCEL_WAIT_SECONDS),
    "RetryJob": _Unary(_retry_job, jobs.get),
    "RunJobNow": _Unary(_run_job_now, jobs.get),
    "StartRun": _Unary(_start_run, runs.get),
    "GetRun": _Unary(_get, runs.get),
    "WatchRun": _Watch(runs.get),
    "CancelRun": _Unary(_cancel_run, runs.get),
    "RetryRun": _Unary(_retry_run, runs.get),
    "PublishEvent": _Unary(_publish_event, events.get),
    "GetEvent": _Unary(_get, events.get),
    "WatchEvent": _Watch(events.get),
    "ReplayEvent": _Unary(_replay_event, events.get),
    "SendWebhook": _Unary(_send_webhook, deliveries.get),
    "GetWebhook": _Unary(_get, deliveries.get),
    "WatchWebhook": _Watch(deliveries.get),
    "CancelWebhook": _Unary(_cancel_webhook, deliveries.get),
    "ResendWebhook": _Unary(_resend_webhook, deliveries.get),
    "GetPayload": _get_payload,
}
