"""Event history tells of a file only those who may read the file."""

from tests.support.api import unique
from tests.support.data import Project


def history(reader, *pairs):
    """Return the oldest event that matches, as its list and as its own page show it."""
    *_, listed = reader.get("/v1/event-history", metadata=pairs)["items"]
    whole = reader.get(f"/v1/event-history/{listed['id']}")
    assert (listed["message"], listed["metadata"]) == (whole["message"], whole["metadata"])
    return whole


def test_a_stored_files_path_and_metadata_need_the_right_to_read_it(api):
    folder = unique("layoffs")
    entry = api.upload(f"{folder}/list.csv", b"a", metadata='{"team": "ops"}')
    about = f"storageEntryId={entry['id']}"
    outsider = api.account(roles=["AUTOMATION_READ"])
    assert history(outsider, about)["message"] == {"storageEntryId": entry["id"], "version": 1}
    insider = api.account(roles=["AUTOMATION_READ"], grants=[f"storage:{folder}/*:read"])
    for reader in (insider, api):
        message = history(reader, about)["message"]
        assert (message["path"], message["metadata"]) == (entry["path"], {"team": "ops"})


def test_a_project_files_path_is_neither_shown_nor_found_without_the_right_to_read_it(api):
    project, path = Project(api), unique("layoffs")
    project.upload(path, b"a")
    outsider = api.account(roles=["AUTOMATION_READ"])
    event = history(outsider, f"project={project.name}")
    assert event["message"] == event["metadata"] == {"project": project.name}
    custom = api.publish(unique("CUSTOM_MOVED"), metadata={"path": path})
    found = outsider.get("/v1/event-history", metadata=f"path={path}")["items"]
    assert [each["id"] for each in found] == [custom["id"]]
    insider = api.account(roles=["AUTOMATION_READ"], grants=[f"project:{project.name}:read"])
    for reader in (insider, api):
        assert history(reader, f"path={path}")["message"]["path"] == path
