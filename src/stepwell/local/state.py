"""The data directory, which holds what the stack remembers between starts."""

import json
import os
import secrets
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from stepwell.adapters.keyring import new_key
from stepwell.core.errors import SetupError

# These lie below the range of outgoing connections, which could take a port before its server does.
_PORTS = range(20000, 32000)
_USUAL_API_PORT = 8470


@dataclass
class State:
    folder: Path
    database_password: str
    encryption_key: str
    ports: dict[str, int]
    api_key: str | None = None

    @classmethod
    @contextmanager
    def locked(cls, folder: Path) -> Iterator["State"]:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock = FileLock(folder / "lock").acquire(timeout=1)
        except Timeout:
            raise SetupError(f"Stepwell is already running on {folder}.") from None
        except OSError as error:
            raise SetupError(f"Cannot keep data in {folder}: {error.strerror}.") from None
        with lock:
            file = folder / "state.json"
            if file.exists():
                yield cls(folder.resolve(), **json.loads(file.read_text()))
            else:
                yield cls(folder.resolve(), secrets.token_hex(16), new_key(), {})

    def pick_ports(self, api_listener: socket.socket | None) -> socket.socket:
        """Choose each server's port, and return the API's socket.

        The ports of the last start are kept where they are free, so that clients and workers find
        their way back.
        """
        api_listener = api_listener or _listener(self.ports.get("api", _USUAL_API_PORT))
        self.ports["api"] = api_listener.getsockname()[1]
        with ExitStack() as held:
            for name in ("postgres", "temporal", "temporalHttp", "temporalUi", "grpc"):
                self.ports[name] = held.enter_context(
                    _listener(self.ports.get(name))
                ).getsockname()[1]
        self.save()
        return api_listener

    def save(self) -> None:
        fields = {key: value for key, value in vars(self).items() if key != "folder"}
        self.write("state.json", json.dumps(fields, indent=2))

    def write(self, name: str, text: str) -> None:
        """Write a file that only its owner may read, whole or not at all."""
        draft = self.folder / f"{name}.new"
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
            file.write(f"{text}\n")
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.folder / name)

    @property
    def database_url(self) -> str:
        return f"postgresql://stepwell:{self.database_password}@127.0.0.1:{self.ports['postgres']}/postgres"

    @property
    def temporal_ui_url(self) -> str:
        return f"http://127.0.0.1:{self.ports['temporalUi']}"

    @property
    def temporal_address(self) -> str:
        return f"127.0.0.1:{self.ports['temporal']}"


def _listener(wanted: int | None) -> socket.socket:
    for port in filter(None, (wanted, *(secrets.choice(_PORTS) for _ in range(100)))):
        with suppress(OSError):
            return socket.create_server(("127.0.0.1", port))
    raise SetupError("No port on 127.0.0.1 is free.")
