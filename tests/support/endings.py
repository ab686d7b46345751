"""Ways to bring a run, a job or a delivery to one of its rarer ends."""

from tests.support.api import unique
from tests.support.receiver import Reply
from tests.support.steps import main, wait
from tests.support.waiting import later, until


def wake(stack, record):
    stack.temporal(lambda client: client.get_workflow_handle(record["workflowId"]).signal("wake"))


def break_a_run(stack):
    """Damage the record of a step that waits, so that the next activity meets an internal error."""
    api = stack.api
    run = api.waiting(api.start(api.automation(wait("pause", seconds=600))))
    stack.sql("UPDATE run_steps SET state = '5' WHERE run_id = $1", run["id"])
    wake(stack, run)
    return run


def waiting_delivery(api, receiver):
    receiver.routes["/later"] = Reply(status=503, headers={"Retry-After": "600"})
    delivery = api.ok("POST", "/v1/webhooks", {"url": f"{receiver.url}/later"})
    until(lambda: api.get(f"/v1/webhooks/{delivery['id']}")["status"] == "SCHEDULED")
    return delivery


def break_a_delivery(stack, receiver):
    """Give a delivery that waits a request that cannot be decrypted, and make it due."""
    delivery = waiting_delivery(stack.api, receiver)
    damage = "UPDATE deliveries SET sealed = 'damaged', next_attempt_at = now() WHERE id = $1"
    stack.sql(damage, delivery["id"])
    wake(stack, delivery)
    return delivery


def miss_a_start(api, receiver):
    """Start a job whose `startBy` passes while another job holds its bucket."""
    receiver.hold("/bucket")
    source = main(f"api.http.get('{receiver.url}/bucket')")
    name = api.template(source, options={"concurrency": {"key": unique("bucket")}})
    api.start_job(name)
    return api.start_job(name, startBy=later(2))
