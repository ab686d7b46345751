"""Webhook triggers."""

import pytest

from tests.support.hooks import Hook
from tests.support.steps import code, set_

WEBHOOK = {"mode": "webhook"}


def test_the_key_is_required_and_can_be_rotated(stack, api):
    hook = Hook(api, WEBHOOK)
    for headers in ({}, {"X-Stepwell-Key": "wrong"}, {"Authorization": f"Bearer {api.key}"}):
        assert hook.post(headers).status_code == 401
    response = hook.post()
    assert (response.status_code, response.json()["id"]) == (202, api.runs_of(hook.name)[0]["id"])
    rotated = api.ok("POST", f"{hook.path}/hook/rotate")
    assert (hook.post().status_code, hook.post({"X-Stepwell-Key": rotated["key"]}).status_code) == (
        401,
        202,
    )
    assert (rotated["url"], stack.places_holding(rotated["key"])) == (hook.url, [])
    for role in ("AUTOMATION_READ", "AUTOMATION_ADMIN"):
        assert api.account(roles=[role]).get(hook.path)["hook"] is None


def test_the_address_and_key_survive_edits_deletion_and_restore(api):
    hook = Hook(api, WEBHOOK)
    hook.edit({"mode": "manual"})
    assert hook.post().status_code == 404
    hook.edit(WEBHOOK)
    api.ok("DELETE", hook.path)
    assert hook.post().status_code == 404
    api.ok("POST", f"{hook.path}/restore")
    assert hook.post().status_code == 202


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        ({"json": [{"id": 8202522731445525542}]}, [{"id": 8202522731445525542}]),
        ({"data": {"a": "é &", "b": ["1", "2"]}}, {"a": "é &", "b": ["1", "2"]}),
        ({"content": b"plain"}, {"body": "plain"}),
        ({"content": b""}, {}),
    ],
)
def test_bodies_become_input_and_never_demo_data(api, request_, expected):
    hook = Hook(api, WEBHOOK | {"demoData": {"demo": True}})
    hook.post(**request_)
    assert hook.inputs() == [expected]


def test_a_multipart_file_goes_to_storage_and_a_repeat_makes_no_second_run(api):
    hook = Hook(
        api,
        WEBHOOK,
        code("read", "return api.storage.read(api.input('scan')['storageEntryId']).hex()"),
    )
    for _ in range(2):
        hook.post(
            {"X-Stepwell-Key": hook.key, "Idempotency-Key": "k"},
            data={"note": "hi"},
            files={"scan": ("../a.png", b"\xff\x00")},
        )
    [run] = api.runs_of(hook.name)
    assert (run["input"]["note"], run["input"]["scan"]["size"], run.output("read")) == (
        "hi",
        2,
        ["ff00"],
    )
    assert api.get(f"/v1/storage/{run['input']['scan']['storageEntryId']}")["version"] == 1


@pytest.mark.parametrize(
    ("content_type", "body", "expected"),
    [
        ("application/x-www-form-urlencoded", b'\xef\xbb\xbf{"id": 1}', [{"id": 1}]),
        ("text/plain", b'{"id": 1}', [{"id": 1}]),
        ("text/plain", b"[INFO] disk full", [{"body": "[INFO] disk full"}]),
        ("application/x-www-form-urlencoded", b"{oops", []),
        (
            "multipart/form-data; boundary=b",
            b"--b\r\nContent-Disposition: form-data; name=a\r\n\r\n1",
            [],
        ),
    ],
)
def test_a_mislabelled_body_is_read_and_a_broken_one_is_not(api, content_type, body, expected):
    hook = Hook(api, WEBHOOK)
    response = hook.post({"X-Stepwell-Key": hook.key, "Content-Type": content_type}, content=body)
    assert (response.status_code, hook.inputs()) == (202 if expected else 400, expected)


def test_a_broken_body_is_refused(api):
    hook = Hook(api, WEBHOOK)
    for content_type in ("application/json", "multipart/form-data"):
        assert (
            hook.post(
                {"X-Stepwell-Key": hook.key, "Content-Type": content_type}, content=b"{oops"
            ).status_code
            == 400
        )
    assert hook.inputs() == []


def test_a_caller_that_waits_gets_the_declared_response_and_never_the_steps(api):
    response = {"half": "{{steps.half.output.n}}", "leak": "{{steps.load.output.token}}"}
    load = set_("load", {"token": f"{{{{secrets.{api.secret('hunter2')}}}}}"})
    hook = Hook(
        api,
        WEBHOOK | {"response": response},
        load,
        code("half", "return {'n': 8 // api.input('n')}"),
    )
    answers = [hook.post(json={"n": n}, params={"wait": 60}) for n in (2, 0)]
    assert [each.status_code for each in answers] == [200, 500]
    good, bad = (each.json() for each in answers)
    assert good == {"id": good["id"], "status": "FINISHED", "response": {"half": 4, "leak": "***"}}
    assert bad == {"id": bad["id"], "status": "ERROR", "response": None}
    definition = {
        "kind": "Automation",
        "name": hook.name,
        "steps": [load],
        "trigger": WEBHOOK | {"response": "{{secrets.a}}"},
    }
    assert api.try_apply(definition).status_code == 422


def test_capturing_overwrites_the_demo_data_with_the_next_event_only(api):
    hook = Hook(api, WEBHOOK | {"demoData": {"n": 0}})
    api.ok("POST", f"{hook.path}/hook/capture")
    for n in (1, 2):
        hook.post(json={"n": n})
    assert api.get(hook.path)["trigger"] == WEBHOOK | {"demoData": {"n": 1}}
    assert hook.inputs() == [{"n": 1}, {"n": 2}]
