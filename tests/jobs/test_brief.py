"""Jobs that their workflow's worker runs on the spot, since the last ones were brief."""

from tests.support.brief_jobs import brief_template, regular_activities
from tests.support.steps import main
from tests.support.waiting import until


def test_a_brief_job_needs_no_regular_activity_and_a_reset_does_not_repeat_it(stack, api):
    _, job = brief_template(stack)
    assert job["status"] == "FINISHED"
    stack.reset(job)
    assert regular_activities(stack, job) == []
    assert (stack.workflow_status(job), api.finish(job)) == ("COMPLETED", job)


def test_a_template_with_a_longer_timeout_is_never_taken_for_brief(stack, api):
    name = api.template(main("pass"), timeout=301)
    for _ in range(2):
        assert regular_activities(stack, api.start_job(name, wait=60)) == ["RunComponent"]


def test_a_job_that_proves_long_can_be_cancelled_and_the_next_is_regular(stack, api, receiver):
    name, _ = brief_template(stack)
    receiver.hold("/")
    job = api.start_job(name, {"url": receiver.url})
    until(lambda: (api.finish(job, 0)["processingTime"]["seconds"] or 0) > 2)
    api.act(job, "cancel")
    assert api.finish(job)["status"] == "CANCELLED"
    until(lambda: stack.workflow_status(job) == "COMPLETED")
    assert regular_activities(stack, api.start_job(name, wait=60)) == ["RunComponent"]
