import json
import re

from playwright.sync_api import expect

from tests.support.api import unique
from tests.support.model import Model, says
from tests.support.receiver import Reply
from tests.support.steps import set_

LARGE = 9223372036854775807
AWKWARD = {
    "n": LARGE,
    "whole": 1.0,
    "<<": [1e-7, 1.5e300, "01234", "1234e56", "1.10", "no", "~", "", " a ", "09:30", "@here"],
    "texts": ["Issue #42", "a: b", "a\r\nb \n\n", " a\n\tb", "\x00\x85\u2028\ufeff é 🌊", "*/5 *"],
}
"""Values that must come through the YAML view and a save as they are."""


def steps_of(api, name):
    return api.get(f"/v1/automations/{name}")["steps"]


def test_an_automation_is_built_from_nothing_fails_is_mended_and_retried(console, api, receiver):
    page, name = console.open("/automations").page, unique("flow")
    gate = receiver.hold("/reserve")
    receiver.routes["/wrong"] = Reply(status=404)
    console.press("New automation")
    console.field("Name").fill(name)
    console.confirm("Open the canvas")

    console.add_step("Trigger", "Condition", "large")
    console.name("Field 1", "trigger.total")
    console.choose("Operator 1", "is at least")
    console.field("Value 1").fill("100")
    console.add_step("large.true", "http", "reserve")
    console.field("URL").fill(f"{receiver.url}/reserve")
    console.add_step("reserve", "http", "ship")
    console.field("URL").fill(f"{receiver.url}/wrong")

    # The demo data is seeded from the path that the condition reads.
    console.step("trigger").click()
    expect(console.panel.get_by_role("region", name="Proposed")).to_contain_text("total: 100")
    console.press("Test run")
    console.write("Input", json.dumps({"total": 250, "id": LARGE}))
    console.confirm("Save and run")
    expect(console.step("reserve")).to_have_attribute("data-status", "PROCESSING")
    gate.set()
    expect(console.step("ship")).to_have_attribute("data-status", "ERROR")

    console.step("ship").click()
    expect(console.panel).to_contain_text("answered 404")
    console.tab("Settings")
    console.field("URL").fill(f"{receiver.url}/ship/")
    console.press("Insert a variable into URL")
    console.field("Search variables").fill("trigger.id")
    page.get_by_role("option").filter(has_text=str(LARGE)).click()
    console.save()

    page.get_by_role("link", name="Open the run").click()
    console.press("Retry from here")
    console.confirm("Start the retry")
    expect(console.status).to_have_text("Finished")
    expect(console.step("reserve")).to_contain_text("reused")
    assert receiver.counts() == {"/reserve": 1, "/wrong": 1, f"/ship/{LARGE}": 1}
    assert steps_of(api, name)[0]["where"] == {"field": "trigger.total", "op": "gte", "value": 100}


def test_a_map_keeps_its_order_and_is_not_saved_with_a_key_twice(console, api):
    name = api.automation(set_("first", {"total": 1, "2024": 2, "2023": 3}))
    console.open(f"/automations/{name}?step=first").field("Values value 1").fill("4")
    console.field("Values key 3").fill("2024")
    console.press("Save")
    expect(console.page.get_by_text('"2024" is used twice in Values')).to_be_visible()
    assert steps_of(api, name)[0]["values"] == {"total": 1, "2024": 2, "2023": 3}
    console.field("Values key 3").fill("7")
    console.save()
    assert [*steps_of(api, name)[0]["values"].items()] == [("total", 4), ("2024", 2), ("7", 3)]


def test_a_stale_save_loses_neither_side(console, api):
    def others_save(first, second):
        api.automation(set_("first", {"n": first}), set_("second", {"n": second}), name=name)

    def values():
        return [step["values"]["n"] for step in steps_of(api, name)]

    name = unique("flow")
    others_save(0, 0)
    console.open(f"/automations/{name}?step=first").field("Values value 1").fill("1")
    others_save(0, 2)
    console.press("Save")
    expect(console.dialog.get_by_label("Theirs")).to_contain_text("n: 2")
    expect(console.dialog.get_by_label("Yours")).to_contain_text("n: 1")
    assert console.serious_findings("[role=dialog]") == []
    console.confirm("Combine both")
    console.save()
    assert values() == [1, 2]

    console.field("Values value 1").fill("3")
    others_save(4, 2)
    console.press("Save")
    expect(console.button("Combine both")).to_be_disabled()
    console.confirm("Save mine")
    assert values() == [3, 2]

    console.tab("Versions")
    console.press("Restore")
    console.confirm("Restore")
    expect(console.page.get_by_text("The draft is now version 1.")).to_be_visible()
    assert values() == [4, 2]


def test_gestures_on_the_canvas_and_the_yaml_change_one_definition(console, api):
    each = {"id": "each", "type": "for_each", "steps": [set_("copy", {"n": "{{item.n}}"})]}
    name = api.automation(
        set_("order", AWKWARD, retry={"maxAttempts": 2}),
        each,
        set_("last", {"n": "{{steps.order.output.n}}"}, after=["order"]),
    )
    page = console.open(f"/automations/{name}?step=order").page
    console.rename("basket")
    outlet = console.step("each").locator(".source")
    outlet.drag_to(console.step("last"), steps=3)
    console.step("each/copy").click()
    page.keyboard.press("Delete")
    expect(console.step("each/copy")).to_have_count(0)
    console.press("Undo")
    console.step("last").click()
    page.keyboard.press("ArrowRight")

    page.get_by_role("link", name="Runs", exact=True).click()
    console.confirm("Keep editing")
    console.tab("YAML")
    expect(console.field("Definition as YAML")).to_contain_text(f"n: {LARGE}")
    console.field("Definition as YAML").press("ControlOrMeta+End")
    page.keyboard.insert_text("description: Order #17")
    expect(console.main).to_contain_text(re.compile(r"Line \d+: .*uote"))
    page.keyboard.press("Shift+Home")
    page.keyboard.insert_text("description: 007")
    page.keyboard.press("ControlOrMeta+S")
    expect(page.get_by_text("Saved", exact=True)).to_be_visible()

    saved = api.get(f"/v1/automations/{name}")
    assert saved["steps"] == [
        set_("basket", AWKWARD, retry={"maxAttempts": 2}),
        each,
        set_("last", {"n": "{{steps.basket.output.n}}"}, after=["basket", "each"]),
    ]
    assert repr(saved["steps"][0]["values"]["whole"]) == "1.0"
    assert saved["description"] == "007"
    assert set(saved["layout"]) == {"trigger", "basket", "each", "last"}


def test_yaml_that_the_server_was_too_busy_to_read_is_read_again_on_saving(console, api):
    name = api.automation(set_("a", {"n": 1}))
    page = console.open(f"/automations/{name}?tab=yaml").page
    page.route("**/v1/read-yaml", lambda route: route.fulfill(status=429), times=1)
    console.field("Definition as YAML").press("ControlOrMeta+End")
    page.keyboard.insert_text("description: Kept")
    expect(console.main).to_contain_text("status 429")
    console.save()
    assert api.get(f"/v1/automations/{name}")["description"] == "Kept"


def test_what_is_typed_during_the_first_save_is_kept(console, api):
    name, held = unique("project"), []
    page = console.open(f"/new/projects?name={name}").page
    page.route(f"**/v1/projects/{name}", lambda route: held.append(route), times=1)
    console.press("Save")
    console.field("Description").fill("Typed meanwhile")
    held[0].continue_()
    expect(console.button(f"Delete {name}")).to_be_visible()
    console.save()
    expect(page).to_have_url(re.compile(f"/projects/{name}"))
    assert api.get(f"/v1/projects/{name}")["description"] == "Typed meanwhile"


def test_going_back_to_where_a_deletion_led_asks_about_unsaved_changes(console, api):
    gone = api.automation(set_("a", {"n": 1}))
    page = console.open(f"/automations/{gone}").page
    console.press(f"Delete {gone}")
    console.confirm(f"Delete {gone}")
    console.press("New automation")
    console.field("Name").fill(unique("flow"))
    console.confirm("Open the canvas")
    console.field("Description").fill("Unsaved")
    page.evaluate("history.back()")
    expect(console.dialog).to_contain_text("Your changes would be lost.")


def test_a_captured_event_becomes_the_demo_data(console, api):
    name = api.automation(set_("a", {"n": 1}), trigger={"mode": "webhook"})
    hook = api.get(f"/v1/automations/{name}")["hook"]
    console.open(f"/automations/{name}?step=trigger").press("Capture a test event")
    expect(console.panel).to_contain_text("Listening")
    api.ok("POST", hook["url"], {"order": LARGE}, {"X-Stepwell-Key": hook["key"]})
    expect(console.field("Demo data")).to_contain_text(f'"order": {LARGE}')


def test_the_designer_s_draft_is_an_unsaved_edit(console, api, receiver):
    name = unique("flow")
    draft = {"kind": "Automation", "name": name, "steps": [set_("greet", {"text": "Hello"})]}
    Model(receiver, says({"yaml": json.dumps(draft), "notes": "It greets."})).agent(
        api, name="designer"
    )
    try:
        console.open(f"/new/automations?name={name}")
        console.field("Or describe it, and have it drafted").fill("Greet people.")
        console.press("Ask the designer")
        expect(console.step("greet")).to_be_visible()
    finally:
        api.ok("DELETE", "/v1/agents/designer")
    expect(console.panel).to_contain_text("It greets.")
    assert api.send("GET", f"/v1/automations/{name}").status_code == 404
    console.page.keyboard.press("ControlOrMeta+Z")
    expect(console.step("greet")).to_have_count(0)
