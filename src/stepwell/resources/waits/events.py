"""Bringing events and the steps that wait for them together."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from typing import Any
from uuid import UUID

import asyncpg
from pydantic import TypeAdapter

from stepwell.core.conditions.evaluate import why_filtered_out
from stepwell.core.conditions.model import Condition
from stepwell.core.errors import Failure
from stepwell.core.jsonvalue import Json, as_text, encode
from stepwell.core.masking import Masker
from stepwell.core.notes import Notes
from stepwell.core.steps.wait import AwaitedEvent
from stepwell.core.variables.resolver import Unresolved, Variables
from stepwell.core.variables.syntax import parse_path
from stepwell.db.database import Sql
from stepwell.resources.backend import Backend
from stepwell.resources.change import Followup, changing, follow_up
from stepwell.resources.events.envelopes import envelope_of
from stepwell.resources.executions.store import EVENTS, RUNS
from stepwell.resources.executions.waking import wake_run
from stepwell.resources.waits import store

_FILTER: TypeAdapter[Condition | None] = TypeAdapter(Condition | None)
_BATCH = 100


def columns_for(awaited: AwaitedEvent, match: Mapping[str, Json]) -> dict[str, Any]:
    return {
        "event_type": awaited.type,
        "event_paths": json.dumps(list(match)),
        "event_digest": _digest(match.values()),
        "request": awaited.filter and awaited.filter.as_written(),
    }


def _digest(values: Iterable[Json]) -> bytes:
    """As text, since one service's 17 is another's "17"."""
    return hashlib.sha256(encode([as_text(value) for value in values])).digest()


def _digest_in(envelope: Json, paths: str) -> bytes:
    variables = Variables(envelope, Notes())
    values = [variables.look_up(parse_path(path)) for path in json.loads(paths)]
    is_missing = any(each is None or isinstance(each, Unresolved) for each in values)
    return b"" if is_missing else _digest(values)


def _passes_filter(wait: asyncpg.Record, envelope: Json) -> bool:
    try:
        return not why_filtered_out(_FILTER.validate_python(wait["request"]), envelope)
    except Failure:
        return False


async def _is_for(backend: Backend, sql: Sql, wait: asyncpg.Record, event_id: UUID) -> bool:
    """Whether an event with secrets fits as the waiting run would get it, which may be masked."""
    masker = Masker((await RUNS.get(sql, wait["run_id"]))["executor_id"])
    envelope = await envelope_of(backend, sql, await EVENTS.get(sql, event_id), masker)
    is_match = _digest_in(envelope, wait["event_paths"]) == wait["event_digest"]
    return is_match and _passes_filter(wait, envelope)


async def _offer(
    backend: Backend,
    sql: Sql,
    wait: asyncpg.Record,
    event: asyncpg.Record,
    envelope: Json,
    masker: Masker,
) -> bool:
    """Whether the wait took the event. The masker knows the secrets in the envelope."""
    if masker.secrets:
        fits = await _is_for(backend, sql, wait, event["id"])
    else:
        fits = _passes_filter(wait, envelope)
    return fits and await store.take_event(sql, wait["id"], event)


async def deliver(backend: Backend, event: asyncpg.Record, envelope: Json, masker: Masker) -> None:
    """To every step that is waiting for it."""
    async with backend.db.connection() as sql:
        waits = [
            wait
            for paths in await store.paths_awaited(sql, event["type"])
            for wait in await store.awaiting(sql, event["type"], paths, _digest_in(envelope, paths))
        ]
    for start in range(0, len(waits), _BATCH):
        later: list[Followup] = []
        for wait in waits[start : start + _BATCH]:
            async with changing(backend, later) as change:
                if await _offer(backend, change.sql, wait, event, envelope, masker):
                    await wake_run(change, wait["run_id"], wait["address"])
        await follow_up(later)


async def look_back(backend: Backend, wait: asyncpg.Record) -> None:
    """Take the first matching event that is there already: an answer can outrun the wait for it."""
    while await _digest_some(backend, wait):
        pass
    async with backend.db.connection() as sql:
        for event in await store.matching_events(sql, wait):
            envelope = await envelope_of(backend, sql, event, masker := Masker())
            if await _offer(backend, sql, wait, event, envelope, masker):
                return


async def _digest_some(backend: Backend, wait: asyncpg.Record) -> bool:
    """Each event is read once for all the waits that match on these paths."""
    paths = wait["event_paths"]
    async with backend.db.connection() as sql:
        digests = {
            event["id"]: _digest_in(await envelope_of(backend, sql, event, Masker()), paths)
            for event in await store.undigested_events(sql, wait, _BATCH)
        }
        await store.keep_digests(sql, paths, digests)
    return len(digests) == _BATCH
