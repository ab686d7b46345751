"""An installation in which each server, API and worker is a process that can fail by itself."""

import asyncio
import re
import subprocess
from contextlib import ExitStack, contextmanager, suppress

import asyncpg
import psutil

from stepwell.core.errors import Unavailable
from stepwell.local.postgres import postgres
from stepwell.local.stack import Programs
from stepwell.local.state import State
from stepwell.local.temporal import temporal
from stepwell.serving.server import listen
from tests.support.api import Api
from tests.support.stack import STEPWELL, environment, stepwell
from tests.support.waiting import until

PATIENCE = 180
"""Seconds for anything to come back, on a machine that is busy with other tests."""


class Member:
    """Signals go to the process that was started here and to its children, and to no other."""

    def __init__(self, role, name, command, log, **options):
        self.role, self.name, self.log = role, name, log
        self._command, self._options = command, options
        self._process, self._paused, self._logged_before = None, [], 0

    def start(self):
        with self.log.open("ab") as log:
            self._logged_before = log.tell()
            self._process = psutil.Popen(
                self._command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **self._options
            )

    def wait_until_ready(self):
        until(lambda: self.has_ended() or self._is_ready(), PATIENCE)
        assert not self.has_ended(), f"{self.name} has stopped by itself. See {self.log}"

    def has_ended(self):
        return self._process.poll() is not None

    def pause(self):
        self._process.suspend()
        self._paused = [self._process, *self._parts()]
        _signal(self._paused, psutil.Process.suspend)

    def resume(self):
        _signal(self._paused, psutil.Process.resume)

    def kill(self):
        if self._process and not self.has_ended():
            self.pause()  # So that it starts no child between the listing and the signal.
            _signal(self._paused, psutil.Process.kill)
            self._process.wait()
            until(lambda: not any(map(_is_alive, self._paused)))

    def _parts(self):
        """A worker's sandboxes and watchdog are left to find out for themselves."""
        return []

    def _is_ready(self):
        raise NotImplementedError


class Server(Member):
    """PostgreSQL or Temporal, as `stepwell dev` runs it, but with nothing to bring it back."""

    def __init__(self, role, child):
        options = {"cwd": child.folder, "env": child.environment, **child.options}
        super().__init__(role, role, child.command, child.log_file, **options)
        self._child = child

    def start(self):
        for path in self._child.stale_files:
            path.unlink(missing_ok=True)
        super().start()

    def _parts(self):
        return self._process.children()

    def _is_ready(self):
        with suppress(Unavailable):
            asyncio.run(self._child.probe())
            return True
        return False


class Service(Member):
    """An API or a worker."""

    @property
    def url(self):
        """An API's address since it was last started, if it has one yet."""
        found = re.search(r"The API is at (\S+)\n", self._first_lines())
        return found and found[1]

    def _is_ready(self):
        return self.url or "The worker is ready" in self._first_lines()

    def _first_lines(self):
        with self.log.open("rb") as log:
            log.seek(self._logged_before)
            return log.read(2**20).decode(errors="replace")


class Cluster:
    def __init__(self, state, servers, env):
        self.state, self.members = state, servers
        self._env = {
            "STEPWELL_DATABASE_URL": state.database_url,
            "STEPWELL_ENCRYPTION_KEYS": state.encryption_key,
            "STEPWELL_STORAGE": str(state.folder / "storage"),
            "TEMPORAL_ADDRESS": state.temporal_address,
            **env,
        }
        self.key = None

    @classmethod
    @contextmanager
    def running(cls, folder, apis, workers, **env):
        programs = Programs.require()
        with ExitStack() as held:
            state = held.enter_context(State.locked(folder))
            state.pick_ports(listen("127.0.0.1", 0)).close()
            database = held.enter_context(postgres(state, programs.postgres))
            servers = [
                Server("postgres", database),
                Server("temporal", temporal(state, programs.temporal)),
            ]
            cluster = cls(state, servers, env)
            held.callback(cluster._kill_all)
            cluster._start(apis, workers)
            yield cluster

    def having(self, role):
        return [member for member in self.members if member.role == role]

    @property
    def api(self):
        return Api(self.having("api")[0].url, self.key)

    def wait_until_ready(self):
        for member in self.members:
            member.wait_until_ready()

    def sql(self, query):
        async def fetch():
            connection = await asyncpg.connect(self.state.database_url)
            try:
                return [dict(row) for row in await connection.fetch(query)]
            finally:
                await connection.close()

        return asyncio.run(fetch())

    def _start(self, apis, workers):
        for server in self.members:
            server.start()
        self.wait_until_ready()
        self._run("migrate")
        for number in range(apis):
            self._add("api", number, "--port", "0")
        for number in range(workers):
            self._add("worker", number)
        self.key = self._run("admin-key")
        self.wait_until_ready()

    def _run(self, command):
        done = stepwell(command, env=self._env)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def _add(self, role, number, *arguments):
        name, command = f"{role}-{number + 1}", [STEPWELL, role, *arguments]
        log = self.state.folder / f"{name}.log"
        self.members.append(Service(role, name, command, log, env=environment(**self._env)))
        self.members[-1].start()

    def _kill_all(self):
        for member in reversed(self.members):
            member.kill()


def _signal(processes, send):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            send(process)


def _is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
