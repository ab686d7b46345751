"""Functions for subprocesses to call."""

import os
import signal
from pathlib import Path

from stepwell.core.errors import Failure


def fail():
    raise Failure("bad_file", "The file is broken.", output=[1], is_permanent=True)


def crash():
    os.kill(os.getpid(), signal.SIGKILL)


def hang(folder):
    """Say which process this is, and then stay in C code, where no signal handler runs."""
    Path(folder, str(os.getpid())).touch()
    sum(range(10**15))
