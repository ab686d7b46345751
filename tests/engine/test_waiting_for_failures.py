from tests.support.steps import code, wait


def test_a_wait_for_a_failure_gets_its_message_only_if_its_owner_may_read_that_run(api):
    failing = api.automation(code("fail", "1 / 0"))
    step = wait("failed", event={"type": "RUN_ERROR", "match": {"message.automation": failing}})
    stranger = api.account(grants=["event-type:RUN_ERROR:run"])
    waits = [api.start(api.automation(step, owner=each.name)) for each in (api, stranger)]
    failed = api.start(failing, wait=120)
    told = [api.finish(run).output("failed")[0]["message"].get("errorMessage") for run in waits]
    assert told == [failed["error"]["message"], None]
