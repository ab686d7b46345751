import asyncio
from uuid import uuid4

import asyncpg
import pytest

from tests.support.receiver import Reply
from tests.support.steps import code, for_each, http, main, set_
from tests.support.waiting import until


@pytest.fixture
def value():
    return uuid4().hex


def variable(name):
    return f"{{{{secrets.{name}}}}}"


def test_later_steps_get_the_value_and_everything_shown_or_stored_is_masked(
    stack, api, receiver, value
):
    receiver.routes["/"] = lambda request: Reply(request.json)
    echo = http("echo", receiver.url + "?k={{item.token}}", method="POST", body="{{item}}")
    run = api.run(
        set_("load", {"token": variable(api.secret(value))}),
        for_each("each", echo),
        code(
            "fail",
            "print(api.items[0]['body'])\nraise ValueError(api.items[0]['body']['token'])",
            runtime="cpython",
        ),
    )
    assert receiver.requests[0].json == {"token": value}
    assert run.output("load") == [{"token": "***"}] == [run.output("each")[0]["body"]]
    assert run.step("fail")["detail"]["stdout"] == "{'token': '***'}\n"
    assert run.step("fail")["error"]["message"] == "ValueError: *** (line 3)"
    assert stack.places_holding(value, run) == []
    assert "payloads" in stack.places_holding('{"token":"***"}')


def test_a_secret_that_code_read_stays_masked_in_later_activities_after_it_has_changed(
    stack, api, receiver, value
):
    name, gate = api.secret(value), receiver.hold("/wait")
    run = api.start(
        api.automation(
            code("read", f"return {{'token': api.secret('{name}')}}"),
            http("wait", f"{receiver.url}/wait"),
            http("use", receiver.url + "/{{steps.read.output.token}}"),
        )
    )
    receiver.wait_for("/wait")
    api.ok("PUT", f"/v1/secrets/{name}", {"value": "something else"})
    gate.set()
    run = api.finish(run)
    assert (receiver.requests[1].path, run.step("use")["detail"]["url"]) == (
        f"/{value}",
        f"{receiver.url}/***",
    )
    assert stack.places_holding(value, run) == []


@pytest.mark.parametrize("url", ["{receiver}/hook/{value}?a=b c", "http://[{value}/", "{value}"])
def test_a_secret_url_that_fails_is_masked_in_the_error_the_logs_and_temporal(
    stack, api, receiver, value, url
):
    receiver.routes[f"/hook/{value}"] = Reply(status=500)
    run = api.run(
        http("call", variable(api.secret(url.format(receiver=receiver.url, value=value))))
    )
    assert run.step("call")["error"]["message"].startswith("GET *** ")
    assert stack.places_holding(value, run) == []


def test_a_jobs_secret_is_masked_in_its_logs_and_result(stack, api, value):
    name = api.secret(value)
    job = api.job(
        main(f"token = api.secret('{name}')\nprint('is', token)\nreturn [token, len(token)]"),
        principal=api.runner(f"secret:{name}:read"),
    )
    assert (job["result"], api.logs(job)) == (["***", 32], ["is ***"])
    assert stack.places_holding(value, job) == []


def test_the_api_never_returns_a_value(api, value):
    name = api.secret(value)
    listed = api.send("GET", "/v1/secrets", limit=500).text
    assert name in listed
    assert value not in listed
    assert api.send("GET", f"/v1/secrets/{name}").status_code == 405
    assert value not in api.send("PUT", f"/v1/secrets/{name}", {"value": [value]}).text


def test_users_data_stays_out_of_temporal(stack, api, receiver, value):
    run = api.run(
        http("send", receiver.url, body="{{trigger}}"),
        code("fail", "raise ValueError(api.input('v'))"),
        input={"v": value},
    )
    assert sorted(stack.places_holding(value, run)) == ["payloads", "run_steps", "runs"]


def test_a_secret_that_code_sent_away_is_masked_when_another_step_fetches_it(api, receiver, value):
    receiver.routes["/get"] = lambda _: Reply(receiver.requests[0].body.decode())
    send = code(
        "send",
        f"api.http.post('{receiver.url}', body=api.secret('{api.secret(value)}'))",
        runtime="cpython",
    )
    assert api.run(send, http("fetch", f"{receiver.url}/get")).output("fetch")[0]["body"] == "***"


def test_a_secret_that_one_item_reads_while_anothers_record_is_stored_is_masked_there(
    stack, api, receiver, value
):
    first, second = receiver.hold("/first"), receiver.hold("/second")
    source = f"""if api.items[0] == 0:
    api.http.get('{receiver.url}/first')
    return {{'found': api.http.get('{receiver.url}/value')['body']}}
api.http.get('{receiver.url}/second')
api.secret('{api.secret(value)}')
api.http.get('{receiver.url}/read')"""
    receiver.routes["/value"] = Reply({"token": value})
    steps = for_each("each", code("work", source), items=[0, 1])
    run = api.start(api.automation(steps))
    receiver.wait_for("/first")
    receiver.wait_for("/second")

    async def read_it_during_the_commit():
        locker = await asyncpg.connect(stack.server_env["STEPWELL_DATABASE_URL"])
        await locker.execute("BEGIN; LOCK TABLE payloads IN SHARE MODE")
        first.set()
        blocked = "SELECT FROM pg_locks WHERE relation = 'payloads'::regclass AND NOT granted"
        until(lambda: stack.sql(blocked))
        second.set()
        receiver.wait_for("/read")
        await locker.close()

    asyncio.run(read_it_during_the_commit())
    assert api.finish(run).output("each") == [{"found": {"token": "***"}}]
    assert stack.places_holding(value, run) == []


def test_a_secret_as_a_urls_credentials_is_masked(stack, api, receiver, value):
    receiver.routes["/"] = Reply(status=401)
    run = api.run(
        http("call", receiver.url.replace("//", f"//{variable(api.secret(f'me:{value}&!'))}@"))
    )
    assert receiver.requests[0].headers["Authorization"].startswith("Basic ")
    assert stack.places_holding(value, run) == []
