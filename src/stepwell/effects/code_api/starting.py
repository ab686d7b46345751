"""The worker's side of `api.start_job`, `api.publish_event` and `api.send_webhook`.

Each returns the id of what it started.
"""

from typing import Annotated

from stepwell.core.base_definition import Name
from stepwell.core.errors import Purged
from stepwell.core.events import EventRequest
from stepwell.core.jsonvalue import Json
from stepwell.core.model import Model, Time, is_input
from stepwell.core.tools.webhooks import WebhookRequest
from stepwell.effects.code_api.call import Call
from stepwell.resources.change import changing
from stepwell.resources.deliveries import service as deliveries
from stepwell.resources.events import publishing
from stepwell.resources.jobs import accepting as jobs


class _Once(Model):
    idempotency_key: str | None = None


class JobStart(_Once):
    template: Name
    input: Annotated[Json, is_input] = None
    scheduled_for: Time | None = None
    start_by: Time | None = None


class EventStart(EventRequest, _Once):
    pass


class WebhookStart(WebhookRequest, _Once):
    pass


async def start_job(call: Call, given: JobStart) -> Json:
    start = await call.start(given.input, given.idempotency_key)
    timing = jobs.Timing(given.scheduled_for, given.start_by)
    try:
        return str((await jobs.start(call.actor.backend, given.template, start, timing)).id)
    except Purged as first:
        return str(first.id)


async def publish_event(call: Call, given: EventStart) -> Json:
    start = await call.start(given.message, given.idempotency_key)
    try:
        async with changing(call.actor.backend) as change:
            return str(await publishing.publish(change, given, start))
    except Purged as first:
        return str(first.id)


async def send_webhook(call: Call, given: WebhookStart) -> Json:
    start = await call.start(given.body, given.idempotency_key)
    request = WebhookRequest.model_validate(
        {k: v for k, v in given.as_written().items() if k != "idempotencyKey"}
    )
    try:
        return str(await deliveries.send(call.actor.backend, request, start))
    except Purged as first:
        return str(first.id)
