"""What heavy loads do to other work: python -m benchmarks.isolation [SCENARIO…]"""

import argparse
import platform
import shutil
import sys
from contextlib import closing
from pathlib import Path
from tempfile import mkdtemp

import psutil

from benchmarks.isolation.bystanders import Bystanders
from benchmarks.isolation.deployments import DEPLOYMENTS
from benchmarks.isolation.scenarios import SCENARIOS, Arena, Size, workers_for
from tests.support.receiver import Receiver

_SECONDS_BETWEEN_BYSTANDERS = 0.25


def is_met(scenario, deploy):
    """Print the scenario's table. Its folder is removed only if every target is met."""
    folder = Path(mkdtemp(prefix="stepwell-isolation-"))
    print(f"\n{scenario.__doc__}, on `{deploy.__name__}`\n", flush=True)
    with closing(Receiver()) as receiver, deploy(folder, workers_for(scenario)) as deployment:
        bystanders = Bystanders(
            deployment, receiver, _SECONDS_BETWEEN_BYSTANDERS, waits_for_firing=True
        )
        measures = list(scenario(Arena(deployment, receiver, bystanders, Size())))
    headings = ["Measure", "Result", "Target", ""]
    for cells in (headings, ["---"] * len(headings), *(each.cells() for each in measures)):
        print(f"| {' | '.join(cells)} |", flush=True)
    if any(each.is_missed for each in measures):
        print(f"\nThe logs are in {folder}.")
        return False
    shutil.rmtree(folder)
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", help=", ".join(SCENARIOS))
    parser.add_argument("--on", choices=DEPLOYMENTS, help="only this deployment")
    options = parser.parse_args()
    if unknown := set(options.scenarios) - SCENARIOS.keys():
        parser.error(f"there is no scenario {unknown.pop()}")
    print(f"{psutil.cpu_count()} {platform.machine()} cores, Python {platform.python_version()}")
    missed = [
        f"{name} on {on}"
        for name in options.scenarios or SCENARIOS
        for on in ([options.on] if options.on else DEPLOYMENTS)
        if not is_met(SCENARIOS[name], DEPLOYMENTS[on])
    ]
    if missed:
        sys.exit(f"\nThese missed a target: {', '.join(missed)}.")


main()
