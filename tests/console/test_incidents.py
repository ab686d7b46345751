from playwright.sync_api import expect

from tests.support.hooks import SignedHook
from tests.support.incidents import an_incident, open_incident
from tests.support.steps import set_


def test_an_incident_appears_in_the_overview_and_is_resolved_from_its_page(console, api):
    page = console.open("/").page
    expect(page.get_by_role("heading", name="Overview")).to_be_visible()
    incident = an_incident(api)
    page.get_by_role("region", name="Open incidents").get_by_text(incident["name"]).first.click()
    expect(page.get_by_role("heading", name=incident["summary"])).to_be_visible()
    expect(console.main).to_contain_text(incident["error"]["message"].replace("`", ""))
    assert not console.serious_findings("main")
    console.press("Resolve")
    expect(console.main).to_contain_text("by admin")
    assert api.get(f"/v1/incidents/{incident['id']}")["resolvedAt"]


def test_an_incident_about_held_items_leads_to_them(console, api):
    hook = SignedHook(api, concurrency={"key": "{{trigger.team}}"})
    hook.deliver({}, "delivery-7")
    page = console.open(f"/incidents/{open_incident(api, hook.name, 'held')['id']}").page
    expect(console.main).to_contain_text("When the last held item is replayed or discarded")
    page.get_by_role("link", name="See what was dropped").click()
    expect(console.main).to_contain_text("delivery-7")


def test_an_event_is_replayed_for_the_one_subscription_that_missed_it(console, api):
    well, broken = api.automation(set_("a")), api.automation(set_("a"))
    type_ = api.subscribe({"automation": broken}, type=api.subscribe({"automation": well}))
    api.ok("DELETE", f"/v1/automations/{broken}")
    event = api.publish(type_)
    api.ok("POST", f"/v1/automations/{broken}/restore")
    console.open(f"/event-history/{event['id']}").press("Replay for this one")
    expect(console.main).to_contain_text("Replay of")
    assert (len(api.runs_of(well)), len(api.runs_of(broken))) == (1, 1)
