"""The command that confines a CPython process."""

import os
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from stepwell.core import limits

PYTHON = Path(sys.executable).resolve()
"""The path of the interpreter itself, outside the virtual environment that holds Stepwell."""

PACKAGES = "/packages"
SCRATCH = ("/tmp", "/dev/shm")

ENVIRONMENT = {
    "HOME": "/tmp",
    "LANG": "C.UTF-8",
    "PATH": "/usr/bin:/bin",
    # Arenas and thread pools reserve memory up front, which the limit would count.
    "MALLOC_ARENA_MAX": "1",
    "OPENBLAS_NUM_THREADS": "1",
}

# Only parts of /usr are shown, since applications and their settings are often installed there.
_SYSTEM = (
    "/bin", "/lib", "/lib64", "/usr/bin", "/usr/lib", "/usr/lib64", "/usr/share/zoneinfo",
    "/etc/ld.so.cache", "/etc/alternatives", "/etc/ssl/certs", "/usr/share/ca-certificates",
)  # fmt: skip
_NOBODY = "65534"


def confine(bwrap: Path, memory_mib: int, packages: Path | None) -> list[str]:
    """Return the start of a command that runs a program in a sandbox.

    It has no network, no other processes, no privileges, and nothing writable but a capped /tmp.
    """
    scratch = ["--size", str(memory_mib * limits.MIB), "--tmpfs"]
    return [
        str(bwrap),
        *("--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"),
        *("--uid", _NOBODY, "--gid", _NOBODY, "--hostname", "sandbox"),
        *("--die-with-parent", "--new-session"),
        *(*scratch, "/tmp"),
        *_system(),
        *(("--ro-bind", str(packages), PACKAGES) if packages else ()),
        *("--dev", "/dev", *scratch, "/dev/shm", "--remount-ro", "/dev"),
        *("--remount-ro", "/", "--chdir", "/tmp", "--"),
    ]


@cache
def _system() -> list[str]:
    return list(_read_only())


def _read_only() -> Iterator[str]:
    libraries = Path(sys.base_prefix, sys.platlibdir)
    for path in map(Path, _SYSTEM):
        if path.is_symlink():
            yield from ("--symlink", str(path.readlink()), str(path))
        elif path.exists():
            yield from ("--ro-bind", str(path), str(path))
    for path in (libraries.resolve(), PYTHON):
        if not any(path.is_relative_to(system) for system in _SYSTEM):
            yield from ("--ro-bind", str(path), str(path))
    # Whatever else was installed beside the interpreter, Stepwell perhaps, stays out of sight.
    packages = Path(os.__file__).resolve().with_name("site-packages")
    if packages.is_dir():
        yield from ("--tmpfs", str(packages), "--remount-ro", str(packages))
