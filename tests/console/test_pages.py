import pytest
from playwright.sync_api import expect

from tests.console.sample import populate
from tests.support.api import unique

_GO = """(address) => {
    history.pushState(null, "", address);
    dispatchEvent(new PopStateEvent("popstate"));
}"""


@pytest.mark.timeout(600)
def test_every_page_loads_and_has_no_serious_accessibility_finding(visitor, api, receiver):
    pages = populate(api, receiver, unique(""))
    page = visitor.page
    page.goto(api.ok("POST", "/v1/accounts/admin/sign-in-links")["url"])
    expect(page.get_by_role("heading", name="Overview")).to_be_visible()

    findings = []
    for name, address in pages.items():
        # By way of a page that says so, to tell this one from the last without loading anew.
        page.evaluate(_GO, "/nowhere")
        expect(visitor.main).to_contain_text("There is no such page")
        page.evaluate(_GO, address)
        expect(visitor.main).not_to_contain_text("There is no such page")
        expect(page.get_by_role("status", name="Loading")).to_have_count(0)
        assert visitor.button("Try again").count() == (name == "missing"), name
        within = "html" if name == "overview" else "main"
        findings += [f"{name}, {each}" for each in visitor.serious_findings(within)]
    assert not findings, "\n".join(findings)
