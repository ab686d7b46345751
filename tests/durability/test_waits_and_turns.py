"""One crash, with every kind of wait and turn in flight."""

from tests.support.api import unique
from tests.support.model import CREDITS, Model, ask, calls, says
from tests.support.steps import approval, call, for_each, http, set_, wait
from tests.support.waiting import until


def test_a_crash_loses_no_wait_and_repeats_no_finished_request_call_or_guarded_effect(
    own_stack, receiver
):
    api, type_ = own_stack.start().api, unique("CUSTOM_PAID")
    gates = [receiver.hold(path) for path in ("/second", "/pay")]
    uses = [("http", {"url": f"{receiver.url}/{path}"}) for path in ("first", "second")]
    model = Model(receiver, calls(*uses), says("Done"))
    agent = model.agent(api, tools=["http"])
    child = api.automation(approval("ok", "admin"), set_("done"))
    pay = http("pay", f"{receiver.url}/pay") | {"onInterrupt": "fail", "retry": {}}
    turn, paid, approved, guarded, guarded_item = (
        api.start(api.automation(step), [{}])
        for step in (
            for_each("each", ask("ask", agent), maxItems=5),
            wait("paid", event={"type": type_}),
            call("child", child),
            pay,
            for_each("each", pay),
        )
    )
    receiver.wait_for("/second")
    receiver.wait_for("/pay", 2)
    api.waiting(paid)
    [asked] = until(lambda: api.get("/v1/approvals")["items"])

    own_stack.kill()
    for gate in gates:
        gate.set()
    api = own_stack.start().api
    api.publish(type_)
    api.ok("POST", f"/v1/approvals/{asked['id']}/approve")

    assert [api.finish(run)["status"] for run in (turn, paid, approved)] == ["FINISHED"] * 3
    assert len(api.runs_of(child)) == 1
    assert (len(model.requests), api.get("/v1/credits/admin")["spent"]) == (2, 2 * CREDITS)
    keys = [request.headers["Idempotency-Key"] for request in receiver.to("/second")]
    assert (len(receiver.to("/first")), len(keys), len(set(keys))) == (1, 2, 1)
    for run in (guarded, guarded_item):
        assert "was not repeated" in api.finish(run)["error"]["message"]
    assert len(receiver.to("/pay")) == 2
