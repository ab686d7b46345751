"""Locking and installing the packages that code declares, with uv.

Only wheels are taken, and only from the operator's index, so none of a package's code runs
outside a sandbox.
"""

import asyncio
import hashlib
import os
import sys
import sysconfig
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from uv import find_uv_bin

from stepwell.adapters.sandbox.bubblewrap import PYTHON
from stepwell.core.errors import Failure

_SECONDS = 15 * 60
_PASSED_ON = ("UV_", "SSL_CERT_", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "HOME", "NETRC", "PATH")


class Packages:
    def __init__(self, folder: Path, index: str | None) -> None:
        self._folder = folder
        self._environment = {
            k: v for k, v in os.environ.items() if k.upper().startswith(_PASSED_ON)
        }
        self._environment["UV_CACHE_DIR"] = str(folder / "downloads")
        if index:
            self._environment["UV_DEFAULT_INDEX"] = index
        self._building: defaultdict[Path, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def lock(self, requirements: Sequence[str]) -> str:
        """Resolve requirements to exact versions and hashes, for every platform of a worker."""
        options = ("--universal", "--generate-hashes", "--no-header", "--no-annotate", "--refresh")
        return await self._uv("compile", "-", *options, given="\n".join(requirements))

    async def installed(self, lock: str) -> Path:
        """Return a folder with the locked packages, which is built on first use."""
        build = f"{sys.implementation.cache_tag} {sysconfig.get_platform()} {lock}"
        target = self._folder / hashlib.sha256(build.encode()).hexdigest()[:32]
        async with self._building[target]:
            if not target.exists():
                await self._build(lock, target)
        return target

    async def _build(self, lock: str, target: Path) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._folder) as scratch:
            draft = Path(scratch, "packages")
            options = ("--require-hashes", "--no-deps", "--compile-bytecode")
            await self._uv("install", "--target", str(draft), "-r", "-", *options, given=lock)
            with suppress(OSError):  # Another worker on this machine was first.
                await asyncio.to_thread(draft.rename, target)

    async def _uv(self, *arguments: str, given: str) -> str:
        process = await asyncio.create_subprocess_exec(
            *(find_uv_bin(), "pip", *arguments),
            *("--python", str(PYTHON), "--only-binary", ":all:", "--no-config", "--quiet"),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            env=self._environment,
            cwd="/",
        )
        try:
            output, errors = await asyncio.wait_for(process.communicate(given.encode()), _SECONDS)
        except TimeoutError:
            output, errors = b"", b"uv took too long."
        finally:
            with suppress(ProcessLookupError):
                process.kill()
        if await process.wait():
            cause = " ".join(errors.decode(errors="replace").split())
            raise Failure("dependencies_failed", f"The dependencies cannot be installed: {cause}")
        return output.decode()
