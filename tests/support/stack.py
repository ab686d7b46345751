"""The real stack, started with the real command."""

import asyncio
import json
import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import psutil
from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.workflowservice.v1 import ResetWorkflowExecutionRequest
from temporalio.client import Client

from stepwell.local.state import _listener
from stepwell.resources.payloads.packing import Layout, decompressed
from tests.support import forking, sql
from tests.support.api import Api
from tests.support.waiting import until

ROOT = Path(__file__).parents[2]
STEPWELL = str(Path(sys.executable).with_name("stepwell"))


def environment(**overrides):
    dropped = ("STEPWELL_", "TEMPORAL_", "PYTHONDONTWRITEBYTECODE")
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(dropped)}
    return {**inherited, **overrides}


def stepwell(*arguments, env=None, **options):
    env = environment(**env or {})
    if forking.can_fork(env) and options.keys() <= {"input", "cwd", "timeout"}:
        return forking.run(arguments, env, **options)
    command = [STEPWELL, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=env, check=False, **options)


def spawn(arguments, env, log, under=()):
    """Start the command, perhaps under another program, with its output added to a log."""
    log.touch()
    env = environment(**env)
    if forking.can_fork(env) and not under:
        return forking.Forked(arguments, env, log, log)
    with log.open("a") as output:
        command = [*under, STEPWELL, *map(str, arguments)]
        return psutil.Popen(command, stdout=output, stderr=output, env=env)


def _free_port():
    with _listener(None) as listener:
        return listener.getsockname()[1]


class Stack:
    def __init__(self, folder, **env):
        self.folder = folder
        self.log = folder.with_suffix(".log")
        self.index = folder.with_name("index")
        self.index.mkdir()
        self.env = {
            "STEPWELL_EGRESS_ALLOW": "127.0.0.1",
            "STEPWELL_REPAIR_SECONDS": "2.0",
            "GOGC": "400",  # Temporal trades memory for processor time, which the tests lack.
            "STEPWELL_WEBHOOK_BACKOFF_SECONDS": "0.05",
            "STEPWELL_PACKAGE_INDEX": self.index.as_uri(),
            "STEPWELL_PACKAGE_CACHE": str(folder.with_name("packages")),
            **env,
        }
        self.process = None
        self.others = []

    @classmethod
    def at_the_defaults(cls, folder):
        """A stack as users get it, but for leave to reach this machine. Benchmarks measure this."""
        stack = cls(folder)
        stack.env = {"STEPWELL_EGRESS_ALLOW": "127.0.0.1"}
        return stack

    def start(self):
        client_file = self.folder / "client.json"
        client_file.unlink(missing_ok=True)
        # Every new stack would take the usual port, even from one that is only being restarted.
        port = () if (self.folder / "state.json").exists() else ("--port", _free_port())
        self.process = self._spawn("dev", "--data-dir", self.folder, *port)
        until(lambda: client_file.exists() or self.process.poll() is not None, 120)
        assert client_file.exists(), self.log.read_text()
        self.client = json.loads(client_file.read_text())
        self.api = Api(self.client["url"], self.client["apiKey"])
        return self

    def _spawn(self, *arguments, **env):
        return spawn(arguments, self.env | env, self.log)

    @property
    def server_env(self):
        words = shlex.split((self.folder / "server.env").read_text())
        return dict(word.split("=", 1) for word in words if word != "export")

    def spawn(self, *arguments, ready, **env):
        """Another process on this stack's PostgreSQL and Temporal."""
        before = self.log.read_text().count(ready)
        process = self._spawn(*arguments, **self.server_env | env)
        self.others.append(process)
        until(lambda: self.log.read_text().count(ready) > before or process.poll() is not None)
        assert process.poll() is None, self.log.read_text()
        return process

    def add_worker(self, **env):
        return self.spawn("worker", ready="The worker is ready", **env)

    def add_api(self, **env):
        self.spawn("api", "--port", "0", ready="The API is at", **env)
        return Api(re.findall(r"The API is at (\S+)", self.log.read_text())[-1], self.api.key)

    def child(self, name):
        for each in self.process.children():
            with suppress(psutil.NoSuchProcess):  # Sandboxes come and go.
                if each.name() == name:
                    return each
        raise AssertionError(f"The stack runs no {name}.")

    def kill_server(self, name):
        """`kill -9` one server, and wait until it has let go of its ports."""
        (server := self.child(name)).kill()

        def is_gone():
            try:
                return server.status() == psutil.STATUS_ZOMBIE and server.num_threads() == 1
            except psutil.NoSuchProcess:
                return True

        until(is_gone)

    def kill(self):
        """`kill -9` every process at once."""
        for process in [self.process, *self.process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()

    def stop_others(self):
        while self.others:
            process = self.others.pop()
            with suppress(psutil.NoSuchProcess):
                process.kill()
                process.wait()

    def stop(self):
        self.stop_others()
        with suppress(psutil.NoSuchProcess):
            self.process.send_signal(signal.SIGCONT)
            self.process.terminate()
        return self.process.wait(60)

    def cli(self, *arguments, **options):
        return stepwell(*arguments, env={"STEPWELL_DATA_DIR": str(self.folder)}, **options)

    def temporal(self, use):
        """The result of `await use(client)`."""

        async def run():
            return await use(await Client.connect(self.client["temporalAddress"]))

        return asyncio.run(run())

    def history(self, record):
        return self.temporal(lambda c: c.get_workflow_handle(record["workflowId"]).fetch_history())

    def reset(self, record):
        """Reset the record's workflow to its first task."""
        request = ResetWorkflowExecutionRequest(
            namespace="default",
            workflow_execution=WorkflowExecution(workflow_id=record["workflowId"]),
            workflow_task_finish_event_id=next(
                each.event_id
                for each in self.history(record).events
                if each.HasField("workflow_task_completed_event_attributes")
            ),
            request_id=uuid4().hex,
        )
        self.temporal(lambda client: client.workflow_service.reset_workflow_execution(request))

    def workflow_status(self, record):
        return self.temporal(
            lambda c: c.get_workflow_handle(record["workflowId"]).describe()
        ).status.name

    def sql(self, query, *arguments):
        return sql.fetch(self.server_env["STEPWELL_DATABASE_URL"], query, *arguments)

    def blob(self, blob_id):
        return self.folder / "storage" / blob_id.hex[:2] / blob_id.hex

    def _payload_texts(self):
        """What the compressed payloads show to someone who has the data but no key."""
        for shown, layout, blob_id in self.sql("SELECT shown, layout, blob_id FROM payloads"):
            if blob_id and self.blob(blob_id).exists():
                blob, end = (
                    self.blob(blob_id).read_bytes(),
                    Layout.from_bytes(layout).frame_offsets[-1],
                )
                yield decompressed(blob[:end]) + blob[end:]
            yield decompressed(shown)

    def places_holding(self, text, *records):
        """Which of the tables, the logs and these records' Temporal histories hold the text."""
        needle = text.encode()
        listing = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
        search = "SELECT FROM {} t WHERE strpos(t::text, $1) > 0 OR strpos(t::text, $2) > 0"
        found = [
            table
            for (table,) in self.sql(listing)
            if self.sql(search.format(table), text, needle.hex())
        ]
        if "payloads" not in found and any(needle in each for each in self._payload_texts()):
            found.append("payloads")
        for log in (self.log, self.folder / "temporal.log", self.folder / "postgres.log"):
            found += [log.name] if needle in log.read_bytes() else []
        for record in records:
            events = b"".join(event.SerializeToString() for event in self.history(record).events)
            found += [record["workflowId"]] if needle in events else []
        return found
