"""Making one attempt at an outbound webhook, and recording how it went."""

import random
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from uuid import UUID

from standardwebhooks.webhooks import EmptyWebhookSecretError, Webhook

from stepwell.adapters.egress.messages import Reply, Request
from stepwell.adapters.subprocesses.messages import SubprocessLost
from stepwell.adapters.telemetry import metrics
from stepwell.core import limits
from stepwell.core.backoff import backoff
from stepwell.core.cause import Cause
from stepwell.core.errors import WORKER_LOST, ClaimLost, ErrorInfo, Failure
from stepwell.core.jsonvalue import Json
from stepwell.core.masking import Masker
from stepwell.core.notes import Notes
from stepwell.core.status import Status
from stepwell.core.tools.http import HttpInput
from stepwell.core.tools.webhooks import WebhookRequest, is_credential
from stepwell.core.variables.resolver import Variables
from stepwell.core.variables.syntax import mentions_in
from stepwell.core.view import timestamp
from stepwell.effects.actor import Actor
from stepwell.effects.heavy.subprocess import Subprocess, in_subprocess
from stepwell.effects.services import WorkerServices
from stepwell.effects.tools.base import ToolCall
from stepwell.effects.tools.http import build_request
from stepwell.resources.backend import Backend
from stepwell.resources.change import changing
from stepwell.resources.deliveries import closing, store
from stepwell.resources.deliveries.accepting import request_of
from stepwell.resources.executions.lease import Lease
from stepwell.resources.executions.observing import note_start, working_on
from stepwell.resources.executions.rows import DeliveryRow
from stepwell.resources.executions.starting import advance_now
from stepwell.resources.executions.store import DELIVERIES

_BODY_SHOWN = 4096
_BODY_READ = 128 * 1024
"""The bytes of an answer to read: more than is shown, so a secret across the cut is masked."""
_LONGEST_BACKOFF = 3600
_PERMANENT_ERRORS = (
    "gone",
    "egress_refused",
    "invalid_url",
    "invalid_header",
    "invalid_secret",
    "no_access",
    "principal_denied",
)


@dataclass(frozen=True)
class NextAttempt:
    """A delivery's status, and the seconds until its next attempt is due."""

    status: Status
    wait: float = 0


class DeliverySender:
    """Makes a worker's attempts at deliveries."""

    def __init__(self, backend: Backend, services: WorkerServices) -> None:
        self._backend = backend
        self._services = services

    async def attempt(self, id_: UUID, task_queue: str) -> NextAttempt:
        """Make the next attempt if it is due.

        Raises OverShare, or ClaimLost while another worker is on it.
        """
        delivery = await self._current(id_)
        if not delivery.finished_at and delivery.next_attempt_at <= delivery.now:
            async with self._services.slots.hold(task_queue, delivery.share, DELIVERIES, id_):
                if ended_as := await self._claim_and_send(delivery):
                    return NextAttempt(ended_as)
            delivery = await self._current(id_)
        wait = delivery.next_attempt_at - delivery.now
        return NextAttempt(delivery.status, wait.total_seconds())

    async def _current(self, id_: UUID) -> DeliveryRow:
        """Read the delivery, and close it first if it is no longer retained."""
        async with self._backend.db.connection() as sql:
            delivery = await DELIVERIES.get(sql, id_)
            if delivery.deleted_at:
                ending = Status.CANCELLED, ErrorInfo("deleted", "It was deleted.")
            elif _age(delivery) > self._backend.settings.webhook_retention_seconds:
                ending = Status.EXPIRED, ErrorInfo("expired", "It is no longer retained.")
            else:
                return delivery
        async with changing(self._backend) as change:
            await closing.close(change, id_, *ending)
            return await DELIVERIES.get(change.sql, id_)

    async def _claim_and_send(self, delivery: DeliveryRow) -> Status | None:
        """Make an attempt, and return the delivery's final status if that has ended it."""
        backend, id_ = self._backend, delivery.id

        async def renew(lease: Lease) -> bool:
            async with backend.db.connection() as sql:
                return await store.extend_claim(sql, id_, lease.token, lease.seconds)

        lease = Lease(backend.settings.lease_seconds, renew)
        async with backend.db.connection() as sql:
            if not (claim := await store.claim(sql, id_, lease.token, lease.seconds)):
                raise ClaimLost
        if claim.has_made_room:
            await lease.hold(advance_now(backend, DELIVERIES, delivery.share))
        if not delivery.started_at:
            note_start(DELIVERIES, delivery)
        with working_on(DELIVERIES, delivery):
            sent = await lease.hold(self._send(delivery, lease))
        metrics.DELIVERY_ATTEMPTS.labels("failed" if sent.error else "delivered").inc()
        return await lease.retry_while_held(lambda: _record(backend, delivery, lease, sent))

    async def _send(self, delivery: DeliveryRow, lease: Lease) -> "_Sent":
        backend, services = self._backend, self._services
        if len(delivery.sealed or b"") <= limits.LIGHT_BYTES:
            return await _Attempt(backend, services, delivery, lease.confirm).send()
        async with services.heavy.calls.slot(delivery.id):
            began = datetime.now(UTC)
            try:
                return await in_subprocess(
                    backend,
                    partial(_send_in_subprocess, delivery),
                    must_hand_over=lambda _: time.monotonic() >= lease.ends(),
                )
            except SubprocessLost:
                message = "The attempt failed: its process ended, perhaps for lack of memory."
                return _Sent(began, ErrorInfo(WORKER_LOST, message))


async def _send_in_subprocess(delivery: DeliveryRow, here: Subprocess) -> "_Sent":
    async def confirm() -> None:
        await here.check_in()
        if here.services.drain.has_begun:
            raise ClaimLost

    with working_on(DELIVERIES, delivery):
        return await _Attempt(here.backend, here.services, delivery, confirm).send()


def _age(delivery: DeliveryRow) -> float:
    return (delivery.now - delivery.created_at).total_seconds()


@dataclass(frozen=True)
class _Sent:
    """How an attempt went."""

    started_at: datetime
    error: ErrorInfo | None
    response: Json = None
    retry_after: float | None = None
    ended_at: datetime = field(default_factory=lambda: datetime.now(UTC))


class _Attempt:
    def __init__(
        self,
        backend: Backend,
        services: WorkerServices,
        delivery: DeliveryRow,
        confirm: Callable[[], Awaitable[None]],
    ) -> None:
        cause = Cause("delivery", delivery.id, delivery.depth + 1)
        self._actor = Actor(backend, services, delivery.executor_id, cause, Masker())
        self._delivery = delivery
        self._confirm = confirm

    async def send(self) -> _Sent:
        actor, began, reply, error = self._actor, datetime.now(UTC), None, None
        try:
            request = request_of(self._delivery, actor.backend.keyring, actor.masker)
            actor.masker.hide(request.masked()[1])
            built = await self._build(request)
            await self._confirm()
            reply = await actor.services.http.deliver(
                built, request.timeout, _BODY_READ, request.proxy
            )
            if not 200 <= reply.status < 300:
                code = "gone" if reply.status == 410 else "http_status"
                raise Failure(code, f"the destination answered {reply.status}")
        except Failure as failure:
            message = f"The attempt failed: {str(failure).rstrip('.')}."
            error = ErrorInfo(failure.code, message)
        if not reply:
            return _Sent(began, error)
        return _Sent(began, error, self._shown(reply), reply.retry_after)

    async def _build(self, request: WebhookRequest) -> Request:
        await self._actor.executor()
        secrets = {name: await self._actor.secret(name) for name in request.secret_names}
        self._actor.masker.learn_words_around({"secrets": secrets}, mentions_in(request.headers))
        headers: Json = Variables({"secrets": secrets}, Notes()).resolve(request.headers)
        url = request.url + secrets.get(request.url_secret or "", "").strip()
        given = HttpInput(url=url, method=request.method, headers=headers, body=request.body)
        message_id, now = str(self._delivery.message_id), datetime.now(UTC)
        built = build_request(given, ToolCall(self._actor, Notes(), message_id))
        built.headers.update(
            {"webhook-id": message_id, "webhook-timestamp": str(int(now.timestamp()))}
        )
        if request.signing_secret:
            try:
                signer = Webhook(secrets[request.signing_secret])
            except (ValueError, EmptyWebhookSecretError):
                raise Failure(
                    "invalid_secret", "a signing secret must be whsec_ and then base64"
                ) from None
            built.headers["webhook-signature"] = signer.sign(
                message_id, now, built.content.decode()
            )
        return built

    def _shown(self, reply: Reply) -> Json:
        """Return the destination's answer as it is recorded.

        A destination may repeat what it was sent, so its answer is masked as the request is.
        """
        if not self._delivery.keep_request:
            return {"status": reply.status}
        masker = self._actor.masker
        headers = {
            name: masker.start_of(value, 200)
            for name, value in reply.headers.items()
            if not is_credential(name)
        }
        body = masker.start_of(reply.content.decode(errors="replace"), _BODY_SHOWN)
        return {"status": reply.status, "headers": dict(list(headers.items())[:50]), "body": body}


async def _record(
    backend: Backend, delivery: DeliveryRow, lease: Lease, sent: _Sent
) -> Status | None:
    """Store the attempt, and return the delivery's final status if it was the last."""
    error, tries = sent.error, delivery.attempt_count + 1
    attempt = {
        "started_at": timestamp(sent.started_at),
        "seconds": round((sent.ended_at - sent.started_at).total_seconds(), 3),
        "response": sent.response,
        "error": error and error.as_json(),
    }
    async with changing(backend) as change:
        sql, id_ = change.sql, delivery.id
        if error is None or error.code in _PERMANENT_ERRORS or 0 <= delivery.max_retries < tries:
            status = Status.ERROR if error else Status.FINISHED
            if ended := await store.end_with_attempt(sql, id_, lease.token, attempt, status, error):
                await closing.follow_end(change, ended)
                return status
            return None
        shortest = backend.settings.webhook_backoff_seconds
        delay = backoff(tries, shortest, _LONGEST_BACKOFF, 32) * random.uniform(0.75, 1.25)
        delay = max(delay, sent.retry_after or 0)
        is_recorded = await store.record_attempt(sql, id_, lease.token, attempt, delay)
        if is_recorded and tries >= closing.TRIES_BEFORE_INCIDENT:
            state = f"has failed {tries} times, and is still being tried"
            await closing.report_destination(change, delivery, state, error)
    return None
