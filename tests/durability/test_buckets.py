"""Buckets under workers that are killed and paused."""

import threading
import time
from collections import Counter

from tests.support.processes import Sleeper
from tests.support.receiver import Reply
from tests.support.steps import main
from tests.support.waiting import until


def most_at_once(intervals):
    changes = sorted([(start, 1) for start, _ in intervals] + [(end, -1) for _, end in intervals])
    running = most = 0
    for _, change in changes:
        running += change
        most = max(most, running)
    return most


def test_200_jobs_on_two_workers_never_exceed_their_limit_although_one_is_killed(
    own_stack, receiver
):
    stack, seen, all_queued = own_stack.start(), {}, threading.Event()
    # Work that the stack's own API accepts stays on its worker while that has slots.
    api, other = stack.add_api(), stack.add_worker()

    def note(request):
        all_queued.wait(60)  # Or most could be over before the last has been started.
        seen.setdefault(request.json, []).append(time.monotonic())
        return Reply()

    receiver.routes["/begin"] = receiver.routes["/end"] = note
    body = f"""
        import time
        api.http.post("{receiver.url}/begin", body=f'"{{api.job.id}}"', timeout=90)
        time.sleep(0.1)
        api.http.post("{receiver.url}/end", body=f'"{{api.job.id}}"')
    """
    options = {"concurrency": {"key": "ledger", "limit": 3, "ttl": 5}}
    templates = [api.template(main(body), options=options) for _ in range(2)]
    jobs = [api.start_job(templates[n % 2]) for n in range(200)]
    all_queued.set()
    receiver.wait_for("/begin", 100)
    until(lambda: any(child.name() == "bwrap" for child in other.children()))
    other.kill()
    jobs = [api.finish(job) for job in jobs]

    outcomes = Counter(job["error"]["code"] if job["error"] else job["status"] for job in jobs)
    assert outcomes.keys() <= {"FINISHED", "lease_lost"}
    assert outcomes["FINISHED"] >= 197
    assert set(Counter(request.body for request in receiver.to("/begin")).values()) == {1}
    assert most_at_once([(times[0], times[-1]) for times in seen.values() if len(times) == 2]) in (
        2,
        3,
    )
    assert most_at_once(stack.sql("SELECT granted_at, finished_at FROM jobs")) == 3


def test_a_paused_workers_job_is_stopped_before_its_slot_passes_on(own_stack, receiver):
    stack, sleeper = own_stack.start(), Sleeper()
    options = {"concurrency": {"key": "one", "ttl": 4}, "retry": {"minBackoff": 600}}
    holder = stack.api.start_job(stack.api.template(main(sleeper.code), options=options))
    waiter = stack.api.start_job(
        stack.api.template(main(f"api.http.get('{receiver.url}')"), options=options)
    )
    receiver.routes["/"] = lambda _: Reply(status=500 if sleeper.is_running() else 200)
    until(lambda: stack.api.finish(holder, 0)["processingTime"]["seconds"])
    stack.add_worker()
    api = stack.add_api()
    stack.process.suspend()

    until(lambda: not sleeper.is_running(), 10)
    lost = api.finish(holder)
    stack.process.resume()
    assert api.finish(waiter)["status"] == "FINISHED"
    assert (lost["error"]["code"], lost["processingTime"]["basis"], bool(lost["childId"])) == (
        "lease_lost",
        "estimate",
        True,
    )
    assert api.finish(holder) == lost
