from playwright.sync_api import expect

from tests.support.steps import for_each, set_


def test_a_warning_inside_a_step_is_found_from_the_list_of_runs(console, api):
    name = api.automation(for_each("each", set_("total", {"total": "{{item.total}}"})))
    run = api.start(name, [{"total": 1}, {}, {"total": 3}, {}], wait=120)
    row = console.open(f"/runs?automation={name}").page.get_by_role("row").filter(has_text=name)
    expect(row).to_contain_text("1 warning")

    console.open(f"/runs/{run['id']}")
    expect(console.main).to_contain_text('In step "total": {{item.total}} is unresolved')
    console.press("See the warnings of each")
    expect(console.field("Item of each")).to_have_value("1")
    console.press("Next warning")
    expect(console.field("Item of each")).to_have_value("3")
