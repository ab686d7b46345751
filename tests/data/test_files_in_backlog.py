"""A file goes along with an item that waits for a later run."""

from tests.support.data import Project
from tests.support.steps import code, for_each

MAKE = code("make", "return [api.files.create(name, name) for name in api.input('names')]")


def test_a_later_run_may_use_the_files_of_the_items_that_it_takes(api):
    project = Project(api)
    name = api.automation(MAKE, for_each("each", project.step("save", "save"), maxItems=1))
    first = api.start(name, {"names": ["a", "b"]}, wait=60)
    assert api.start(name, {"names": []}, wait=60)["status"] == "FINISHED"
    assert project.content("b") == b"b"

    stranger = api.run(project.step("save", "save"), input=first.output("make")[1])
    assert stranger.step("save")["error"]["message"] == "No access to 'b'."


def test_a_file_follows_its_item_through_nested_backlogs(api):
    project = Project(api)
    inner = for_each("inner", project.step("save", "save"), items="{{item.files}}", maxItems=1)
    group = code("group", "return [{'files': []}, {'files': api.items}] if api.items else []")
    name = api.automation(MAKE, group, for_each("outer", inner, maxItems=1))
    api.start(name, {"names": ["a", "b"]}, wait=60)
    api.start(name, {"names": []}, wait=60)
    assert project.paths() == ["a"]
    api.start(name, {"names": ["c"]}, wait=60)
    assert project.paths() == ["b", "a"]
