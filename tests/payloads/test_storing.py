"""Payloads are compressed, stored once, and kept in file storage if they are large."""

import json
import shutil

import pytest

from stepwell.adapters.keyring import new_key
from stepwell.core.jsonvalue import encode
from tests.support.bulk import handing_on, rows, whole
from tests.support.stack import Stack
from tests.support.steps import code, http, set_, wait
from tests.support.waiting import until

ROWS = rows(1200)
OUTPUT = [{"data": ROWS}]


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    stack = Stack(tmp_path_factory.mktemp("storing") / "data").start()
    until(lambda: len(stack.sql("SELECT FROM storage_marks")) == 2)
    yield stack
    stack.stop()


def stored(stack, run):
    query = """
        SELECT blob_id, length(shown) + coalesce(length(sealed), 0) AS bytes
        FROM payloads WHERE execution_id = $1
    """
    return stack.sql(query, run["id"])


def blobs_of(stack, run):
    return [stack.blob(row["blob_id"]) for row in stored(stack, run) if row["blob_id"]]


def test_unchanging_data_is_stored_once_in_file_storage(stack, api):
    steps = [set_("same", {"rows": "{{trigger.rows}}"}), *handing_on(10)]
    run = api.run(*steps, input={"rows": ROWS})
    assert [row["bytes"] for row in stored(stack, run)] == [0, 0]
    assert sum(blob.stat().st_size for blob in blobs_of(stack, run)) < 1.6 * len(encode(ROWS))
    assert whole(api, run.step("same"), "output") == [{"rows": ROWS}]
    retry = api.retry(run, fromStep="s9")
    assert (
        whole(api, retry.step("s0"), "output") == whole(api, retry.step("s9"), "output") == OUTPUT
    )


def test_what_compresses_well_stays_in_the_database(stack, api):
    run = api.run(*handing_on(1), input={"rows": ["same"] * 200_000})
    assert not blobs_of(stack, run)
    assert sum(row["bytes"] for row in stored(stack, run)) < 2000
    page = api.get(f"/v1/runs/{run['id']}/payload", select="input/rows", offset=199_999)
    assert page["value"] == ["same"]


def test_a_value_with_a_gap_is_not_taken_for_its_equal_without_one(api, receiver):
    run = api.run(
        set_("meant", {"url": f"{receiver.url}/users/"}),
        set_("gap", {"url": f"{receiver.url}/users/{{{{trigger.id}}}}"}),
        wait("pause", seconds=0.1),
        http("send", "{{steps.gap.output.url}}", method="DELETE"),
        input={},
    )
    assert run.output("meant") == run.output("gap")
    assert (run.statuses["send"], receiver.requests) == ("ERROR", [])


def test_a_secret_in_file_storage_is_encrypted_masked_later_and_survives_rotation(stack, api):
    def files():
        return set((stack.folder / "storage").glob("*/*"))

    before, name = files(), api.secret(value := "sk-in-a-large-payload")
    run = api.run(
        *handing_on(1),
        code("late", f"api.secret({name!r})", after=["s0"]),
        set_("check", {"length": "{{steps.s0.output.data[0] | length}}"}),
        input={"rows": [value, *ROWS]},
    )
    assert whole(api, run.step("s0"), "output") == [{"data": ["***", *ROWS]}]
    assert run["omitted"]["input"]["preview"].startswith('{"rows":["***",')
    assert not stack.places_holding(value)
    until(lambda: files() - before == set(blobs_of(stack, run)))  # The unmasked ones have gone.
    assert len(files() - before) == 2
    stack.stop()
    stack.env["STEPWELL_ENCRYPTION_KEYS"] = new_key()
    rotation = stack.start().api.ok("POST", "/v1/encryption/rotate")
    assert (rotation["reencrypted"], rotation["remaining"]) == (3, 0)
    assert stack.api.retry(run, fromStep="check").output("check") == [{"length": len(value)}]


def test_a_blob_whose_row_was_never_committed_is_dropped(stack, api):
    name, key = api.automation(set_("a")), {"Idempotency-Key": "once"}
    run = api.start(name, ROWS, 60, key)
    refused = api.send("POST", f"/v1/automations/{name}/runs", {"input": ROWS[1:]}, key)
    assert refused.status_code == 409
    unnamed = """
        SELECT subject FROM errands WHERE kind = 'drop-blob'
        AND NOT EXISTS (SELECT FROM payloads WHERE blob_id = subject)
    """
    [[orphan]] = stack.sql(unnamed)
    assert stack.blob(orphan).exists()
    stack.sql("UPDATE errands SET due_at = now() - interval '1 hour' WHERE kind = 'drop-blob'")
    until(lambda: not stack.sql("SELECT FROM errands WHERE kind = 'drop-blob'"))
    assert not stack.blob(orphan).exists()
    assert whole(api, run, "input") == ROWS


def test_a_missing_blob_is_told_by_its_address_and_the_doctor_and_spares_the_record(stack, api):
    run = api.run(set_("a"), input=ROWS)
    aside = (storage := stack.folder / "storage").rename(stack.folder / "aside")
    try:
        assert api.reread(run) == run
        answer = api.http.get(f"{run['omitted']['input']['url']}&whole=true")
        assert (answer.status_code, "STEPWELL_STORAGE" in answer.text) == (503, True)
        meanwhile = api.run(*handing_on(1), input={"rows": ROWS})
        assert whole(api, meanwhile.step("s0"), "output") == OUTPUT
        findings = json.loads(stack.cli("doctor", "--json").stdout)["findings"]
        assert {each["check"]: each["status"] for each in findings}["files"] == "fault"
    finally:
        shutil.copytree(aside, storage, dirs_exist_ok=True)


def test_a_purge_deletes_the_blobs(stack, api):
    blobs = blobs_of(stack, api.run(*handing_on(1), input={"rows": ROWS}))
    assert [each.exists() for each in blobs] == [True, True]
    purge = {"kind": "Schedule", "name": "purge", "cron": "0 0 29 2 *"}
    api.apply(purge | {"target": {"operation": {"purgeHistory": {"olderThan": 0}}}})
    api.ok("POST", "/v1/schedules/purge/trigger")
    until(lambda: not any(each.exists() for each in blobs))


def test_payloads_stay_in_the_database_if_a_process_has_storage_of_its_own(stack, tmp_path):
    apart = stack.add_api(STEPWELL_STORAGE=str(tmp_path))
    try:
        until(lambda: len(stack.sql("SELECT FROM storage_marks")) == 3)
        run = apart.run(*handing_on(1), input={"rows": ROWS})
        assert not blobs_of(stack, run)
        assert whole(apart, run.step("s0"), "output") == OUTPUT
    finally:
        stack.stop_others()
        stack.sql(
            "DELETE FROM storage_marks WHERE seen_at = (SELECT max(seen_at) FROM storage_marks)"
        )
