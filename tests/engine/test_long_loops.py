"""Loops that go on after waits."""

from tests.support.api import unique
from tests.support.steps import code, for_each, loop, wait
from tests.support.waiting import until


def test_a_loop_that_times_out_while_it_waits_keeps_its_counts(api):
    rest = wait("rest", seconds="{{item}}")
    run = api.run(for_each("each", rest, items=[0, 3600, 0], concurrency=1, timeout=4))
    step = run.step("each")
    assert step["error"]["code"] == "timeout"
    assert step["detail"] == {"items": 3, "finished": 1, "failed": 0}


def test_each_pass_takes_another_event_and_a_retry_takes_the_same_ones(stack, api):
    type_, size = unique("CUSTOM_PART"), 12
    parts = loop("parts", wait("part", event={"type": type_}), maxPasses=size, collect=True)
    run = api.start(api.automation(parts, code("fail", "1 / 0")))
    for n in range(size):
        if n in (1, 11):
            until(lambda n=n: api.waiting(run).step("parts")["detail"].get("passes") == n)
        api.publish(type_, {"n": n})
    run = api.finish(run)
    # As if the events had been delivered last first, which a retry does not repeat.
    stack.sql(
        """
        UPDATE run_waits w SET subject_id = other.subject_id FROM run_waits other
        WHERE w.run_id = $1 AND other.run_id = $1
            AND split_part(w.address, '/', 2)::int + split_part(other.address, '/', 2)::int = $2
        """,
        run["id"],
        size - 1,
    )
    for attempt in (run, api.retry(run, fromStep="parts")):
        assert sorted(each["message"]["n"] for each in attempt.output("parts")) == list(range(size))
    remembered = "SELECT sum(cardinality(events_used)) FROM run_waits WHERE run_id = $1"
    assert stack.sql(remembered, run["id"])[0][0] == 0
