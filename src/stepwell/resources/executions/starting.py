"""One accepted request, one execution: the row is committed first, and its workflow follows."""

import hashlib
from dataclasses import dataclass
from uuid import uuid4

import asyncpg
import structlog

from stepwell.adapters.temporal import Labels
from stepwell.core.access import Principal
from stepwell.core.cause import Cause
from stepwell.core.errors import Conflict, Unavailable
from stepwell.core.interpreter.records import Payload
from stepwell.core.jsonvalue import Json, encode
from stepwell.core.masking import Masker
from stepwell.db.database import Sql
from stepwell.resources.audit import store as audit
from stepwell.resources.backend import Backend
from stepwell.resources.definitions.store import Stored
from stepwell.resources.executions.store import Executions
from stepwell.resources.payloads.store import Vault

log = structlog.get_logger()


@dataclass(frozen=True)
class Start:
    caller: Principal | None
    """None for a start made in Temporal, to which only administrators have access."""
    cause: Cause
    input: Json = None
    idempotency_key: str | None = None
    workflow_id: str | None = None
    """Set if the workflow is running already."""

    def key_for(self, definition: Stored) -> bytes | None:
        if self.idempotency_key is None:
            return None
        scope = [self.caller and str(self.caller.id), str(definition.id), self.workflow_id]
        return hashlib.sha256(encode([*scope, self.idempotency_key])).digest()


async def accept(
    backend: Backend,
    sql: Sql,
    kind: Executions,
    definition: Stored,
    start: Start,
    input_: Json,
    **columns: object,
) -> asyncpg.Record:
    """Store an execution, in the caller's transaction, unless this start was seen before."""
    start.cause.check_depth()
    id_, key = uuid4(), start.key_for(definition)
    payload = None if input_ is None else Payload.of(input_)
    request_hash = hashlib.sha256(encode(start.input)).digest() if key else None
    row = await kind.insert_once(
        sql,
        {
            "id": id_,
            "definition_id": definition.id,
            "initiator_id": start.caller and start.caller.id,
            "cause_type": start.cause.type,
            "cause_id": start.cause.id,
            "depth": start.cause.depth,
            "start_key": key,
            "request_hash": request_hash,
            "workflow_id": start.workflow_id or f"{kind.noun}-{id_}",
            "is_dispatched": start.workflow_id is not None,
            "input_id": payload and payload.id,
            **columns,
        },
    )
    if row["id"] == id_:
        await Vault(id_, backend.keyring, Masker()).save(sql, filter(None, [payload]))
        actor = start.caller.name if start.caller else "(temporal)"
        await audit.record(
            sql, actor, f"{kind.noun}.started", f"{kind.noun}/{id_}", of=str(definition.resource)
        )
    elif row["request_hash"] != request_hash:
        raise Conflict(
            f"This Idempotency-Key started {kind.noun} {row['id']} with a different request. "
            "Use a new key for each request."
        )
    return await kind.get(sql, row["id"])


def labels_of(kind: Executions, row: asyncpg.Record) -> Labels:
    return Labels(f"{kind.definition_kind}/{row['definition']}", row["cause_type"], str(row["id"]))


async def start_workflow(backend: Backend, kind: Executions, row: asyncpg.Record) -> None:
    """Raises Unavailable."""
    argument = {"id": str(row["id"])}
    await backend.temporal.start_once(
        kind.workflow_type, row["workflow_id"], argument, labels_of(kind, row)
    )


async def dispatch(backend: Backend, kind: Executions, row: asyncpg.Record) -> None:
    """Start a committed row's workflow. If Temporal is down, the reconciler does it later."""
    if row["status"] == "PENDING" and not row["is_dispatched"]:
        try:
            await start_workflow(backend, kind, row)
        except Unavailable as error:
            log.warning(
                "The start is accepted and waits for Temporal", id=str(row["id"]), cause=str(error)
            )
