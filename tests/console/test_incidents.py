from playwright.sync_api import expect

from tests.support.incidents import an_incident


def test_an_incident_appears_in_the_overview_and_is_resolved_from_its_page(console, api):
    page = console.open("/").page
    expect(page.get_by_role("heading", name="Overview")).to_be_visible()
    incident = an_incident(api)
    page.get_by_role("region", name="Open incidents").get_by_text(incident["name"]).first.click()
    expect(page.get_by_role("heading", name=incident["summary"])).to_be_visible()
    expect(console.main).to_contain_text(incident["error"]["message"])
    assert not console.serious_findings("main")
    console.press("Resolve")
    expect(console.main).to_contain_text("by admin")
    assert api.get(f"/v1/incidents/{incident['id']}")["resolvedAt"]
