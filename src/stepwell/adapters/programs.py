"""Finding the programs that Stepwell runs: on the machine, or else in its own cache."""

import os
import shutil
import sysconfig
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    # PostgreSQL runs as another user under root, and must be able to read its own programs.
    if os.geteuid() == 0:
        return platformdirs.site_cache_path("stepwell")
    return platformdirs.user_cache_path("stepwell")


def package_prefix(package: str) -> Path:
    """Return the folder in which a package from conda-forge is installed."""
    return cache_folder() / "programs" / package


def find_program(name: str, package: str) -> Path | None:
    folders = [*os.get_exec_path(), sysconfig.get_path("scripts"), package_prefix(package) / "bin"]
    found = shutil.which(name, path=os.pathsep.join(map(str, folders)))
    return Path(found) if found else None
