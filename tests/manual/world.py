"""What the examples take for granted: the reader's own files, and the services that they call."""

import json
import re

from tests.support.model import PATH, prompt_in, says
from tests.support.receiver import Reply

FILES = {
    "key.txt": "not-a-real-key\n",
    "password.txt": "a long enough pass phrase\n",
    "terms.pdf": "%PDF-1.7\n",
}

_NEW_ISSUE = {
    "operationId": "issues/create",
    "parameters": [{"name": "project", "in": "path", "required": True, "schema": {}}],
    "requestBody": {"content": {"application/json": {"schema": {"type": "object"}}}},
}
_DRAFT = {
    "kind": "Automation",
    "name": "open-orders-report",
    "steps": [{"type": "set", "values": {"text": "There are open orders."}}],
}


def _model(request):
    schema = json.dumps([request.json.get("response_format"), request.json.get("tools")])
    answers = {
        "route": {"route": "bug"},
        "severity": {"severity": "high"},
        "yaml": {"yaml": json.dumps(_DRAFT), "notes": ""},
    }
    fitting = (answer for key, answer in answers.items() if f'"{key}"' in schema)
    return Reply(says(next(fitting, f"You asked: {prompt_in(request.json)}")))


def _customers(request):
    return Reply({"data": [] if "starting_after" in request.query else [{"id": "cus_1"}]})


class World:
    """Every service is a path on the receiver, so that no example reaches another host."""

    def __init__(self, receiver, mailbox, board):
        self._receiver, self._mailbox, self._board = receiver, mailbox, board
        charges = [Reply(status=402), Reply({"id": "ch_1"})]
        tracker = {
            "openapi": "3.1.0",
            "info": {"title": "Tracker", "version": "1"},
            "servers": [{"url": self.localize("https://tracker.example")}],
            "paths": {"/projects/{project}/issues": {"post": _NEW_ISSUE}},
        }
        receiver.routes |= {
            PATH: _model,
            "/api.stripe.com/v1/customers": _customers,
            "/helpdesk.example/tickets": Reply({"tickets": []}),
            "/pay.example/charges": lambda _: charges.pop(0),
            "/tracker.example/openapi.json": Reply(tracker),
        }

    def localize(self, text):
        return re.sub("https?://", f"{self._receiver.url}/", text)

    def stand_in(self, definition):
        """For the hosts that a definition does not spell as a URL."""
        if definition["kind"] == "Agent":
            model = {"model": "openai:gpt-4o-mini", "baseUrl": f"{self._receiver.url}/v1"}
            return definition | model
        if "smtp" in definition:
            local = {"host": "127.0.0.1", "port": self._mailbox.port, "security": "none"}
            return definition | {"smtp": definition["smtp"] | local}
        if "board" in definition:
            local = {"host": "127.0.0.1", "port": self._board.port}
            return definition | {"board": definition["board"] | local}
        return definition
