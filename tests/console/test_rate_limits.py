from playwright.sync_api import expect

from tests.support.api import unique
from tests.support.tools import tool


def test_limits_are_set_in_forms_and_a_held_step_says_why(console, api, receiver):
    def add_limit(requests, per):
        console.press("Add rate limit")
        console.field("Requests").fill(str(requests))
        console.field("Per").fill(str(per))

    page, connection = console.page, unique("link")
    console.open(f"/new/connections?name={connection}")
    page.get_by_role("radiogroup", name="One of").get_by_text("No credentials").click()
    console.field("Base URL").fill(receiver.url)
    add_limit(1, 3600)
    console.press("Save")
    page.wait_for_url(f"**/connections/{connection}")
    assert api.get(f"/v1/connections/{connection}")["rateLimit"] == {"requests": 1, "per": 3600}

    name = api.automation(*(tool(id_, "http", {"url": "/"}, connection) for id_ in "ab"))
    console.open(f"/automations/{name}").step("a").click()
    add_limit(5, 1)
    console.save()
    assert api.get(f"/v1/automations/{name}")["steps"][0]["rateLimit"] == {"requests": 5, "per": 1}

    run = api.waiting(api.start(name))
    console.open(f"/runs/{run['id']}").step("b").click()
    expect(console.main).to_contain_text(
        f'waits for the rate limit of the connection "{connection}"'
    )
