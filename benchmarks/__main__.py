"""Every benchmark in turn, or those that are named: python -m benchmarks [NAME…]"""

import argparse
import subprocess
import sys

from benchmarks.speed.workloads import WORKLOADS

USUAL = ("speed", "workers", "growth", "updates", "isolation")
ON_REQUEST = ("history", "retention", "console")


def commands(names, speed_options):
    """The arguments of each benchmark that is to run. A workload's name stands for `speed`."""
    workloads = [name for name in names if name in WORKLOADS]
    parts = ["speed" if name in WORKLOADS else name for name in names or USUAL]
    return {part: [*workloads, *speed_options] if part == "speed" else [] for part in parts}


def main():
    known = [*USUAL, *ON_REQUEST, *WORKLOADS]
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Options after the names go to python -m benchmarks.speed."
    )
    parser.add_argument("names", nargs="*", help=", ".join(known))
    given, speed_options = parser.parse_known_args()
    # Whatever is neither a name nor an option is the value of one.
    names = [each for each in given.names if each in known]
    rest = [each for each in sys.argv[1:] if each not in names]
    if rest and not speed_options:
        parser.error(f'there is no "{rest[0]}". Choose from {", ".join(known)}.')
    failed = []
    for part, arguments in commands(names, rest).items():
        print(f"\n# {part}\n", flush=True)
        command = [sys.executable, "-m", f"benchmarks.{part}", *arguments]
        if subprocess.run(command, check=False).returncode:
            failed.append(part)
    if failed:
        sys.exit(f"\nThese failed or missed a target: {', '.join(failed)}. The cause is above.")


if __name__ == "__main__":
    main()
