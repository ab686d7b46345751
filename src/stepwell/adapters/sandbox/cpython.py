"""Running components and `runtime: cpython` steps, each in a fresh process in a sandbox."""

import asyncio
import codecs
import os
import signal
import socket
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from stepwell.adapters.egress.guard import Guard
from stepwell.adapters.sandbox import bubblewrap
from stepwell.adapters.sandbox.conversation import NeverStarted, converse, readable
from stepwell.adapters.sandbox.program import Program, guest_bytecode
from stepwell.adapters.sandbox.usage import check_usage
from stepwell.adapters.sandbox.watchdog import Watchdog
from stepwell.core import limits
from stepwell.core.errors import ClaimLost, Failure
from stepwell.core.jsonvalue import Json
from stepwell.core.logs import Log
from stepwell.core.together import alongside

_BOOT = "import marshal, sys; exec(marshal.loads(bytes.fromhex(sys.argv.pop(1))))"
_WATCH_SECONDS = 0.2
_MARGIN_SECONDS = 0.25
"""The seconds before its lease runs out at which a sandbox is killed."""
_REMEDY = (
    "It needs Linux, bubblewrap 0.8 or later, and unprivileged user namespaces: see "
    "docs/security.md. For code that you trust, the operator can set STEPWELL_SANDBOX=none."
)


@dataclass(frozen=True)
class CPythonRuntime:
    bwrap: Path | None
    is_confined: bool
    guard: Guard
    watchdog: Watchdog

    async def run(self, program: Program) -> Json:
        """Run the program, and return what its `main` returned.

        Raises Failure or ClaimLost. No process is ever left behind.
        """
        ours, theirs = socket.socketpair()
        with ours:
            with theirs:
                process = self._spawn(program, theirs.fileno())
            sandbox = _Sandbox(process, program, self.watchdog)
            try:
                async with asyncio.timeout(program.timeout):
                    return await alongside(
                        converse(ours, program, self.guard),
                        sandbox.renew_deadline(),
                        sandbox.watch(is_confined=self.is_confined),
                    )
            except TimeoutError:
                raise program.timed_out() from None
            except EOFError as error:
                has_started = not isinstance(error, NeverStarted)
            finally:
                await sandbox.end()
        raise sandbox.cause_of_death(has_started=has_started)

    def _spawn(self, program: Program, descriptor: int) -> subprocess.Popen[bytes]:
        """Start the process, without uvloop, whose fork takes longer than a short job does."""
        command = [str(bubblewrap.PYTHON), "-I", "-S", "-B", "-u", "-X", "utf8"]
        command += ["-c", _BOOT, guest_bytecode("main")]
        command += [str(descriptor), str(program.memory_mib * limits.MIB)]
        if program.packages:
            command.append(bubblewrap.PACKAGES if self.is_confined else str(program.packages))
        if self.is_confined:
            if not self.bwrap:
                raise Failure("sandbox_unavailable", f"The sandbox is not installed. {_REMEDY}")
            command = bubblewrap.confine(self.bwrap, program.memory_mib, program.packages) + command
        return subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=[descriptor],
            env=bubblewrap.ENVIRONMENT,
            start_new_session=True,
        )


class _Sandbox:
    """One running sandbox. Its first process leads a process group, and the rest die with it."""

    def __init__(
        self, process: subprocess.Popen[bytes], program: Program, watchdog: Watchdog
    ) -> None:
        assert process.stdout
        assert process.stderr
        self._process = process
        self._program = program
        self._watchdog = watchdog
        self._logs = asyncio.gather(
            _pump(process.stdout, "stdout", program.log),
            _pump(process.stderr, "stderr", program.log),
        )
        self._deadline = 0.0
        self._was_overdue = False
        self._extend()

    def _extend(self) -> None:
        self._was_overdue |= 0 < self._deadline <= time.monotonic()
        if (deadline := self._program.lease_ends() - _MARGIN_SECONDS) != self._deadline:
            self._deadline = deadline
            self._watchdog.allow(self._process.pid, deadline)

    async def renew_deadline(self) -> None:
        while True:
            await asyncio.sleep(_WATCH_SECONDS)
            self._extend()

    async def watch(self, *, is_confined: bool) -> None:
        while True:
            await asyncio.sleep(_WATCH_SECONDS)
            await asyncio.to_thread(
                check_usage, self._process.pid, self._program, is_confined=is_confined
            )

    async def end(self) -> None:
        self._was_overdue |= self._deadline <= time.monotonic()
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._watchdog.forget(self._process.pid)
        # The pipes close when the last process has gone. Only unconfined code can hold them longer.
        with suppress(TimeoutError):
            await asyncio.wait_for(self._logs, 5)
        await asyncio.to_thread(self._process.wait)

    def cause_of_death(self, *, has_started: bool) -> Exception:
        log = self._program.log
        log.close()
        if self._was_overdue:
            return ClaimLost()
        if not has_started:
            return Failure(
                "sandbox_unavailable", f"The sandbox cannot start ({log.first_line}). {_REMEDY}"
            )
        return Failure("crashed", "The code's process ended before main returned.")


async def _pump(pipe: IO[bytes], stream: str, log: Log) -> None:
    """Copy a pipe's output into the log.

    This avoids uvloop's pipes, which close the descriptor twice, when it may be another's.
    """
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    with pipe:
        while True:
            await readable(pipe.fileno())
            if not (chunk := os.read(pipe.fileno(), limits.MIB)):
                return
            if not log.is_cut:
                log.feed(stream, decoder.decode(chunk))
