"""What Stepwell promises whatever fails. Each check yields a line for each breach."""

import math
from collections import Counter, defaultdict
from datetime import UTC, datetime
from itertools import accumulate, pairwise, product
from operator import attrgetter, itemgetter

from tests.faults.evidence import TABLES
from tests.faults.load import ANSWERS_IN_A_TURN, GUARDED, HEAVY_ITEMS, LIMITS, SUBSCRIPTIONS
from tests.support.model import CREDITS

_WAKING_SECONDS = 5
_LOSSES_TO_FAIL = 4
_SAID_AFTER_A_PAUSE = "Timed out running eviction job"
"""Temporal's SDK logs this if a worker stands still for two seconds as it drops a workflow."""


def everything_accepted_has_ended(evidence):
    for table in TABLES:
        rows = {row["id"]: row for row in getattr(evidence, table)}
        for ticket in evidence.tickets:
            if ticket.table == table and ticket.id not in rows:
                yield f"{ticket} is lost"
        yield from (f"{table}/{id_} has not ended" for id_, row in rows.items() if row["is_open"])


def only_what_may_fail_has_failed(evidence):
    """That is a lost job that is retried, and a step that must not repeat or is lost too often."""
    given_up = {
        step["run_id"]
        for step in evidence.steps
        if step["code"] == "worker_lost" and step["claims"] >= _LOSSES_TO_FAIL
    }
    interrupted = {
        step["run_id"]
        for step in evidence.steps
        if (step["address"], step["code"]) == (GUARDED, "interrupted")
    }
    retried = {job["parent_id"] for job in evidence.jobs}
    lost = {job["id"] for job in evidence.jobs if job["code"] in ("worker_lost", "lease_lost")}
    excused = interrupted | given_up | (lost & retried)
    for table in TABLES:
        for row in getattr(evidence, table):
            if not row["is_open"] and row["status"] != "FINISHED" and row["id"] not in excused:
                yield f"{table}/{row['id']} ended as {row['status']} ({row['code']})"


def workflows_failed_with_their_rows(evidence):
    rows = {"run": evidence.runs, "job": evidence.jobs, "delivery": evidence.deliveries}
    failed = {
        f"{noun}-{row['id']}"
        for noun in rows
        for row in rows[noun]
        if row["status"] in ("ERROR", "EXPIRED")
    }
    listed = set(evidence.failed_workflows)
    yield from (f"workflow {id_} is not listed as failed" for id_ in failed - listed)
    yield from (f"workflow {id_} failed without its row" for id_ in listed - failed)


def each_cause_started_its_work_once(evidence):
    accepted = {ticket.id for ticket in evidence.tickets}
    rows = [row for table in TABLES for row in getattr(evidence, table)]
    for row in rows:
        if row["cause_type"] == "api" and row["id"] not in accepted:
            yield f"{row['id']} was started for a request that was sent again"
    wanted = {event["id"]: SUBSCRIPTIONS.get(event["type"], 0) for event in evidence.events}
    wanted |= {run["id"]: 2 for run in evidence.runs if run["name"] == "calling"}
    wanted |= {firing["id"]: int(firing["status"] == "STARTED") for firing in evidence.firings}
    started = Counter(
        row["cause_id"] for row in evidence.runs + evidence.jobs if row["cause_type"] != "retry"
    )
    for id_, number in wanted.items():
        if started[id_] != number:
            yield f"{id_} started {started[id_]} runs and jobs instead of {number}"


def no_firing_was_missed(evidence):
    statuses = {firing["time"]: firing["status"] for firing in evidence.firings}
    for time in evidence.scheduled:
        if (status := statuses.get(time, "absent")) != "STARTED":
            yield f"the firing for {datetime.fromtimestamp(time, UTC):%H:%M} is {status}"


def what_finished_was_done(evidence):
    done = {(each.sender, each.effect) for each in evidence.arrivals if each.status == 200}
    wanted = [(s["run_id"], s["address"]) for s in _finished(evidence.steps) if s["type"] == "tool"]
    wanted += [(job["id"], "end") for job in _finished(evidence.jobs)]
    for run in _finished(evidence.runs):
        wanted.append((run["id"], "tick" if run["name"] == "scheduled" else "end"))
    wanted += [(delivery["id"], "delivery") for delivery in _finished(evidence.deliveries)]
    yield from (f"{effect} of {id_} never arrived" for id_, effect in set(wanted) - done)


def large_answers_came_through_whole(evidence):
    """Each item of a heavy run reports what it read, which may have been stored and loaded."""
    reports = _grouped(evidence.arrivals, attrgetter("sender", "effect"))
    heavy = [run["id"] for run in _finished(evidence.runs) if run["name"] == "heavy"]
    for id_, item in product(heavy, range(HEAVY_ITEMS)):
        wanted = {"rows": evidence.large_rows, "mark": f"{id_}/heavy/{item}/fetch"}
        said = [each.body for each in reports[id_, f"heavy/{item}/report"]]
        if not said or any(each != wanted for each in said):
            yield f"item {item} of run {id_} read {said} instead of {wanted}"


def no_job_ran_twice(evidence):
    counts = Counter((each.sender, each.effect) for each in evidence.arrivals)
    for job in evidence.jobs:
        if max(counts[job["id"], "begin"], counts[job["id"], "end"]) > 1:
            yield f"the code of job {job['id']} ran twice"
    retries = Counter(job["parent_id"] for job in evidence.jobs)
    for job in evidence.jobs:
        if retries[job["id"]] > (job["status"] == "ERROR"):
            yield f"job {job['id']} is {job['status']}, and has {retries[job['id']]} retries"


def only_effects_in_flight_were_repeated(evidence):
    """And then under the same key, by a worker that had claimed the step anew."""
    claims = {(step["run_id"], step["address"]): step["claims"] for step in evidence.steps}
    effects = _grouped(evidence.arrivals, attrgetter("sender", "effect"))
    for (sender, effect), arrivals in effects.items():
        if len({each.key for each in arrivals}) > 1:
            yield f"{effect} of {sender} came under several keys"
        if effect == GUARDED and len(arrivals) > 1:
            yield f"{effect} of {sender} was repeated in spite of onInterrupt: fail"
        if len(arrivals) > claims.get((sender, _top(effect)), math.inf):
            yield f"{effect} of {sender} came more often than its step was claimed"


def no_finished_step_ran_again(evidence):
    """A step is over once its record says so, or once its run's next step has been heard from."""
    pauses = [each for each in evidence.faults if (each.action, each.role) == ("pause", "worker")]
    over = {(s["run_id"], s["address"]): s["finished"] for s in _finished(evidence.steps)}
    over |= {(each["id"], "delivery"): each["finished"] for each in _finished(evidence.deliveries)}
    by_sender = _grouped(evidence.arrivals, attrgetter("sender"))
    for id_ in (row["id"] for row in evidence.runs + evidence.deliveries):
        steps = _grouped(by_sender[id_], lambda each: _top(each.effect))
        followed = {one: steps[next_][0].at for one, next_ in pairwise(steps)}
        for arrival in by_sender[id_]:
            recorded = over.get((id_, arrival.effect), math.inf)
            ended = min(recorded, followed.get(_top(arrival.effect), math.inf))
            if arrival.at > ended and not any(_held_back(p, ended, arrival) for p in pauses):
                yield f"{arrival.effect} of {id_} came {arrival.at - ended:.1f} s after its end"


def _held_back(pause, ended, arrival):
    """A worker that is paused as it sends a request does send it when it wakes, however late."""
    return pause.began < ended and pause.ended < arrival.at < pause.ended + _WAKING_SECONDS


def each_database_write_was_made_once(evidence):
    wanted = Counter(ticket.number for ticket in evidence.tickets if ticket.name == "guarded")
    written = Counter(evidence.rows)
    for number in wanted | written:
        if written[number] != wanted[number]:
            yield f"ticket {number} wrote {written[number]} rows"


def no_bucket_passed_its_limit(evidence):
    """By the slots that were granted, and by the work that the receiver saw under way."""
    first = {(each.sender, each.effect): each.at for each in reversed(evidence.arrivals)}
    buckets = _grouped(evidence.runs + evidence.jobs, itemgetter("bucket"))
    del buckets[None]
    for bucket, members in buckets.items():
        limit = LIMITS[_top(bucket)]
        slots = [(m["granted"], m["finished"] or math.inf) for m in members if m["granted"]]
        work = [
            (first.get((each["id"], "begin"), 0), first.get((each["id"], "end"), 0))
            for each in _finished(members)
        ]
        for what, spans in (("slots were granted", slots), ("were seen at work", work)):
            if (most := most_at_once(spans)) > limit:
                yield f"{most} {what} at once in {bucket}, whose limit is {limit}"


def no_lease_leaked(evidence):
    for step in evidence.steps:
        if step["status"] in ("PROCESSING", "WAITING"):
            yield f"{step['address']} of {step['run_id']} is still held"
    yield from (f"{w['address']} of {w['run_id']} still waits" for w in evidence.open_waits)
    yield from (f"connection {lock['pid']} still holds a lock" for lock in evidence.locks)
    yield from (f"workflow {id_} is still running" for id_ in evidence.open_workflows)


def each_answer_was_billed_once(evidence):
    charges = _grouped(evidence.charges, itemgetter("run_id"))
    for run in evidence.runs:
        wanted = [CREDITS] * ANSWERS_IN_A_TURN if run["name"] == "asking" else []
        if (billed := [each["credits"] for each in charges[run["id"]]]) != wanted:
            yield f"run {run['id']} was billed {billed} instead of {wanted}"
    if (answers := sum(each.effect == "model" for each in evidence.arrivals)) < len(
        evidence.charges
    ):
        yield f"the model gave {answers} answers, and {len(evidence.charges)} were billed"
    if (total := sum(each["credits"] for each in evidence.charges)) != evidence.spent:
        yield f"the balance shows {evidence.spent} credits spent, and the ledger {total}"


def no_fault_was_unforeseen(evidence):
    """An outage is worth a warning. An error in a log is an exception that nothing expected."""
    for log, line in evidence.logged_errors:
        if _SAID_AFTER_A_PAUSE not in line:
            yield f"{log} has an error: {line if len(line) < 1000 else '…' + line[-1000:]}"


CHECKS = (
    everything_accepted_has_ended,
    only_what_may_fail_has_failed,
    workflows_failed_with_their_rows,
    each_cause_started_its_work_once,
    no_firing_was_missed,
    what_finished_was_done,
    large_answers_came_through_whole,
    no_job_ran_twice,
    only_effects_in_flight_were_repeated,
    no_finished_step_ran_again,
    each_database_write_was_made_once,
    no_bucket_passed_its_limit,
    no_lease_leaked,
    each_answer_was_billed_once,
    no_fault_was_unforeseen,
)


def breaches(evidence):
    return [line for check in CHECKS for line in check(evidence)]


def most_at_once(spans):
    changes = sorted([(start, 1) for start, _ in spans] + [(end, -1) for _, end in spans])
    return max(accumulate(change for _, change in changes), default=0)


def _top(address):
    return address.partition("/")[0]


def _finished(rows):
    return [row for row in rows if row["status"] == "FINISHED"]


def _grouped(items, key):
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups
