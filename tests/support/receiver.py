"""A real HTTP server on loopback that records what it is sent."""

import json
import threading
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

from tests.support.waiting import until


@dataclass
class Request:
    method: str
    target: str
    headers: Message
    body: bytes

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def query(self):
        return dict(parse_qsl(self.target.partition("?")[2]))

    @property
    def form(self):
        return dict(parse_qsl(self.body.decode()))


@dataclass
class Reply:
    body: object = field(default_factory=dict)
    status: int = 200
    headers: dict = field(default_factory=dict)


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        """Workers that tests kill leave their connections broken."""


class Receiver:
    def __init__(self, host="127.0.0.1"):
        self.requests = []
        self.routes = {}
        """By path, a Reply or a function from a Request to one."""
        self._gates = []
        self._server = _Server((host, 0), self._handler())
        self.url = f"http://{host}:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def hold(self, path, when=lambda request: True):
        """Requests to the path get no answer until the returned event is set."""
        gate = threading.Event()
        self._gates.append(gate)

        def wait(request):
            if when(request):
                gate.wait()
            return Reply()

        self.routes[path] = wait
        return gate

    def to(self, path):
        return [request for request in self.requests if request.path == path]

    def counts(self):
        return Counter(request.target for request in self.requests)

    def wait_for(self, path, number=1):
        until(lambda: len(self.to(path)) >= number)

    def close(self):
        for gate in self._gates:
            gate.set()
        self._server.shutdown()
        self._server.server_close()

    def _handler(receiver):  # noqa: N805
        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def answer(self):
                body = self.rfile.read(int(self.headers.get("content-length", 0)))
                request = Request(self.command, self.path, self.headers, body)
                receiver.requests.append(request)
                reply = receiver.routes.get(request.path, Reply())
                reply = reply(request) if callable(reply) else reply
                data = (
                    reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
                )
                with suppress(ConnectionError):
                    self.send_response(reply.status)
                    headers = {"Content-Type": "application/json", "Content-Length": len(data)}
                    for name, value in (headers | reply.headers).items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(data)

            do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer  # noqa: N815

            def log_message(self, *_):
                pass

        return Handler
