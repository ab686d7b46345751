"""Each function forges one breach in the evidence of a run that had none."""

from dataclasses import replace
from uuid import uuid4

from tests.faults import checker
from tests.faults.faults import Fault
from tests.faults.load import GUARDED, LIMITS, Arrival

PLANTS = []
"""The check that must notice, what it must say, and the forgery."""


def plant(check, says):
    return lambda forge: PLANTS.append((check, says, forge))


def _one(rows, **fields):
    return next(row for row in rows if fields.items() <= row.items())


def _heard(evidence, effect, run):
    id_ = _one(evidence.runs, name=run, status="FINISHED")["id"]
    return next(each for each in evidence.arrivals if (each.sender, each.effect) == (id_, effect))


@plant(checker.everything_accepted_has_ended, "is lost")
def an_accepted_delivery_has_no_row(evidence):
    evidence.deliveries.pop()


@plant(checker.everything_accepted_has_ended, "has not ended")
def a_job_stays_open(evidence):
    evidence.jobs[0] |= {"status": "PENDING", "is_open": True, "finished": None}


@plant(checker.only_what_may_fail_has_failed, "ended as ERROR (workflow_lost)")
def a_run_fails(evidence):
    _one(evidence.runs, name="each").update(status="ERROR", code="workflow_lost")


@plant(checker.only_what_may_fail_has_failed, "ended as ERROR (worker_lost)")
def a_lost_job_is_not_retried(evidence):
    _one(evidence.jobs, status="FINISHED").update(status="ERROR", code="worker_lost")


@plant(checker.only_what_may_fail_has_failed, "ended as ERROR (step_failed)")
def a_step_is_given_up_before_it_was_run_alone(evidence):
    (run := _one(evidence.runs, name="heavy")).update(status="ERROR", code="step_failed")
    _one(evidence.steps, run_id=run["id"], address="heavy").update(code="worker_lost", claims=3)


@plant(checker.workflows_failed_with_their_rows, "is not listed as failed")
def a_failed_run_completes_its_workflow(evidence):
    _one(evidence.runs, status="FINISHED").update(status="ERROR")


@plant(checker.workflows_failed_with_their_rows, "failed without its row")
def a_finished_run_fails_its_workflow(evidence):
    evidence.failed_workflows.append(f"run-{_one(evidence.runs, status='FINISHED')['id']}")


@plant(checker.each_cause_started_its_work_once, "was sent again")
def a_repeated_request_starts_a_second_run(evidence):
    evidence.runs.append(_one(evidence.runs, cause_type="api") | {"id": uuid4()})


@plant(checker.each_cause_started_its_work_once, "started 3 runs and jobs instead of 2")
def a_step_starts_a_second_child(evidence):
    evidence.runs.append(_one(evidence.runs, cause_type="run") | {"id": uuid4()})


@plant(checker.each_cause_started_its_work_once, "started 1 runs and jobs instead of 2")
def an_event_misses_a_subscription(evidence):
    evidence.runs.remove(_one(evidence.runs, cause_type="event"))


@plant(checker.each_cause_started_its_work_once, "started 0 runs and jobs instead of 1")
def a_firing_starts_nothing(evidence):
    evidence.firings.append({"id": uuid4(), "time": 60, "status": "STARTED"})


@plant(checker.no_firing_was_missed, "00:01 is absent")
def a_time_of_the_schedule_passes_unnoticed(evidence):
    evidence.scheduled.append(60)


@plant(checker.no_firing_was_missed, "00:01 is MISSED")
def a_late_firing_is_given_up(evidence):
    evidence.scheduled.append(60)
    evidence.firings.append({"id": uuid4(), "time": 60, "status": "MISSED"})


@plant(checker.large_answers_came_through_whole, "item 1 of run")
def an_item_reads_the_answer_to_another(evidence):
    other = _heard(evidence, "heavy/0/report", "heavy")
    _heard(evidence, "heavy/1/report", "heavy").body = other.body


@plant(checker.large_answers_came_through_whole, "item 2 of run")
def a_large_answer_is_cut_short(evidence):
    _heard(evidence, "heavy/2/report", "heavy").body["rows"] -= 1


@plant(checker.what_finished_was_done, "never arrived")
def an_item_finishes_without_its_effect(evidence):
    evidence.arrivals = [each for each in evidence.arrivals if each.effect != "each/2/second"]


@plant(checker.no_job_ran_twice, "ran twice")
def a_job_begins_again(evidence):
    job = _one(evidence.jobs, status="FINISHED")
    evidence.arrivals.append(Arrival(job["finished"], job["id"], "begin", None))


@plant(checker.no_job_ran_twice, "is FINISHED, and has 1 retries")
def a_finished_job_is_retried(evidence):
    job = _one(evidence.jobs, status="FINISHED")
    evidence.jobs.append(job | {"id": uuid4(), "parent_id": job["id"]})


@plant(checker.only_effects_in_flight_were_repeated, "under several keys")
def a_repeat_has_another_key(evidence):
    evidence.arrivals.append(replace(_heard(evidence, "begin", "each"), key="another"))


@plant(checker.only_effects_in_flight_were_repeated, "in spite of onInterrupt")
def a_guarded_effect_is_repeated(evidence):
    evidence.arrivals += [Arrival(0, evidence.runs[0]["id"], GUARDED, "key")] * 2


@plant(checker.only_effects_in_flight_were_repeated, "more often than its step was claimed")
def an_item_is_repeated_within_one_claim(evidence):
    arrival = _heard(evidence, "each/0/first", "each")
    step = _one(evidence.steps, run_id=arrival.sender, address="each")
    evidence.arrivals += [arrival] * step["claims"]


@plant(checker.no_finished_step_ran_again, "after its end")
def an_item_runs_after_its_record_says_finished(evidence):
    arrival, evidence.faults = _heard(evidence, "each/0/first", "each"), []
    step = _one(evidence.steps, run_id=arrival.sender, address=arrival.effect)
    step["finished"] = arrival.at - 1


@plant(checker.no_finished_step_ran_again, "after its end")
def a_step_runs_again_and_rewrites_its_record(evidence):
    arrival = _heard(evidence, "begin", "each")
    again = replace(arrival, at=arrival.at + 1000)
    evidence.arrivals.append(again)
    _one(evidence.steps, run_id=arrival.sender, address="begin")["finished"] = again.at + 1


@plant(checker.no_finished_step_ran_again, "after its end")
def a_woken_worker_sends_what_had_ended_before_its_pause(evidence):
    arrival = _heard(evidence, "end", "each")
    began, ended = arrival.at + 1000, arrival.at + 1010
    evidence.faults.append(Fault("pause", "worker", slice(1), "each", 10, began, ended))
    evidence.arrivals.append(replace(arrival, at=ended + 0.1))


@plant(checker.each_database_write_was_made_once, "wrote 2 rows")
def a_row_is_written_twice(evidence):
    evidence.rows.append(evidence.rows[0])


@plant(checker.no_bucket_passed_its_limit, "3 slots were granted at once in for-both")
def a_slot_too_many_is_granted(evidence):
    job, run = (_one(rows, bucket="for-both/0") for rows in (evidence.jobs, evidence.runs))
    job.update(granted=1, finished=3)
    evidence.runs += [run | {"granted": 2, "finished": 4}] * LIMITS["for-both"]


@plant(checker.no_bucket_passed_its_limit, "4 were seen at work at once in for-jobs")
def a_job_works_without_a_slot(evidence):
    job = _one(evidence.jobs, bucket="for-jobs/0", status="FINISHED")
    for id_ in [uuid4() for _ in range(LIMITS["for-jobs"] + 1)]:
        evidence.jobs.append(job | {"id": id_, "granted": None})
        evidence.arrivals += [Arrival(1, id_, "begin", None), Arrival(2, id_, "end", None)]


@plant(checker.no_lease_leaked, "is still held")
def a_step_stays_claimed(evidence):
    evidence.steps[0]["status"] = "PROCESSING"


@plant(checker.no_lease_leaked, "still waits")
def a_wait_stays_open(evidence):
    evidence.open_waits.append({"run_id": evidence.runs[0]["id"], "address": "paid"})


@plant(checker.no_lease_leaked, "still holds a lock")
def a_bucket_stays_locked(evidence):
    evidence.locks.append({"pid": 1})


@plant(checker.no_lease_leaked, "is still running")
def a_workflow_outlives_its_run(evidence):
    evidence.open_workflows.append("run-1")


@plant(checker.each_answer_was_billed_once, "was billed [27, 27, 27]")
def an_answer_is_billed_twice(evidence):
    evidence.charges.append(evidence.charges[0])


@plant(checker.each_answer_was_billed_once, "the model gave 0 answers")
def answers_that_were_never_given_are_billed(evidence):
    evidence.arrivals = [each for each in evidence.arrivals if each.effect != "model"]


@plant(checker.each_answer_was_billed_once, "the balance shows")
def the_balance_counts_an_answer_twice(evidence):
    evidence.spent += evidence.charges[0]["credits"]


@plant(checker.no_fault_was_unforeseen, "worker-1.log has an error")
def an_outage_raises_what_nothing_expects(evidence):
    evidence.logged_errors.append(("worker-1.log", '{"level": "error"}'))
