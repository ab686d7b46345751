"""The full fault suite: `make faults`."""

import argparse
import os
import pickle
import shutil
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

from tests.faults import checker, driver, faults, load
from tests.faults.evidence import TABLES

_LONG_FORM = [1, 2, 3, 4, 5]
_STARTS_FOR_A_FAULT = 10
_SIZES = load.Sizes(rows=100_000, flood=100)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.faults", description=__doc__)
    parser.add_argument("--seed", type=int, nargs="+", default=[1], dest="seeds")
    parser.add_argument(
        "--long", action="store_const", const=_LONG_FORM, dest="seeds", help="seeds 1 to 5"
    )
    parser.add_argument("--faults", type=int, default=60, help="for each seed")
    parser.add_argument("--starts", type=int, help=f"{_STARTS_FOR_A_FAULT} for a fault by default")
    given = parser.parse_args()

    os.environ["GOGC"] = "400"  # Temporal trades memory for processor time, as in the tests.
    starts = given.starts or given.faults * _STARTS_FOR_A_FAULT
    failed = [seed for seed in given.seeds if not _passes(seed, starts, given.faults)]
    print(f"{given.faults * (len(given.seeds) - len(failed))} faults passed.")
    if failed:
        sys.exit(f"These seeds failed: {', '.join(map(str, failed))}.")


def _passes(seed, starts, count):
    """Run one seed. Its folder is removed only if it passes, and so outlasts any error too."""
    folder, began = Path(tempfile.mkdtemp(prefix=f"stepwell-faults-{seed}-")), time.monotonic()
    print(f"Seed {seed}. Logs and data are in {folder}, and stay there unless it passes.")
    tickets, planned = load.tickets(seed, starts), faults.plan(seed, count, longest=12)
    evidence = driver.run(folder, tickets, planned, _SIZES, partial(print, flush=True))
    print(f"\nIn {time.monotonic() - began:.0f} s:", *_summary(evidence), "", sep="\n  ")
    for check in checker.CHECKS:
        found = list(check(evidence))
        verdict = f"{len(found)} FAILED" if found else "ok"
        print(f"{check.__name__.replace('_', ' ')}: {verdict}", *found[:10], sep="\n  ")
    if checker.breaches(evidence):
        (folder / "evidence.pickle").write_bytes(pickle.dumps(evidence))
        print(f"Seed {seed} failed. Its logs, data and evidence are in {folder}.\n", flush=True)
        return False
    shutil.rmtree(folder)
    return True


def _summary(evidence):
    """How much the faults did hit. A run in which they hit nothing would prove nothing."""
    overlapping = sum(
        any(other.began < each.began < other.ended for other in evidence.faults)
        for each in evidence.faults
    )
    yield f"faults: {len(evidence.faults)}, of which {overlapping} began during another"
    for table in TABLES:
        outcomes = Counter(row["code"] or row["status"] for row in getattr(evidence, table))
        yield f"{table}: {', '.join(f'{n} {outcome}' for outcome, n in outcomes.most_common())}"
    yield f"starts that were sent again: {sum(each.tries > 1 for each in evidence.tickets)}"
    taken = [each for each in evidence.arrivals if each.sender and each.status == 200]
    repeats = len(taken) - len({(each.sender, each.effect) for each in taken})
    yield f"effects: {len(taken)}, of which {repeats} were repeats"
    answers = sum(each.effect == "model" for each in evidence.arrivals)
    yield f"model answers: {answers}, of which {len(evidence.charges)} were billed"


main()
