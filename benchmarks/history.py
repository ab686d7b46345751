"""How quick lists and the overview are with a million jobs: python -m benchmarks.history"""

import statistics
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.stack import Stack
from tests.support.steps import main

JOBS = 1_000_000
# A day's worth, from ten templates. One in twenty failed, and the first template is hardly used.
LOAD = f"""
    INSERT INTO jobs (
        id, root_id, definition_id, status, cause_type, depth, workflow_id, attempt, hide_request,
        error, created_at, scheduled_for, nominal_time, started_at, finished_at, deleted_at, trace
    )
    SELECT id, id, ($1::uuid[])[CASE WHEN n < 10 THEN 1 ELSE 2 + n % 9 END],
        CASE WHEN n = 1 THEN 'EXPIRED' WHEN n % 20 = 0 THEN 'ERROR' ELSE 'FINISHED' END,
        CASE WHEN n = 2 THEN 'event' WHEN n % 2 = 0 THEN 'api' ELSE 'schedule' END,
        0, 'job-' || id, 1, false,
        CASE WHEN n % 20 = 0 THEN '{{"code": "exception", "message": "No."}}'::json END,
        at, at, at, at, at + random() * interval '5 s', CASE WHEN n = 3 THEN now() END,
        concat_ws('-', '00', md5(id::text), left(md5(n::text), 16), '00')
    FROM (
        SELECT n, gen_random_uuid() AS id, now() - interval '1 day' * (1 - n / {JOBS}.0) AS at
        FROM generate_series(1, {JOBS}) n
    ) numbered
"""


def ago(hours):
    return (datetime.now(UTC) - timedelta(hours=hours)).isoformat()


def show(label, client, path, **query):
    times = []
    for _ in range(9):
        began = time.perf_counter()
        client.get(path, **query)
        times.append((time.perf_counter() - began) * 1000)
    shown = " ".join(f"{key}={str(value)[:16]}" for key, value in query.items())
    print(f"{statistics.median(times):6.0f} ms, at most {max(times):5.0f}  {label} {path} {shown}")


def measure(api, rare, common):
    reader = api.account(grants=[f"job-template:{rare}:read"])
    for query in [
        {},
        {"cursor": JOBS // 2},
        *({"status": each} for each in ("FINISHED", "ERROR", "EXPIRED", "PENDING", "SCHEDULED")),
        *({"template": each} for each in (common, rare)),
        *({"template": common, "status": each} for each in ("ERROR", "CANCELLED")),
        *({"origin": each} for each in ("api", "event")),
        {"origin": "schedule", "status": "ERROR"},
        {"deleted": True},
        *({"since": ago(hours)} for hours in (1, -1)),
        *({"until": ago(hours)} for hours in (1, 12, 23, 48)),
        {"since": ago(13), "until": ago(12)},
    ]:
        show("admin ", api, "/v1/jobs", **query)
    show("reader", reader, "/v1/jobs")
    for label, client in (("admin ", api), ("reader", reader)):
        for hours in (1, 24, 720):
            show(label, client, "/v1/overview", hours=hours)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        stack = Stack.at_the_defaults(Path(folder, "data")).start()
        try:
            names = [stack.api.template(main("pass")) for _ in range(10)]
            stack.sql(LOAD, [stack.api.get(f"/v1/job-templates/{each}")["id"] for each in names])
            stack.sql("VACUUM ANALYZE jobs")
            measure(stack.api, *names[:2])
        finally:
            stack.stop()
