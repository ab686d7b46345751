"""Puts the built console into a wheel or an sdist, so that neither needs Node.js to install."""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_PLACES = {"wheel": "stepwell/console", "sdist": "console/dist"}


class ConsoleHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = TemporaryDirectory()
        if version == "editable":  # `make` builds it in place.
            return
        sys.path[:0] = [str(Path(self.root, each)) for each in ("scripts", "src")]
        import console

        folder = console.SOURCE
        if not console.is_built():  # It is built in a copy, so that the sources stay as they are.
            folder = Path(self._scratch.name, "console")
            shutil.copytree(console.SOURCE, folder, ignore=shutil.ignore_patterns(*console.MADE))
            console.install_packages(folder)
            console.build(folder)
        build_data["force_include"][str(folder / "dist")] = _PLACES[self.target_name]

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
