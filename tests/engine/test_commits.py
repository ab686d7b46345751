"""Which records share a commit, as the transaction ids on their rows show."""

from uuid import UUID

from tests.support.steps import code, http, set_
from tests.support.waiting import until

_WRITERS = """
    SELECT '(run)', xmin::text FROM runs WHERE id = $1
    UNION ALL SELECT '(input)', payloads.xmin::text FROM runs JOIN payloads
        ON payloads.id = input_id WHERE runs.id = $1
    UNION ALL SELECT step_id, xmin::text FROM run_steps WHERE run_id = $1
"""


def writers(stack, run):
    """The transaction that last wrote each of the run's rows."""
    return dict(map(tuple, stack.sql(_WRITERS, UUID(run["id"]))))


def claims(stack, run):
    query = "SELECT step_id, claims FROM run_steps WHERE run_id = $1"
    return dict(map(tuple, stack.sql(query, UUID(run["id"]))))


def was_brief(stack, run, step):
    """On a busy machine any code may take the second after which it is claimed."""
    query = """
        SELECT finished_at - started_at < '0.9 s' FROM run_steps WHERE run_id = $1 AND step_id = $2
    """
    return stack.sql(query, UUID(run["id"]), step)[0][0]


def test_pure_steps_code_and_a_request_take_four_commits(stack, api, receiver):
    name = api.automation(
        set_("first"),
        code("draw", "import random\nreturn {'n': random.random(), 'given': api.input()}"),
        set_("last", {"n": "{{steps.draw.output.n}}"}),
        http("post", receiver.url, method="POST", body={"n": "{{steps.last.output.n}}"}),
    )
    gate = receiver.hold("/")

    def watch_a_run():
        gate.clear()
        heard = len(receiver.requests)
        run = api.start(name, {"order": 1})
        receiver.wait_for("/", heard + 1)
        during = writers(stack, run)
        gate.set()
        assert api.finish(run)["status"] == "FINISHED"
        return was_brief(stack, run, "draw") and (run, during, writers(stack, run))

    run, during, after = until(watch_a_run)
    assert during["first"] == during["draw"] == during["last"]
    assert after["post"] == after["(run)"]
    assert claims(stack, run) == {"first": 0, "draw": 0, "last": 0, "post": 1}
    del during["post"]  # A renewal of the lease may have written it since.
    assert len({*during.values(), *after.values()}) == 4


def test_a_run_that_touches_nothing_stores_its_records_as_it_ends(stack, api):
    name = api.automation(set_("first"), code("last", "return {}"))
    run = until(lambda: was_brief(stack, run := api.start(name, wait=120), "last") and run)
    after = writers(stack, run)
    assert after["first"] == after["last"] == after["(run)"]


def test_code_is_claimed_before_it_reaches_outside(stack, api, receiver):
    seen = []
    name = api.automation(set_("first"), code("call", f"api.http.get('{receiver.url}')"))
    query = """
        SELECT step_id, s.status FROM run_steps s JOIN runs ON runs.id = run_id
        JOIN definitions d ON d.id = definition_id WHERE d.name = $1
    """
    receiver.hold("/", when=lambda _: seen.extend(map(tuple, stack.sql(query, name))))
    assert api.start(name, wait=120)["status"] == "FINISHED"
    assert dict(seen) == {"first": "FINISHED", "call": "PROCESSING"}


def test_code_that_takes_long_is_claimed_meanwhile_and_can_be_cancelled(api):
    run = api.start(api.automation(set_("first"), code("slow", "import time\ntime.sleep(200)")))
    until(lambda: api.reread(run).statuses == {"first": "FINISHED", "slow": "PROCESSING"})
    api.ok("POST", f"/v1/runs/{run['id']}/cancel")
    assert api.reread(run).statuses["slow"] == "CANCELLED"


def test_a_result_that_another_worker_has_beaten_is_used_by_no_later_step(stack, api, receiver):
    name = api.automation(
        code("draw", "return {'by': 'loser'}"),
        set_("copy", {"by": "{{steps.draw.output.by}}"}),
        http("get", receiver.url + "/?by={{steps.copy.output.by}}"),
    )
    # The other worker's record, whose output is the run's input, lands just as the run begins.
    stack.sql(f"""
        CREATE FUNCTION beat() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            INSERT INTO run_steps
                (run_id, path, step_id, type, status, input_ids, output_ids, is_live)
            SELECT NEW.id, '', 'draw', 'code', 'FINISHED', '{{}}', ARRAY[NEW.input_id], true
            FROM definitions WHERE id = NEW.definition_id AND name = '{name}';
            RETURN NULL;
        END $$
    """)
    stack.sql("""
        CREATE TRIGGER beat AFTER UPDATE ON runs FOR EACH ROW
        WHEN (OLD.status = 'PENDING' AND NEW.status = 'PROCESSING') EXECUTE FUNCTION beat()
    """)
    try:
        run = api.start(name, {"by": "winner"}, wait=120)
    finally:
        stack.sql("DROP FUNCTION beat CASCADE")
    assert run.output("copy") == [{"by": "winner"}]
    assert receiver.counts() == {"/?by=winner": 1}


def test_steps_that_wait_for_a_slow_service_share_their_renewals(stack, api, receiver):
    gate = receiver.hold("/")
    name = api.automation(http("slow", receiver.url))
    runs = [api.start(name) for _ in range(12)]
    receiver.wait_for("/", len(runs))
    ids = [UUID(run["id"]) for run in runs]
    query = "SELECT count(DISTINCT xmin::text) FROM run_steps WHERE run_id = ANY($1)"
    until(lambda: stack.sql(query, ids)[0][0] < len(runs))
    gate.set()
    assert {api.finish(run)["status"] for run in runs} == {"FINISHED"}
    assert len(receiver.requests) == len(runs)
