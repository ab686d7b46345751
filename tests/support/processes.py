"""Seeing a sandbox's processes from outside."""

import itertools
import os

import psutil

_numbers = itertools.count()


class Sleeper:
    """A `sleep` with an argument that no other process has."""

    def __init__(self):
        self.command = ["sleep", f"3600.{os.getpid():08}{next(_numbers)}"]
        self.code = f"import subprocess\nsubprocess.run({self.command})"

    def is_running(self):
        return any(
            each.info["cmdline"] == self.command for each in psutil.process_iter(["cmdline"])
        )
