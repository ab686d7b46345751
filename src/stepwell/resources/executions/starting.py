"""One accepted request, one execution: the row is committed first, and its workflow follows."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from uuid import UUID

import asyncpg

from stepwell.adapters.telemetry import tracing
from stepwell.adapters.temporal import Labels
from stepwell.core.access import Principal, Resource
from stepwell.core.cause import Cause
from stepwell.core.errors import Conflict
from stepwell.core.interpreter.records import Payload
from stepwell.core.jsonvalue import Json, encode
from stepwell.core.masking import Masker
from stepwell.resources.audit import store as audit
from stepwell.resources.backend import Backend
from stepwell.resources.change import Change
from stepwell.resources.executions import chains
from stepwell.resources.executions.store import EVENTS, Executions
from stepwell.resources.payloads.store import Vault
from stepwell.resources.tombstones import store as tombstones


@dataclass(frozen=True)
class Subject:
    """What an execution is of."""

    definition_id: UUID | None
    resource: Resource


@dataclass(frozen=True)
class Start:
    caller: Principal | None
    """None where the way in is its own permission: Temporal, or an automation's address."""
    cause: Cause
    input: Json = None
    idempotency_key: str | None = None
    workflow_id: str | None = None
    """Set if the workflow is running already."""
    masker: Masker = field(default_factory=Masker)
    """The secrets that the input may hold."""
    nominal_time: datetime | None = None
    is_by_hand: bool = False
    """Asked for from outside, and so audited, rather than following from other work."""

    def hashes(self, subject: Subject) -> tuple[bytes | None, bytes | None]:
        """Of what identifies this start, and of what it asks for.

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
    kind: Executions,
    subject: Subject,
    start: Start,
    id_: UUID,
    input_: Json,
    columns: Mapping[str, Any],
    plan: Json = None,
) -> asyncpg.Record:
    """Store an execution with this id. A start that was seen before gives the earlier one.

    The workflow of a new one is given the `plan`.
    """
    sql, (start_key, request_hash) = change.sql, start.hashes(subject)
    cause, definition_id = start.cause, subject.definition_id
    behind = await chains.behind(sql, cause)
    if kind is not EVENTS:  # An event is recorded however deep it is, and then starts nothing.
        chains.check_depth(change, behind, cause, definition_id)
    chain = behind and chains.extended(behind, cause, definition_id, columns.get("type"))
    payload = None if input_ is None else Payload.of(input_)
    stored = await kind.insert_once(
        sql,
        {
            "id": id_,
            "definition_id": subject.definition_id,
            "initiator_id": start.caller and start.caller.id,
            "cause_type": start.cause.type,
            "cause_id": start.cause.id,
            "depth": start.cause.depth,
            "chain": chain and chain.as_json(),
            "start_key": start_key,
            "request_hash": request_hash,
            "workflow_id": start.workflow_id or f"{kind.noun}-{id_}",
            "trace": tracing.current(),
            "is_dispatched": start.workflow_id is not None,
            "input_id": payload and payload.id,
            **columns,
        },
    )
    if stored["id"] == id_:
        await tombstones.refuse_repeat(sql, kind.noun, start_key, request_hash)
        if behind:
            await chains.count_reentry(change, behind, cause, definition_id)
        await Vault(id_, change.backend.keyring, start.masker).save(sql, filter(None, [payload]))
        if start.is_by_hand:
            actor = start.caller.name if start.caller else "(temporal)"
            await audit.record(
                sql, actor, f"{kind.noun}.started", f"{kind.noun}/{id_}", of=str(subject.resource)
            )
    elif stored["request_hash"] != request_hash:
        raise Conflict(
            f"This Idempotency-Key started {kind.noun} {stored['id']} with a different input. "
            "Use a new key for each request."
        )
    dispatch(change, kind, stored, plan if stored["id"] == id_ else None)
    return stored


def dispatch(change: Change, kind: Executions, row: asyncpg.Record, plan: Json = None) -> None:
    if row["status"] == "PENDING" and not row["is_dispatched"]:
        change.followups.append(lambda: start_workflow(change.backend, kind, row, plan))


def labels_of(row: asyncpg.Record) -> Labels:
    root_id = row.get("root_id", row["id"])
    return Labels(f"{row['subject_kind']}/{row['subject']}", row["cause_type"], str(root_id))


def page_of(backend: Backend, kind: Executions, id_: UUID) -> str:
    """The address at which the console shows an execution."""
    return f"{backend.settings.public_url.rstrip('/')}/{kind.page}/{id_}"


def details_of(backend: Backend, kind: Executions, row: asyncpg.Record) -> str:
    """What Temporal's Web UI shows of a workflow, as Markdown."""
    return f"[Open this {kind.noun} in Stepwell]({page_of(backend, kind, row['id'])})"


async def start_workflow(
    backend: Backend, kind: Executions, row: asyncpg.Record, plan: Json = None
) -> None:
    """Raises Unavailable."""
    argument = {"id": str(row["id"])} | ({"plan": plan} if plan else {})
    await backend.temporal.start_once(
        kind.workflow_type,
        row["workflow_id"],
        argument,
        labels_of(row),
        kind.task_queue,
        details_of(backend, kind, row),
    )
