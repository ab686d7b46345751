import hashlib
import json

import pytest

from tests.support.api import unique
from tests.support.stack import ROOT
from tests.support.steps import code, main
from tests.support.waiting import until


def content(api, entry, headers=None, **query):
    return api.send("GET", f"/v1/storage/{entry['id']}/content", headers=headers, **query)


def events_of(api, entry):
    return api.get("/v1/event-history", metadata=f"storageEntryId={entry['id']}")["items"][::-1]


def synchronized(api, entry):
    return until(lambda: api.get(f"/v1/storage/{entry['id']}")["statistics"])


def test_a_path_keeps_its_id_and_every_version_and_each_change_is_an_event(api):
    path = f"{unique('folder')}/é report.csv"
    first = api.upload(path, b"one", metadata='{"a": 1}')
    synchronized(api, first)
    second = api.upload(path, b"two")
    synchronized(api, second)
    assert (second["id"], second["version"], second["mimeType"], second["metadata"]) == (
        first["id"],
        2,
        "text/csv",
        {"a": 1},
    )
    assert (content(api, first).content, content(api, first, version=1).content) == (b"two", b"one")
    assert [v["version"] for v in api.get(f"/v1/storage/{first['id']}/versions")["items"]] == [2, 1]
    api.ok("PATCH", f"/v1/storage/{first['id']}", {"metadata": {"b": 2}})
    api.ok("DELETE", f"/v1/storage/{first['id']}")
    assert (content(api, first).status_code, api.get("/v1/storage", prefix=path)["items"]) == (
        404,
        [],
    )
    api.ok("POST", f"/v1/storage/{first['id']}/restore")
    assert [each["type"].removeprefix("STORAGE_") for each in events_of(api, first)] == [
        *("CREATED", "SYNCHRONIZED", "UPDATED", "SYNCHRONIZED", "UPDATED", "DELETED", "RESTORED")
    ]


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ("a,é\nb".encode(), {"isText": True, "lines": 2, "characters": 5}),
        ("\ufeffa,é\r\nb".encode(), {"isText": True, "lines": 2, "characters": 5}),
        (b"", {"isText": True, "lines": 0, "characters": 0}),
        (b"\xe9", {"isText": False, "reason": "It is not UTF-8."}),
    ],
)
def test_text_is_counted_the_same_however_it_was_saved(api, data, expected):
    entry = api.upload(f"{unique('file')}.txt", data)
    assert synchronized(api, entry) == expected == events_of(api, entry)[1]["message"]["statistics"]


@pytest.mark.parametrize(
    ("header", "status", "expected"),
    [
        ("bytes=2-4", 206, b"234"),
        ("bytes=7-", 206, b"789"),
        ("bytes=-2", 206, b"89"),
        ("bytes=8-99", 206, b"89"),
        ("lines=1", 200, b"0123456789"),
    ],
)
def test_ranged_reads(api, header, status, expected):
    entry = api.upload(unique("file"), b"0123456789", {"Content-Type": "text/html"})
    response = content(api, entry, {"Range": header})
    assert (response.status_code, response.content) == (status, expected)
    assert response.headers["content-disposition"].startswith("attachment")
    assert content(api, entry, {"Range": "bytes=10-"}).status_code == 416


def test_a_large_file_streams_in_and_out_in_little_memory(stack, api):
    piece, digest, peak = bytes(range(256)) * 4096, hashlib.sha256(), [0]
    api = stack.add_api()
    process = stack.others[-1]
    api.upload(unique("warm"), b"x")
    before = process.memory_info().rss

    def pieces():
        for _ in range(400):
            peak.append(process.memory_info().rss)
            yield piece

    entry = api.upload(unique("large"), pieces(), retention=60)
    with api.http.stream("GET", f"/v1/storage/{entry['id']}/content") as response:
        for chunk in response.iter_bytes(1 << 20):
            peak.append(process.memory_info().rss)
            digest.update(chunk)
    stack.stop_others()
    assert (entry["size"], entry["sha256"]) == (400 << 20, digest.hexdigest())
    assert max(peak) - before < 100 << 20


def test_retention_removes_a_file_and_its_content(stack, api):
    entry = api.upload(unique("brief"), marker := unique("content").encode(), retention=1)
    until(lambda: events_of(api, entry)[-1]["type"] == "STORAGE_DELETED")
    assert api.send("POST", f"/v1/storage/{entry['id']}/restore").status_code == 404

    def holds_marker(file):
        try:
            return file.stat().st_size == len(marker) and file.read_bytes() == marker
        except FileNotFoundError:  # Files are removed during the search, other tests' too.
            return False

    until(lambda: not any(map(holds_marker, stack.folder.glob("storage/*/*"))))


@pytest.mark.parametrize("path", ["", "/root", "a/../b", "a//b", "a\0b", "x" * 2000])
def test_a_bad_path_is_refused(api, path):
    assert api.http.post("/v1/storage", params={"path": path}, content=b"x").status_code == 422


def test_grants_reach_a_folder_and_code_reads_under_its_own_rights(api):
    folder = unique("team_")
    mine, other = api.upload(f"{folder}/a", b"abcdef"), api.upload(f"{folder}x/b", b"b")
    reader = api.account(grants=[f"storage:{folder}/*:read"])
    assert [each["id"] for each in reader.get("/v1/storage")["items"]] == [mine["id"]]
    assert (
        content(reader, other).status_code
        == reader.send("DELETE", f"/v1/storage/{mine['id']}").status_code
        == 403
    )
    read = f"return api.storage.read('{mine['id']}', offset=1, length=2).decode()"
    assert api.job(main(read))["error"]["message"].startswith("PermissionError")
    assert api.run(code("light", read), owner=reader.name).output("light") == ["bc"]


def test_the_ingestion_chain_can_be_traced_from_each_of_its_parts(stack, api, tmp_path):
    stack.cli("apply", ROOT / "examples")
    file = tmp_path / f"{unique('day')}.csv"
    file.write_bytes(b"\xef\xbb\xbfAmount;Account\r\n10.50;acme\r\n\r\n0.25;acme\r\n-1;zeta\r\n")
    assert (
        stack.cli(
            "upload", file, "settlements/in/", "--metadata", '{"pipeline": "settlements"}'
        ).returncode
        == 0
    )
    [source] = api.get("/v1/storage", prefix=f"settlements/in/{file.name}")["items"]

    event = api.get(f"/v1/event-history/{events_of(api, source)[0]['id']}", wait=60)
    job = api.started(
        next(each for each in event["targets"] if each["subscription"] == "settlement-files")
    )
    [output] = api.get("/v1/storage", causeId=job["id"])["items"]
    assert json.loads(stack.cli("download", output["id"]).stdout) == {
        "acme": "10.75",
        "zeta": "-1.00",
    }
    assert output["metadata"] == {
        "inputEntryId": source["id"],
        "inputVersion": 1,
        "eventId": event["id"],
    }
    assert (job["cause"]["id"], job["result"]["outputEntryId"], output["cause"]["id"]) == (
        event["id"],
        output["id"],
        job["id"],
    )


def test_an_upload_does_not_inherit_the_end_of_an_expired_or_deleted_file(stack, api):
    expired, deleted = (api.upload(unique("brief"), b"old", retention=3600) for _ in range(2))
    stack.sql("UPDATE storage_entries SET expires_at = now() WHERE path = $1", expired["path"])
    api.ok("DELETE", f"/v1/storage/{deleted['id']}")
    anew, revived = (api.upload(each["path"], b"new") for each in (expired, deleted))
    assert [(e["version"], e["expiresAt"]) for e in (anew, revived)] == [(1, None), (2, None)]
    assert (content(api, anew).content, content(api, expired).status_code) == (b"new", 404)


def test_an_upload_that_is_repeated_with_its_key_adds_no_version(api):
    request = {
        "params": {"path": unique("Screenshot 9.41\u202fAM")},
        "headers": {"Idempotency-Key": "k"},
    }
    first, again, other = (
        api.http.post("/v1/storage", content=each, **request) for each in (b"a", b"a", b"b")
    )
    assert (first.json()["version"], again.json()["version"], other.status_code) == (1, 1, 409)
