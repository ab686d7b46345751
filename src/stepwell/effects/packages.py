"""Providing the packages that a job or a code step declares."""

import platform
from pathlib import Path

from packaging.specifiers import SpecifierSet

from stepwell.adapters.sandbox.packages import Packages
from stepwell.core.dependencies import dependencies_of
from stepwell.core.errors import Failure
from stepwell.resources.backend import Backend
from stepwell.resources.components import store


async def packages_for(backend: Backend, packages: Packages, source: str) -> Path | None:
    """Return a folder with the code's packages, or None if it declares none.

    A list of requirements is locked once, so all workers and later versions get the same packages.
    """
    declared, python = dependencies_of(source), platform.python_version()
    if not SpecifierSet(declared.python).contains(python, prereleases=True):
        raise Failure(
            "dependencies_failed",
            f"The code requires Python {declared.python}, and this is {python}.",
        )
    if not declared.requirements:
        return None
    async with backend.db.connection() as sql:
        lock = await store.find_lock(sql, declared.requirements)
    if lock is None:
        lock = await packages.lock(declared.requirements)
        async with backend.db.connection() as sql:
            lock = await store.keep_lock(sql, declared.requirements, lock)
    return await packages.installed(lock)
