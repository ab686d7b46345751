import json
import os
from pathlib import Path

import pytest

from tests.support.receiver import Reply
from tests.support.stack import ROOT

REPLY = "Thanks! Could you add the steps to reproduce this?"


@pytest.fixture(scope="module", autouse=True)
def _examples(stack):
    assert stack.cli("apply", ROOT / "examples").returncode == 0


def triage(api, payload):
    [result] = api.start("issue-triage", payload, wait=60).output("triaged")
    assert result["issue"] == f"{payload['repository']['full_name']}#{payload['issue']['number']}"
    return result["queue"], result["priority"], result["reply"]


@pytest.mark.parametrize(
    ("action", "issue", "expected"),
    [
        ("opened", {}, ("bugs", "normal", None)),
        ("opened", {"title": "Typo in the docs", "body": None}, ("bugs", "low", REPLY)),
        ("edited", {"body": "It CRASHES on {{secrets.token}}"}, ("bugs", "high", None)),
        ("opened", {"labels": [{"name": "debug"}]}, ("inbox", "normal", None)),
        ("labeled", {"pull_request": {"url": "u"}}, ("reviews", "normal", None)),
        ("edited", {"state": "closed"}, ("none", "none", None)),
        ("pinned", {}, ("none", "none", None)),
    ],
)
def test_issue_triage(api, action, issue, expected):
    usual = {
        "number": 7,
        "title": "Slow",
        "body": "Very",
        "state": "open",
        "labels": [{"name": "ui"}, {"name": "bug"}],
    }
    assert (
        triage(api, {"action": action, "issue": usual | issue, "repository": {"full_name": "a/b"}})
        == expected
    )


@pytest.mark.skipif(
    "GITHUB_ISSUE_PAYLOADS" not in os.environ,
    reason="needs GitHub's sample payloads: see docs/development.md",
)
def test_issue_triage_on_githubs_sample_payloads(api):
    ignored = ("none", "none", None)
    review = ("reviews", "normal", None)
    bug = ("bugs", "low", None)
    expected = {
        **dict.fromkeys(["deleted", "locked", "pinned", "unpinned"], ignored),
        **dict.fromkeys(["milestoned", "demilestoned"], review),
        **dict.fromkeys(["opened.with-empty-body", "reopened"], ("bugs", "low", REPLY)),
        "transferred": ("inbox", "normal", None),
    }
    files = sorted(Path(os.environ["GITHUB_ISSUE_PAYLOADS"]).glob("*.payload.json"))
    assert files
    for file in files:
        name = file.name.removesuffix(".payload.json").removesuffix(".with-organization")
        assert triage(api, json.loads(file.read_text())) == expected.get(name, bug), file.name


def test_sales_report(api):
    assert api.start_job("sales-report", {"region": "north"}, wait=60)["result"] == {
        "north": "1300.45"
    }


def test_sync_orders(api, receiver):
    pages = {
        "/orders?cursor=": {
            "next": "a&b",
            "orders": [{"id": 1, "total": 250}, {"id": 2, "total": 5}],
        },
        "/orders?cursor=a%26b": {"next": None, "orders": [{"id": 3, "total": "100.00"}]},
    }
    receiver.routes["/orders"] = lambda request: Reply(pages[request.target])
    run = api.start("sync-orders", {"shop": receiver.url, "ledger": receiver.url}, wait=60)
    assert run["status"] == "FINISHED"
    assert sorted(request.json["order"] for request in receiver.to("/entries")) == [1, 3]
