"""A value that was put together with a piece missing picks nothing to change in a later step."""

from tests.support.data import Database, rule
from tests.support.steps import call, filter_, for_each, http, loop, set_, wait, where
from tests.support.tools import error_of


def targets(receiver):
    return sorted(request.target for request in receiver.requests)


def test_a_gap_is_known_after_a_wait_and_in_a_retry_and_sound_fields_still_serve(api, receiver):
    def delete(id_, url, **arguments):
        return http(id_, url, after=["pause"], method="DELETE", **arguments)

    values = {
        "url": receiver.url + "/users/{{trigger.id}}",
        "path": "users/{{trigger.id}}",
        "query": {"owner": "{{trigger.owner}}", "state": "old"},
    }
    run = api.run(
        set_("u", values),
        wait("pause", seconds=1),
        delete("url", "{{steps.u.output.url}}"),
        delete("path", receiver.url + "/{{steps.u.output.path}}"),
        delete("query", receiver.url, query="{{steps.u.output.query}}"),
        delete("sound", receiver.url + "/{{steps.u.output.query.state}}"),
        http("read", "{{steps.u.output.url}}", after=["pause"]),
        input={},
    )
    retry = api.ok("POST", f"/v1/runs/{run['id']}/retry", {}, wait=60)
    for each in (run, api.reread(retry)):
        for id_ in ("url", "path", "query"):
            assert "was put together with a gap, where {{trigger." in error_of(each, id_)
    assert sorted((each.method, each.target) for each in receiver.requests) == [
        ("DELETE", "/old"),
        ("GET", "/users/"),
    ]


def test_only_the_item_with_a_gap_is_refused_after_filters_loops_and_a_backlog(api, receiver):
    delete = http("delete", receiver.url + "/{{item.again}}", method="DELETE")
    run = api.run(
        set_("paths", {"path": "users/{{item.id}}"}, perItem=True),
        filter_("all", where("item.path", "exists")),
        loop("once", set_("copy", {"again": "v1/{{item.path}}"}, perItem=True), maxPasses=1),
        for_each("each", delete, maxItems=10, onItemError="continue"),
        input=[{"id": 1}, {}, {"id": None}, {"id": " "}, {"id": 2}],
    )
    assert run.step("each")["detail"]["failed"] == 3
    assert targets(receiver) == ["/v1/users/1", "/v1/users/2"]


def test_a_gap_goes_into_a_called_automation_and_comes_back_out(api, receiver):
    deleting = api.automation(http("delete", receiver.url + "/{{trigger.p}}", method="DELETE"))
    building = api.automation(set_("build", {"p": "users/{{trigger.id}}"}))
    run = api.run(call("build", building), call("delete", deleting), input={})
    assert ("put together with a gap" in error_of(run, "delete"), targets(receiver)) == (True, [])


def test_a_gap_matches_no_row_and_lets_no_item_through(api):
    table = Database(api, {"key": "text!", "note": "text"}, [{"key": "o"}, {"key": "o1"}])
    prefix = "{{steps.s.output.key}}"
    run = api.run(
        set_("s", {"key": "o{{trigger.rest}}", "note": "changed"}),
        table.step("upsert", "upsert", values="{{steps.s.output}}"),
        table.step("some", "delete", rule("key", "startsWith", prefix)),
        table.step("one", "delete", rule("key", "eq", prefix)),
        filter_("filter", where("item.key", "startsWith", prefix), after=["s"]),
        input={},
    )
    assert (table.column("note"), run.output("filter")) == ([None, None], [])
    assert "put together with a gap" in run.step("some")["warnings"][0]
