"""An installation in which each server, API and worker is a process that can fail by itself.

With `has_links`, each worker reaches PostgreSQL and Temporal over links that can be cut.
"""

import asyncio
import re
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

import asyncpg
import psutil

from stepwell.core.errors import Unavailable
from stepwell.local.postgres import postgres
from stepwell.local.stack import Programs
from stepwell.local.state import State
from stepwell.local.temporal import temporal
from stepwell.serving.server import listen
from tests.support.api import Api
from tests.support.link import Link
from tests.support.stack import spawn, stepwell
from tests.support.waiting import until

PATIENCE = 180
"""Seconds for anything to come back, on a machine that is busy with other tests."""


class Member:
    """Signals go to the process that was started here and to its children, and to no other."""

    def __init__(self, role, name, log):
        self.role, self.name, self.log = role, name, log
        self.process, self._paused, self._logged_before = None, [], 0

    def start(self):
        self.log.touch()
        self._logged_before = self.log.stat().st_size
        self.process = self._spawn()

    def mend(self):
        if self.has_ended():
            self.start()
        else:
            _signal(self._paused, psutil.Process.resume)

    def wait_until_ready(self):
        until(lambda: self.has_ended() or self._is_ready(), PATIENCE)
        assert not self.has_ended(), f"{self.name} has stopped by itself. See {self.log}"

    def has_ended(self):
        return self.process.poll() is not None

    def pause(self):
        self.process.suspend()
        self._paused = [self.process, *self._parts()]
        _signal(self._paused, psutil.Process.suspend)

    def kill(self):
        if self.process and not self.has_ended():
            self.pause()  # So that it starts no child between the listing and the signal.
            _signal(self._paused, psutil.Process.kill)
            self.process.wait()
            until(lambda: not any(map(_is_alive, self._paused)))

    def _parts(self):
        """A worker's sandboxes and watchdog are left to find out for themselves."""
        return []

    def _spawn(self):
        raise NotImplementedError

    def _is_ready(self):
        raise NotImplementedError


class Server(Member):
    """PostgreSQL or Temporal, as `stepwell dev` runs it, but with nothing to bring it back."""

    def __init__(self, role, child):
        super().__init__(role, role, child.log_file)
        self._child = child

    def _spawn(self):
        child = self._child
        for path in child.stale_files:
            path.unlink(missing_ok=True)
        options = {"cwd": child.folder, "env": child.environment, **child.options}
        with self.log.open("ab") as log:
            return psutil.Popen(
                child.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **options
            )

    def _parts(self):
        return self.process.children()

    def _is_ready(self):
        with suppress(Unavailable):
            asyncio.run(self._child.probe())
            return True
        return False


class Service(Member):
    """An API or a worker."""

    def __init__(self, name, log, arguments, env):
        super().__init__(arguments[0], name, log)
        self._arguments, self._env = arguments, env

    @property
    def url(self):
        """An API's address since it was last started, if it has one yet."""
        found = re.search(r"The API is at (\S+)\n", self._first_lines())
        return found and found[1]

    def resident_size(self):
        size = 0
        for process in [self.process, *self.process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                size += process.memory_info().rss
        return size

    def kill_with_children(self):
        """As the kernel ends a container that has passed its memory limit."""
        self.pause()
        _signal(self.process.children(recursive=True), psutil.Process.kill)
        self.kill()

    def _spawn(self):
        return spawn(self._arguments, self._env, self.log)

    def _is_ready(self):
        return self.url or "The worker is ready" in self._first_lines()

    def _first_lines(self):
        with self.log.open("rb") as log:
            log.seek(self._logged_before)
            return log.read(2**20).decode(errors="replace")


class WorkersLink(Link):
    def __init__(self, worker, server, port):
        super().__init__(port)
        self.role, self.name = f"link to {server}", f"{worker}'s link to {server}"

    def wait_until_ready(self):
        """A link is whole again as soon as it is mended."""


class Cluster:
    def __init__(self, state, servers, env):
        self.state, self.members, self._links = state, servers, []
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
    def running(cls, folder, apis, workers, has_links=False, **env):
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
            cluster._start(apis, workers, has_links)
            yield cluster

    def having(self, role):
        return [member for member in self.members + self._links if member.role == role]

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

    def _start(self, apis, workers, has_links):
        for server in self.members:
            server.start()
        self.wait_until_ready()
        self._run("migrate")
        for number in range(apis):
            self._add(f"api-{number + 1}", ["api", "--port", "0"])
        for number in range(workers):
            name = f"worker-{number + 1}"
            self._add(name, ["worker"], **(self._link_up(name) if has_links else {}))
        self.key = self._run("admin-key")
        self.wait_until_ready()

    def _run(self, command):
        done = stepwell(command, env=self._env)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def _add(self, name, arguments, **env):
        log = self.state.folder / f"{name}.log"
        self.members.append(Service(name, log, arguments, self._env | env))
        self.members[-1].start()

    def _link_up(self, worker):
        """Make a worker's links, and return the settings that lead it over them."""
        links = {
            server: WorkersLink(worker, server, self.state.ports[server])
            for server in ("postgres", "temporal")
        }
        self._links += links.values()
        seen = replace(self.state, ports={server: link.port for server, link in links.items()})
        return {
            "STEPWELL_DATABASE_URL": seen.database_url,
            "TEMPORAL_ADDRESS": seen.temporal_address,
        }

    def _kill_all(self):
        for member in reversed(self.members):
            member.kill()
        for link in self._links:
            link.close()


def _signal(processes, send):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            send(process)


def _is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
