"""The kernel limits each process alone, so a sandbox's processes are added up here."""

from contextlib import suppress

import psutil

from stepwell.adapters.sandbox.program import Program
from stepwell.core import limits
from stepwell.core.errors import Failure


def check_usage(pid: int, program: Program) -> None:
    """Raises Failure if the processes under `pid` are past the program's limits."""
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
    if memory > program.memory_mib * limits.MIB:
        raise program.out_of_memory()
