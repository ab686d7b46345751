from stepwell.core.definitions.automation import Automation
from stepwell.doctor.upgrade.secrets import CHECKS
from tests.support.steps import call, for_each, http, job_step
from tests.support.tools import tool

KEY = {"key": "{{secrets.crm}}"}


def findings(*steps):
    automation = Automation.model_validate(
        {"kind": "Automation", "name": "a", "steps": list(steps)}
    )
    return [finding for check in CHECKS for finding in check(automation)]


def test_steps_that_hand_a_secret_on_are_named_at_any_depth():
    to_run, to_job, published = findings(
        call("run", "ship", input=KEY),
        for_each("each", job_step("job", "report", input=KEY)),
        tool("tell", "event.publish", {"type": "CUSTOM_A", "message": KEY}),
    )
    assert to_run.startswith('Step "run" gives the secret "crm" to the automation "ship"')
    assert to_job.startswith('Step "job" gives the secret "crm" to the job template "report"')
    assert published.startswith('Step "tell" publishes the secret "crm"')


def test_steps_that_keep_a_secret_to_themselves_are_not_named():
    assert not findings(http("get", "https://example.com", headers=KEY), call("run", "ship"))
