"""Driving a contender over HTTP, and checking that its receiver heard what it should have."""

import asyncio
import statistics
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial

import aiohttp
from aiohttp import web

from benchmarks.speed.meters import meters


class Receiver:
    def __init__(self):
        self.count = 0
        self.url = None

    async def _take(self, request):
        await request.read()
        self.count += 1
        return web.json_response({"ok": True})

    @asynccontextmanager
    async def serving(self):
        runner = web.ServerRunner(web.Server(self._take, access_log=None))
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, backlog=20_000).start()
        self.url = f"http://127.0.0.1:{runner.addresses[0][1]}/"
        try:
            yield self
        finally:
            await runner.cleanup()


@dataclass
class Entry:
    """One contender at one workload."""

    name: str
    call: Callable[[aiohttp.ClientSession], Awaitable[None]]
    """Returns once the work is recorded as complete, and raises if it failed."""
    posts: int
    """What the receiver must hear for each call."""
    rounds: dict[int, list["Round"]] = field(default_factory=dict)
    """By how many were in flight."""

    def median(self, in_flight, figure):
        return statistics.median(map(figure, self.rounds[in_flight]))


@dataclass(frozen=True)
class Round:
    seconds: float
    latencies: list[float]
    used: Counter
    """How far each of the `meters` moved."""

    @property
    def rate(self):
        return len(self.latencies) / self.seconds

    def milliseconds(self, percentile):
        ordered = sorted(self.latencies)
        return 1000 * ordered[min(len(ordered) - 1, len(ordered) * percentile // 100)]

    def each(self, meter):
        return self.used[meter] / len(self.latencies)


async def drive(entry, arena, in_flight, seconds):
    """Each caller starts its next as its last ends. The round lasts until all have ended."""
    receiver, read = (
        arena.receiver,
        partial(asyncio.to_thread, meters, arena.stack, arena.hint_batches),
    )
    latencies, heard, before = [], receiver.count, await read()
    began = time.perf_counter()

    async def caller(session):
        while (start := time.perf_counter()) < began + seconds:
            await entry.call(session)
            latencies.append(time.perf_counter() - start)

    timeout = aiohttp.ClientTimeout(600)
    async with aiohttp.ClientSession(raise_for_status=True, timeout=timeout) as session:
        await asyncio.gather(*(caller(session) for _ in range(in_flight)))
    elapsed = time.perf_counter() - began
    heard, expected = receiver.count - heard, entry.posts * len(latencies)
    assert heard == expected, f"{entry.name}: the receiver heard {heard}, not {expected}"
    return Round(elapsed, latencies, await read() - before)


async def compete(entries, arena, busy, rounds, seconds):
    for entry in entries:
        await drive(entry, arena, min(4, busy), 3)
    for _ in range(rounds):
        for number in dict.fromkeys((busy, 1)):
            for entry in entries:
                result = await drive(entry, arena, number, seconds)
                entry.rounds.setdefault(number, []).append(result)
