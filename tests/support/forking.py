"""Running the `stepwell` command without importing it anew each time.

A server spends two seconds on its imports, and the suite starts over a hundred. So under pytest
each process is forked from one that has made those imports, and then calls the same `main` as the
executable does. A process whose environment could change what is imported gets the executable.
"""

import multiprocessing
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

_PRELOADED = [
    *("stepwell.cli.main", "stepwell.cli.output", "stepwell.cli.lifetime"),
    *("stepwell.client.http", "stepwell.local.stack", "stepwell.doctor.examining"),
]
_READ_AFTER_IMPORT = ("STEPWELL_", "TEMPORAL_", "GOGC")
_FORKS = multiprocessing.get_context("forkserver")

_is_enabled = False


def enable():
    """Benchmarks and the long fault runs do not call this, and so start the executable."""
    global _is_enabled
    _is_enabled = True
    _FORKS.set_forkserver_preload(_PRELOADED)


def can_fork(env):
    changed = (name for name, value in env.items() if os.environ.get(name) != value)
    return _is_enabled and all(name.startswith(_READ_AFTER_IMPORT) for name in changed)


class Forked(psutil.Process):
    """A running command, with the `poll` and `wait` of `psutil.Popen`."""

    def __init__(self, arguments, env, stdout, stderr, stdin=os.devnull, cwd=None):
        streams = [str(each) for each in (stdin, stdout, stderr)]
        given = (list(map(str, arguments)), env, streams, str(cwd or Path.cwd()))
        self._forked = _FORKS.Process(target=_run_main, args=given, daemon=True)
        self._forked.start()
        self._init(self._forked.pid, _ignore_nsp=True)  # As Popen does: it may have ended already.

    def poll(self):
        return self._forked.exitcode

    def wait(self, timeout=None):
        self._forked.join(timeout)
        if self.poll() is None:
            raise psutil.TimeoutExpired(timeout, self.pid)
        return self.poll()


def run(arguments, env, input="", cwd=None, timeout=None):
    """Run a command to its end, as `subprocess.run` does when it captures text."""
    with TemporaryDirectory() as folder:
        stdin, stdout, stderr = (Path(folder, name) for name in ("in", "out", "err"))
        stdin.write_text(input, encoding="utf-8")
        process = Forked(arguments, env, stdout, stderr, stdin, cwd)
        try:
            status = process.wait(timeout)
        finally:
            if process.poll() is None:
                process.kill()
        printed = (each.read_text(encoding="utf-8") for each in (stdout, stderr))
        return subprocess.CompletedProcess(arguments, status, *printed)


def _run_main(arguments, env, streams, cwd):
    from stepwell.cli.main import main

    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    appending = os.O_WRONLY | os.O_CREAT | os.O_APPEND
    for number, path in enumerate(streams):
        os.dup2(os.open(path, appending if number else os.O_RDONLY, 0o644), number)
    sys.stdin = os.fdopen(0)
    sys.argv = ["stepwell", *arguments]
    main()
