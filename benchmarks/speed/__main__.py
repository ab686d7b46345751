"""Stepwell's speed beside its peers': python -m benchmarks.speed [WORKLOAD…]"""

import argparse
import asyncio
import platform
import sys
import traceback
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

import psutil
import uvloop

from benchmarks.speed.load import Receiver, compete
from benchmarks.speed.meters import HintBatches
from benchmarks.speed.targets import TARGETS
from benchmarks.speed.workloads import IN_FLIGHT, WORKLOADS, Arena
from tests.support.stack import Stack

METERS = {
    "engine": "Engine, ms",
    "temporal": "Temporal, ms",
    "postgres": "PostgreSQL, ms",
    "machine": "Machine, ms",
    "commits": "Commits",
    "wal": "WAL, kB",
}
FORMATS = {
    "A second": ".3g",
    "p50, ms": ".0f",
    "p99, ms": ".0f",
    "Lead in rate": ".2f",
    "Lead at p50": ".2f",
    **dict.fromkeys(METERS.values(), ".1f"),
}


def figures(entry, first, busy):
    """One row of the table, by its headings."""

    def timings(each):
        return (
            each.median(busy, lambda round_: round_.rate),
            each.median(1, lambda round_: round_.milliseconds(50)),
            each.median(1, lambda round_: round_.milliseconds(99)),
        )

    (rate, p50, p99), (our_rate, our_p50, _) = timings(entry), timings(first)
    used = [entry.median(busy, lambda round_, meter=meter: round_.each(meter)) for meter in METERS]
    return dict(zip(FORMATS, (rate, p50, p99, our_rate / rate, p50 / our_p50, *used), strict=True))


def report(name, entries, busy):
    rows = {each.name: figures(each, entries[0], busy) for each in entries}
    print(f"\n{WORKLOADS[name].__doc__}, {busy} in flight\n")
    for cells in (
        ["", *FORMATS],
        ["---"] * (1 + len(FORMATS)),
        *([on, *map(format, row.values(), FORMATS.values())] for on, row in rows.items()),
    ):
        print(f"| {' | '.join(cells)} |")
    targets = [each for each in TARGETS.get(name, ()) if each.row in rows]
    print(
        "", *(each.verdict(rows[each.row][each.column]) for each in targets), sep="\n", flush=True
    )


async def measure(name, options, folder):
    stack, busy = Stack.at_the_defaults(Path(folder, "data")), IN_FLIGHT.get(name, 32)
    peers = None if options.alone else options.peers
    async with Receiver().serving() as receiver:
        with ExitStack() as servers:
            servers.callback(stack.start().stop)
            async with HintBatches().counting(stack) as hint_batches:
                arena = Arena(stack, receiver, peers, servers, hint_batches)
                entries = await asyncio.to_thread(lambda: list(WORKLOADS[name](arena)))
                await compete(entries, arena, busy, options.rounds, options.seconds)
    report(name, entries, busy)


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
    python = f"Python {platform.python_version()} at {Path(sys.executable).resolve()}"
    print(f"{psutil.cpu_count()} {platform.machine()} cores, {python}")
    print("A lead is the first row's. CPU and writes are per call, and latency at 1 in flight.")
    failed = []
    for name in options.workloads or WORKLOADS:
        with TemporaryDirectory() as folder:
            try:
                uvloop.run(measure(name, options, folder))
            except Exception:  # One peer's failure should not cost the other workloads' figures.
                traceback.print_exc()
                failed.append(name)
    if failed:
        sys.exit(f"\nThese workloads failed: {', '.join(failed)}.")


main()
