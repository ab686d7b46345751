"""The full fault suite: `make faults`."""

import argparse
import pickle
import shutil
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

from tests.faults import checker, driver, load
from tests.faults.evidence import TABLES


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.faults", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--starts", type=int, default=2000)
    parser.add_argument("--faults", type=int, default=32)
    given = parser.parse_args()

    folder, began = Path(tempfile.mkdtemp(prefix="stepwell-faults-")), time.monotonic()
    print(f"Seed {given.seed}. Logs and data are in {folder}, and stay there if a check fails.")
    tickets = load.tickets(given.seed, given.starts)
    faults = driver.plan(given.seed, given.faults, longest=16)
    evidence = driver.run(folder, tickets, faults, partial(print, flush=True))
    print(f"\nIn {time.monotonic() - began:.0f} s:", *_summary(evidence), "", sep="\n  ")
    for check in checker.CHECKS:
        found = list(check(evidence))
        verdict = f"{len(found)} FAILED" if found else "ok"
        print(f"{check.__name__.replace('_', ' ')}: {verdict}", *found[:10], sep="\n  ")
    if checker.breaches(evidence):
        (folder / "evidence.pickle").write_bytes(pickle.dumps(evidence))
        sys.exit(1)
    shutil.rmtree(folder)


def _summary(evidence):
    """How much the faults did hit. A run in which they hit nothing would prove nothing."""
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
