"""The local stack outlasts a server that does not come straight back."""

import socket

from tests.support.steps import set_
from tests.support.waiting import until


def test_the_api_stays_up_while_temporal_cannot_restart_and_work_goes_on_once_it_can(own_stack):
    stack, api = own_stack.start(), own_stack.api
    stack.process.suspend()
    stack.kill_server("temporal")
    web_ui = ("127.0.0.1", int(stack.client["temporalUi"].rpartition(":")[2]))
    with socket.create_server(web_ui):
        stack.process.resume()
        until(lambda: "did not " in stack.log.read_text())
        assert api.send("GET", "/readyz").json() == {"postgres": "ok", "temporal": "unavailable"}
        run = api.start(api.automation(set_("a")))
    assert api.finish(run)["status"] == "FINISHED"
