"""Starting, restarting and stopping a server process that the stack owns."""

import asyncio
import ctypes
import signal
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil
import structlog

from stepwell.core.errors import SetupError, Unavailable

log = structlog.get_logger()

_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None
_START_SECONDS = 120
_LONGEST_PAUSE_SECONDS = 30


def _stop_with_parent() -> None:
    if _prctl:
        _prctl(_PR_SET_PDEATHSIG, signal.SIGINT)


@dataclass
class Child:
    """A server process. It has a folder of its own, by which its leftovers are found."""

    name: str
    command: Sequence[str | Path]
    folder: Path
    log_file: Path
    environment: Mapping[str, str]
    probe: Callable[[], Awaitable[None]]
    """A function that raises Unavailable until the server is ready."""
    options: Mapping[str, Any] = field(default_factory=dict)
    stale_files: Sequence[Path] = ()
    _process: subprocess.Popen[bytes] | None = None

    async def start(self) -> None:
        await asyncio.to_thread(self._clear_leftovers)
        process = self._process = self._spawn()
        deadline = time.monotonic() + _START_SECONDS
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(Unavailable):
                return await self.probe()
            await asyncio.sleep(0.05)
        tail = "\n".join(self.log_file.read_text(errors="replace").splitlines()[-5:])
        raise SetupError(f"{self.name} did not start. The end of {self.log_file}:\n{tail}")

    def _spawn(self) -> subprocess.Popen[bytes]:
        with self.log_file.open("ab") as output:
            return subprocess.Popen(
                self.command,
                cwd=self.folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                # Ctrl-C must reach only the stack, which stops the worker before its database.
                start_new_session=True,
                preexec_fn=_stop_with_parent,
                **self.options,
            )

    def ports(self) -> list[int]:
        """Return the ports that the server listens on now."""
        with suppress(psutil.Error):
            sockets = (
                psutil.Process(self._process.pid).net_connections("tcp") if self._process else []
            )
            return [each.laddr.port for each in sockets if each.status == psutil.CONN_LISTEN]
        return []

    async def keep_running(self, after_restart: Callable[[], None]) -> None:
        while True:
            await asyncio.sleep(0.5)
            if self._process and (status := self._process.poll()) is not None:
                log.warning(
                    "A server stopped, and is started again", server=self.name, status=status
                )
                await self._restart()
                after_restart()

    async def _restart(self) -> None:
        """Try until the server starts: the rest of the stack is of use, and the cause may pass."""
        pause = 0.5
        while True:
            try:
                return await self.start()
            except SetupError as error:
                log.error("A server did not come back", cause=str(error), next_try_in=pause)
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    async def stop(self) -> None:
        if self._process:
            self._process.send_signal(signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                await asyncio.to_thread(self._process.wait, 5)
            await asyncio.to_thread(self._clear_leftovers)

    def _clear_leftovers(self) -> None:
        clear_leftovers(Path(self.command[0]).name, self.folder)
        for path in self.stale_files:
            path.unlink(missing_ok=True)


def clear_leftovers(program: str, folder: Path) -> None:
    """End what an earlier stack left running. Call it only with the data directory's lock."""
    while leftovers := [
        process
        for process in psutil.process_iter(["name", "cwd"])
        if (process.info["name"], process.info["cwd"]) == (program, str(folder))
    ]:
        for process in leftovers:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        time.sleep(0.05)
