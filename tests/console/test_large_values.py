import json

from playwright.sync_api import expect

from tests.support.bulk import handing_on, rows
from tests.support.steps import http


def test_a_large_output_is_previewed_browsed_and_downloaded(console, api):
    given = rows(1500)
    run = api.run(*handing_on(1), input={"rows": given})
    page = console.open(f"/runs/{run['id']}?step=s0").page
    output = page.get_by_role("region", name="Output")
    expect(output).to_contain_text("1.5 MB, too large to show at once")
    expect(output).to_contain_text(given[0]["text"][:100])

    output.get_by_role("button", name="Browse").click()
    expect(output).to_contain_text("of 1,500 items")
    output.get_by_role("button", name="Next").click()
    expect(output).to_contain_text(given[100]["text"][:30])
    output.get_by_label("First item").fill("1499")
    expect(output).to_contain_text(given[1499]["text"][:30])

    with page.expect_download() as download:
        output.get_by_role("link", name="Download").first.click()
    assert json.loads(download.value.path().read_text()) == [{"data": given}]


def test_the_editor_offers_the_variables_inside_values_that_a_record_omits(console, api, receiver):
    name = api.automation(*handing_on(1), http("tell", receiver.url))
    api.start(name, {"rows": (given := rows(1500))}, wait=120)
    page = console.open(f"/automations/{name}?step=tell").page
    console.press("Insert a variable into URL")
    for path in ("steps.s0.output.data[0].text", "trigger.rows[0].text"):
        console.field("Search variables").fill(path)
        expect(page.get_by_role("option")).to_contain_text(given[0]["text"][:20])
