"""A workflow fails exactly when its run, job or delivery ends as ERROR or EXPIRED."""

import asyncio
import re
from datetime import UTC, datetime, timedelta

import pytest
from temporalio.api.enums.v1 import EventType, RetryState
from temporalio.client import WorkflowFailureError
from temporalio.common import RetryPolicy

from stepwell.adapters.temporal import Temporal
from tests.support.api import unique
from tests.support.endings import (
    break_a_delivery,
    break_a_run,
    miss_a_start,
    waiting_delivery,
    wake,
)
from tests.support.receiver import Reply
from tests.support.stack import ROOT
from tests.support.steps import code, for_each, http, main, set_, wait
from tests.support.waiting import later, until

FAILS = code("charge", "raise ValueError")


def failure_of(stack, record):
    with pytest.raises(WorkflowFailureError) as raised:
        stack.temporal(lambda client: client.get_workflow_handle(record["workflowId"]).result())
    return raised.value.cause


def assert_failed(stack, record, collection, status, error_code):
    failure, row = failure_of(stack, record), stack.api.get(f"/v1/{collection}/{record['id']}")
    assert (row["status"], row["error"]["code"]) == (status, error_code)
    assert (failure.type, failure.details) == (error_code, ({"id": row["id"], "status": status},))
    assert (failure.non_retryable, failure.cause, failure.failure.stack_trace) == (True, None, "")


def listed(stack, query):
    async def ids(client):
        return {each.id async for each in client.list_workflows(query)}

    return stack.temporal(ids)


def start_in_temporal(stack, type_, argument, **options):
    id_ = unique("direct")
    stack.temporal(
        lambda c: c.start_workflow(type_, argument, id=id_, task_queue="stepwell", **options)
    )
    return {"workflowId": id_}


def act_in_temporal(stack, record, action):
    stack.temporal(lambda c: getattr(c.get_workflow_handle(record["workflowId"]), action)())
    return record


def test_a_simple_run_that_finishes_takes_one_workflow_task_and_one_activity(stack, api):
    run = api.run(set_("a"))
    until(lambda: stack.workflow_status(run) == "COMPLETED")
    types = [event.event_type for event in stack.history(run).events]
    assert types.count(EventType.EVENT_TYPE_WORKFLOW_TASK_COMPLETED) == 1
    assert types.count(EventType.EVENT_TYPE_MARKER_RECORDED) == 1


def test_a_failed_run_names_its_step_and_shows_no_user_data(stack, api):
    private = unique("private")
    run = api.run(set_("first"), code("charge", f"raise ValueError('{private}')"), set_("last"))
    assert private in run["error"]["message"]
    assert_failed(stack, run, "runs", "ERROR", "step_failed")
    assert failure_of(stack, run).message == (
        f"The run of automation/{run['automation']} ended as ERROR in step 'charge'. "
        f"See {api.url}/runs/{run['id']}"
    )
    assert run["workflowId"] not in stack.places_holding(private, run)


def test_a_failed_job_shows_neither_the_name_nor_the_message_of_its_exception(stack, api):
    job = api.job(main("class PrivateName(Exception): code = 'PrivateName'\nraise PrivateName"))
    assert "PrivateName" in job["error"]["message"]
    assert_failed(stack, job, "jobs", "ERROR", "exception")
    assert job["workflowId"] not in stack.places_holding("PrivateName", job)


def test_a_job_that_misses_its_start_fails_as_expired(stack, api, receiver):
    assert_failed(stack, miss_a_start(api, receiver), "jobs", "EXPIRED", "start_missed")


def test_a_job_that_loses_its_lease_fails(stack, api, receiver):
    receiver.hold("/")
    job = api.start_job(api.template(main(f"api.http.get('{receiver.url}')")))
    receiver.wait_for("/")
    lapse = "UPDATE jobs SET token = gen_random_uuid(), lease_until = now() WHERE id = $1"
    stack.sql(lapse, job["id"])
    assert_failed(stack, job, "jobs", "ERROR", "worker_lost")


def test_a_run_that_is_closed_from_outside_fails(stack, api):
    run = api.waiting(api.start(api.automation(wait("pause", seconds=600))))
    stack.sql(
        "UPDATE runs SET status = 'EXPIRED', error = $2, finished_at = now() WHERE id = $1",
        run["id"],
        '{"code": "workflow_timed_out", "message": "Its workflow timed out."}',
    )
    wake(stack, run)
    assert_failed(stack, run, "runs", "EXPIRED", "workflow_timed_out")


def test_an_internal_error_closes_the_row_and_fails_the_workflow(stack, receiver):
    assert_failed(stack, break_a_run(stack), "runs", "ERROR", "internal_error")
    assert_failed(stack, break_a_delivery(stack, receiver), "webhooks", "ERROR", "internal_error")


@pytest.mark.parametrize("is_inner", [False, True])
def test_an_internal_error_in_a_step_names_it(stack, api, is_inner):
    read = set_("read", {"copy": "{{steps.first.output}}"})
    last = for_each("each", read, items=[1]) if is_inner else read
    steps = set_("first"), set_("second"), wait("pause", event={"type": "CUSTOM_GO_ON"}), last
    run = api.waiting(api.start(api.automation(*steps)))
    stack.sql(
        """
        UPDATE payloads SET shown = '{' FROM run_steps
        WHERE run_id = $1 AND step_id = 'first' AND id = ANY(output_ids)
        """,
        run["id"],
    )
    api.publish("CUSTOM_GO_ON")
    address = "each/0/read" if is_inner else "read"
    assert failure_of(stack, run).type == "internal_error"
    ((message,),) = stack.sql("SELECT error->>'message' FROM runs WHERE id = $1", run["id"])
    assert message == f'Stepwell failed in step "{address}". See the worker\'s log.'


def test_a_failed_run_that_is_reset_fails_again_and_repeats_nothing(stack, api, receiver):
    receiver.routes["/"] = Reply(status=400)
    run = api.run(http("post", receiver.url))
    failure_of(stack, run)
    stack.reset(run)
    assert_failed(stack, run, "runs", "ERROR", "step_failed")
    assert len(receiver.requests) == 1


def test_a_temporal_clients_retry_policy_repeats_no_failure(stack, api):
    name, policy = api.automation(FAILS), RetryPolicy(initial_interval=timedelta(milliseconds=1))
    started = start_in_temporal(stack, "AutomationRun", {"automation": name}, retry_policy=policy)
    failure_of(stack, started)
    [run] = api.runs_of(name)
    assert_failed(stack, run, "runs", "ERROR", "step_failed")
    closing = stack.history(run).events[-1].workflow_execution_failed_event_attributes
    assert closing.retry_state == RetryState.RETRY_STATE_NON_RETRYABLE_FAILURE


def test_the_manuals_query_lists_exactly_the_failed_executions(stack, api, receiver):
    manual = (ROOT / "docs/observing.md").read_text()
    [query] = re.findall(r"\| Runs, jobs and deliveries that failed \| `(.+)` \|", manual)
    began, asleep = datetime.now(UTC), api.automation(wait("pause", seconds=600))
    receiver.routes["/gone"] = Reply(status=410)
    gone = api.ok("POST", "/v1/webhooks", {"url": f"{receiver.url}/gone"})
    failed = [
        api.run(FAILS),
        api.job(main("raise ValueError")),
        gone,
        start_in_temporal(stack, "Job", {"template": api.template(main("raise ValueError"))}),
        start_in_temporal(
            stack, "AutomationRun", {"automation": asleep}, execution_timeout=timedelta(seconds=5)
        ),
    ]
    put_off = api.start_job(api.template(main("pass")), scheduledFor=later(600))
    others = [
        api.run(set_("a")),
        api.job(main("pass")),
        api.ok("POST", "/v1/webhooks", {"url": receiver.url}),
        api.act(put_off, "cancel"),
        api.ok("POST", f"/v1/runs/{api.waiting(api.start(asleep))['id']}/cancel"),
        api.ok("POST", f"/v1/webhooks/{waiting_delivery(api, receiver)['id']}/cancel"),
        act_in_temporal(stack, api.waiting(api.start(asleep)), "cancel"),
        act_in_temporal(stack, api.waiting(api.start(asleep)), "terminate"),
        act_in_temporal(stack, waiting_delivery(api, receiver), "cancel"),
        start_in_temporal(stack, "AutomationRun", {"automation": "absent"}),
    ]
    recent = f"StartTime > '{began.isoformat()}'"
    everything = {each["workflowId"] for each in failed + others}
    until(lambda: everything <= listed(stack, f"{recent} AND ExecutionStatus != 'Running'"))
    assert listed(stack, f"{query} AND {recent}") == {each["workflowId"] for each in failed}
    assert_failed(stack, gone, "webhooks", "ERROR", "gone")


def test_the_reconciler_is_not_shown_workflows_that_failed_with_their_rows(stack, api, receiver):
    began = datetime.now(UTC)
    honest = {api.run(FAILS)["workflowId"], break_a_delivery(stack, receiver)["workflowId"]}
    asleep = api.waiting(api.start(api.automation(wait("pause", seconds=600))))
    abrupt = {
        act_in_temporal(stack, asleep, "terminate")["workflowId"],
        start_in_temporal(stack, "AutomationRun", {"id": "nonsense"})["workflowId"],
    }
    closed = f"CloseTime > '{began.isoformat()}'"
    until(lambda: honest | abrupt <= listed(stack, closed))

    async def search():
        temporal = Temporal(stack.client["temporalAddress"])
        types = ("AutomationRun", "Delivery")
        return {id_ for each in types async for id_ in temporal.ended_abruptly(each, began)}

    assert asyncio.run(search()) & (honest | abrupt) == abrupt
