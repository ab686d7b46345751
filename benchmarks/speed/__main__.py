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

PROGRAMS = ("engine", "temporal", "postgres")


def row(entry, first):
    def figures(each):
        return (
            each.median(32, lambda round_: round_.rate),
            each.median(1, lambda round_: round_.milliseconds(50)),
            each.median(1, lambda round_: round_.milliseconds(99)),
        )

    (rate, p50, p99), (our_rate, our_p50, _) = figures(entry), figures(first)
    cpu = [entry.median(32, lambda round_, p=p: round_.cpu_each(p)) for p in PROGRAMS]
    return (
        f"| {entry.name} | {rate:.3g} | {p50:.0f} | {p99:.0f} "
        f"| {our_rate / rate:.2f} | {p50 / our_p50:.2f} | {' + '.join(f'{ms:.1f}' for ms in cpu)} |"
    )


async def measure(name, options, folder):
    stack = Stack(Path(folder, "data"))
    async with Receiver().serving() as receiver:
        with ExitStack() as servers:
            servers.callback(stack.start().stop)
            arena = Arena(stack, receiver, None if options.alone else options.peers, servers)
            entries = await asyncio.to_thread(lambda: list(WORKLOADS[name](arena)))
            await compete(entries, receiver, options.rounds, options.seconds)
    print(f"\n{WORKLOADS[name].__doc__}\n")
    print("| | A second | p50, ms | p99, ms | Lead in rate | Lead at p50 | CPU ms each |")
    print("|---|---|---|---|---|---|---|")
    print(*(row(entry, entries[0]) for entry in entries), sep="\n", flush=True)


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
    print(f"CPU is {' + '.join(PROGRAMS)}. A lead is that of the first row.")
    for name in options.workloads or WORKLOADS:
        with TemporaryDirectory() as folder:
            uvloop.run(measure(name, options, folder))


main()
