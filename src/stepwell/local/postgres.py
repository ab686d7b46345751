"""The local stack's private PostgreSQL server."""

import os
import pwd
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from stepwell.core.errors import SetupError
from stepwell.db import server
from stepwell.local.child import Child
from stepwell.local.installing import postgres_folders
from stepwell.local.state import State

_ENVIRONMENT = {"LC_ALL": "C", "PATH": os.defpath}


@contextmanager
def postgres(state: State, programs: Path) -> Iterator[Child]:
    folder = state.folder / "postgres"
    if not folder.exists():
        _create(folder, programs, state.database_password)
    version = int((folder / "PG_VERSION").read_text())
    if not (matching := postgres_folders().get(version)):
        raise SetupError(f"{folder} was made by PostgreSQL {version}. Install that version.")

    async def probe() -> None:
        await server.probe(state.database_url)

    with _access_to(folder) as (path, options):
        command = [
            str(matching / "postgres"),
            "-D",
            path,
            "-h",
            "127.0.0.1",
            "-k",
            "",
            "-p",
            str(state.ports["postgres"]),
            "-c",
            "log_error_verbosity=terse",  # An error's detail may hold the values of a user's row.
        ]
        log_file, stale = state.folder / "postgres.log", [folder / "postmaster.pid"]
        yield Child("PostgreSQL", command, folder, log_file, _ENVIRONMENT, probe, options, stale)


def _create(folder: Path, programs: Path, password: str) -> None:
    """Create the data folder, under another name until it is whole, in case of a crash."""
    draft = folder.with_suffix(".new")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(mode=0o700)
    with _access_to(draft) as (path, options):
        common: dict[str, Any] = {
            "env": _ENVIRONMENT,
            "cwd": "/",
            "capture_output": True,
            "text": True,
            **options,
        }
        initdb = [
            str(programs / "initdb"),
            "-D",
            path,
            "-U",
            "stepwell",
            "-E",
            "UTF8",
            "--locale=C",
        ]
        alter = f"ALTER ROLE stepwell PASSWORD '{password}'"
        try:
            subprocess.run([*initdb, "--auth=reject"], check=True, **common)
            subprocess.run(
                [programs / "postgres", "--single", "-D", path, "postgres"],
                input=alter,
                check=True,
                **common,
            )
        except subprocess.CalledProcessError as error:
            raise SetupError(f"PostgreSQL could not create its files: {error.stderr}") from None
    (draft / "pg_hba.conf").write_text("host all stepwell 127.0.0.1/32 scram-sha-256\n")
    draft.rename(folder)


@contextmanager
def _access_to(folder: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the path by which PostgreSQL gets to its folder, and the options for its process.

    It refuses to run as root. The ordinary user that it then runs as cannot pass through root's
    private folders, so it is handed the folder as an open descriptor.
    """
    if os.geteuid() != 0:
        yield str(folder), {}
        return
    users = {user.pw_name: user for user in pwd.getpwall()}
    user = users.get("postgres") or users["nobody"]
    if folder.stat().st_uid != user.pw_uid:
        for path in (folder, *folder.rglob("*")):
            os.lchown(path, user.pw_uid, user.pw_gid)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        options = {
            "user": user.pw_uid,
            "group": user.pw_gid,
            "extra_groups": [],
            "pass_fds": [descriptor],
        }
        yield f"/proc/self/fd/{descriptor}", options
    finally:
        os.close(descriptor)
