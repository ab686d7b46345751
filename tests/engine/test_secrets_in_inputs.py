"""A secret that an execution uses is masked in what it was given, and in what it did before."""

import json

import pytest

from tests.support.api import unique
from tests.support.data import Database
from tests.support.hooks import Hook
from tests.support.receiver import Reply
from tests.support.steps import code, http, main, set_, wait
from tests.support.tools import connect, tool
from tests.support.waiting import until

KEY = "sk-live-77b1e0d4"


def naming(secret):
    return set_("use", {"key": f"{{{{secrets.{secret}}}}}"})


def test_a_queued_run_s_input_and_bucket_key_are_masked_from_the_start(api):
    bucket = {"key": unique("b") + "/{{trigger.key}}"}
    name = api.automation(wait("hold", seconds=600), naming(api.secret(KEY)), concurrency=bucket)
    holder, queued = api.start(name, {"key": KEY}), api.start(name, {"key": KEY})
    assert (queued["status"], queued["input"]) == ("PENDING", {"key": "***"})
    assert KEY not in json.dumps([queued, api.get("/v1/runs", automation=name)])
    for run in (queued, holder):
        api.ok("POST", f"/v1/runs/{run['id']}/cancel")


@pytest.mark.parametrize("reader", ["variable", "code", "connection"])
def test_history_is_masked_while_the_run_and_its_retry_get_the_value(api, receiver, reader):
    use = {
        "variable": lambda: naming(api.secret(KEY)),
        "code": lambda: code("use", f"api.secret('{api.secret(KEY)}')\nreturn [1]"),
        "connection": lambda: tool(
            "use", "http", {"url": receiver.url}, connect(api, receiver.url, KEY)
        ),
    }[reader]()
    receiver.routes["/report"] = Reply(status=400)
    body = ["{{trigger.key}}", "{{steps.copy.output.key}}"]
    run = api.run(
        code("copy", "print(api.input('key'))\nreturn api.items"),
        code("fail", "raise ValueError(api.input('key'))", onError="continue"),
        use,
        http("report", f"{receiver.url}/report", method="POST", body=body),
        input={"key": KEY},
        concurrency={"key": unique("b") + "/{{trigger.key}}"},
    )
    retries = [api.retry(run), api.retry(run, fromStep="trigger")]
    assert [each.json for each in receiver.to("/report")] == [[KEY, KEY]] * 3
    assert run["input"] == {"key": "***"}
    assert run.output("copy") == [{"key": "***"}]
    assert run.step("copy")["detail"]["stdout"] == "***\n"
    assert "ValueError: ***" in run.step("fail")["error"]["message"]
    assert KEY not in json.dumps([run, *retries])


def test_a_job_s_input_log_and_bucket_key_are_masked_once_it_reads_the_secret(api, receiver):
    secret, gate = api.secret(KEY), receiver.hold("/gate")
    source = f"""
        print("given", api.input("key"))
        api.http.post("{receiver.url}/gate", body=[api.input("key")])
        api.secret("{secret}")
        raise ValueError("Not yet")
    """
    options = {"concurrency": {"key": unique("b") + "/{{input.key}}"}}
    template = api.template(
        main(source), options=options, principal=api.runner(f"secret:{secret}:read")
    )
    job = api.start_job(template, {"key": KEY})
    until(lambda: api.logs(job))
    gate.set()
    job = api.finish(job)
    retry = api.finish(api.act(job, "retry"))
    assert [each.json for each in receiver.to("/gate")] == [[KEY], [KEY]]
    assert job["input"] == retry["input"] == {"key": "***"}
    assert api.logs(job)[0] == api.logs(retry)[0] == "given ***"
    assert KEY not in json.dumps([job, retry])


def test_captured_demo_data_is_masked(api):
    hook = Hook(api, {"mode": "webhook"}, naming(api.secret(KEY)))
    api.ok("POST", f"{hook.path}/hook/capture")
    assert hook.post(json={"key": KEY}).is_success
    assert api.get(hook.path)["trigger"]["demoData"] == {"key": "***"}


def test_short_secrets_leave_other_words_alone_in_history_rows_and_answers(api):
    text, table = "new product 1001", Database(api, {"note": "text"})
    values = {value: f"{{{{secrets.{api.secret(value)}}}}}" for value in ("prod", "100")}
    hook = Hook(
        api,
        {"mode": "webhook", "response": "{{steps.save.output.note}}"},
        set_("use", {"both": list(values.values())}),
        table.step("save", "insert", values={"note": "{{trigger.note}}"}),
    )
    answer = hook.post(json={"note": text, "stage": "in prod"}, params={"wait": 60})
    assert answer.json()["response"] == text
    assert table.column("note") == [text]
    assert hook.inputs() == [{"note": text, "stage": "in ***"}]


def test_a_short_secret_that_a_definition_puts_into_a_longer_word_does_not_show(api, receiver):
    pin, key = (f"{{{{secrets.{api.secret(value)}}}}}" for value in ("7391", "zq5w"))
    values = {"pin": f"pin_{pin}", "key": f"{{{{trigger.n}}}}{key}", "other": "a73910"}
    body = {"pin": "{{steps.s.output.pin}}", "key": "{{steps.s.output.key}}"}
    run = api.run(
        set_("s", values),
        http("send", f"{receiver.url}/bot{pin}", method="POST", body=body),
        input={"n": "x"},
    )
    assert run.output("s") == [{"pin": "***", "key": "x***", "other": "a73910"}]
    assert run.step("send")["detail"]["url"] == f"{receiver.url}/***"
    assert receiver.to("/bot7391")[0].json == {"pin": "pin_7391", "key": "xzq5w"}


def test_a_branch_that_was_under_way_is_masked_for_a_secret_that_another_read(api, receiver):
    gate, secret = receiver.hold("/slow"), api.secret(KEY)
    receiver.routes["/first"] = lambda _: receiver.wait_for("/slow") or Reply()
    slow = f"api.http.get('{receiver.url}/slow')\nreturn {{'key': '{KEY}'}}"
    read = f"api.http.get('{receiver.url}/first')\napi.secret('{secret}')\nreturn [1]"
    run = api.start(api.automation(code("slow", slow), code("read", read, after=[])))
    until(lambda: api.reread(run).statuses["read"] == "FINISHED")
    gate.set()
    assert api.finish(run).output("slow") == [{"key": "***"}]
