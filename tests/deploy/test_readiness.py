"""/readyz says whether PostgreSQL takes writes, on an API and on a worker."""

import re

import httpx
import pytest

from tests.support.steps import set_
from tests.support.waiting import until

# A test cannot fill a disk, so PostgreSQL is made to give the same error for the probe's table.
FULL_DISK = (
    """CREATE FUNCTION no_room() RETURNS event_trigger LANGUAGE plpgsql
       AS $$ BEGIN RAISE disk_full; END $$""",
    "CREATE EVENT TRIGGER no_room ON ddl_command_start EXECUTE FUNCTION no_room()",
)


@pytest.fixture
def installation(install):
    return install().start(worker_options=["--port=0"])


def wait_until_both_say(installation, status, state):
    worker = re.search(r"metrics are at (\S+)/metrics", installation.log.read_text())[1]

    def answers():
        for url in (installation.api.url, worker):
            answer = httpx.get(f"{url}/readyz", trust_env=False, timeout=30)
            yield answer.status_code, answer.json()["postgres"]

    until(lambda: set(answers()) == {(status, state)})


def test_readiness_follows_a_database_that_fills_up_turns_read_only_and_recovers(
    installation, stack
):
    api, name = installation.api, installation.env["TEMPORAL_NAMESPACE"]
    flow = api.automation(set_("a"))
    wait_until_both_say(installation, 200, "ok")

    for statement in FULL_DISK:
        installation.sql(statement)
    wait_until_both_say(installation, 503, "full")
    assert installation.doctor()["postgres"]["message"] == "PostgreSQL's disk is full."
    installation.sql("DROP EVENT TRIGGER no_room")
    wait_until_both_say(installation, 200, "ok")

    stack.sql(f'ALTER DATABASE "{name}" SET default_transaction_read_only = on')
    stack.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = $1", name)
    wait_until_both_say(installation, 503, "read-only")
    assert api.send("POST", f"/v1/automations/{flow}/runs").status_code == 503

    stack.sql(f'ALTER DATABASE "{name}" RESET default_transaction_read_only')
    wait_until_both_say(installation, 200, "ok")
    until(lambda: api.send("POST", f"/v1/automations/{flow}/runs").is_success)
