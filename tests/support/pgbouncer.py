"""A real PgBouncer in front of a stack's PostgreSQL."""

import os
import shutil
import socket
import subprocess
from contextlib import contextmanager

from yarl import URL

from tests.support.waiting import until


@contextmanager
def pgbouncer(database_url, folder, settings=()):
    """Yield the URL of the database in each of the pool modes, by mode."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    assert program, "PgBouncer is not installed. `make test` installs it where it can."
    server, modes = URL(database_url), ("session", "transaction", "statement")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    target = f"host={server.host} port={server.port} dbname={server.name}"
    (folder / "users").write_text(f'"{server.user}" "{server.password}"\n')
    (folder / "pgbouncer.ini").write_text(
        "\n".join([
            "[databases]",
            *(f"{mode} = {target} pool_mode={mode}" for mode in modes),
            "[pgbouncer]",
            "listen_addr = 127.0.0.1",
            f"listen_port = {port}",
            "unix_socket_dir =",
            "auth_type = scram-sha-256",
            "auth_file = users",
            "default_pool_size = 40",
            *settings,
        ])
    )  # fmt: skip
    folder.chmod(0o755)
    # It refuses to run as root. Its paths are relative, since `nobody` cannot reach the folder.
    command = [program, *(["--user=nobody"] if os.geteuid() == 0 else []), "pgbouncer.ini"]
    log = folder / "pgbouncer.log"
    with log.open("w") as output, subprocess.Popen(command, cwd=folder, stderr=output) as process:
        try:
            until(lambda: "process up" in log.read_text() or process.poll() is not None)
            assert process.poll() is None, log.read_text()
            yield {mode: str(server.with_port(port).with_path(mode)) for mode in modes}
        finally:
            process.kill()
