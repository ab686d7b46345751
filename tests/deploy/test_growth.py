"""The doctor and the metrics say how fast history grows."""

import re

import httpx

from stepwell.core.limits import MIB
from tests.support.waiting import until

TWO_DAYS_OF_HISTORY = """
    WITH earlier AS (UPDATE history_sizes SET measured_at = measured_at - interval '2 days'),
    file AS (
        INSERT INTO files (id, home, home_id, name, mime, size, blob_id)
        SELECT id, 'execution', id, 'scan', 'image/png', 100 * 2 ^ 20, id FROM gen_random_uuid() id
    )
    INSERT INTO payloads (id, execution_id, shown, blob_id, blob_size)
    SELECT gen_random_uuid(), gen_random_uuid(), convert_to(repeat('a', 1000), 'UTF8'),
        CASE WHEN n <= 200 THEN gen_random_uuid() END, CASE WHEN n <= 200 THEN 2 ^ 20 END
    FROM generate_series(1, 4000) n
"""


def test_growth_is_reported_and_is_a_warning_until_a_retention_is_set(install):
    one = install(STEPWELL_REPAIR_SECONDS="0.3").start(only=["runs"])
    until(lambda: one.sql("SELECT FROM history_sizes"))
    one.sql(TWO_DAYS_OF_HISTORY)
    until(lambda: len(one.sql("SELECT FROM history_sizes")) == 2)

    found = one.doctor()["history"]
    in_postgres, in_storage, daily = map(float, re.findall(r"([\d.]+) MB", found["message"]))
    assert (found["status"], "No retention is set" in found["message"]) == ("warning", True)
    assert (4 < in_postgres < 10, in_storage, 302 < 2 * daily < 310) == (True, 300, True)

    metrics = httpx.get(f"{one.api.url}/metrics", trust_env=False).text
    gauges = dict(re.findall(r"^stepwell_history_(\S+) (\S+)", metrics, re.MULTILINE))
    assert 302 < 2 * float(gauges["daily_growth_bytes"]) / MIB < 310
    assert float(gauges['bytes{place="storage"}']) == 300 * MIB
    assert float(gauges["retention_days"]) == 0

    one.api.apply({"kind": "InstancePolicy", "name": "default", "retention": {"historyDays": 30}})
    found = one.doctor()["history"]
    assert (found["status"], found["message"].endswith("kept for 30 days.")) == ("ok", True)
