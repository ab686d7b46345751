"""What the checker is given: the client's and the receiver's logs, and what was stored."""

import asyncio
import re
from dataclasses import dataclass

from temporalio.client import Client

TABLES = ("runs", "jobs", "events", "deliveries")

_EXECUTION = """
    SELECT id, status, error->>'code' AS code, cause_type, cause_id, finished_at IS NULL AS is_open,
        extract(epoch FROM finished_at)::float AS finished
"""
_SLOT = """
    bucket_key #>> '{}' AS bucket, extract(epoch FROM granted_at)::float AS granted,
    (SELECT name FROM definitions d WHERE d.id = definition_id) AS name
"""
_QUERIES = {
    "runs": f"{_EXECUTION}, {_SLOT} FROM runs",
    "jobs": f"{_EXECUTION}, {_SLOT}, root_id, parent_id FROM jobs",
    "events": f"{_EXECUTION}, type FROM events WHERE type LIKE 'CUSTOM%'",
    "deliveries": f"{_EXECUTION} FROM deliveries",
    "steps": """
        SELECT run_id, ltrim(path || '/' || step_id, '/') AS address, type, status, claims,
            error->>'code' AS code, extract(epoch FROM finished_at)::float AS finished
        FROM run_steps
    """,
    "open_waits": "SELECT run_id, address FROM run_waits WHERE ended_at IS NULL",
    # A lock with two keys marks a process that sends hints, for as long as it lives.
    "locks": "SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1",
    "charges": "SELECT run_id, credits FROM credit_entries",
    "firings": """
        SELECT id, extract(epoch FROM nominal_time)::bigint AS time, outcome->>'status' AS status
        FROM firings
    """,
}
_OPEN = " + ".join(f"(SELECT count(*) FROM {table} WHERE finished_at IS NULL)" for table in TABLES)
_OPEN_IN_FLOODS = """(
    SELECT count(*) FROM runs JOIN definitions d ON d.id = definition_id
    WHERE finished_at IS NULL AND d.name = 'flood'
)"""
_LOGGED_ERROR = re.compile(r'^(?:.*"level": "(?:error|critical)"|Traceback).*', re.MULTILINE)


@dataclass
class Evidence:
    tickets: list
    faults: list
    arrivals: list
    runs: list
    jobs: list
    events: list
    deliveries: list
    steps: list
    open_waits: list
    locks: list
    charges: list
    firings: list
    scheduled: list
    """The schedule's times while faults were going on."""
    large_rows: int
    """The rows in each answer to a heavy run."""
    logged_errors: list
    spent: int
    """The balance, as the API shows it."""
    rows: list
    """The ticket in each row that a database step wrote."""
    open_workflows: list
    failed_workflows: list


def gather(cluster, tickets, faults, world, scheduled):
    api, rows, query = cluster.api, [], {"limit": 500}
    while query.get("cursor", True):
        page = api.get("/v1/databases/rows/rows", **query)
        rows += [row["ticket"] for row in page["items"]]
        query["cursor"] = page["nextCursor"]
    return Evidence(
        tickets,
        faults,
        sorted(world.arrivals, key=lambda each: each.at),
        **{name: cluster.sql(query) for name, query in _QUERIES.items()},
        scheduled=scheduled,
        large_rows=world.sizes.rows,
        logged_errors=list(_logged_errors(cluster)),
        spent=api.get("/v1/credits/admin")["spent"],
        rows=rows,
        open_workflows=_workflows(cluster, "Running"),
        failed_workflows=_workflows(cluster, "Failed"),
    )


def count_backlog(cluster):
    """Count what is open, but for floods."""
    return cluster.sql(f"SELECT {_OPEN} - {_OPEN_IN_FLOODS} AS open")[0]["open"]


def is_at_rest(cluster, scheduled):
    return not (
        cluster.sql(f"SELECT WHERE {_OPEN} > 0")
        or set(scheduled) - {each["time"] for each in cluster.sql(_QUERIES["firings"])}
        or _workflows(cluster, "Running")
        or cluster.sql(_QUERIES["locks"])
    )


def _logged_errors(cluster):
    for member in cluster.having("api") + cluster.having("worker"):
        for line in _LOGGED_ERROR.findall(member.log.read_text(errors="replace")):
            yield member.log.name, line


def _workflows(cluster, status):
    types = "('AutomationRun', 'Job', 'Delivery')"
    query = f"ExecutionStatus = '{status}' AND WorkflowType IN {types}"

    async def ids():
        client = await Client.connect(cluster.state.temporal_address)
        return [each.id async for each in client.list_workflows(query)]

    return asyncio.run(ids())
