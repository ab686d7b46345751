from itertools import pairwise

import pytest

from stepwell.core.definitions.job_template import Retry
from tests.support.steps import main
from tests.support.waiting import seconds_between

FAILS = main("raise ValueError('no')")


def test_the_delay_doubles_then_grows_by_its_last_amount_up_to_the_cap():
    policy = Retry(minBackoff=10, maxBackoff=300, maxDoublings=3, maxAttempts=9)
    assert [policy.delay_after(n) for n in range(1, 10)] == [
        10,
        20,
        40,
        80,
        160,
        240,
        300,
        300,
        None,
    ]


def test_each_failure_stays_and_a_child_carries_the_lineage(api):
    retry = {"maxAttempts": 4, "minBackoff": 0.1, "maxBackoff": 0.35, "maxDoublings": 1}
    attempts = api.lineage(api.start_job(api.template(FAILS, options={"retry": retry}), {"n": 1}))
    root, children = attempts[0], attempts[1:]
    assert [(job["attempt"], job["status"]) for job in attempts] == [
        (n, "ERROR") for n in (1, 2, 3, 4)
    ]
    assert [job["parentId"] for job in children] == [job["id"] for job in attempts[:-1]]
    assert all(
        (j["rootId"], j["nominalTime"], j["input"]) == (root["id"], root["nominalTime"], {"n": 1})
        for j in children
    )
    delays = [seconds_between(a["finishedAt"], b["scheduledFor"]) for a, b in pairwise(attempts)]
    assert delays == [0.1, 0.2, 0.35]
    assert all(seconds_between(job["scheduledFor"], job["startedAt"]) >= 0 for job in children)


@pytest.mark.parametrize(
    ("body", "retry", "statuses"),
    [
        ("return 1", {}, ["FINISHED"]),
        ("raise ValueError", {"enabled": False}, ["ERROR"]),
        ("raise api.PermanentError('card declined')", {}, ["ERROR"]),
        (
            "try:\n    raise api.Stop('nothing to do')\nexcept Exception:\n    pass",
            {},
            ["CANCELLED"],
        ),
        ("import time; time.sleep(60)", {}, ["EXPIRED"]),
        ("import time; time.sleep(60)", {"onTimeout": True}, ["ERROR", "ERROR"]),
    ],
)
def test_only_an_error_that_is_not_permanent_is_retried(api, body, retry, statuses):
    timeout = 1 if "sleep" in body else 60
    name = api.template(
        main(body), timeout=timeout, options={"retry": {"maxAttempts": 2, "minBackoff": 0, **retry}}
    )
    assert [job["status"] for job in api.lineage(api.start_job(name))] == statuses


@pytest.mark.parametrize("target", ["id", "childId"])
def test_cancel_during_backoff_leaves_no_further_attempt(api, target):
    failed = api.job(FAILS, options={"retry": {"minBackoff": 600}})
    waiting = api.get(f"/v1/jobs/{failed['childId']}")
    assert (waiting["status"], waiting["waitReason"]) == ("SCHEDULED", "backoff")
    assert waiting["id"] in api.send("POST", f"/v1/jobs/{failed['id']}/retry").json()["detail"]
    assert {api.act({"id": failed[target]}, "cancel")["id"] for _ in range(2)} == {waiting["id"]}
    assert [(job["status"], bool(job["startedAt"])) for job in api.lineage(failed)] == [
        ("ERROR", True),
        ("CANCELLED", False),
    ]
