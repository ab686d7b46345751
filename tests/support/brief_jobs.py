"""Templates whose jobs the worker has learnt to run in a local activity."""

from tests.support.steps import main
from tests.support.waiting import until


def regular_activities(stack, job):
    until(lambda: stack.workflow_status(job) != "RUNNING")
    scheduled = (e.activity_task_scheduled_event_attributes for e in stack.history(job).events)
    return [each.activity_type.name for each in scheduled if each.activity_id]


def brief_template(stack, **fields):
    """Return a template's name and a job of it that ran locally. A job gets its input's `url`."""
    source = main("if url := api.input('url'): api.http.get(url, timeout=90)")
    name = stack.api.template(source, **fields)

    def job_if_local():
        job = stack.api.start_job(name, wait=60)
        return not regular_activities(stack, job) and job

    return name, until(job_if_local)
