"""Stepwell's speed beside its peers': python -m benchmarks.speed [WORKLOAD…]"""

import argparse
import asyncio
import platform
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

import psutil
import uvloop

from benchmarks.speed.load import Receiver, compete
from benchmarks.speed.workloads import WORKLOADS, Arena
from tests.support.stack import Stack

METERS = {
    "engine": "Engine, ms",
    "temporal": "Temporal, ms",
    "postgres": "PostgreSQL, ms",
    "machine": "Machine, ms",
    "commits": "Commits",
    "wal": "WAL, kB",
}
HEADINGS = ["", "A second", "p50, ms", "p99, ms", "Lead in rate", "Lead at p50", *METERS.values()]


def row(entry, first, busy):
    def figures(each):
        return (
            each.median(busy, lambda round_: round_.rate),
            each.median(1, lambda round_: round_.milliseconds(50)),
            each.median(1, lambda round_: round_.milliseconds(99)),
        )

    (rate, p50, p99), (our_rate, our_p50, _) = figures(entry), figures(first)
    used = [entry.median(busy, lambda round_, meter=meter: round_.each(meter)) for meter in METERS]
    return [
        entry.name,
        f"{rate:.3g}",
        f"{p50:.0f}",
        f"{p99:.0f}",
        f"{our_rate / rate:.2f}",
        f"{p50 / our_p50:.2f}",
        *(f"{each:.1f}" for each in used),
    ]


async def measure(name, options, folder):
    stack = Stack(Path(folder, "data"))
    busy = 4 if name == "batch" else 32  # n8n fails with 32 batches at once.
    async with Receiver().serving() as receiver:
        with ExitStack() as servers:
            servers.callback(stack.start().stop)
            arena = Arena(stack, receiver, None if options.alone else options.peers, servers)
            entries = await asyncio.to_thread(lambda: list(WORKLOADS[name](arena)))
            await compete(entries, arena, busy, options.rounds, options.seconds)
    print(f"\n{WORKLOADS[name].__doc__}, {busy} in flight\n")
    for cells in (
        HEADINGS,
        ["---"] * len(HEADINGS),
        *(row(each, entries[0], busy) for each in entries),
    ):
        print(f"| {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=", ".join(WORKLOADS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--peers", type=Path, default=Path(gettempdir(), "stepwell-peers"))
    parser.add_argument("--alone", action="store_true", help="install and run no peers")
    options = parser.parse_args()
    if unknown := set(options.workloads) - WORKLOADS.keys():
        parser.error(f"there is no workload {unknown.pop()}")
    print(f"{psutil.cpu_count()} {platform.machine()} cores, Python {platform.python_version()}")
    print("A lead is the first row's. CPU and writes are per call, and latency at 1 in flight.")
    for name in options.workloads or WORKLOADS:
        with TemporaryDirectory() as folder:
            uvloop.run(measure(name, options, folder))


main()
