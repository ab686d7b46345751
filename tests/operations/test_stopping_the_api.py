import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Event

from tests.support.steps import wait
from tests.support.updates import following
from tests.support.waiting import until


def refuses_connections(url):
    with suppress(ConnectionError), socket.create_connection(("127.0.0.1", url.port)):
        return False
    return True


def test_on_sigterm_it_finishes_its_requests_and_answers_those_that_wait(stack, api):
    name, go_on = api.automation(wait("rest", seconds=3600)), Event()
    path = f"/v1/automations/{name}/runs"
    other = stack.add_api()
    process = stack.others[-1]

    def runs():
        return api.get("/v1/runs", automation=name)["items"]

    def slow_body():
        yield b'{"input":'
        go_on.wait(30)
        yield b"[1]}"

    try:
        with ThreadPoolExecutor(2) as pool, following(other):
            slow = pool.submit(other.http.post, path, content=slow_body())
            waiting = pool.submit(other.send, "POST", path, {}, wait=3600)
            until(runs)
            process.terminate()
            until(lambda: refuses_connections(other.http.base_url))
            assert waiting.result().status_code == 202
            go_on.set()
            assert slow.result().status_code == 202
            assert process.wait(20) == 0
    finally:
        go_on.set()
        stack.stop_others()
    for run in runs():
        api.ok("POST", f"/v1/runs/{run['id']}/cancel")
