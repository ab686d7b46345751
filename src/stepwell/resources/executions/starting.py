"""Accepts an execution once for each request. Its row is committed, and its workflow follows."""

import hashlib
from collections.abc import Awaitable, Callable
from dataclasses import asdict, dataclass, field
from datetime import datetime
from functools import partial
from typing import Generic, TypeVar
from uuid import UUID

from stepwell.adapters.telemetry import tracing
from stepwell.adapters.temporal import Labels
from stepwell.core.access import Kind, Principal, Resource
from stepwell.core.cause import Cause
from stepwell.core.errors import Conflict, ErrorInfo
from stepwell.core.fairness import Priority, Share
from stepwell.core.interpreter.records import Payload
from stepwell.core.jsonvalue import Json, encode
from stepwell.core.masking import Masker
from stepwell.core.status import Status
from stepwell.resources.audit import store as audit
from stepwell.resources.backend import Backend
from stepwell.resources.change import Change, changing, follow_up
from stepwell.resources.errands.store import Errand
from stepwell.resources.executions import chains, queue_store
from stepwell.resources.executions.rows import (
    BucketedRow,
    ExecutionRow,
)
from stepwell.resources.executions.store import (
    EVENTS,
    AnyExecutions,
    Executions,
    OwnColumns,
    SharedColumns,
)
from stepwell.resources.payloads.vault import Vault
from stepwell.resources.tombstones import store as tombstones

R = TypeVar("R", bound=ExecutionRow)
Stop = Callable[[Change, UUID, Status, ErrorInfo], Awaitable[bool]]
"""A function that ends an execution from outside, and returns whether that changed anything."""

_BURST_WINDOWS = 4
"""A share gets a queue only past so many windows, so that an ordinary burst pays for none."""


@dataclass(frozen=True)
class Accepted(Generic[R]):
    row: R
    is_new: bool
    """Whether this start made the row. If not, it was seen before and made the row then."""


@dataclass(frozen=True)
class Subject:
    """The definition, host or type of event that an execution belongs to."""

    definition_id: UUID | None
    resource: Resource
    priority: Priority = "normal"
    destination: str = ""
    """The host and port of a webhook."""

    @property
    def share_key(self) -> str:
        return str(self.definition_id or self.destination or self.resource)


@dataclass(frozen=True)
class Start:
    """A request to start an execution: who asks, why, and with what input."""

    caller: Principal | None
    """The caller, or None where the way in grants the right: Temporal, or a hook's address."""
    cause: Cause
    input: Json = None
    idempotency_key: str | None = None
    workflow_id: str | None = None
    """The id of the workflow, if that is running already."""
    masker: Masker = field(default_factory=Masker)
    """A masker that knows the secrets which the input may hold."""
    nominal_time: datetime | None = None
    is_by_hand: bool = False
    """Whether it was asked for from outside, and so is audited, or follows from other work."""

    def hashes(self, subject: Subject) -> tuple[bytes | None, bytes | None]:
        """Return the hashes of what identifies this start, and of what it asks for.

        The key is stored nowhere, and salts the second, from which an input could else be guessed.
        """
        if self.idempotency_key is None:
            return None, None
        identity = [
            self.caller and str(self.caller.id),
            str(subject.definition_id or subject.resource.kind),
            self.workflow_id,
            self.idempotency_key,
        ]
        return hashlib.sha256(encode(identity)).digest(), hashlib.sha256(
            encode([identity, self.input])
        ).digest()


async def accept(
    change: Change,
    kind: Executions[R],
    subject: Subject,
    start: Start,
    id_: UUID,
    input_: Json,
    columns: OwnColumns,
    plan: Json = None,
    *,
    may_queue: bool = True,
) -> Accepted[R]:
    """Store an execution with this id. A start that was seen before gives the earlier one.

    The workflow of a new one is given the `plan`, unless the row must queue for it.
    """
    sql, (start_key, request_hash) = change.sql, start.hashes(subject)
    cause, definition_id = start.cause, subject.definition_id
    behind = await chains.behind(sql, cause)
    event_type = subject.resource.name if subject.resource.kind is Kind.EVENT_TYPE else None
    if not event_type:  # An event is recorded however deep it is, and then starts nothing.
        chains.check_depth(change, behind, cause, definition_id)
    chain = behind and chains.extended(behind, cause, definition_id, event_type)
    payload = None if input_ is None else Payload.of(input_)
    vault = Vault(id_, change.backend, start.masker)
    unsaved = await vault.distinct_rows_of(sql, filter(None, [payload]))
    shared = SharedColumns(
        id=id_,
        definition_id=definition_id,
        initiator_id=start.caller.id if start.caller else None,
        cause_type=cause.type,
        cause_id=cause.id,
        depth=cause.depth,
        chain=chain and chain.as_json(),
        start_key=start_key,
        request_hash=request_hash,
        workflow_id=start.workflow_id or f"{kind.noun}-{id_}",
        trace=tracing.current(),
        is_dispatched=start.workflow_id is not None,
        share_key=subject.share_key,
        priority=subject.priority,
        input_id=payload.id if payload else None,
    )
    may_queue = may_queue and not start.workflow_id
    burst = _BURST_WINDOWS * change.backend.settings.start_window if may_queue else None
    stored = await kind.insert_once(sql, shared, columns, unsaved, burst)
    if is_new := stored.id == id_:
        await tombstones.refuse_repeat(sql, kind.noun, start_key, request_hash)
        if behind:
            await chains.count_reentry(change, behind, cause, definition_id)
        if start.is_by_hand:
            actor = start.caller.name if start.caller else "(temporal)"
            await audit.record(
                sql, actor, f"{kind.noun}.started", f"{kind.noun}/{id_}", of=str(subject.resource)
            )
    elif stored.request_hash != request_hash:
        raise Conflict(
            f"This Idempotency-Key started {kind.noun} {stored.id} with a different input. "
            "Use a new key for each request."
        )
    dispatch(change, kind, stored, plan if is_new else None)
    return Accepted(stored, is_new)


def dispatch(change: Change, kind: AnyExecutions, row: ExecutionRow, plan: Json = None) -> None:
    """Start the execution's workflow after the commit, unless it has one or must queue."""
    if row.is_queued:  # Those ahead of it may all begin before the commit, and so not see it.
        advance_later(change, kind, row.share)
    elif row.status is Status.PENDING and not row.is_dispatched:
        change.followups.append(
            lambda: start_workflow(change.backend, kind, row, plan, is_eager=True)
        )


def advance_later(change: Change, kind: AnyExecutions, share: Share) -> None:
    """Advance the share's queue after the commit. The reconciler does it too, if that is lost."""
    change.followups.append(partial(advance_queue, change.backend, kind, share.key))


async def advance_now(backend: Backend, kind: AnyExecutions, share: Share) -> None:
    """Advance the share's queue for work that has just begun, which an outage must not stop."""
    await follow_up([partial(advance_queue, backend, kind, share.key)])


async def advance_queue(backend: Backend, kind: AnyExecutions, share_key: str) -> None:
    """Start the next in the share's queue, as far as its window has room for them."""
    async with changing(backend) as change:
        window = backend.settings.start_window
        for row in await queue_store.dequeue(change.sql, kind, share_key, window):
            if kind is EVENTS:
                await Errand.FAN_OUT.send(change, row.id)
            else:  # An eager start would keep the whole queue at the worker that advances it.
                change.followups.append(partial(start_workflow, backend, kind, row))


def labels_of(row: ExecutionRow) -> Labels:
    root_id = row.root_id if isinstance(row, BucketedRow) else row.id
    return Labels(f"{row.subject_kind}/{row.subject}", row.cause_type, str(root_id))


def console_url(backend: Backend, kind: AnyExecutions, id_: UUID) -> str:
    """Return the address at which the console shows an execution."""
    return f"{backend.settings.public_url}/{kind.page}/{id_}"


def details_of(backend: Backend, kind: AnyExecutions, row: ExecutionRow) -> str:
    """Return what Temporal's Web UI shows of a workflow, as Markdown."""
    return f"[Open this {kind.noun} in Stepwell]({console_url(backend, kind, row.id)})"


async def start_workflow(
    backend: Backend,
    kind: AnyExecutions,
    row: ExecutionRow,
    plan: Json = None,
    *,
    is_eager: bool = False,
) -> None:
    """Start the execution's workflow, unless it has one. Raises Unavailable."""
    argument = {"id": str(row.id)} | ({"plan": plan, "share": asdict(row.share)} if plan else {})
    await backend.temporal.start_once(
        kind.workflow_type,
        row.workflow_id,
        argument,
        labels_of(row),
        kind.task_queue,
        details_of(backend, kind, row),
        row.share,
        is_eager=is_eager,
    )
