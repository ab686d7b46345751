"""Builds the console in a checkout if it is stale, and then runs the npm scripts named."""

import os
import subprocess
import sys
from pathlib import Path

from stepwell.core.errors import SetupError
from stepwell.local.installing import NODE

SOURCE = Path(__file__).parents[1] / "console"
MADE = ("node_modules", "dist", "generated.ts")
"""The names in it that are no sources."""


def npm(folder: Path, *arguments: str) -> None:
    path = os.pathsep.join([str(NODE.require().parent), *os.get_exec_path()])
    environment = {**os.environ, "PATH": path, "npm_config_update_notifier": "false"}
    command = ["npm", *arguments]
    if subprocess.run(command, cwd=folder, env=environment, check=False).returncode:
        raise SetupError(f"`{' '.join(command)}` failed in {folder}. The cause is above.")


def install_packages(folder: Path) -> None:
    quickly = ("--prefer-offline", "--no-audit", "--no-fund")
    npm(folder, "ci", "--include=dev", "--ignore-scripts", *quickly)


def build(folder: Path) -> None:
    npm(folder, "run", "--silent", "build", "--", "--logLevel", "warn")


def _is_older(made: Path, *sources: Path) -> bool:
    return not made.exists() or any(each.stat().st_mtime > made.stat().st_mtime for each in sources)


def _sources() -> list[Path]:
    files = []
    for folder, subfolders, names in os.walk(SOURCE):
        subfolders[:] = [each for each in subfolders if each not in MADE]
        files += [Path(folder, each) for each in names if each not in MADE]
    return files


def is_built() -> bool:
    return not _is_older(SOURCE / "dist/index.html", *_sources())


def main(*scripts: str) -> None:
    if _is_older(SOURCE / "node_modules/.package-lock.json", SOURCE / "package-lock.json"):
        install_packages(SOURCE)
    if not is_built():
        print("Building the console …", file=sys.stderr)
        build(SOURCE)
    for script in scripts:
        npm(SOURCE, "run", script)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except SetupError as error:
        sys.exit(f"error: {error}")
