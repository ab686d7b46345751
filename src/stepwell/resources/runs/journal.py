"""A run's records in PostgreSQL, as one activity sees them."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable
from contextlib import asynccontextmanager, suppress
from copy import copy
from functools import partial
from typing import Any, TypeVar
from uuid import UUID
from weakref import WeakValueDictionary

from stepwell.adapters.telemetry import metrics
from stepwell.core import limits
from stepwell.core.errors import WORKER_LOST, ClaimLost, Failure, Unavailable
from stepwell.core.interpreter.governor import Governor
from stepwell.core.interpreter.records import Payload, StepRecord, payloads_of, size_of
from stepwell.core.jsonvalue import Json, RawJson
from stepwell.core.masking import Masker
from stepwell.core.status import Status
from stepwell.core.together import to_the_end
from stepwell.db.database import Sql
from stepwell.db.transactions import kept_alive
from stepwell.resources.backend import Backend
from stepwell.resources.change import Change, Followup, changing, follow_up
from stepwell.resources.executions.lease import LateLease, Lease
from stepwell.resources.payloads.packing import decompressed
from stepwell.resources.payloads.vault import Vault
from stepwell.resources.runs import claim_store, step_store
from stepwell.resources.runs.renewals import Renewals
from stepwell.resources.runs.store import OpenedRun
from stepwell.resources.runs.supervised import MustRunAlone, SupervisedLease, Supervisor

T = TypeVar("T")

_LOST_ALONE = (
    "The step lost its worker three times in a row without progress, and once more when it was run "
    "alone. It probably needs more memory than a worker has. Give it less data at a time, or give "
    "the workers more memory."
)
_MOST_RECORDS_HELD = 500
_MOST_BYTES_HELD = 8 * limits.MIB
_LOADED_UNASKED = 128 * 1024
"""A payload up to this size is loaded without first reading its size and waiting for room."""


class RunJournal:
    """The journal that reads and writes a run's step records for one activity.

    It holds one top-level step at a time, whose claim covers every step inside it. Records that are
    written while a commit is under way share the next one.
    """

    def __init__(
        self,
        backend: Backend,
        run: OpenedRun,
        masker: Masker,
        governor: Governor,
        renewals: Renewals,
        supervisor: Supervisor | None,
        remask: Callable[[], Coroutine[Any, Any, None]],
    ) -> None:
        self._remask = remask
        self._governor = governor
        self._renewals = renewals
        self._supervisor = supervisor
        self._backend = backend
        self._run_id = run.id
        self._is_retry = run.retry_of is not None
        self._may_claim_late = run.is_fresh and not supervisor
        """Only a claim counts a step's lost workers, so after any loss each is made at once."""
        self._claimed_before: set[str] = set()
        self._closing_step: str | None = None
        self._vault = Vault(self._run_id, backend, masker)
        self._payloads: WeakValueDictionary[UUID, Payload] = WeakValueDictionary()
        self._lease: Lease | None = None
        self._may_have_records = False
        """Whether the steps inside the held one may have been here before."""
        self._stored_early: set[str] = set()
        self._unwritten: list[StepRecord] = []
        self._unwritten_bytes = 0
        self._loading = asyncio.Lock()
        self._committing = asyncio.Lock()
        self._committed = 0
        self.input = self.payload(run.input_id)
        if run.small_input:
            data = decompressed(run.small_input)
            self.input.value, self.input.size = json.loads(data), len(data)

    def payload(self, id_: UUID) -> Payload:
        return self._payloads.setdefault(id_, Payload(id_))

    async def recall(self, path: str) -> dict[str, StepRecord]:
        if path and not self._may_have_records:
            return {}
        if any(record.path == path for record in self._unwritten):
            await self.commit()
        async with self._backend.db.connection() as sql:
            rows = await step_store.checkpoints(sql, self._run_id, path)
        if not path:
            self._claimed_before.update(row.step_id for row in rows)
        return {row.step_id: self._recalled(path, row) for row in rows}

    def _recalled(self, path: str, row: step_store.Checkpoint) -> StepRecord:
        record = StepRecord(path, row.step_id, row.type, row.status)
        record.output = tuple(map(self.payload, row.output_ids))
        record.branch = row.branch
        record.is_live, record.has_acted = row.is_live, row.has_acted
        record.error = row.error.as_json() if row.error else None
        record.notes.warnings = row.warnings
        record.state, record.started_at = row.state, row.started_at
        return record

    async def load(self, payloads: Iterable[Payload]) -> None:
        if not (missing := [each for each in payloads if each.size is None]):
            return
        async with self._backend.db.connection() as sql:
            large = await self._vault.load(sql, missing, _LOADED_UNASKED)
        self._governor.hold(size_of(missing))
        if large:
            await self._governor.make_room(sum(large.values()))
            # Items that start together often need the same payload, which only the first decodes.
            async with self._loading, self._backend.db.connection() as sql:
                if missing := [each for each in missing if each.size is None]:
                    await self._vault.load(sql, missing)

    async def value_for_code(self, id_: UUID) -> Json:
        """Return a payload's value, or its RawJson if it is too large to be decoded here."""
        if (payload := self.payload(id_)).size is None:
            async with self._backend.db.connection() as sql:
                if await self._vault.load(sql, [payload], limits.LIGHT_BYTES):
                    return RawJson(await self._vault.json_of(sql, id_))
        return payload.value

    async def detail_of(self, record: StepRecord) -> dict[str, Json]:
        if record.notes.detail:
            return dict(self._vault.masker.value(record.notes.detail))
        async with self._backend.db.connection() as sql:
            detail = await step_store.detail_of(self._backend, sql, self._run_id, record)
        if isinstance(detail, dict):
            return detail
        await self._governor.make_room(len(detail))
        return dict(json.loads(detail))

    async def run_claimed(
        self, record: StepRecord, work: Callable[[], Coroutine[Any, Any, T]], *, late: bool = False
    ) -> T:
        if record.path:
            return await work()
        terms = self._backend.settings.lease_seconds, self._renewal_of(record)
        if record.step_id in self._claimed_before:
            await self.commit()
            await self._claim_again(record, lease := self._new_lease(*terms))
        elif late and self._may_claim_late:
            self._lease = lease = LateLease(*terms, partial(self._claim_first, record))
        else:
            await self._claim_first(record, lease := self._new_lease(*terms))
        return await lease.hold(work())

    def _new_lease(self, seconds: float, renew: Callable[[Lease], Awaitable[bool]]) -> Lease:
        supervisor = self._supervisor
        return SupervisedLease(seconds, renew, supervisor) if supervisor else Lease(seconds, renew)

    async def _claim_first(self, record: StepRecord, lease: Lease) -> None:
        """Claim a step that has no record yet, in one commit with the records that are held."""
        claim = StepRecord("", record.step_id, record.type, input=record.input)
        claim.started_at = record.started_at
        async with self._committing:
            records = [*self._unwritten, claim]
            async with self._backend.db.connection() as sql:
                if not await step_store.add_steps(sql, self._run_id, records, self._vault, lease):
                    raise ClaimLost
            self._note_stored(records, len(records) - 1)
            self._unwritten_bytes = 0
        self._claimed_before.add(record.step_id)
        self._lease, self._may_have_records = lease, self._is_retry

    async def _claim_again(self, record: StepRecord, lease: Lease) -> None:
        """Claim a step that has waited, or whose worker has let go of it or was lost."""
        supervisor = self._supervisor
        async with self._backend.db.connection() as sql:
            claim = await claim_store.claim(
                sql,
                self._run_id,
                record,
                lease.token,
                lease.seconds,
                in_subprocess=bool(supervisor),
            )
        if claim is None:
            raise ClaimLost
        self._lease, self._may_have_records = lease, True
        record.state, record.started_at = claim.state, claim.started_at
        if claim.losses > limits.LOSSES_BEFORE_RUNNING_ALONE:
            raise Failure(WORKER_LOST, _LOST_ALONE)
        if claim.losses == limits.LOSSES_BEFORE_RUNNING_ALONE and not (
            supervisor and supervisor.is_alone
        ):
            raise MustRunAlone

    def lease(self) -> Lease:
        assert self._lease, "effects happen only inside a claimed step"
        return self._lease

    def _renewal_of(self, record: StepRecord) -> Callable[[Lease], Awaitable[bool]]:
        """Return the function that renews a step's lease.

        It also stores new warnings and counts, so that a long step shows them, even if cancelled.
        """
        run_id, number_stored = self._run_id, len(record.notes.warnings)
        counts_stored = record.notes.counts.copy()

        async def renew(lease: Lease) -> bool:
            nonlocal number_stored, counts_stored
            if (number := len(record.notes.warnings)) > number_stored:
                async with self._backend.db.connection() as sql:
                    masker = self._vault.masker
                    await step_store.note_warnings(sql, run_id, lease.token, record, masker)
                number_stored = number
            if (counts := record.notes.counts.copy()) != counts_stored:
                async with self._backend.db.connection() as sql:
                    await step_store.note_counts(sql, run_id, lease.token, counts)
                counts_stored = counts
            return await self._renewals.renew(run_id, lease)

        return renew

    async def write(self, record: StepRecord, *, durably: bool) -> None:
        self._may_have_records |= record.state.has_waited
        if durably and record.started_at and record.finished_at:
            seconds = (record.finished_at - record.started_at).total_seconds()
            note = self._supervisor.note_step if self._supervisor else metrics.note_step
            note(metrics.EndedStep(record.type, record.status, seconds))
        is_finished = record.status is Status.FINISHED
        if isinstance(self._lease, LateLease) and not self._lease.is_claimed:
            # It has touched nothing, so its record can wait as a pure step's does. But an output
            # that was not decoded can only be read from the store.
            if is_finished and all(each.size is not None for each in record.output):
                self._lease, durably = None, False
            else:
                await self._lease.confirm()
        if record.address in self._stored_early and is_finished:
            self._stored_early.remove(record.address)
        else:
            # A record that has not settled goes on changing, so a copy of it is queued.
            self._unwritten.append(record if record.status.is_terminal else copy(record))
            self._unwritten_bytes += sum(len(each.unsaved or b"") for each in record.output)
            is_full = (
                len(self._unwritten) >= _MOST_RECORDS_HELD
                or self._unwritten_bytes >= _MOST_BYTES_HELD
                or size_of(record.input) >= _MOST_BYTES_HELD
            )
            if is_finished and not is_full and record.address == self._closing_step:
                return
            # A pure step that was claimed can only be settled while its token is held.
            if durably or is_full or (self._lease and not record.path):
                await self.commit()
        if not record.path and record.status is not Status.PROCESSING:
            self._lease = None

    async def write_with(
        self,
        record: StepRecord,
        work: Callable[[Change], Awaitable[T]],
        settle: Callable[[T], Awaitable[None]] | None = None,
    ) -> T:
        """Commit work together with the record that its result settles, or neither.

        One goes at a time, so that items cannot use up the pool or starve the lease's renewal.
        """
        followups: list[Followup] = []
        is_working = True

        async def transact() -> T:
            nonlocal is_working
            records = [*self._unwritten, record]
            async with changing(self._backend, followups) as change:
                result = await work(change)
                is_working = False
                if settle:
                    await kept_alive(change.sql, settle(result))
                await self._store_in(change.sql, records)
            self._note_stored(records, len(records) - 1)
            self._stored_early.add(record.address)
            return result

        async with self._committing, self._catching_up_with_secrets():
            result = await to_the_end(transact(), may_stop=lambda: is_working)
        await follow_up(followups)
        return result

    async def commit(self) -> None:
        """Return once everything that was written so far is in the database."""
        wanted = self._committed + len(self._unwritten)
        async with self._committing, self._catching_up_with_secrets():
            if self._committed < wanted:
                # If a step's timeout cut this short, nobody would know what has landed.
                await to_the_end(
                    self._lease.retry_while_held(self._store) if self._lease else self._store()
                )

    @asynccontextmanager
    async def _catching_up_with_secrets(self) -> AsyncIterator[None]:
        """Mask a commit's records for a secret that another item read while it was under way."""
        known = len(self._vault.masker.secrets)
        yield
        if len(self._vault.masker.secrets) > known:
            await to_the_end(self._remask())

    def close_after(self, step_id: str) -> None:
        """Hold this step's record back if it finishes, since `close_with` follows at once."""
        self._closing_step = step_id

    async def close_with(self, close: Callable[[Change], Awaitable[T]]) -> T:
        """Commit the records that are held together with the end of the run."""
        followups: list[Followup] = []

        async def transact() -> T:
            async with changing(self._backend, followups) as change:
                if self._unwritten:
                    await self._store_in(change.sql, self._unwritten, is_closing=True)
                return await close(change)

        lease = self._lease
        result = await to_the_end(lease.retry_while_held(transact) if lease else transact())
        self._note_stored(self._unwritten, len(self._unwritten))
        self._lease = None
        await follow_up(followups)
        return result

    async def _store(self) -> None:
        records, self._unwritten_bytes = self._unwritten.copy(), 0
        async with self._backend.db.connection() as sql:
            await self._store_in(sql, records)
        self._note_stored(records, len(records))

    async def _store_in(
        self, sql: Sql, records: list[StepRecord], *, is_closing: bool = False
    ) -> None:
        id_, vault = self._run_id, self._vault
        if self._lease:
            token = self._lease.token
            storing = step_store.settle_steps(
                sql, id_, token, records, vault, is_closing=is_closing
            )
        else:
            storing = step_store.add_steps(sql, id_, records, vault, is_closing=is_closing)
        if not await storing:
            raise ClaimLost

    def _note_stored(self, records: list[StepRecord], from_queue: int) -> None:
        for payload in payloads_of(records):
            payload.unsaved = None
        del self._unwritten[:from_queue]
        self._committed += from_queue

    def pass_on_claim(self) -> UUID | None:
        """Leave the held step claimed, and return the token for whoever keeps it from now on."""
        lease, self._lease = self._lease, None
        return lease.token if lease else None

    async def release(self) -> None:
        """Let another worker take the held step without waiting for its lease to run out."""
        if self._lease and not self._supervisor:  # Only a supervisor can tell that from a loss.
            with suppress(Unavailable):
                async with self._backend.db.connection() as sql:
                    await claim_store.release(sql, self._run_id, self._lease.token)
