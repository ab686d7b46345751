"""The worker's handle on the process that kills sandboxes whose lease was not renewed."""

import subprocess
from contextlib import suppress

from stepwell.adapters.sandbox.bubblewrap import PYTHON
from stepwell.adapters.sandbox.program import guest_source


class Watchdog:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def allow(self, group: int, until: float) -> None:
        """Let a process group live until a time on the monotonic clock."""
        if self._process is None or self._process.poll() is not None:
            self._process = subprocess.Popen(
                [PYTHON, "-I", "-S", "-c", guest_source("watchdog")],
                stdin=subprocess.PIPE,
                bufsize=0,
                env={},
                # Whatever pauses the worker's process group must not pause this.
                start_new_session=True,
            )
        assert self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.write(f"{group} {until}\n".encode())

    def forget(self, group: int) -> None:
        self.allow(group, 0)

    def close(self) -> None:
        if self._process:
            self._process.communicate()
