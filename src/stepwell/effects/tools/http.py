"""Making one HTTP request, for the `http` tool and for the tools that are built on it."""

import base64
import re
from collections.abc import Sequence
from functools import lru_cache
from urllib.parse import quote, urlencode

import httpx

from stepwell.adapters.egress.messages import Reply, Request
from stepwell.core import cause, limits
from stepwell.core.errors import Failure
from stepwell.core.jsonvalue import Json, as_items, as_text, decode, encode
from stepwell.core.notes import Notes
from stepwell.core.together import off_the_loop
from stepwell.core.tools.base import content_type_in
from stepwell.core.tools.http import HttpInput, file_in_body
from stepwell.effects.files import Attachment, attachments
from stepwell.effects.tools.base import ToolCall

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]")
_FRAMING_HEADERS = ("content-length", "transfer-encoding")
_TRANSIENT_STATUSES = (408, 409, 423, 425, 429)
"""The statuses below 500 that the same request may not get again."""
_UPLOAD_BYTES = 25 * limits.MIB
_parse_url = lru_cache(maxsize=64)(httpx.URL)


async def call_http(given: HttpInput, call: ToolCall, content: bytes | None = None) -> list[Json]:
    """Make one request, and return its answer as an item.

    `content` stands for a body that is neither text nor JSON.
    """
    reply = await reply_to(given, call, content)
    output = [await off_the_loop(lambda: answer_in(reply, call.notes), reply.size)]
    check_status(given, reply, output)
    return output


async def reply_to(given: HttpInput, call: ToolCall, content: bytes | None = None) -> Reply:
    """Make one request, and leave its answer undecoded."""
    call.notes.detail.update(method=given.method, url=given.url)
    if content is None and (reference := file_in_body(given.body, given.headers)):
        [file] = await uploads([reference], call)
        content = file.content
        if not content_type_in(given.headers):
            given = given.model_copy(
                update={"headers": given.headers | {"content-type": file.mime}}
            )
    try:
        request = build_request(given, call, content)
        reply = await call.send(request, given.timeout, follow_redirects=given.follow_redirects)
    except Failure as failure:
        failure.args = (f"{given.method} {given.url} failed: {str(failure).rstrip('.')}.",)
        raise
    call.notes.detail.update(status=reply.status)
    return reply


def answer_in(reply: Reply, notes: Notes) -> dict[str, Json]:
    return {"status": reply.status, "headers": dict(reply.headers.items()), **_body(reply, notes)}


def check_status(given: HttpInput, reply: Reply, output: Sequence[Json] = ()) -> None:
    if reply.status >= 400 and given.fail_on_error:
        raise status_failure(reply, f"{given.method} {given.url} answered {reply.status}.", output)


async def uploads(references: list[Json], call: ToolCall) -> list[Attachment]:
    """Read the files that one request is to carry. Raises Failure."""
    return await attachments(call.actor, call.notes, references, _UPLOAD_BYTES, "an upload")


def status_failure(reply: Reply, message: str, output: Sequence[Json] = ()) -> Failure:
    is_transient = (
        reply.status >= 500 or reply.status in _TRANSIENT_STATUSES or reply.retry_after is not None
    )
    return Failure(
        "http_status",
        message,
        output=output,
        is_permanent=not is_transient,
        retry_after=reply.retry_after or 0,
    )


def build_request(given: HttpInput, call: ToolCall, content: bytes | None = None) -> Request:
    headers = {"user-agent": "Stepwell", "accept": "*/*", "accept-encoding": "gzip"}
    if call.idempotency_key:
        headers["idempotency-key"] = call.idempotency_key
    for name, value in given.headers.items():
        if not _HEADER_NAME.fullmatch(name) or _CONTROL.search(as_text(value).strip()):
            raise Failure(
                "invalid_header", f'the header "{name}" holds a character that HTTP forbids'
            )
        if value is not None and name.lower() not in _FRAMING_HEADERS:
            headers[name.lower()] = as_text(value).strip()
    if call.actor.cause:
        headers[cause.HEADER.lower()] = call.actor.cause.as_header()
    content = _content(given.body, headers) if content is None else content
    try:
        url = address_of(given, call)
        if query := _form(given.query):
            url = url.copy_with(query=b"&".join(filter(None, [url.query, query])))
        if url.userinfo:
            credentials = base64.b64encode(f"{url.username}:{url.password}".encode()).decode()
            call.actor.masker.learn(credentials)
            headers.setdefault("authorization", f"Basic {credentials}")
            url = url.copy_with(userinfo=b"")
        return Request(given.method, url, headers, content or b"")
    except (httpx.InvalidURL, ValueError):
        raise Failure("invalid_url", "the URL is not valid") from None


def address_of(given: HttpInput, call: ToolCall) -> httpx.URL:
    base = call.connection.definition.base if call.connection and given.url[:1] == "/" else ""
    return _parse_url(base + given.url)


def _content(body: Json, headers: dict[str, str]) -> bytes | None:
    if body is None:
        return None
    if isinstance(body, str):
        headers.setdefault("content-type", "text/plain; charset=utf-8")
        return body.encode(errors="replace")
    content_type = headers.setdefault("content-type", "application/json")
    is_form = isinstance(body, dict) and "x-www-form-urlencoded" in content_type.lower()
    return _form(body) if is_form else encode(body)


def _form(fields: dict[str, Json]) -> bytes:
    pairs = [(key, as_text(each)) for key, value in fields.items() for each in as_items(value)]
    return urlencode(pairs, quote_via=quote, errors="replace").encode()


def _body(reply: Reply, notes: Notes) -> dict[str, Json]:
    if not (content := reply.content):
        return {"body": None}
    if re.search(r"[/+]json\s*(;|$)", reply.headers.get("content-type", "").lower()):
        try:
            return {"body": decode(content)}
        except ValueError as error:
            notes.warn(f"The answer is kept as text, because it is not valid JSON: {error}.")
    try:
        return {"body": content.decode(reply.charset or "utf-8")}
    except (ValueError, LookupError):
        return {"body": base64.b64encode(content).decode(), "encoding": "base64"}
