"""Running components and `runtime: cpython` steps, each in a fresh process in a sandbox."""

import asyncio
import codecs
import os
import signal
import socket
import subprocess
import time
from contextlib import ExitStack, suppress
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

_BOOT = """
import marshal, sys
with open(int(sys.argv[1]), "rb", closefd=False) as channel:
    modules = marshal.loads(channel.read({size}))
exec(modules[0])
main(modules[1])
"""
"""The guest's code comes over its channel, since Python is slow to take in long arguments."""
_WATCH_SECONDS = 0.2
_SPARE_SECONDS = 60
_PIPE_BYTES = 64 * 1024
_CHANNEL_BYTES = 128 * 1024
"""The channel holds all of the guest's code, so that sending it does not wait for Python."""
_MARGIN_SECONDS = 0.25
"""The seconds before its lease runs out at which a sandbox is killed."""
_REMEDY = (
    "It needs Linux, bubblewrap 0.8 or later, and unprivileged user namespaces: see "
    "docs/security.md. For code that you trust, the operator can set STEPWELL_SANDBOX=none."
)


@dataclass(frozen=True)
class _Guest:
    """A sandbox that has been started, and waits on its channel for the one program it will run."""

    process: subprocess.Popen[bytes]
    channel: socket.socket
    memory_mib: int

    def discard(self) -> None:
        """Kill the whole group, since a sandbox that is still starting can outlive its leader."""
        with self.process, self.channel, suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)


class CPythonRuntime:
    def __init__(
        self, bwrap: Path | None, is_confined: bool, guard: Guard, watchdog: Watchdog
    ) -> None:
        self._bwrap = bwrap
        self._is_confined = is_confined
        self._guard = guard
        self._watchdog = watchdog
        self._spare: _Guest | None = None
        self._expiry: asyncio.TimerHandle | None = None

    def prepare(self, memory_mib: int) -> None:
        """Start a sandbox for the next program with this much memory and no packages.

        There is one spare at a time, which lasts a minute. So few are wasted, and none shows
        system files that were replaced long ago.
        """
        if not self._spare:
            with suppress(OSError):  # The next program will start its own, or report why it cannot.
                self._spare = self._start(memory_mib, None)
                self._watchdog.allow(self._spare.process.pid, time.monotonic() + 2 * _SPARE_SECONDS)
                self._expiry = asyncio.get_running_loop().call_later(_SPARE_SECONDS, self.close)

    def close(self) -> None:
        if spare := self._take_spare():
            self._watchdog.forget(spare.process.pid)
            spare.discard()

    async def run(self, program: Program) -> Json:
        """Run the program, and return what its `main` returned.

        Raises Failure or ClaimLost. No process is ever left behind.
        """
        for _ in range(2):
            with suppress(NeverStarted):  # None of the code has run, so another sandbox may try.
                return await self._run_in(self._guest_for(program), program)
        raise Failure(
            "crashed", "The sandbox was killed while it started, perhaps for lack of memory."
        )

    async def _run_in(self, guest: _Guest, program: Program) -> Json:
        with guest.channel:
            sandbox = _Sandbox(guest.process, program, self._watchdog)
            try:
                async with asyncio.timeout(program.timeout):
                    return await alongside(
                        converse(guest.channel, program, self._guard),
                        sandbox.renew_deadline(),
                        sandbox.watch(is_confined=self._is_confined),
                    )
            except TimeoutError:
                raise program.timed_out() from None
            except EOFError as error:
                has_started = not isinstance(error, NeverStarted)
            finally:
                await sandbox.end()
        raise sandbox.cause_of_death(has_started=has_started)

    def _guest_for(self, program: Program) -> _Guest:
        if self._spare and self._spare.process.poll() is not None:
            self.close()
        fits = self._spare and self._spare.memory_mib == program.memory_mib and not program.packages
        return (fits and self._take_spare()) or self._start(program.memory_mib, program.packages)

    def _take_spare(self) -> _Guest | None:
        if self._expiry:
            self._expiry.cancel()
        spare, self._spare = self._spare, None
        return spare

    def _start(self, memory_mib: int, packages: Path | None) -> _Guest:
        """Start the process, without uvloop, whose fork takes longer than a short job does."""
        ours, theirs = socket.socketpair()
        with theirs, ExitStack() as on_error:
            on_error.enter_context(ours)
            process = subprocess.Popen(
                self._command(theirs.fileno(), memory_mib, packages),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                env=bubblewrap.ENVIRONMENT,
                start_new_session=True,
            )
            on_error.pop_all()
        with suppress(OSError):  # Whoever uses the sandbox finds out why it has gone.
            ours.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _CHANNEL_BYTES)
            ours.sendall(guest_bytecode())
        return _Guest(process, ours, memory_mib)

    def _command(self, descriptor: int, memory_mib: int, packages: Path | None) -> list[str]:
        command = [str(bubblewrap.PYTHON), "-I", "-S", "-B", "-u", "-X", "utf8"]
        command += ["-c", _BOOT.format(size=len(guest_bytecode()))]
        command += [str(descriptor), str(memory_mib * limits.MIB)]
        if packages:
            command.append(bubblewrap.PACKAGES if self._is_confined else str(packages))
        if not self._is_confined:
            return command
        if not self._bwrap:
            raise Failure("sandbox_unavailable", f"The sandbox is not installed. {_REMEDY}")
        return bubblewrap.confine(self._bwrap, memory_mib, packages) + command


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
        if self._process.poll() is None:
            await asyncio.to_thread(self._process.wait)

    def cause_of_death(self, *, has_started: bool) -> Exception:
        log = self._program.log
        log.close()
        if self._was_overdue:
            return ClaimLost()
        if not has_started and not log.first_line:  # A sandbox that cannot start says why.
            return NeverStarted()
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
            if not (chunk := os.read(pipe.fileno(), _PIPE_BYTES)):
                return
            if not log.is_cut:
                log.feed(stream, decoder.decode(chunk))
