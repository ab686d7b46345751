"""Starting the peers' servers, on loopback."""

import json
import os
import socket
import subprocess
from contextlib import contextmanager, suppress
from uuid import uuid4

import httpx
import psutil

from tests.support.stack import ROOT
from tests.support.waiting import until


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def new_database(stack):
    """On the stack's own PostgreSQL, so that all commit to the same disk in the same way."""
    name = f"peer_{uuid4().hex}"
    stack.sql(f"CREATE DATABASE {name}")
    return httpx.URL(stack.server_env["STEPWELL_DATABASE_URL"]).copy_with(path=f"/{name}")


@contextmanager
def running(stack, command, ready_url, **env):
    home = stack.folder.with_name(uuid4().hex)
    home.mkdir()
    env = {"PATH": os.defpath, "HOME": home, "PYTHONPATH": ROOT, **env}
    with (home / "log").open("w") as log:
        process = psutil.Popen(
            list(map(str, command)),
            stdout=log,
            stderr=subprocess.STDOUT,
            cwd=home,
            env={name: str(value) for name, value in env.items()},
        )

    def is_ready():
        assert process.poll() is None, (home / "log").read_text()
        with suppress(httpx.TransportError):
            return httpx.get(ready_url, trust_env=False).is_success
        return False

    try:
        until(is_ready, 600)
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            for each in [process, *process.children(recursive=True)]:
                each.kill()
        process.wait()


def posting(url, body, expected=None):
    data, headers = json.dumps(body).encode(), {"Content-Type": "application/json"}

    async def call(session):
        async with session.post(url, data=data, headers=headers) as response:
            answer = await response.read()
        assert expected is None or json.loads(answer) == expected, answer[:1000]

    return call
