"""An item in a backlog may name a file of the run that was given it."""

from tests.support.api import unique
from tests.support.data import Project
from tests.support.steps import code, for_each
from tests.support.waiting import until

MAKE = code("make", "return [api.files.create(name, name) for name in api.input('names')]")


def kept_of(stack, *old_runs):
    """Makes them old and purges. Gives their positions, for those that are still there."""
    ids, name = [run["id"] for run in old_runs], unique("purge")
    stack.sql("UPDATE runs SET finished_at = now() - interval '20 years' WHERE id = ANY($1)", ids)
    target = {"operation": {"purgeHistory": {"olderThan": 19 * 365 * 86400}}}
    stack.api.apply({"kind": "Schedule", "name": name, "cron": "0 0 29 2 *", "target": target})
    stack.api.ok("POST", f"/v1/schedules/{name}/trigger")
    until(lambda: not stack.sql("SELECT FROM errands WHERE kind = 'purge-history'"))
    return [n for n, id_ in enumerate(ids) if stack.sql("SELECT FROM runs WHERE id = $1", id_)]


def test_a_run_stays_for_its_own_items_and_not_for_those_of_later_runs(api, stack):
    project = Project(api)
    name = api.automation(MAKE, for_each("each", project.step("save", "save"), maxItems=1))
    first = api.start(name, {"names": ["a", "b"]}, wait=60)
    assert kept_of(stack, first) == [0]
    second = api.start(name, {"names": ["c"]}, wait=60)
    assert kept_of(stack, first) == [0]
    assert api.retry(second, fromStep="each")["status"] == "FINISHED"
    assert project.content("b") == b"b"
    lineage = stack.sql("SELECT id FROM runs WHERE root_id = $1", second["id"])
    assert kept_of(stack, first, *lineage) == [1, 2]


def test_a_run_stays_while_its_file_passes_through_nested_backlogs(api, stack):
    project = Project(api)
    inner = for_each("inner", project.step("save", "save"), items="{{item.files}}", maxItems=1)
    group = code("group", "return [{'files': []}, {'files': api.items}] if api.items else []")
    name = api.automation(MAKE, group, for_each("outer", inner, maxItems=1))
    runs = [api.start(name, {"names": names}, wait=60) for names in (["a", "b"], [])]
    assert kept_of(stack, *runs) == [0, 1]
    api.start(name, {"names": ["c"]}, wait=60)
    assert project.content("b") == b"b"
