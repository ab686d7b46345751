"""Matches events with the steps that wait for them."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from pydantic import TypeAdapter

from stepwell.core.conditions.evaluate import why_filtered_out
from stepwell.core.conditions.model import Condition
from stepwell.core.errors import Failure
from stepwell.core.interpreter.governor import Governor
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
from stepwell.resources.executions.rows import EventRow
from stepwell.resources.executions.store import RUNS
from stepwell.resources.executions.waking import wake_run
from stepwell.resources.waits import store
from stepwell.resources.waits.store import WaitColumns, WaitRow

_FILTER: TypeAdapter[Condition | None] = TypeAdapter(Condition | None)
_BATCH = 100


def columns_for(awaited: AwaitedEvent, match: Mapping[str, Json]) -> WaitColumns:
    return {
        "event_type": awaited.type,
        "event_paths": json.dumps(list(match)),
        "event_digest": _digest(match.values()),
        "request": awaited.filter and awaited.filter.as_written(),
    }


def _digest(values: Iterable[Json]) -> bytes:
    """Hash the values as text, since one service's 17 is another's "17"."""
    return hashlib.sha256(encode([as_text(value) for value in values])).digest()


def _digest_in(envelope: Json, paths: str) -> bytes:
    variables = Variables(envelope, Notes())
    values = [variables.look_up(parse_path(path)) for path in json.loads(paths)]
    is_missing = any(each is None or isinstance(each, Unresolved) for each in values)
    return b"" if is_missing else _digest(values)


def _passes_filter(wait: WaitRow, envelope: Json) -> bool:
    try:
        return not why_filtered_out(_FILTER.validate_python(wait.request), envelope)
    except Failure:
        return False


@dataclass(frozen=True)
class _Offer:
    """An event that is offered to waits whose digest it matches."""

    backend: Backend
    event: EventRow
    envelope: Json
    has_secrets: bool

    async def end_if_fitting(self, sql: Sql, wait: WaitRow) -> bool:
        """End the wait with the event if that fits, and return whether it did."""
        return await self._fits(sql, wait) and await store.take_event(sql, wait.id, self.event)

    async def _fits(self, sql: Sql, wait: WaitRow) -> bool:
        if not self.has_secrets:
            return _passes_filter(wait, self.envelope)
        # It must fit as the waiting run would get it, which may be masked.
        masker = Masker((await RUNS.get(sql, wait.run_id)).executor_id)
        envelope = await envelope_of(self.backend, sql, self.event, masker)
        is_match = _digest_in(envelope, _paths_of(wait)) == wait.event_digest
        return is_match and _passes_filter(wait, envelope)


def _paths_of(wait: WaitRow) -> str:
    assert wait.event_paths, "only a wait for an event is matched with events"
    return wait.event_paths


async def deliver(backend: Backend, event: EventRow, envelope: Json, masker: Masker) -> None:
    """Give an event to every step that waits for it. The masker knows the envelope's secrets."""
    offer = _Offer(backend, event, envelope, bool(masker.secrets))
    async with backend.db.connection() as sql:
        waits = [
            wait
            for paths in await store.paths_awaited(sql, event.type)
            for wait in await store.awaiting(sql, event.type, paths, _digest_in(envelope, paths))
        ]
    for start in range(0, len(waits), _BATCH):
        later: list[Followup] = []
        for wait in waits[start : start + _BATCH]:
            async with changing(backend, later) as change:
                if await offer.end_if_fitting(change.sql, wait):
                    await wake_run(change, wait.run_id, wait.address)
        await follow_up(later)


async def look_back(backend: Backend, wait: WaitRow, governor: Governor) -> None:
    """Take the first matching event that is there already: an answer can outrun the wait for it."""
    while await _digest_some(backend, wait, governor):
        pass
    async with backend.db.connection() as sql:
        for event in await store.matching_events(sql, wait):
            governor.check(event.message_size)
            envelope = await envelope_of(backend, sql, event, masker := Masker())
            if await _Offer(backend, event, envelope, bool(masker.secrets)).end_if_fitting(
                sql, wait
            ):
                return


async def _digest_some(backend: Backend, wait: WaitRow, governor: Governor) -> bool:
    """Digest a batch of events for all waits on these paths, and tell whether more may be left."""
    paths = _paths_of(wait)
    async with backend.db.connection() as sql:
        events = await store.undigested_events(sql, wait, _BATCH)
        governor.check(max((event.message_size for event in events), default=0))
        digests = {
            event.id: _digest_in(await envelope_of(backend, sql, event, Masker()), paths)
            for event in events
        }
        await store.keep_digests(sql, paths, digests)
    return len(digests) == _BATCH
