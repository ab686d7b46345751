"""The tools `webhook.send` and `event.publish`. The call's key makes each start only once."""

import hashlib

from stepwell.core import limits
from stepwell.core.errors import Purged, TooLarge
from stepwell.core.jsonvalue import Json, encode
from stepwell.core.phrases import megabytes
from stepwell.core.tools.starting import EventInput, WebhookInput
from stepwell.effects.tools.base import ToolCall
from stepwell.resources.change import changing
from stepwell.resources.deliveries import service as deliveries
from stepwell.resources.events import publishing
from stepwell.resources.executions.starting import Start


async def send_webhook(given: WebhookInput, call: ToolCall) -> list[Json]:
    start = await _start(call, given.as_written())
    try:
        async with call.gate.other_effect():
            id_ = await deliveries.send(call.actor.backend, given.as_request(), start)
        return [{"id": str(id_)}]
    except Purged as first:
        return [{"id": str(first.id)}]


async def publish_event(given: EventInput, call: ToolCall) -> list[Json]:
    start = await _start(call, given.as_written())
    try:
        async with call.gate.other_effect(), changing(call.actor.backend) as change:
            return [{"id": str(await publishing.publish(change, given, start))}]
    except Purged as first:
        return [{"id": str(first.id)}]


async def _start(call: ToolCall, request: Json) -> Start:
    actor = call.actor
    assert actor.cause
    if len(encoded := encode(request)) > limits.REQUEST_BYTES:
        raise TooLarge(f"That is over the limit of {megabytes(limits.REQUEST_BYTES)}.")
    account = await actor.account()
    # The call's key ignores secrets. With another one in it, this is another delivery or event.
    key = call.idempotency_key and f"{call.idempotency_key}/{hashlib.sha256(encoded).hexdigest()}"
    return Start(account, actor.cause, request, key, masker=actor.masker)
