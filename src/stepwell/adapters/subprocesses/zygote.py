"""The process that subprocesses are forked from, so that they need not make their imports.

`multiprocessing` has such a server too, but its children outlive a parent that is killed, and
starting one blocks until the server has made its imports.
"""

import asyncio
import gc
import importlib
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from stepwell.adapters.subprocesses.messages import answer_one_call

_NAME_BYTES = 256
_NICENESS = 5
_ALLOCATIONS_PER_COLLECTION = 100_000
"""With Python's own 700, most of the time that parsing takes goes to the garbage collector."""


class Zygote:
    """The parent's handle on the zygote, which is started when it is first needed."""

    def __init__(self) -> None:
        self._running: tuple[subprocess.Popen[bytes], socket.socket] | None = None

    def fork(self, module: str) -> socket.socket:
        """Ask for a subprocess that has imported a module, and return the socket to it."""
        if self._running is None or self._running[0].poll() is not None:
            self.close()
            self._running = _start()
        ours, theirs = socket.socketpair()
        with theirs, suppress(ConnectionError):  # The caller then finds its socket closed.
            socket.send_fds(
                self._running[1], [module.encode().ljust(_NAME_BYTES)], [theirs.fileno()]
            )
        return ours

    def close(self) -> None:
        """End the zygote and all of its subprocesses."""
        if self._running:
            (process, requests), self._running = self._running, None
            requests.close()
            process.wait()


def _start() -> tuple[subprocess.Popen[bytes], socket.socket]:
    ours, theirs = socket.socketpair()
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=theirs.fileno(),
            env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            process_group=0,
        )
    return process, ours


def _serve() -> None:
    """Fork for each request. When the parent has gone, however it ended, kill every fork."""
    requests = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    # A service manager signals every process, but the parent decides when work has drained.
    signal.signal(signal.SIGTERM, lambda *_: None)
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    forks: set[int] = set()
    signal.signal(signal.SIGCHLD, lambda *_: _reap(forks))
    try:
        while (request := socket.recv_fds(requests, _NAME_BYTES, 1))[0]:
            with socket.socket(fileno=request[1][0]) as caller:
                importlib.import_module(request[0].decode().strip())
                gc.freeze()  # Collecting would write to every page that the fork shares.
                if not (pid := os.fork()):
                    requests.close()
                    _be_subprocess(caller)
                forks.add(pid)
                _reap(forks)
    finally:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for pid in forks:
            _kill_group(pid)


def _reap(forks: set[int]) -> None:
    """Forget the forks that have ended, and kill whatever they have left running."""
    for pid in list(forks):
        with suppress(ChildProcessError):
            if os.waitpid(pid, os.WNOHANG)[0]:
                forks.discard(pid)
                _kill_group(pid)


def _kill_group(pid: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)


def _be_subprocess(caller: socket.socket) -> None:
    try:
        os.setpgid(0, 0)
        caller.set_inheritable(False)
        gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.nice(_NICENESS)
        with suppress(OSError):  # Only Linux has this, and takes such a process first.
            Path("/proc/self/oom_score_adj").write_text("1000")
        asyncio.run(answer_one_call(caller))
    finally:
        os._exit(0)


if __name__ == "__main__":
    _serve()
    os._exit(0)  # The parent waits for this, and the interpreter's own tidying is slow.
