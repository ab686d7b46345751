"""A production installation: a database, a namespace and a folder, and processes on them."""

import asyncio
import json
import socket
from contextlib import suppress

import psutil
from temporalio.client import Client

from tests.support import sql
from tests.support.api import Api
from tests.support.installation import settings_of_another
from tests.support.stack import spawn, stepwell
from tests.support.waiting import until


class Installation:
    def __init__(self, stack, folder, **env):
        folder.mkdir()
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.env = {
            **stack.env,
            **settings_of_another(stack),
            "STEPWELL_STORAGE": str(folder / "storage"),
            "STEPWELL_PUBLIC_URL": f"http://127.0.0.1:{self.port}",
            "STEPWELL_LEASE_SECONDS": "3",
            "TEMPORAL_ADDRESS": stack.client["temporalAddress"],
            **env,
        }
        self.log = folder / "log"
        self.processes = []

    def cli(self, *arguments):
        done = stepwell(*arguments, env=self.env)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def start(self, key=None, only=(), worker_under=(), worker_options=()):
        """An API and a worker. With no key, the database is set up first."""
        if not key:
            self.cli("migrate")
        self.log.write_text("")
        worker = ["worker", *worker_options, *(f"--only={work}" for work in only)]
        self.processes = [
            spawn(["api", "--port", self.port], self.env, self.log),
            spawn(worker, self.env, self.log, under=worker_under),
        ]
        self.api = Api(self.env["STEPWELL_PUBLIC_URL"], key or self.cli("admin-key"))
        until(self._is_ready)
        return self

    def _is_ready(self):
        log = self.log.read_text()
        assert all(each.poll() is None for each in self.processes), log
        return "The API is at" in log and "The worker is ready" in log

    def kill(self):
        while self.processes:
            with suppress(psutil.NoSuchProcess):
                (process := self.processes.pop()).kill()
                process.wait()

    def doctor(self, **env):
        """The findings, by check."""
        done = stepwell("doctor", "--json", env=self.env | env, timeout=60)
        report = json.loads(done.stdout)
        assert (done.returncode, done.stderr) == (0 if report["ok"] else 1, "")
        return {each["check"]: each for each in report["findings"]}

    def sql(self, query, *arguments):
        return sql.fetch(self.env["STEPWELL_DATABASE_URL"], query, *arguments)

    def temporal(self, use):
        async def run():
            address, namespace = self.env["TEMPORAL_ADDRESS"], self.env["TEMPORAL_NAMESPACE"]
            return await use(await Client.connect(address, namespace=namespace))

        return asyncio.run(run())

    def schedules(self):
        async def ids(client):
            return {each.id async for each in await client.list_schedules()}

        return self.temporal(ids)
