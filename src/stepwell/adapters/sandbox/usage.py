"""Adding up a sandbox's processes and memory, since the kernel limits each process alone."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from stepwell.adapters.sandbox.bubblewrap import SCRATCH
from stepwell.adapters.sandbox.program import Program
from stepwell.core import limits
from stepwell.core.errors import Failure


def check_usage(pid: int, program: Program, *, is_confined: bool) -> None:
    """Raise Failure if the processes under `pid` are past the program's limits."""
    tree, memory = [], 0
    with suppress(psutil.Error):
        tree = psutil.Process(pid).children(recursive=True)
    if len(tree) > limits.CODE_PROCESSES:
        message = f"The code started more than the limit of {limits.CODE_PROCESSES} processes."
        raise Failure("too_many_processes", message)
    for process in tree:
        with suppress(psutil.Error):
            usage = process.memory_full_info()
            memory += getattr(usage, "pss", usage.uss)
    memory += sum(dict(each for process in tree for each in _files_in_memory(process.pid)).values())
    # Until the code's own process exists, the root may still be the machine's.
    if is_confined and len(tree) > 1:
        with suppress(OSError):
            memory += sum(
                shutil.disk_usage(f"/proc/{tree[-1].pid}/root{each}").used for each in SCRATCH
            )
    if memory > program.memory_mib * limits.MIB:
        raise program.out_of_memory()


def _files_in_memory(pid: int) -> Iterator[tuple[int, int]]:
    """Yield the inode and the size of each file that a process holds in memory."""
    with suppress(OSError):
        for descriptor in Path(f"/proc/{pid}/fd").iterdir():
            if str(descriptor.readlink()).startswith("/memfd:"):
                status = descriptor.stat()
                yield status.st_ino, status.st_blocks * 512
