"""What the checker is given: the client's and the receiver's logs, and what was stored."""

import asyncio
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
    "locks": "SELECT pid FROM pg_locks WHERE locktype = 'advisory'",
    "charges": "SELECT run_id, credits FROM credit_entries",
}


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
    spent: int
    """The balance, as the API shows it."""
    rows: list
    """The ticket in each row that a database step wrote."""
    open_workflows: list
    failed_workflows: list


def gather(cluster, tickets, faults, arrivals):
    api, rows, query = cluster.api, [], {"limit": 500}
    while query.get("cursor", True):
        page = api.get("/v1/databases/rows/rows", **query)
        rows += [row["ticket"] for row in page["items"]]
        query["cursor"] = page["nextCursor"]
    return Evidence(
        tickets,
        faults,
        sorted(arrivals, key=lambda each: each.at),
        **{name: cluster.sql(query) for name, query in _QUERIES.items()},
        spent=api.get("/v1/credits/admin")["spent"],
        rows=rows,
        open_workflows=_workflows(cluster, "Running"),
        failed_workflows=_workflows(cluster, "Failed"),
    )


def count_open(cluster):
    counts = (f"(SELECT count(*) FROM {table} WHERE finished_at IS NULL)" for table in TABLES)
    return cluster.sql(f"SELECT {' + '.join(counts)} AS open")[0]["open"]


def is_at_rest(cluster):
    return not (
        count_open(cluster) or _workflows(cluster, "Running") or cluster.sql(_QUERIES["locks"])
    )


def _workflows(cluster, status):
    types = "('AutomationRun', 'Job', 'Delivery')"
    query = f"ExecutionStatus = '{status}' AND WorkflowType IN {types}"

    async def ids():
        client = await Client.connect(cluster.state.temporal_address)
        return [each.id async for each in client.list_workflows(query)]

    return asyncio.run(ids())
