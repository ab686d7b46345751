"""The tables that grow with use, and what in each of them is still needed.

In these statements `e` is the old row, and $1 the time before which a row is old.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from stepwell.core.jsonvalue import Json
from stepwell.db.database import Sql
from stepwell.db.rows import Row
from stepwell.resources.errands.store import Errand
from stepwell.resources.files import store as files
from stepwell.resources.payloads import store as payloads
from stepwell.resources.tombstones import store as tombstones
from stepwell.resources.tombstones.store import Tombstone

PAGE = 200
BATCH_ROWS = 10_000
"""One transaction removes about this many rows, unless a single lineage has more."""
_REMEMBERED = "id, start_key, request_hash, status"
_FIRING = "definition_id, nominal_time, origin, outcome, start_key"


@dataclass(frozen=True)
class Candidate(Row):
    """An old row, which is removed unless something still needs it."""

    QUERY = "SELECT seq, at AS time, 1 AS weight FROM audit_log"

    seq: int
    time: datetime
    weight: int
    """The rough number of rows that are removed with it."""


@dataclass(frozen=True)
class _PurgedExecution(Row):
    """The columns that are remembered of an execution that has been removed."""

    QUERY = f"SELECT {_REMEMBERED} FROM runs"

    id: UUID
    start_key: bytes | None
    request_hash: bytes | None
    status: str


@dataclass(frozen=True)
class _PurgedFiring(Row):
    """The columns that are remembered of a firing that has been removed."""

    QUERY = f"SELECT {_FIRING} FROM firings"

    definition_id: UUID
    nominal_time: datetime
    origin: str
    outcome: Json
    start_key: bytes | None


@dataclass(frozen=True)
class Table:
    """A table whose old rows are removed one by one."""

    name: str
    time: str
    needed: str = "false"
    among: str = "true"
    """A condition for the rows that can be old at all. The index on the time has the same one."""

    async def page(self, sql: Sql, before: datetime, after: Candidate | None) -> list[Candidate]:
        """Return the next old rows, whether or not they are still needed."""
        return await Candidate.all(
            sql,
            f"""
            SELECT e.seq, e.{self.time} AS time, {self._weight} AS weight FROM {self.name} e
            WHERE e.{self.time} < $1 AND {self.among}
                AND (e.{self.time}, e.seq) > (coalesce($2, '-infinity'::timestamptz), $3)
            ORDER BY e.{self.time}, e.seq LIMIT {PAGE}
            """,
            before,
            *((after.time, after.seq) if after else (None, 0)),
        )

    @property
    def _weight(self) -> str:
        return "1"

    async def remove(self, sql: Sql, before: datetime, batch: Sequence[Candidate]) -> int:
        return len(await sql.fetch(self._deletion("1"), before, *_span_of(batch)))

    def _deletion(self, returning: str) -> str:
        return f"""
            DELETE FROM {self.name} e WHERE {self._in_batch} AND NOT ({self.needed})
            RETURNING {returning}
        """

    @property
    def _in_batch(self) -> str:
        position = f"(e.{self.time}, e.seq)"
        return f"""
            e.{self.time} < $1 AND {self.among}
            AND {position} >= ($2, $3) AND {position} <= ($4, $5)
        """


class Executions(Table):
    """A table in which each row has payloads of its own."""

    async def remove(self, sql: Sql, before: datetime, batch: Sequence[Candidate]) -> int:
        gone = await _PurgedExecution.all(
            sql, self._deletion(_REMEMBERED), before, *_span_of(batch)
        )
        return await _clear_up_after(sql, gone)


class Firings(Table):
    """The table of firings.

    A firing that started something is remembered, or a backfill would start it again.
    """

    async def remove(self, sql: Sql, before: datetime, batch: Sequence[Candidate]) -> int:
        gone = await _PurgedFiring.all(sql, self._deletion(_FIRING), before, *_span_of(batch))
        await tombstones.add(sql, filter(None, map(_tombstone_of_firing, gone)))
        return len(gone)


class Backlog(Table):
    """The table of backlog items, which share the payload that holds their loop's names."""

    async def remove(self, sql: Sql, before: datetime, batch: Sequence[Candidate]) -> int:
        gone = await sql.fetch(self._deletion("item_id, names_id"), before, *_span_of(batch))
        await payloads.remove(
            sql,
            "id = ANY($1) AND NOT EXISTS (SELECT FROM backlog_items WHERE names_id = p.id)",
            list({id_ for row in gone for id_ in row}),
        )
        return len(gone)


@dataclass(frozen=True)
class Lineages(Table):
    """A table of runs or jobs, which are removed a whole lineage at a time.

    Those with one root share payloads and files, so they go together or not at all. In `needed`,
    `m` is any one of them.
    """

    parts: str = ""
    """The rows of `m` that can be many, as a join."""

    @property
    def _weight(self) -> str:
        return f"""
            CASE WHEN {self._stands_for_lineage} THEN (SELECT count(*) FROM (
                SELECT FROM {self.name} m LEFT JOIN {self.parts}
                WHERE m.root_id = e.root_id LIMIT {BATCH_ROWS}
            ) AS counted) ELSE 0 END
        """

    @property
    def _stands_for_lineage(self) -> str:
        """A condition for the row by which a lineage is looked at, so that this happens once.

        That is its root, or else a job's retry that has outlived the root in a race.
        """
        return f"(e.id = e.root_id OR (SELECT 1 FROM {self.name} WHERE id = e.root_id) IS NULL)"

    async def remove(self, sql: Sql, before: datetime, batch: Sequence[Candidate]) -> int:
        roots = await sql.fetchval(
            f"""
            SELECT array_agg(DISTINCT e.root_id) FROM {self.name} e
            WHERE {self._in_batch} AND {self._stands_for_lineage} AND {self._is_done("e.root_id")}
            """,
            before,
            *_span_of(batch),
        )
        if not roots:
            return 0
        # A retry locks the run that it copies. So it is either seen below, or finds that run gone.
        await sql.execute(f"SELECT FROM {self.name} WHERE root_id = ANY($1) FOR UPDATE", roots)
        gone = await sql.fetch(
            f"""
            DELETE FROM {self.name} WHERE root_id = ANY(ARRAY(
                SELECT root FROM unnest($2::uuid[]) AS root WHERE {self._is_done("root")}
            )) RETURNING root_id, {_REMEMBERED}
            """,
            before,
            roots,
        )
        theirs = "home = 'execution' AND home_id = ANY($2)"
        await files.release(sql, timedelta(0), theirs, list({root_id for root_id, *_ in gone}))
        return await _clear_up_after(sql, [_PurgedExecution(*rest) for _, *rest in gone])

    def _is_done(self, root: str) -> str:
        return f"""(
            SELECT 1 FROM {self.name} m
            WHERE m.root_id = {root} AND ((m.finished_at < $1) IS NOT TRUE OR {self.needed}) LIMIT 1
        ) IS NULL"""


async def time_ago(sql: Sql, seconds: float) -> datetime:
    moment: datetime = await sql.fetchval("SELECT now() - make_interval(secs => $1)", seconds)
    return moment


async def retention_being_applied(sql: Sql) -> Json:
    """Return the retention that the errand was last sent with, if that errand is still there."""
    return await sql.fetchval(
        "SELECT argument FROM errands WHERE kind = $1", Errand.APPLY_RETENTION
    )


def _span_of(batch: Sequence[Candidate]) -> tuple[object, ...]:
    return batch[0].time, batch[0].seq, batch[-1].time, batch[-1].seq


def _tombstone_of_firing(firing: _PurgedFiring) -> Tombstone | None:
    key, outcome = firing.start_key, firing.outcome
    if firing.origin != "manual":
        key = tombstones.key_of_time(firing.definition_id, firing.nominal_time)
    if not key or outcome["status"] != "STARTED":
        return None
    return Tombstone(key, None, UUID(outcome["started"]["id"]), outcome["status"])


async def _clear_up_after(sql: Sql, gone: Sequence[_PurgedExecution]) -> int:
    """Remove the payloads of these executions, and remember the keys that started them."""
    await tombstones.add(
        sql,
        (
            Tombstone(row.start_key, row.request_hash, row.id, row.status)
            for row in gone
            if row.start_key
        ),
    )
    await payloads.remove(sql, "execution_id = ANY($1)", [row.id for row in gone])
    return len(gone)


def _exists(query: str) -> str:
    """Return an EXISTS that looks up each row in an index.

    Under an OR, PostgreSQL might otherwise hash the whole table for it.
    """
    return f"EXISTS (SELECT FROM {query} OFFSET 0)"


_STARTED = "(e.outcome->'started'->>'id')::uuid"
_LATEST_TIME = """(
    SELECT max(nominal_time) FROM firings
    WHERE definition_id = e.definition_id AND origin = 'schedule'
)"""
# An open run counts events from the moment that it, or the run that it retries, was accepted.
_MAY_BE_AWAITED = """EXISTS (
    WITH listeners AS MATERIALIZED (
        SELECT definition_id, version, since, spec::text FROM (
            SELECT r.definition_id, r.definition_version AS version, min(root.created_at) AS since
            FROM runs r JOIN runs root ON root.id = r.root_id
            WHERE r.status IN ('PENDING', 'PROCESSING') AND root.created_at < $1 GROUP BY 1, 2
        ) AS open JOIN definition_revisions USING (definition_id, version)
    )
    SELECT FROM listeners
    WHERE since <= e.created_at AND strpos(spec, to_json(e.type)::text) > 0
)"""
# A backlog item may name the files of the run that added it, and its taker may retry, or hand them
# on to another step's backlog. Following one step twice would tie every run to the next, for good.
_HAS_ITEMS_IN_USE = """EXISTS (
    WITH RECURSIVE items AS (
        SELECT status, taker_run_id, ARRAY[definition_id || step] AS steps
        FROM backlog_items WHERE added_by = m.id
        UNION
        SELECT next.status, next.taker_run_id, steps || (next.definition_id || next.step)
        FROM items JOIN runs taker ON taker.id = items.taker_run_id JOIN runs kin USING (root_id)
        JOIN backlog_items next ON next.added_by = kin.id
        WHERE next.definition_id || next.step <> ALL(steps)
    )
    SELECT FROM items
    LEFT JOIN runs taker ON taker.id = items.taker_run_id LEFT JOIN runs kin USING (root_id)
    WHERE items.status <> 'DONE' OR kin.id IS NOT NULL AND (kin.finished_at < $1) IS NOT TRUE
)"""

HISTORY: Sequence[Table] = (
    # Runs come first, since they hold on to much of the rest.
    Lineages(
        "runs",
        "finished_at",
        f"m.id IN (SELECT run_id FROM notices WHERE run_id IS NOT NULL) OR {_HAS_ITEMS_IN_USE}",
        parts="run_steps ON run_id = m.id",
    ),
    Lineages(
        "jobs",
        "finished_at",
        "m.id IN (SELECT unnest(job_ids) FROM notices) OR "
        + _exists("run_waits WHERE subject_id = m.id"),
        parts="job_logs ON job_id = m.id",
    ),
    Executions("deliveries", "finished_at"),
    Executions(
        "events",
        "finished_at",
        f"""
        {_exists("event_targets WHERE event_id = e.id AND group_id IS NOT NULL")}
        OR {_exists("run_waits WHERE subject_id = e.id")} OR {_MAY_BE_AWAITED}
        """,
    ),
    Backlog(
        "backlog_items",
        "created_at",
        _exists("runs WHERE id IN (e.added_by, e.taker_run_id)"),
        among="e.status = 'DONE'",
    ),
    # Catching up starts from a timer's latest firing, and `overlap` asks about the open ones.
    Firings(
        "firings",
        "created_at",
        f"""
        e.origin = 'schedule' AND e.nominal_time = {_LATEST_TIME}
        OR {_exists(f"jobs WHERE root_id = {_STARTED} AND finished_at IS NULL")}
        OR {_exists(f"runs WHERE id = {_STARTED} AND finished_at IS NULL")}
        OR {_exists(f"deliveries WHERE id = {_STARTED} AND finished_at IS NULL")}
        """,
    ),
    Table("system_messages", "created_at"),
    Table(
        "incidents",
        "resolved_at",
        f"e.announced IS DISTINCT FROM 'resolved' OR {_exists('notices WHERE incident_id = e.id')}",
    ),
)
LEDGERS: Sequence[Table] = (
    Table("audit_log", "at"),
    Table("credit_entries", "created_at", _exists("runs WHERE id = e.run_id")),
)
