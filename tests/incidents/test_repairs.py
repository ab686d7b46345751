"""The reconciler's rounds, made in this process so that Temporal's listing can be made to fail."""

import asyncio

from stepwell.activities.reconciler import stages_of
from stepwell.adapters.settings import Settings
from stepwell.core.errors import Unavailable
from stepwell.resources.backend import Backend
from stepwell.resources.repairs.rounds import FAILURES_BEFORE_INCIDENT, make_round
from tests.support.incidents import incidents_of, open_incident
from tests.support.steps import set_

CLOSING = {"close-runs", "close-jobs", "close-deliveries"}


async def broken_listing(*_):
    raise Unavailable("Temporal is not available (the search has failed).")
    yield


def make_rounds(installation, monkeypatch, rounds, *, listing=None):
    for name, value in installation.env.items():
        monkeypatch.setenv(name, value)

    async def run():
        async with Backend.open(Settings.load()) as backend:
            await backend.temporal.register_search_attributes()
            if listing:
                backend.temporal.ended_abruptly = listing
            for number in range(rounds):
                await make_round(backend, stages_of(backend), number)

    asyncio.run(run())
    return {row["name"]: row for row in installation.sql("SELECT * FROM repairs")}


def test_while_one_repair_keeps_failing_the_outbox_and_the_others_go_on(install, monkeypatch):
    monkeypatch.setattr("stepwell.resources.backend.configure_logging", lambda _: None)
    installation = install().start(only=["deliveries"])
    api = installation.api
    run = api.start(api.automation(set_("a")))
    installation.sql("UPDATE runs SET workflow_id = 'lost', created_at = now() - interval '1 min'")
    before = make_rounds(installation, monkeypatch, 1, listing=broken_listing)

    described = installation.temporal(lambda client: client.get_workflow_handle("lost").describe())
    assert described.workflow_type == "AutomationRun", run
    assert incidents_of(api, "close-runs") == []

    after = make_rounds(installation, monkeypatch, FAILURES_BEFORE_INCIDENT, listing=broken_listing)
    stale = {name for name in after if after[name]["succeeded_at"] == before[name]["succeeded_at"]}
    assert stale == CLOSING
    incident = open_incident(api, "close-runs", "repair")
    assert (incident["kind"], incident["count"]) == ("Repair", 2)
    assert "the search has failed" in incident["error"]["message"]
    assert api.account(roles=["AUTOMATION_READ"]).get("/v1/incidents")["items"] == []

    assert not any(row["failures"] for row in make_rounds(installation, monkeypatch, 1).values())
    assert api.get("/v1/incidents", open=True)["items"] == []
