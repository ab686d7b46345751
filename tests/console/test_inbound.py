from playwright.sync_api import expect

from tests.support.api import unique
from tests.support.hooks import SignedHook


def test_dropped_deliveries_are_replayed_one_by_one_or_all_at_once(console, api):
    hook = SignedHook(api, secret="a wrong secret")
    for n in range(4):
        hook.deliver({"n": n})
    page = console.open(f"/automations/{hook.name}?tab=dropped").page
    console.press("Replay")
    expect(page.get_by_text("It was dropped again.")).to_be_visible()
    hook.set_secret()
    console.press("Replay")
    expect(console.button("Replay")).to_have_count(3)
    console.press("Discard")
    console.confirm("Discard")
    expect(console.button("Replay")).to_have_count(2)
    console.press("Replay all")
    console.confirm("Replay all")
    expect(page.get_by_text("Runs started: 2. Dropped again: 0.")).to_be_visible()
    assert hook.inputs() == [{"n": 3}, {"n": 0}, {"n": 1}]


def test_editing_a_provider_keeps_its_id(console, api):
    api.apply({"kind": "Provider", "name": (name := unique("ledger")), "id": "item.id"})
    console.open(f"/providers/{name}").field("Description").fill("Edited")
    console.save()
    saved = api.get(f"/v1/providers/{name}")
    assert (saved["description"], saved["id"]) == ("Edited", "item.id")
