"""Reading a toolset's list of tools from its URL, with the rights of its owner."""

from contextlib import suppress
from dataclasses import replace
from uuid import UUID

from stepwell.adapters.subprocesses.messages import SubprocessLost
from stepwell.core.definitions.toolset import Toolset
from stepwell.core.errors import Failure
from stepwell.core.incidents import IncidentCause
from stepwell.core.jsonvalue import encode
from stepwell.core.masking import Masker
from stepwell.core.notes import Notes
from stepwell.core.phrases import one_line
from stepwell.core.tools.documents import read_document, trimmed
from stepwell.core.tools.http import HttpInput
from stepwell.effects.actor import Actor
from stepwell.effects.services import WorkerServices
from stepwell.effects.tools.base import ToolCall
from stepwell.effects.tools.connections import OpenConnection
from stepwell.effects.tools.http import build_request, status_failure
from stepwell.resources.backend import Backend
from stepwell.resources.change import changing
from stepwell.resources.definitions import store as definitions
from stepwell.resources.definitions.store import Stored
from stepwell.resources.incidents import reporting
from stepwell.resources.tools import store

_READING_SECONDS = 120
_YAML_COST = 16
"""A document may be YAML, which costs many times what JSON of its size does."""


async def read_toolset(backend: Backend, services: WorkerServices, id_: UUID) -> None:
    """Read a toolset's tools, as an errand.

    A failure is stored for whoever asks, and a run that needs the tools tries again.
    """
    async with backend.db.connection() as sql:
        stored = await definitions.get(sql, id_)
    if stored.read_as(Toolset).source_url and not stored.deleted_at:
        with suppress(Failure):
            await read_listing(backend, services, stored)


async def read_listing(backend: Backend, services: WorkerServices, stored: Stored) -> None:
    """Fetch and store a toolset's list of tools. Raises Failure, and reports it as an incident."""
    toolset, owner = (
        stored.read_as(Toolset),
        Actor(backend, services, stored.owner_id, None, Masker()),
    )
    url = str(toolset.source_url)
    try:
        await owner.executor()
        listing = await _fetch(toolset, url, ToolCall(owner, Notes(), timeout=_READING_SECONDS))
    except Failure as failure:
        cause = one_line(owner.masker.brief(str(failure))).rstrip(".")
        failure.args = (f'The tools of "{stored.name}" cannot be read: {cause}.',)
        async with changing(backend) as change:
            await store.put_error(change.sql, stored.id, url, str(failure))
            await reporting.report(
                change, stored.id, IncidentCause.TOOLSET, failure.code, str(failure)
            )
        raise
    async with changing(backend) as change:
        await store.put(change.sql, stored.id, url, listing.decode())
        await reporting.resolve(change, stored.id, IncidentCause.TOOLSET)


async def _fetch(toolset: Toolset, url: str, call: ToolCall) -> bytes:
    """Return the listing as JSON."""
    connection = (
        await OpenConnection.open(call.actor, toolset.connection) if toolset.connection else None
    )
    scrubber = connection.scrubber if connection else Masker()
    request = build_request(HttpInput(url=url), call)
    # A document is often published somewhere else than the service that it describes.
    if connection and (toolset.mcp or connection.covers(request.url)):
        call = replace(call, connection=connection)
    if toolset.mcp:
        from stepwell.effects.tools.mcp import list_mcp_tools

        return encode(scrubber.value(await list_mcp_tools(url, call)))
    if (reply := await call.send(request)).status >= 400:
        raise status_failure(reply, f"{url} answered {reply.status}")
    subprocesses, owner_id = call.actor.backend.subprocesses, call.actor.executor_id
    try:
        size = reply.size * _YAML_COST
        arguments = reply.content, url, scrubber
        return await subprocesses.call(_document_in, *arguments, key=owner_id, size=size)
    except SubprocessLost:
        message = f"the process that read the document at {url} ended, perhaps for lack of memory"
        raise Failure("invalid_document", message) from None


def _document_in(content: bytes, url: str, scrubber: Masker) -> bytes:
    try:
        return encode(scrubber.value(trimmed(read_document(content.decode("utf-8-sig")))))
    except ValueError as error:
        message = f"the document at {url} cannot be used: {error}"
        raise Failure("invalid_document", message, is_permanent=True) from None
