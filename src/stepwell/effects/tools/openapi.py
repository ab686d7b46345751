"""Calling an operation of an OpenAPI document."""

from urllib.parse import urljoin
from uuid import NAMESPACE_URL, uuid4, uuid5

import httpx

from stepwell.core.definitions.toolset import OpenApi
from stepwell.core.errors import Failure, Location
from stepwell.core.file_references import is_file_reference
from stepwell.core.jsonvalue import Json, as_text, encode
from stepwell.core.tools.http import HttpInput
from stepwell.core.tools.marks import FieldKind
from stepwell.core.tools.openapi import FORM, MULTIPART, Operation, is_json
from stepwell.core.tools.serializing import Pairs, encoded, form_of, headers_of, target_of
from stepwell.effects.tools.base import ToolCall
from stepwell.effects.tools.http import call_http, uploads


async def call_operation(
    source: OpenApi, operation: Operation, arguments: dict[str, Json], call: ToolCall
) -> list[Json]:
    url = _server(source, operation, call).rstrip("/") + target_of(operation, arguments)
    headers = {"accept": "application/json, */*;q=0.8", **headers_of(operation, arguments)}
    content = None
    if (body := arguments.get("body")) is not None:
        headers["content-type"], content = await _content(operation, body, call)
    request = {"url": url, "method": operation.method, "headers": headers}
    return await call_http(HttpInput.model_validate(request), call, content)


def _server(source: OpenApi, operation: Operation, call: ToolCall) -> str:
    """Return the URL of the operation's server.

    A relative URL is resolved against the document's own address, or else the connection's.
    """
    origin = source.url or (call.connection.definition.base + "/" if call.connection else "")
    server = source.base_url or urljoin(origin, operation.server)
    if not server.startswith(("http://", "https://")):
        message = (
            f'The document names no server for {operation.name}. Give the toolset a "baseUrl".'
        )
        raise Failure("invalid_url", message, is_permanent=True)
    return server


async def _content(operation: Operation, body: Json, call: ToolCall) -> tuple[str, bytes]:
    """Return the Content-Type and the bytes of a request's body."""
    media_type = operation.media_type or ""
    fields = operation.marks.among({"body": body})
    file_fields = {at[1:2] for at, kind, _ in fields if kind is FieldKind.FILE}
    if () in file_fields:
        [file] = await uploads([body], call)
        return file.mime if "*" in media_type else media_type, file.content
    if isinstance(body, dict) and (file_fields or MULTIPART in media_type):
        return await _multipart(form_of(operation, body), file_fields, call)
    if isinstance(body, dict) and FORM in media_type:
        return media_type, encoded(form_of(operation, body)).encode()
    if is_json(media_type) or not isinstance(body, str):
        return media_type if is_json(media_type) else "application/json", encode(body)
    return "text/plain" if "*" in media_type else media_type, body.encode(errors="replace")


async def _multipart(
    fields: Pairs, file_fields: set[Location], call: ToolCall
) -> tuple[str, bytes]:
    parts: list[tuple[str, tuple[str | None, bytes, str | None]]] = []
    references = []
    for name, value in fields:
        if is_file_reference(value) and (name,) in file_fields:
            references.append((name, value))
        else:
            mime = "application/json" if isinstance(value, dict | list) else None
            parts.append((name, (None, as_text(value).encode(errors="replace"), mime)))
    files = await uploads([reference for _, reference in references], call)
    for (name, _), file in zip(references, files, strict=True):
        parts.append((name, (file.name, file.content, file.mime)))
    # The boundary is the same each time, since a request with the same key must be the same.
    boundary = uuid5(NAMESPACE_URL, call.idempotency_key) if call.idempotency_key else uuid4()
    content_type = f"{MULTIPART}; boundary={boundary.hex}"
    form = httpx.Request("POST", "/", headers={"content-type": content_type}, files=parts)
    return content_type, form.read()
