"""Removing old history, a batch at a time."""

from stepwell.resources.backend import Backend
from stepwell.resources.backlog import store as backlog
from stepwell.resources.files import store as files

_BATCH = 500
_OLD = "finished_at < now() - make_interval(secs => $1)"
_AWAITED = "EXISTS (SELECT FROM run_waits WHERE subject_id = e.id)"
_SPARED = {
    # Retries share payloads, so a lineage goes only once all of it is old.
    "runs": f"""
        EXISTS (SELECT FROM runs r WHERE r.root_id = e.root_id AND (r.{_OLD}) IS NOT TRUE)
        OR EXISTS (SELECT FROM notices WHERE run_id = e.id)
    """,
    "deliveries": "false",
    "jobs": f"""
        EXISTS (SELECT FROM jobs j WHERE j.root_id = e.root_id AND (j.{_OLD}) IS NOT TRUE)
        OR EXISTS (SELECT FROM notices WHERE e.id = ANY(job_ids)) OR {_AWAITED}
    """,
    "events": f"""
        EXISTS (SELECT FROM event_targets WHERE event_id = e.id AND group_id IS NOT NULL)
        OR {_AWAITED}
    """,
}


async def purge_history(backend: Backend, older_than: float) -> None:
    """Runs, jobs, deliveries, events and firings that ended so long ago. The audit log stays."""
    async with backend.db.connection() as sql:
        for table, spared in _SPARED.items():
            while await sql.fetchval(
                f"""
                WITH gone AS (
                    DELETE FROM {table} WHERE id IN (
                        SELECT id FROM {table} e WHERE {_OLD} AND NOT ({spared})
                        ORDER BY seq DESC LIMIT {_BATCH}
                    ) RETURNING id
                ), theirs AS (DELETE FROM payloads WHERE execution_id IN (SELECT id FROM gone))
                SELECT count(*) FROM gone
                """,
                older_than,
            ):
                pass
        await backlog.drop_those_of_purged_runs(sql)
        await files.release_those_of_purged_work(sql)
        # Each timer's latest firing stays, since catching up starts from it.
        await sql.execute(
            """
            DELETE FROM firings f WHERE created_at < now() - make_interval(secs => $1) AND EXISTS (
                SELECT FROM firings later WHERE later.definition_id = f.definition_id
                    AND later.origin = 'schedule' AND later.nominal_time > f.nominal_time
            )
            """,
            older_than,
        )
