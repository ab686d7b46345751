"""Running the tool of an integration or a plug-in, which sees a worker only through its call."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any, TypeVar

from stepwell.adapters.egress.http import network_failures
from stepwell.core.errors import ClaimLost, Failure, Refusal
from stepwell.core.integrations import call as public
from stepwell.core.integrations.manifest import ConnectionSettings
from stepwell.core.jsonvalue import Json, as_items, decode, to_text
from stepwell.core.tools.http import HttpInput
from stepwell.effects.files import Attachment, attachments
from stepwell.effects.tools.base import ToolCall
from stepwell.effects.tools.http import call_http

S = TypeVar("S", bound=ConnectionSettings)


async def run_plugin(given: Any, call: ToolCall) -> list[Json]:
    # Stepwell's own tools act only through the gate, but another may use a library of its own.
    if not type(given).__module__.startswith("stepwell."):
        await call.pace.presume_effect()
    await call.confirm()
    offered: public.ToolCall = _PluginCall(call)
    try:
        return as_items(decode(to_text(await given.run(offered))))
    except Failure as failure:
        failure.code = call.actor.masker.text(failure.code)  # It may be a service's own text.
        raise
    except (Refusal, ClaimLost):
        raise
    except asyncio.CancelledError:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        # Nothing has asked the step to stop, so this came from a task of the tool's own. Passed
        # on, it would look like a lost worker, and the effect would be repeated without end.
        raise Failure("tool_failed", "The tool failed: it let out a CancelledError.") from None
    except (Exception, SystemExit) as error:
        raise Failure("tool_failed", f"The tool failed: {type(error).__name__}: {error}") from None


class _PluginCall:
    """The worker's implementation of `stepwell.plugin.ToolCall`, which describes each member."""

    def __init__(self, call: ToolCall) -> None:
        self._call = call
        self.idempotency_key = call.idempotency_key
        self.timeout = call.timeout
        self.notes = call.notes

    def settings(self, kind: type[S]) -> S:
        connected = self._call.connection
        settings = connected.definition.settings if connected else None
        if not isinstance(settings, kind):
            message = (
                f"The tool reads a connection with the settings {kind.__name__}, and has none."
            )
            raise Failure("connection_mismatch", message, is_permanent=True)
        return settings

    async def secret(self, name: str) -> str:
        connected = self._call.connection
        # It is read with the rights of the connection's owner, who has lent only these.
        if not connected or name not in connected.definition.secret_names.values():
            message = "The tool asked for a secret that the step's connection does not name."
            raise Failure("no_access", message, is_permanent=True)
        return await connected.secret(name)

    @asynccontextmanager
    async def connect(self, host: str, port: int, timeout: float) -> AsyncIterator[socket.socket]:
        async with self._call.gate.other_effect(), network_failures(timeout):
            yield await self._call.actor.services.guard.open_socket(host, port)

    async def send(self, given: HttpInput, content: bytes | None, *, with_key: bool) -> Json:
        call = self._call if with_key else replace(self._call, idempotency_key=None)
        [answer] = await call_http(given, call, content)
        return answer

    async def read_files(self, files: list[Json], limit: int, service: str) -> list[Attachment]:
        if not files:
            return []
        return await attachments(self._call.actor, self.notes, files, limit, service)
