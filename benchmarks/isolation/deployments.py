"""The ways to run Stepwell, each with the defaults but for leave to reach the receiver."""

from collections.abc import Callable
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from tests.faults.cluster import Cluster
from tests.support.api import Api
from tests.support.stack import Stack

_SETTINGS = {"STEPWELL_EGRESS_ALLOW": "127.0.0.1"}
_SERVERS = ("postgres", "temporal")


@dataclass(frozen=True)
class Deployment:
    api: Api
    sql: Callable[[str], list]
    storage: Path
    temporal_address: str
    processes: list[psutil.Process]
    """The APIs and workers."""
    workers: int = 1

    @classmethod
    def of(cls, stack):
        address, processes = stack.client["temporalAddress"], [stack.process, *stack.others]
        return cls(stack.api, stack.sql, stack.folder / "storage", address, processes)

    def memory(self):
        """The bytes that Stepwell's processes and their children hold, shared pages once."""
        total = 0
        for parent in self.processes:
            for process in [parent, *parent.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
                    total += 0 if process.name() in _SERVERS else process.memory_full_info().pss
        return total

    def stored(self):
        """The bytes in the database and in file storage."""
        database = self.sql("SELECT pg_database_size(current_database()) AS size")[0]["size"]
        files = (each for each in self.storage.rglob("*") if each.is_file())
        return database + sum(each.stat().st_size for each in files)


@contextmanager
def dev(folder, workers):
    stack = Stack.at_the_defaults(folder / "data")
    try:
        stack.start()
        for _ in range(workers - 1):
            stack.add_worker()
        # The stack's own API would hand every run to the stack's own worker.
        api = stack.add_api() if workers > 1 else stack.api
        yield replace(Deployment.of(stack), api=api, workers=workers)
    finally:
        stack.stop()


@contextmanager
def separate(folder, workers):
    with Cluster.running(folder / "data", apis=1, workers=workers, **_SETTINGS) as cluster:
        state, services = cluster.state, cluster.having("api") + cluster.having("worker")
        processes = [each.process for each in services]
        storage = state.folder / "storage"
        address = state.temporal_address
        yield Deployment(cluster.api, cluster.sql, storage, address, processes, workers)


DEPLOYMENTS = {each.__name__: each for each in (dev, separate)}
