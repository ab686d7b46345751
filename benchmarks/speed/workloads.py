"""Who competes at what. Each gives its entries, with Stepwell's own first."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from benchmarks.speed import n8n, ours, python_peers
from benchmarks.speed.data import ORDER, ORDERS
from benchmarks.speed.load import Entry, Receiver
from benchmarks.speed.meters import HintBatches
from benchmarks.speed.processes import posting
from tests.support.stack import Stack


@dataclass
class Arena:
    stack: Stack
    receiver: Receiver
    peers: Path | None
    """Where they are installed. With None, Stepwell runs alone."""
    servers: ExitStack
    hint_batches: HintBatches

    def stepwell(self, workload):
        return workload("Stepwell", self.stack.api, self.receiver)

    def n8n(self, workload, *, is_tuned):
        client = self.servers.enter_context(n8n.serving(self.stack, self.peers, is_tuned))
        return workload("n8n, tuned" if is_tuned else "n8n", client, self.receiver)

    def dbos(self, path, body, posts):
        url = self.servers.enter_context(python_peers.dbos(self.stack, self.peers, self.receiver))
        return Entry("DBOS", posting(f"{url}/{path}", body), posts)

    def bare(self, kind, posts):
        url = self.servers.enter_context(python_peers.bare_temporal(self.stack, self.receiver))
        return Entry(f"Temporal, one {kind} activity", posting(f"{url}/{kind}", ORDER), posts)


def pipeline(arena):
    """Webhook, 8 pure steps, 1 code step, 1 POST"""
    yield arena.stepwell(ours.pipeline)
    if arena.peers:
        yield arena.n8n(n8n.pipeline, is_tuned=False)
        yield arena.n8n(n8n.pipeline, is_tuned=True)
        yield arena.dbos("pipeline", ORDER, 1)


def batch(arena):
    """Filter 1,000 items, and POST the 500 that are left"""
    yield arena.stepwell(ours.batch)
    if arena.peers:
        yield arena.n8n(n8n.batch, is_tuned=False)
        yield arena.n8n(n8n.batch, is_tuned=True)
        yield arena.dbos("batch", ORDERS, len(ORDERS) // 2)


def set_(arena):
    """A pure `set` over 100,000 items"""
    yield arena.stepwell(ours.set_each)
    if arena.peers:
        yield arena.n8n(n8n.set_each, is_tuned=True)


def filter_(arena):
    """A pure `filter` over 100,000 items"""
    yield arena.stepwell(ours.filter_many)
    if arena.peers:
        yield arena.n8n(n8n.filter_many, is_tuned=True)


def job(arena):
    """A job that does nothing, in its own sandbox"""
    yield arena.stepwell(ours.job)
    yield arena.bare("regular", 0)
    if arena.peers:
        yield arena.servers.enter_context(python_peers.prefect(arena.stack, arena.peers))


def delivery(arena):
    """An outbound webhook"""
    yield arena.stepwell(ours.delivery)
    yield arena.bare("local", 1)


def inbound(arena):
    """A signed inbound delivery with a filter"""
    return ours.inbound(arena.stack.api)


def apart(arena):
    """With the API and the worker in separate processes, so that no workflow starts eagerly"""
    api = arena.stack.add_api()
    for workload in (ours.pipeline, ours.job, ours.delivery):
        yield workload(workload.__name__, api, arena.receiver)
    if arena.peers:
        yield arena.n8n(n8n.pipeline, is_tuned=True)


WORKLOADS = {
    each.__name__.rstrip("_"): each
    for each in (pipeline, batch, set_, filter_, job, delivery, inbound, apart)
}
IN_FLIGHT = {"batch": 4, "set": 1, "filter": 1}
"""The others have 32. n8n fails with that many batches at once."""
