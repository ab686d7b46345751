"""The console knows an installed package's integration only through the server's schema."""

from playwright.sync_api import expect

from tests.console.driver import Console
from tests.support.packages import install_board
from tests.support.tools import tool


def test_the_forms_offer_what_a_package_adds(browser, own_stack, tmp_path):
    own_stack.env["PYTHONPATH"] = install_board(tmp_path)
    api = own_stack.start().api
    key = api.secret("the-key-of-the-board")
    console = Console(browser.new_page(), api.url).sign_in(api)
    page = console.page

    console.open("/new/connections?name=lobby")
    page.get_by_role("radiogroup", name="One of").get_by_text("Board").click()
    console.field("Host").fill("board.example")
    console.choose("Key secret", key)
    console.press("Save")
    page.wait_for_url("**/connections/lobby")
    assert api.get("/v1/connections/lobby")["board"] == {"host": "board.example", "keySecret": key}
    console.open("/connections")
    expect(page.get_by_role("row").filter(has_text="board.example")).to_contain_text("Board")

    trigger = {"mode": "app", "provider": "github", "secret": key}
    name = api.automation(tool("a", "board.announce", {"notice": "Hi"}, "lobby"), trigger=trigger)
    console.open(f"/automations/{name}")
    expect(console.step("a").locator(".lucide-message-square")).to_be_visible()
    console.step("a").click()
    expect(console.field("Days")).to_be_visible()
    page.get_by_text("Trigger", exact=True).first.click()
    console.choose("Provider", "board")
    console.save()
    assert api.get(f"/v1/automations/{name}")["trigger"]["provider"] == "board"
    page.close()
    assert not console.faults
