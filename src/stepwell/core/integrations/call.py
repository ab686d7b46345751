"""What a worker offers to the tool of an integration while that runs."""

import socket
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from typing import Protocol, TypeVar

from stepwell.core.integrations.manifest import ConnectionSettings
from stepwell.core.jsonvalue import Json
from stepwell.core.notes import Notes
from stepwell.core.tools.http import HttpInput

S = TypeVar("S", bound=ConnectionSettings)


class Attachment(Protocol):
    """A file that has been read."""

    @property
    def name(self) -> str: ...
    @property
    def mime(self) -> str: ...
    @property
    def content(self) -> bytes: ...


class ToolCall(Protocol):
    """One call of a tool. Its methods raise Failure, which a tool may let through."""

    @property
    def idempotency_key(self) -> str | None:
        """A key that is the same each time that this call is repeated, and that no other has."""

    @property
    def timeout(self) -> float | None:
        """The step's `timeout` in seconds, if it has one."""

    @property
    def notes(self) -> Notes:
        """The warnings and detail that the step's record shows, even if the call fails."""

    def settings(self, kind: type[S]) -> S:
        """Return the settings of the step's connection, whose kind the tool asked for."""

    async def secret(self, name: str) -> str:
        """Read a secret that the step's connection names. It is masked in all that follows."""

    def connect(
        self, host: str, port: int, timeout: float
    ) -> AbstractAsyncContextManager[socket.socket]:
        """Open a TCP connection through the egress guard, for a client library to use and close.

        The block may take `timeout` seconds, and a network error in it becomes a Failure.
        """

    async def send(self, given: HttpInput, content: bytes | None, *, with_key: bool) -> Json:
        """Make one HTTP request. Tools use this through `request`."""

    async def read_files(self, files: list[Json], limit: int, service: str) -> Sequence[Attachment]:
        """Read the content of files. Tools use this through `read`."""
