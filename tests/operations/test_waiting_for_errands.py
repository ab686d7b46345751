"""A request that waits for an errand, here the reading of a toolset, follows its workflow."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from tests.support.api import unique
from tests.support.receiver import Reply
from tests.support.waiting import until


def document(*paths):
    return {"openapi": "3.0.3", "paths": {path: {"get": {}} for path in paths}}


class Source:
    """A toolset that has been read once, and whose next readings wait for `gate`."""

    def __init__(self, stack, receiver):
        self._stack, self._receiver, self.name = stack, receiver, unique("set")
        self.document, self.gate = document("/a"), Event()
        receiver.routes["/openapi"] = Reply(self.document)
        openapi = {"url": f"{receiver.url}/openapi"}
        stack.api.apply({"kind": "Toolset", "name": self.name, "openapi": openapi})
        assert len(stack.api.get("/v1/tools", toolset=self.name)["items"]) == 1
        self.id = stack.api.get(f"/v1/toolsets/{self.name}")["id"]
        until(lambda: not self.errands())
        receiver.routes["/openapi"] = self._answer_when_let

    def _answer_when_let(self, _request):
        reply = Reply(self.document)
        self.gate.wait(120)
        return reply

    def errands(self):
        return self._stack.sql("SELECT * FROM errands WHERE subject = $1", self.id)

    def refresh(self, api):
        return api.send("POST", f"/v1/toolsets/{self.name}/refresh")

    def wait_for_reading(self):
        self._receiver.wait_for("/openapi", 2)


@pytest.fixture
def source(stack, receiver):
    return Source(stack, receiver)


@pytest.fixture
def pool(source):
    with ThreadPoolExecutor(2) as pool:
        yield pool
        source.gate.set()


def test_an_errand_that_is_asked_for_again_is_awaited_until_it_is_done_again(api, source, pool):
    first = pool.submit(source.refresh, api)
    source.wait_for_reading()
    [before] = source.errands()
    second = pool.submit(source.refresh, api)
    until(lambda: source.errands()[0]["generation"] > before["generation"])
    source.document = document("/a", "/b")
    source.gate.set()
    assert [each.result().json()["tools"] for each in (first, second)] == [2, 2]


def test_an_errand_whose_workflow_is_terminated_is_started_again(stack, api, source, pool):
    refreshing = pool.submit(source.refresh, api)
    source.wait_for_reading()
    [errand] = source.errands()
    workflow_id = f"read-toolset-{errand['id']}"
    stack.temporal(lambda client: client.get_workflow_handle(workflow_id).terminate())
    until(lambda: stack.workflow_status({"workflowId": workflow_id}) == "RUNNING")
    source.gate.set()
    assert refreshing.result().status_code == 200


def test_an_api_that_stops_says_so_and_the_errand_goes_on(stack, source, pool):
    refreshing = pool.submit(source.refresh, stack.add_api())
    source.wait_for_reading()
    stack.others[-1].terminate()
    answer = refreshing.result()
    assert (answer.status_code, "The API is stopping" in answer.text) == (503, True)
    assert stack.others[-1].wait(20) == 0
    source.gate.set()
    until(lambda: not source.errands())


def test_an_errand_that_fails_is_awaited_until_a_later_try_succeeds(stack, api, source, pool):
    source.gate.set()
    refusal = f"CHECK (toolset_id <> '{source.id}') NOT VALID"
    stack.sql(f"ALTER TABLE toolset_listings ADD CONSTRAINT refusing {refusal}")
    try:
        refreshing = pool.submit(source.refresh, api)
        until(lambda: any(errand["failures"] for errand in source.errands()))
        assert not refreshing.done()
    finally:
        stack.sql("ALTER TABLE toolset_listings DROP CONSTRAINT refusing")
    assert refreshing.result().status_code == 200
