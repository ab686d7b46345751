"""Running CPython steps in a sandbox whose proxy lets nothing out. This is slow to import."""

import os
import socket
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from stepwell.adapters.egress.guard import EgressRefused, Guard
from stepwell.adapters.egress.policy import EgressPolicy
from stepwell.adapters.programs import cache_folder, find_program
from stepwell.adapters.sandbox.cpython import CPythonRuntime
from stepwell.adapters.sandbox.packages import Packages
from stepwell.adapters.sandbox.program import Program
from stepwell.adapters.sandbox.watchdog import Watchdog
from stepwell.core.dependencies import dependencies_of
from stepwell.core.errors import Failure
from stepwell.core.jsonvalue import Json
from stepwell.testing.errors import MissingStandIn

_ADVICE = 'Give the step a stand-in under "standIns".'

_installed: dict[tuple[str, ...], Path] = {}


class _DenyAllGuard(Guard):
    """An egress guard that refuses every host without even looking it up."""

    def __init__(self) -> None:
        super().__init__(EgressPolicy(""))
        self.asked: str | None = None

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> NoReturn:
        self.asked = host
        raise EgressRefused


async def run_sealed(program: Program, step: str) -> Json:
    """Run a program in the sandbox, whatever STEPWELL_SANDBOX says: nothing else keeps code in."""
    guard, bwrap = _DenyAllGuard(), find_program("bwrap", "bubblewrap")
    try:
        program = replace(program, packages=await _packages_for(program.source))
        with closing(Watchdog()) as watchdog:
            return await CPythonRuntime(bwrap, True, guard, watchdog).run(program)
    except Failure as failure:
        if failure.code == "sandbox_unavailable":
            cause = "needs the sandbox, which cannot start on this machine: see docs/security.md."
            raise MissingStandIn(f'Step "{step}" {cause} {_ADVICE}') from None
        if failure.code == "dependencies_failed":
            raise MissingStandIn(f'Step "{step}" cannot run here. {failure}') from None
        raise
    finally:
        if guard.asked:
            raise MissingStandIn(f'Step "{step}" tried to connect to {guard.asked}. {_ADVICE}')


async def _packages_for(source: str) -> Path | None:
    requirements = dependencies_of(source).requirements
    if requirements and requirements not in _installed:
        folder = os.environ.get("STEPWELL_PACKAGE_CACHE") or cache_folder() / "packages"
        packages = Packages(Path(folder), os.environ.get("STEPWELL_PACKAGE_INDEX"))
        _installed[requirements] = await packages.installed(await packages.lock(requirements))
    return _installed.get(requirements)
