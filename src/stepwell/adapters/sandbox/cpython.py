"""Components and `runtime: cpython`: a fresh process in a sandbox for each execution."""

import asyncio
import codecs
import os
import signal
import socket
from contextlib import suppress
from pathlib import Path

import psutil

from stepwell.adapters.sandbox import bubblewrap
from stepwell.adapters.sandbox.conversation import converse
from stepwell.adapters.sandbox.program import Program, guest_source
from stepwell.core import limits
from stepwell.core.errors import Failure
from stepwell.core.jsonvalue import Json
from stepwell.core.logs import Log
from stepwell.core.together import alongside

_WATCH_SECONDS = 0.25
_REMEDY = (
    "It needs Linux, bubblewrap 0.8 or later, and unprivileged user namespaces: see "
    "docs/security.md. For code that you trust, the operator can set STEPWELL_SANDBOX=none."
)


class CPythonRuntime:
    def __init__(self, bwrap: Path | None, *, is_confined: bool) -> None:
        self._bwrap = bwrap
        self._is_confined = is_confined

    async def run(self, program: Program) -> Json:
        """What `main` returned. Raises Failure. No process is left, however this ends."""
        ours, theirs = socket.socketpair()
        with ours:
            with theirs:
                process = await self._spawn(program, theirs.fileno())
            assert process.stdout
            assert process.stderr
            logs = asyncio.gather(
                _pump(process.stdout, "stdout", program.log),
                _pump(process.stderr, "stderr", program.log),
            )
            try:
                async with asyncio.timeout(program.timeout):
                    return await alongside(converse(ours, program), _watch(process.pid, program))
            except TimeoutError:
                raise program.timed_out() from None
            except EOFError:
                pass
            finally:
                await _end(process, logs)
        raise self._died(process.returncode, program)

    async def _spawn(self, program: Program, descriptor: int) -> asyncio.subprocess.Process:
        command = [str(bubblewrap.PYTHON), "-I", "-S", "-B", "-u", "-X", "utf8"]
        command += [
            "-c",
            guest_source("main"),
            str(descriptor),
            str(program.memory_mib * limits.MIB),
        ]
        if self._is_confined:
            if not self._bwrap:
                raise Failure("sandbox_unavailable", f"The sandbox is not installed. {_REMEDY}")
            command = bubblewrap.confine(self._bwrap, program.memory_mib) + command
        return await asyncio.create_subprocess_exec(
            *command,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            pass_fds=[descriptor],
            env=bubblewrap.ENVIRONMENT,
            start_new_session=True,
        )

    def _died(self, status: int | None, program: Program) -> Failure:
        program.log.close()
        if program.log.first_line.startswith("bwrap:"):
            cause = program.log.first_line
            return Failure("sandbox_unavailable", f"The sandbox cannot start ({cause}). {_REMEDY}")
        return Failure("crashed", "The code's process ended before main returned.")


async def _pump(pipe: asyncio.StreamReader, stream: str, log: Log) -> None:
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    while chunk := await pipe.read(limits.MIB):
        if not log.is_cut:
            log.feed(stream, decoder.decode(chunk))


async def _watch(pid: int, program: Program) -> None:
    """The kernel limits each process alone, so a tree of them is added up here."""
    while True:
        await asyncio.sleep(_WATCH_SECONDS)
        count, memory = await asyncio.to_thread(_usage, pid)
        if memory > program.memory_mib * limits.MIB:
            raise program.out_of_memory()
        if count > limits.CODE_PROCESSES:
            message = f"The code started more than the limit of {limits.CODE_PROCESSES} processes."
            raise Failure("too_many_processes", message)


def _usage(pid: int) -> tuple[int, int]:
    tree, memory = [], 0
    with suppress(psutil.Error):
        tree = psutil.Process(pid).children(recursive=True)
    for process in tree[: limits.CODE_PROCESSES]:
        with suppress(psutil.Error):
            usage = process.memory_full_info()
            memory += getattr(usage, "pss", usage.uss)
    return len(tree), memory


async def _end(
    process: asyncio.subprocess.Process, logs: asyncio.Future[tuple[None, None]]
) -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    # The pipes close when the last process has gone. Only unconfined code can hold them longer.
    with suppress(TimeoutError):
        await asyncio.wait_for(asyncio.gather(logs, process.wait()), 5)
