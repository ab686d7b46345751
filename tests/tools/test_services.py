import base64
import json

import pytest
from standardwebhooks.webhooks import Webhook

from tests.support.receiver import Reply
from tests.support.steps import set_
from tests.support.tools import connect, error_of, refusal_of, tool
from tests.support.waiting import until

AT_ONCE = {"maxAttempts": 3, "minBackoff": 0}


def test_variables_in_slack_text_mention_nobody_and_disguise_no_link(api, receiver):
    receiver.routes["/api/chat.postMessage"] = Reply({"ok": True, "channel": "C1", "ts": "1.2"})
    text = (
        "<!here> <@{{trigger.user}}> {{trigger.title}} <{{trigger.url}}|Open> <{{trigger.all}}|x>"
    )
    data = {
        "user": "U1",
        "title": "<!channel> & <https://a.example|b.example>",
        "url": "https://a.example/?a=1&b=2|b.example",
        "all": "!channel",
    }
    step = tool(
        "a", "slack.post", {"channel": "C1", "text": text}, connect(api, f"{receiver.url}/api")
    )
    assert api.run(step, input=data).output("a") == [{"channel": "C1", "ts": "1.2"}]
    assert receiver.requests[0].json == {
        "channel": "C1",
        "link_names": False,
        "text": "<!here> <@U1> &lt;!channel&gt; &amp; &lt;https://a.example|b.example&gt; "
        "<https://a.example/?a=1&amp;b=2%7Cb.example|Open> <%21channel|x>",
    }


def test_slack_refusing_with_a_200_fails_the_step_and_is_not_retried(api, receiver):
    receiver.routes["/chat.postMessage"] = Reply({"ok": False, "error": "channel_not_found"})
    arguments = {"channel": "C1", "text": "Hello"}
    run = api.run(tool("a", "slack.post", arguments, connect(api, receiver.url), retry=AT_ONCE))
    assert ("channel_not_found" in error_of(run, "a"), len(receiver.requests)) == (True, 1)


@pytest.mark.parametrize("ending", ["FINISHED", "ERROR"])
def test_instagram_publishes_a_container_only_once_it_is_ready(api, receiver, ending):
    states = [ending, "IN_PROGRESS"]
    receiver.routes["/17/media"] = Reply({"id": "88"})
    receiver.routes["/88"] = lambda _: Reply({"status_code": states.pop(), "status": "2207026"})
    receiver.routes["/17/media_publish"] = Reply({"id": "99"})
    arguments = {"accountId": "17", "imageUrl": "https://example.com/a.jpg", "caption": "#new & é"}
    run = api.run(tool("a", "instagram.publish", arguments, connect(api, receiver.url)))
    assert receiver.requests[0].form == {"image_url": arguments["imageUrl"], "caption": "#new & é"}
    published = [each.form for each in receiver.to("/17/media_publish")]
    if ending == "FINISHED":
        assert (run.output("a"), published) == ([{"id": "99"}], [{"creation_id": "88"}])
    else:
        assert ("2207026" in error_of(run, "a"), published) == (True, [])


def test_a_webhook_is_signed_and_its_data_is_never_read_for_secrets(api, receiver):
    key = f"whsec_{base64.b64encode(bytes(range(24))).decode()}"
    signing, token = api.secret(key), api.secret("token-of-the-ledger")
    variable = f"{{{{secrets.{token}}}}}"
    arguments = {
        "url": receiver.url + "/paid/{{trigger.id}}",
        "headers": {"X-Mine": variable, "X-Data": "{{trigger.note}}"},
        "body": {"id": "{{trigger.id}}"},
        "signingSecret": signing,
    }
    run = api.run(tool("a", "webhook.send", arguments), input={"id": 7, "note": f"{{{variable}"})
    delivery = api.get(f"/v1/webhooks/{run.output('a')[0]['id']}", wait=60)
    [request] = receiver.to("/paid/7")
    assert Webhook(key).verify(request.body, dict(request.headers)) == {"id": 7}
    assert request.headers["X-Mine"] == "token-of-the-ledger"
    assert request.headers["X-Data"] == f"{{{variable}"
    assert "token-of-the-ledger" not in json.dumps([run, delivery])


def test_an_event_and_a_webhook_start_once_however_often_their_steps_run(api, receiver):
    listener = api.automation(set_("got", {"order": "{{trigger}}"}))
    type_ = api.subscribe({"automation": listener})
    run = api.run(
        tool("event", "event.publish", {"type": type_, "message": {"id": "{{trigger.id}}"}}),
        tool("hook", "webhook.send", {"url": receiver.url}),
        input={"id": 7},
    )
    again = api.ok("POST", f"/v1/runs/{run['id']}/retry", {"fromStep": "event"})
    again = api.finish(again)
    assert not again.step("event")["reused"]
    assert [again.output(id_) for id_ in ("event", "hook")] == [
        run.output("event"),
        run.output("hook"),
    ]
    event = api.get(f"/v1/event-history/{run.output('event')[0]['id']}", wait=60)
    assert (event["message"], event["cause"]["id"]) == ({"id": 7}, run["id"])
    assert len(api.runs_of(listener)) == 1


def test_an_event_and_a_webhook_need_their_owners_rights(api, receiver):
    run = api.account(grants=["automation:*:write"]).run(
        tool("event", "event.publish", {"type": "CUSTOM_PAID"}),
        tool("hook", "webhook.send", {"url": receiver.url}, after=0),
    )
    assert "event-type:CUSTOM_PAID:write" in error_of(run, "event")
    assert "webhook:127.0.0.1:write" in error_of(run, "hook")


def test_only_an_answer_that_may_pass_is_retried_and_retry_after_is_honoured(api, receiver):
    receiver.routes["/missing"] = Reply(status=404)
    receiver.routes["/broken"] = Reply(status=500)
    receiver.routes["/busy"] = Reply(status=429, headers={"Retry-After": "3600"})
    missing, broken, busy = (
        tool(path, "http", {"url": f"{receiver.url}/{path}"}, retry=AT_ONCE, after=0)
        for path in ("missing", "broken", "busy")
    )
    assert api.run(missing, broken).statuses == {"missing": "ERROR", "broken": "ERROR"}
    run = api.start(api.automation(busy))  # It would pause the others of its run.
    until(lambda: api.get(f"/v1/runs/{run['id']}").statuses == {"busy": "WAITING"}, 20)
    api.ok("POST", f"/v1/runs/{run['id']}/cancel")
    assert receiver.counts() == {"/missing": 1, "/broken": 3, "/busy": 1}


def test_tools_are_listed_with_schemas_that_mark_their_fields(api):
    listed = {each["name"]: each for each in api.get("/v1/tools")["items"]}
    fields = listed["gmail.send"]["inputSchema"]["properties"]
    assert fields["html"]["anyOf"][0]["x-stepwell"] == "html"
    assert fields["attachments"]["items"]["x-stepwell"] == "file"
    assert listed["http"]["inputSchema"]["properties"]["url"]["x-stepwell"] == "url"
    assert "urlSecret" not in listed["webhook.send"]["inputSchema"]["properties"]
    assert all(each["description"] for each in listed.values())
    assert api.get("/v1/tools/smtp.send") == listed["smtp.send"]
    assert 'Did you mean "smtp.send"?' in refusal_of(api, tool("a", "smtp.sned", {}))


def test_a_request_keeps_its_key_until_what_it_sends_changes(api, receiver):
    def step(**arguments):
        return tool("a", "http", {"url": receiver.url, "method": "POST", **arguments})

    name = api.automation(step(body=1))
    run = api.start(name, wait=60)
    for mended in (step(body=1, timeout=5), step(body=2)):
        api.automation(mended, name=name)
        again = {"fromStep": "a", "definition": "current"}
        api.finish(api.ok("POST", f"/v1/runs/{run['id']}/retry", again))
    first, same, other = (each.headers["Idempotency-Key"] for each in receiver.requests)
    assert first == same != other
