"""Stores the records of steps. Each change of state is one guarded statement."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from uuid import UUID, uuid4

from asyncpg import UniqueViolationError

from stepwell.core.errors import ErrorInfo
from stepwell.core.interpreter.records import Payload, Payloads, StepRecord, payloads_of
from stepwell.core.interpreter.state import StepState
from stepwell.core.jsonvalue import Json, encode, measure
from stepwell.core.masking import Masker
from stepwell.core.planner import Outcome
from stepwell.core.status import Status
from stepwell.db.database import Sql
from stepwell.db.rows import Row
from stepwell.resources.backend import Backend
from stepwell.resources.executions.lease import Lease
from stepwell.resources.payloads import store as payloads
from stepwell.resources.payloads.packing import SMALL_BYTES
from stepwell.resources.payloads.shown import Shown
from stepwell.resources.payloads.vault import Vault
from stepwell.resources.runs.claim_store import CLOSING_RUN, HELD_STEP, OPEN_RUN

ABOUT_A_WAIT = ("waitsUntil", "waitsFor")
"""The members of a detail that hold only while its step waits, and so go into no payload."""

_RESULT = """
    path, step_id, type, status, input_ids, output_ids, branch, is_live, skip_reason, error,
    warnings, detail, detail_id, started_at, finished_at, has_acted
"""
_REUSE = f"""
    INSERT INTO run_steps (run_id, reused, {_RESULT})
    SELECT $2, true, {_RESULT} FROM run_steps WHERE run_id = $1
"""
_GIVEN_COLUMNS = """
    path, step_id, type, status, input_ids, output_ids, branch, is_live, skip_reason, error,
    warnings, detail, started_at, finished_at, state, has_acted, detail_id
"""
_GIVEN_VALUES = """
    path, step_id, type, status, input_ids::uuid[], output_ids::uuid[], branch, is_live,
    skip_reason, error::json, warnings::json, detail::json, started_at, finished_at, state::json,
    has_acted, detail_id
"""
_GIVEN = f"""unnest(
    $3::text[], $4::text[], $5::text[], $6::text[], $7::text[], $8::text[], $9::text[],
    $10::boolean[], $11::text[], $12::text[], $13::text[], $14::text[],
    $15::timestamptz[], $16::timestamptz[], $17::text[], $18::boolean[], $19::uuid[]
) AS given ({_GIVEN_COLUMNS})"""
_FIRST_OF_PAYLOADS = 20
_AFTER_PAYLOADS = _FIRST_OF_PAYLOADS + len(payloads.arrays_of([]))
_SMALL_MEMBER = 200


@dataclass(frozen=True)
class FailedStep(Row):
    QUERY = """
        SELECT step_id, error FROM run_steps
        WHERE run_id = $1 AND path = '' AND status = 'ERROR' AND NOT is_live
        ORDER BY finished_at LIMIT 1
    """

    step_id: str
    error: ErrorInfo


async def first_failed_step(sql: Sql, id_: UUID) -> FailedStep | None:
    """Return the first top-level step whose failure no `onError` handled."""
    return await FailedStep.first(sql, FailedStep.QUERY, id_)


@dataclass(frozen=True)
class StepRow(Row):
    """The columns of a step's record that are shown to users."""

    QUERY = """
        SELECT step_id, status, input_ids, output_ids, branch, skip_reason, error, warnings,
            convert_to(detail::text, 'UTF8') AS detail, detail_id, started_at, finished_at,
            is_live, reused
        FROM run_steps WHERE run_id = $1 AND path = $2
    """

    step_id: str
    status: Status
    input_ids: list[UUID]
    output_ids: list[UUID]
    branch: str | None
    skip_reason: str | None
    error: ErrorInfo | None
    warnings: list[str]
    detail: bytes
    """The step's detail as unparsed JSON. If it has a `detail_id`, only its small members."""
    detail_id: UUID | None
    """The payload that holds a large detail, but for what it says about a wait."""
    started_at: datetime | None
    finished_at: datetime | None
    is_live: bool
    reused: bool


async def steps(sql: Sql, id_: UUID, path: str) -> list[StepRow]:
    return await StepRow.all(sql, StepRow.QUERY, id_, path)


@dataclass(frozen=True)
class Checkpoint(Row):
    """The columns of a step's record that are needed to go on from it."""

    QUERY = """
        SELECT step_id, type, status, output_ids, branch, is_live, error, warnings,
            state, started_at, has_acted
        FROM run_steps WHERE run_id = $1 AND path = $2
    """

    step_id: str
    type: str
    status: Status
    output_ids: list[UUID]
    branch: str | None
    is_live: bool
    error: ErrorInfo | None
    warnings: list[str]
    state: StepState
    started_at: datetime | None
    has_acted: bool


async def checkpoints(sql: Sql, id_: UUID, path: str) -> list[Checkpoint]:
    return await Checkpoint.all(sql, Checkpoint.QUERY, id_, path)


def outcomes_in(records: Sequence[Checkpoint]) -> dict[str, Outcome]:
    """Return the outcomes of those steps that have ended, by their ids."""
    return {
        each.step_id: Outcome(each.status, each.branch, each.is_live)
        for each in records
        if each.status.is_terminal
    }


async def outcomes(sql: Sql, id_: UUID) -> dict[str, Outcome]:
    """Return the outcomes of the run's top-level steps that have ended."""
    return outcomes_in(await checkpoints(sql, id_, ""))


async def reuse_steps(sql: Sql, old_id: UUID, new_id: UUID, step_ids: Sequence[str]) -> None:
    """Copy top-level steps with all that is inside them. Their payloads are shared."""
    top = "CASE path WHEN '' THEN step_id ELSE split_part(path, '/', 1) END"
    await sql.execute(f"{_REUSE} AND {top} = ANY($3)", old_id, new_id, step_ids)


async def reuse_items(sql: Sql, old_id: UUID, new_id: UUID, step_id: str, size: int) -> None:
    """Copy those items of a top-level for_each in which all `size` steps ended well."""
    await sql.execute(
        f"""
        {_REUSE} AND split_part(path, '/', 1) = $3 AND split_part(path, '/', 2) IN (
            SELECT split_part(path, '/', 2) FROM run_steps
            WHERE run_id = $1 AND split_part(path, '/', 1) = $3 AND split_part(path, '/', 3) = ''
                AND (status IN ('FINISHED', 'SKIPPED') OR is_live)
            GROUP BY path HAVING count(*) = $4
        )
        """,
        old_id,
        new_id,
        step_id,
        size,
    )


async def detail_of(
    backend: Backend, sql: Sql, id_: UUID, record: StepRecord
) -> dict[str, Json] | bytes:
    """Return a step's detail, or its JSON if it is large enough to be stored as a payload."""
    detail, detail_id = await sql.fetchrow(
        "SELECT detail, detail_id FROM run_steps WHERE run_id = $1 AND path = $2 AND step_id = $3",
        *(id_, record.path, record.step_id),
    ) or ({}, None)
    if detail_id:
        return (await Shown.load(backend, sql, [detail_id])).data[detail_id]
    return dict(detail)


async def cancel_steps_under(sql: Sql, id_: UUID, address: str) -> None:
    """Cancel the open steps at any depth below an address. An empty one is the whole run."""
    await sql.execute(
        """
        UPDATE run_steps SET status = 'CANCELLED', finished_at = now()
        WHERE run_id = $1 AND ($2 = '' OR path ^@ ($2 || '/'))
            AND status IN ('PROCESSING', 'WAITING')
        """,
        id_,
        address,
    )


async def note_warnings(
    sql: Sql, id_: UUID, token: UUID, record: StepRecord, masker: Masker
) -> None:
    """Store the warnings that the held step has so far."""
    query = f"UPDATE run_steps SET warnings = $3 WHERE {HELD_STEP}"
    await sql.execute(query, id_, token, _masked_warnings(record, masker))


async def note_counts(sql: Sql, id_: UUID, token: UUID, counts: dict[str, int]) -> None:
    """Store how far the held loop has got."""
    query = f"UPDATE run_steps SET detail = $3, detail_id = NULL WHERE {HELD_STEP}"
    await sql.execute(query, id_, token, counts)


async def add_steps(
    sql: Sql,
    id_: UUID,
    records: Sequence[StepRecord],
    vault: Vault,
    lease: Lease | None = None,
    *,
    is_closing: bool = False,
) -> bool:
    """Store the first records of top-level steps, and return whether they landed.

    All land or none, so that no step goes on from a result which another worker's has beaten.
    With a lease, the one that is PROCESSING is claimed.
    """
    statement = f"""
        {_saving_payloads(is_closing)}
        INSERT INTO run_steps (run_id, {_GIVEN_COLUMNS}, token, lease_until, claims)
        SELECT id, {_GIVEN_VALUES}, CASE WHEN is_claim THEN $2::uuid END,
            CASE WHEN is_claim THEN now() + make_interval(secs => ${_AFTER_PAYLOADS}) END,
            is_claim::integer
        FROM run, {_GIVEN}, LATERAL (SELECT status = 'PROCESSING' AS is_claim) claim
        RETURNING 1
    """
    arrays = await _arrays_of(sql, records, vault)
    token, seconds = (lease.token, lease.seconds) if lease else (None, None)
    try:
        return bool(await sql.fetch(statement, id_, token, *arrays, seconds))
    except UniqueViolationError:
        return False


async def settle_steps(
    sql: Sql,
    id_: UUID,
    token: UUID,
    records: Sequence[StepRecord],
    vault: Vault,
    *,
    is_closing: bool = False,
) -> bool:
    """Store records while the token holds its step, and return whether all of them landed."""
    statement = f"""
        {_saving_payloads(is_closing)}, allowed AS MATERIALIZED (
            SELECT id FROM run
            WHERE EXISTS (SELECT FROM run_steps WHERE {HELD_STEP} AND run_id = run.id FOR SHARE)
        )
        INSERT INTO run_steps AS s (run_id, {_GIVEN_COLUMNS}, token)
        SELECT id, {_GIVEN_VALUES}, $2 FROM allowed, {_GIVEN}
        ON CONFLICT (run_id, path, step_id) DO UPDATE
        SET (
            status, input_ids, output_ids, branch, is_live,
            error, warnings, detail, finished_at, state, has_acted, detail_id
        ) = (
            excluded.status, excluded.input_ids, excluded.output_ids, excluded.branch,
            excluded.is_live, excluded.error, excluded.warnings, excluded.detail,
            excluded.finished_at, excluded.state, s.has_acted OR excluded.has_acted,
            excluded.detail_id
        )
        WHERE s.status IN ('PROCESSING', 'WAITING') AND (s.token = $2 OR s.path <> '')
        RETURNING 1
    """
    arrays = await _arrays_of(sql, records, vault)
    return len(await sql.fetch(statement, id_, token, *arrays)) == len(records)


@cache
def _saving_payloads(is_closing: bool) -> str:
    """Return the WITH clause that stores the payloads, and then locks the open run as `run`."""
    return f"""
        WITH saved AS ({payloads.insertion(_FIRST_OF_PAYLOADS)} RETURNING 1), run AS MATERIALIZED (
            -- Payloads go first, so that nothing is locked while a large one is written.
            SELECT id FROM ({CLOSING_RUN if is_closing else OPEN_RUN}) open
            WHERE (SELECT count(*) FROM saved) >= 0
        )"""


async def _arrays_of(
    sql: Sql, records: Sequence[StepRecord], vault: Vault
) -> list[Sequence[object]]:
    """Return the records by column, and then their unsaved payloads by column."""
    unsaved = await vault.distinct_rows_of(sql, payloads_of(records))
    details = [_Detail.of(vault.masker.value(record.notes.detail)) for record in records]
    if large := [each.whole for each in details if each.whole]:
        unsaved += await vault.rows_of(sql, large)
    rows = (_columns(*each, vault.masker) for each in zip(records, details, strict=True))
    return [*zip(*rows, strict=True), *payloads.arrays_of(unsaved)]


@dataclass(frozen=True)
class _Detail:
    """A step's detail as it is stored. A large one is a payload, beside its small members."""

    text: str
    whole: Payload | None = None

    @classmethod
    def of(cls, detail: dict[str, Json]) -> "_Detail":
        lasting = {key: member for key, member in detail.items() if key not in ABOUT_A_WAIT}
        if len(data := encode(lasting) if lasting else b"{}") <= SMALL_BYTES:
            return cls(data.decode() if len(lasting) == len(detail) else _json(detail))
        small = {
            key: member
            for key, member in detail.items()
            if key in ABOUT_A_WAIT or measure(member, _SMALL_MEMBER)[0] <= _SMALL_MEMBER
        }
        return cls(_json(small), Payload(uuid4(), unsaved=data))


def _columns(record: StepRecord, detail: _Detail, masker: Masker) -> tuple[object, ...]:
    return (
        record.path,
        record.step_id,
        record.type,
        record.status,
        _array(record.input),
        _array(record.output),
        record.branch,
        record.is_live,
        record.skip_reason,
        record.error and _json(record.error),
        _json(_masked_warnings(record, masker)),
        detail.text,
        record.started_at,
        record.finished_at,
        _json(record.state.as_json()),
        record.has_acted,
        detail.whole and detail.whole.id,
    )


def _masked_warnings(record: StepRecord, masker: Masker) -> list[str]:
    """Return the step's warnings, masked and without repeats.

    A step that goes on after a wait may have a warning twice: as it was stored, and unmasked.
    """
    return list(dict.fromkeys(masker.value(record.notes.warnings)))


def _json(container: Json) -> str:
    """Encode a list or a dict. Most are empty, and those are spelt in JSON as in Python."""
    return encode(container).decode() if container else str(container)


def _array(held: Payloads) -> str:
    return f"{{{','.join(each.id.hex for each in held)}}}"
