"""A record is bounded, and every client reaches what it leaves out."""

import asyncio
import io
import json

import pytest

from stepwell.client import AsyncStepwell, Stepwell
from stepwell.core import limits
from stepwell.core.jsonvalue import encode
from tests.support.api import unique
from tests.support.assistant import Assistant
from tests.support.bulk import handing_on, pages, rows, whole
from tests.support.grpc import Rpc
from tests.support.steps import code, for_each, main, set_

ROWS = rows(1500)
OUTPUT = [{"data": ROWS}]


@pytest.fixture(scope="module")
def run(stack):
    return stack.api.run(*handing_on(3), set_("last", {"ok": True}), input={"rows": ROWS})


def test_a_small_record_says_nothing_of_omissions(api):
    small = api.run(set_("a", {"data": "{{trigger.rows}}"}), input={"rows": ROWS[:200]})
    assert small.output("a") == [{"data": ROWS[:200]}]
    assert '"omitted"' not in json.dumps(small)


def test_a_large_value_gives_way_to_its_size_a_preview_and_an_address(run):
    assert len(json.dumps(run)) < 20_000
    assert (run["input"], run.step("s1")["output"]) == (None, None)
    assert run.output("last") == [{"ok": True}]
    assert run.step("s1")["omitted"]["output"] == {
        "size": len(encode(OUTPUT)),
        "count": 1,
        "preview": encode(OUTPUT)[:1000].decode(),
        "url": f"/v1/runs/{run['id']}/payload?select=steps/s1/output",
    }


def test_large_members_with_odd_keys_are_reached_by_their_own(api):
    given = {"": "a" * 600_000, "k" * 1500: "b" * 600_000}
    url = api.run(set_("a"), input=given)["omitted"]["input"]["url"]
    omitted = [each for page in pages(api, url) for each in page["omitted"].items()]
    assert {key: whole(api, {"omitted": {key: each}}, key) for key, each in omitted} == given


def test_the_address_pages_into_one_huge_item(api, run):
    [outer] = pages(api, run.step("s1")["omitted"]["output"]["url"])
    assert outer["value"] == [None]
    [item] = pages(api, outer["omitted"]["0"]["url"])
    inner = list(pages(api, item["omitted"]["data"]["url"]))
    assert [row for page in inner for row in page["value"]] == ROWS
    assert all(len(encode(page["value"])) <= limits.PAGE_BYTES + 2 for page in inner)
    path = f"/v1/runs/{run['id']}/payload"
    some = api.get(path, select="input/rows", offset=700, limit=2)
    assert (some["value"], some["count"], some["nextOffset"]) == (ROWS[700:702], 1500, 702)
    assert api.get(path, select="steps/s0/input/0/rows/1499/n")["value"] == 1499
    assert whole(api, run, "input") == {"rows": ROWS}
    assert whole(api, run.step("s0"), "input") == [{"rows": ROWS}]


@pytest.mark.parametrize(
    ("select", "words"),
    [
        ("input/rows/1500", "in a list of 1,500"),
        ("input/nothing", 'no "nothing" in an object'),
        ("steps/lst/output", 'Did you mean "last"?'),
        ("steps/last/0/a/output", "no records at"),
        ("steps/last", "input or output or detail"),
        ("", "must name input"),
    ],
)
def test_an_address_that_leads_nowhere_says_why(api, run, select, words):
    answer = api.send("GET", f"/v1/runs/{run['id']}/payload", select=select)
    assert (answer.status_code, words in answer.json()["detail"]) == (404, True), answer.text


def test_the_address_needs_the_right_to_read_the_record(api, run):
    url, stranger = run["omitted"]["input"]["url"], api.account()
    assert {stranger.http.get(each).status_code for each in (url, f"{url}&whole=true")} == {403}


def test_a_record_can_be_asked_for_with_nothing_left_out(api, run):
    again = api.get(f"/v1/runs/{run['id']}", whole=True)
    assert (again["input"], again.step("s2")["output"]) == ({"rows": ROWS}, OUTPUT)
    assert '"omitted"' not in json.dumps(again)
    path = f"/v1/job-templates/{api.template(main('return api.input()'))}/jobs"
    assert api.ok("POST", path, {"input": ROWS}, wait=120, whole=True)["result"] == ROWS


def test_medium_values_do_not_add_up_and_the_result_stays_inline(api):
    steps = [set_(f"s{n}", {"n": n, "data": "{{trigger.rows}}"}) for n in range(40)]
    run = api.run(*steps, input={"rows": ROWS[:200]})
    assert len(json.dumps(run)) < 700_000
    assert run.output("s39") == [{"n": 39, "data": ROWS[:200]}]
    assert whole(api, run.step("s20"), "output") == [{"n": 20, "data": ROWS[:200]}]


def test_inner_steps_are_bounded_too(api):
    run = api.run(for_each("each", *handing_on(1), items=[1]), input={"rows": ROWS})
    [inner] = api.get(f"/v1/runs/{run['id']}/steps", path="each/0")["items"]
    assert inner["omitted"]["output"]["url"].endswith("select=steps/each/0/s0/output")
    assert whole(api, inner, "output") == OUTPUT


def test_a_large_detail_keeps_its_counts_and_is_whole_for_variables_and_logs(stack, api):
    printing = 'for n in range(6000): print(f"{n:099}")'
    reading = set_("read", {"length": "{{steps.a.detail.stdout | length}}"})
    run = api.run(code("a", printing), code("b", printing), reading)
    assert run.output("read") == [{"length": 600_000}]
    assert "stdout" not in run.step("b")["detail"]
    assert run.step("b")["detail"]["stderr"] == ""
    assert len(whole(api, run.step("b"), "detail")["stdout"]) == 600_000
    assert stack.cli("logs", f"run/{run['id']}").stdout.count("\n") == 12_000


def test_jobs_and_events_are_bounded_and_text_is_paged_by_characters(api):
    text = "é😀\0" * 100_000
    job = api.job(main("return [api.input()]"), {"text": text})
    assert (job["input"], job["result"]) == (None, None)
    assert whole(api, job, "result") == [{"text": text}]
    url = f"{job['omitted']['input']['url']}/text"
    assert "".join(page["value"] for page in pages(api, url)) == text
    event = api.publish(unique("CUSTOM_LARGE"), ROWS)
    assert (event["messageOmitted"], event["omitted"]["message"]["count"]) == (True, 1500)
    assert whole(api, event, "message") == ROWS


def test_the_python_client_downloads_an_omitted_field_when_it_is_read(api, run):
    with Stepwell(api.url, api.key) as client:
        record, file = client.runs.get(run["id"]), io.BytesIO()
        omitted = record.step("s0").omitted["output"]
        assert list(client.payloads.items(omitted)) == client.payloads.read(omitted) == OUTPUT
        assert list(client.payloads.items(f"{omitted.url}/0/data")) == ROWS
        assert client.payloads.page(f"{omitted.url}/0/data", offset=9, limit=1).value == ROWS[9:10]
        client.payloads.download(omitted, file)
        assert file.getvalue() == encode(OUTPUT)
        assert record.input == {"rows": ROWS}
        assert record == client.runs.get(run["id"])
    assert record.model_copy(deep=True).step("s2").output == OUTPUT
    assert len(repr(record)) < 30_000

    async def output():
        async with AsyncStepwell(api.url, api.key) as client:
            return (await client.runs.wait(run["id"])).step("s1").output

    assert asyncio.run(output()) == OUTPUT


def test_the_command_line_says_how_to_get_a_large_result(stack, api):
    run = api.run(*handing_on(1), input={"rows": ROWS})
    _, *command = stack.cli("get", f"run/{run['id']}").stdout.splitlines()[-1].split()
    assert json.loads(stack.cli(*command, "--whole").stdout) == OUTPUT
    page = stack.cli("payload", f"run/{run['id']}", "input/rows", "--offset", "3", "--limit", "1")
    assert json.loads(page.stdout)["value"] == ROWS[3:4]


def test_json_on_the_command_line_leaves_nothing_out(stack, api, run):
    printed = json.loads(stack.cli("get", f"run/{run['id']}", "--json").stdout)
    assert printed == api.get(f"/v1/runs/{run['id']}", whole=True)
    assert printed["steps"][1]["output"] == OUTPUT
    retry = stack.cli("retry", f"run/{run['id']}", "--from", "last", "--wait", "--json")
    assert json.loads(retry.stdout)["input"] == {"rows": ROWS}


def test_warnings_and_errors_count_towards_a_records_size(stack, api):
    run = api.run(set_("a", {}), set_("b", {}))
    warnings, error = [f"{n:02000}" for n in range(300)], {"code": "x", "message": "y" * 600_000}
    query = "UPDATE run_steps SET warnings = $2, error = $3 WHERE run_id = $1"
    stack.sql(query, run["id"], json.dumps(warnings), json.dumps(error))
    shown = api.reread(run)
    assert len(json.dumps(shown)) < 20_000
    assert shown.step("a")["warnings"] == ["0" * 100 + "…"]
    assert shown.step("a")["error"] == {"code": "x", "message": "y" * 100 + "…"}
    assert whole(api, shown.step("a"), "warnings") == warnings
    assert api.get(f"/v1/runs/{run['id']}", whole=True).step("b")["error"] == error
    with Stepwell(api.url, api.key) as client:
        assert client.runs.get(run["id"]).step("a").error.message == error["message"]


def test_a_page_of_a_backlog_ends_before_it_passes_a_records_size(api):
    items = [{"n": n, "text": "x" * size} for n, size in enumerate([1, 2**20, 400_000, 400_000])]
    name = api.automation(for_each("each", set_("a", {}), maxItems=1))
    api.start(name, items, wait=120)
    first = api.get(f"/v1/automations/{name}/backlog")
    second = api.get(f"/v1/automations/{name}/backlog", cursor=first["nextCursor"])
    assert [[each["item"] for each in page["items"]] for page in (first, second)] == [
        items[1:2],
        items[2:],
    ]
    assert second["nextCursor"] is None


def test_grpc_pages_through_an_omitted_value(stack, api, run):
    rpc = Rpc(stack.client["grpcAddress"], api.key)
    with rpc.channel:
        url = rpc("GetRun", id=run["id"])["steps"][0]["omitted"]["output"]["url"]
        assert rpc("GetPayload", url=url)["omitted"]["0"]["url"] == f"{url}/0"
        page = rpc("GetPayload", url=f"{url}/0/data", offset=5, limit=2)
    assert (json.loads(page["valueJson"]), page["nextOffset"]) == (ROWS[5:7], 7)


def test_an_assistant_selects_within_an_omitted_value(api, run):
    assistant = Assistant(api)

    def get(**arguments):
        return json.loads(assistant.text("get_run", id=run["id"], **arguments).split("\n\n")[0])

    assert get()["input"].startswith(f'[cut: {len(encode({"rows": ROWS})):,} bytes] It begins: {{"')
    *kept, mark = get(select="steps/s1/output/0/data", offset=100)
    assert kept == ROWS[100 : 100 + len(kept)]
    assert mark == f"[cut: {1400 - len(kept):,} more items]"
