from contextlib import ExitStack

from playwright.sync_api import expect

from tests.support.api import unique
from tests.support.browser import PASSWORD, user_with_password
from tests.support.steps import set_
from tests.support.updates import following
from tests.support.waiting import later

FAILS_THEN_WAITS = """
def main(api):
    print("attempt", api.job.attempt)
    if api.job.attempt == 1:
        raise ValueError("The ledger is closed")
    api.http.get(api.input("url"))
"""


def test_a_job_is_retried_followed_live_and_cancelled(console, api, receiver):
    receiver.hold("/ledger")
    first = api.job(FAILS_THEN_WAITS, {"url": f"{receiver.url}/ledger"})
    console.open(f"/jobs/{first['id']}").press("Retry")
    console.confirm("Start the retry")
    expect(console.page.get_by_role("log")).to_contain_text("attempt 2")
    expect(console.status).to_have_text("Processing")

    console.press("Cancel the job")
    console.confirm("Cancel the job")
    expect(console.status).to_have_text("Cancelled")
    attempts = console.page.get_by_role("region", name="Attempts").locator("[data-status]")
    expect(attempts).to_have_text(["Error", "Cancelled"])


def test_a_list_follows_its_jobs_and_acts_on_those_that_are_selected(console, api):
    template = api.template("def main(api): pass")
    page = console.open(f"/jobs?template={template}").page
    expect(console.main).to_contain_text("Nothing matches")
    kept, *others = [api.start_job(template, scheduledFor=later(3600)) for _ in range(3)]
    for job in others:
        console.field(f"Select {job['id']}").check()
    console.press("Cancel 2 jobs")
    console.confirm("Cancel 2 jobs")
    expect(page.locator("td [data-status]")).to_have_text(["Cancelled", "Cancelled", "Scheduled"])
    api.act(kept, "cancel")


def test_a_subscription_is_built_and_tried_and_an_event_replayed_through_it(console, api):
    flow, name, type_ = api.automation(set_("a", {})), unique("on"), unique("CUSTOM_PAID")
    event = api.publish(type_, {"order": {"total": 250}})
    page = console.open("/new/events").page
    console.field("Name").fill(name)
    console.name("Type", type_)
    console.press("Add a condition")
    console.field("Field 1").fill("order.total")
    console.field("Value 1").fill("250")
    page.get_by_role("radiogroup", name="One of").get_by_text("Automation").click()
    console.name("Automation", flow)
    expect(console.main).to_contain_text("It does not pass")
    console.write("Message", '{"order": {"total": 250}}')
    expect(console.main).to_contain_text("It passes")
    console.save()
    assert api.get(f"/v1/events/{name}")["filter"]["field"] == "message.order.total"
    assert api.runs_of(flow) == []

    console.open(f"/event-history/{event['id']}").press("Replay")
    console.confirm("Replay")
    expect(page.get_by_role("row").filter(has_text=name)).to_contain_text("Started")
    assert api.get(f"/v1/event-history/{console.id}")["replayOf"] == event["id"]
    assert len(api.runs_of(flow)) == 1


def test_a_reader_signs_in_sees_no_controls_and_decides_an_approval(visitor, api):
    reader = user_with_password(api, roles=["AUTOMATION_READ"])
    ask = {"id": "ask", "type": "approval", "approvers": [reader.name], "message": "Ship it?"}
    run = api.waiting(api.start(api.automation(ask)))
    page = visitor.open(f"/runs/{run['id']}").page
    visitor.field("Name").fill(reader.name)
    visitor.field("Password").fill("not the password")
    visitor.press("Sign in")
    expect(page.get_by_role("alert")).to_be_visible()
    assert visitor.serious_findings() == []
    visitor.field("Password").fill(PASSWORD)
    page.keyboard.press("Enter")

    expect(visitor.status).to_have_text("Waiting")
    expect(visitor.button("Cancel the run")).to_have_count(0)
    expect(page.get_by_role("link", name="Audit log")).to_have_count(0)
    visitor.press("Approve")
    visitor.confirm("Approve")
    expect(visitor.status).to_have_text("Finished")

    page.get_by_role("link", name="Open in the editor").click()
    expect(visitor.main).to_contain_text("Read only")
    for control in ("Save", "Test run", "Add a step"):
        expect(visitor.button(control)).to_have_count(0)


def test_a_payload_is_text_and_only_the_start_of_a_huge_one_is_drawn(console, api):
    markup = "<img src=x onerror=alert(1)>"
    rows = [{"id": 2**63 - 1 - index} for index in range(30_000)]
    event = api.publish(unique("CUSTOM_BIG"), {"note": markup, "rows": rows})
    page = console.open(f"/event-history/{event['id']}").page
    message = page.get_by_role("region", name="Message")
    message.get_by_role("button", name="rows:").click()
    for text in (markup, "9223372036854775806", "29,900 more members"):
        expect(message).to_contain_text(text)
    expect(message.locator("img")).to_have_count(0)


def test_rows_are_imported_and_edited_and_a_renamed_column_keeps_its_values(console, api):
    name, key = unique("table"), 2**63 - 1
    columns = {"id": {"type": "integer", "unique": True}, "total": {"type": "decimal"}}
    columns["state"] = {"type": "text"}
    api.apply({"kind": "Database", "name": name, "columns": columns})
    page = console.open(f"/databases/{name}").page
    console.press("Import CSV")
    csv = {
        "name": "rows.csv",
        "mimeType": "text/csv",
        "buffer": f"id;total\r\n{key};1\r\n".encode(),
    }
    page.locator("input[type=file]").set_input_files(csv)
    console.confirm("Import CSV")
    console.press("Edit")
    console.field("total").fill("19.90")
    meanwhile = {"match": [{"column": "id", "value": key}], "values": {"state": "shipped"}}
    api.ok("PATCH", f"/v1/databases/{name}/rows", meanwhile)
    api.run(set_("a", {}))  # Any run has the rows fetched again.
    expect(page.locator("td", has_text="shipped")).to_be_attached()
    console.confirm("Save the row")
    console.tab("Settings")
    console.field("Columns key 2").fill("amount")
    console.save()
    rows = api.get(f"/v1/databases/{name}/rows")["items"]
    assert rows == [{"id": key, "amount": "19.90", "state": "shipped"}]


def test_a_schedule_is_backfilled_and_one_of_its_runs_cancelled(console, api):
    wait = {"id": "pause", "type": "wait", "seconds": 3600}
    name = api.automation(wait, trigger={"mode": "schedule", "cron": "0 12 29 2 *"})
    page = console.open(f"/automations/{name}?tab=firings").page
    console.press("Backfill")
    console.field("Start").fill("2024-03-05T00:00")
    console.field("End").fill("2024-03-10T00:00")
    console.button("Backfill", console.dialog).click()
    expect(console.dialog).to_contain_text("no time in that range")
    console.field("Start").fill("2024-02-20T00:00")
    console.confirm("Backfill")
    page.get_by_role("row").filter(has_text="Backfill").get_by_role("link").click()
    console.press("Cancel the run")
    console.confirm("Cancel the run")
    expect(console.status).to_have_text("Cancelled")


def test_a_console_that_is_refused_a_stream_keeps_up_and_goes_live_later(visitor, api):
    user = api.account(roles=["INSTANCE_ADMIN"])
    with ExitStack() as streams:
        for _ in range(50):
            streams.enter_context(following(user))
        page = visitor.sign_in(user).open("/runs").page
        expect(page.get_by_text("Reconnecting…")).to_be_visible()
        expect(visitor.main).to_contain_text(api.run(set_("a"))["automation"])
    expect(page.get_by_text("Reconnecting…")).to_have_count(0)
