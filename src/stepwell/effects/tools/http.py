"""The `http` tool."""

import base64
import re
from urllib.parse import quote, urlencode

import httpx

from stepwell.adapters.egress.http import Reply
from stepwell.core import cause
from stepwell.core.errors import Failure
from stepwell.core.jsonvalue import Json, as_items, as_text, decode, encode
from stepwell.core.tools.http import HttpInput
from stepwell.effects.tools.base import ToolCall

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_FRAMING_HEADERS = ("content-length", "transfer-encoding")


async def call_http(given: HttpInput, call: ToolCall) -> list[Json]:
    call.notes.detail.update(method=given.method, url=given.url)
    try:
        reply = await call.actor.outside.http.send(
            build_request(given, call),
            timeout=given.timeout,
            follow_redirects=given.follow_redirects,
        )
    except Failure as failure:
        raise Failure(failure.code, f"{given.method} {given.url} failed: {failure}.") from None
    call.notes.detail.update(status=reply.status)
    output = [{"status": reply.status, "headers": dict(reply.headers), **_body(reply, call)}]
    if reply.status >= 400 and given.fail_on_error:
        message = f"{given.method} {given.url} answered {reply.status}."
        raise Failure("http_status", message, output=output)
    return output


def build_request(given: HttpInput, call: ToolCall) -> httpx.Request:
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
    content = _content(given.body, headers)
    try:
        url = httpx.URL(given.url)
        if query := _form(given.query):
            url = url.copy_with(query=b"&".join(filter(None, [url.query, query])))
        if url.userinfo:
            credentials = base64.b64encode(f"{url.username}:{url.password}".encode()).decode()
            call.actor.masker.learn(credentials)
            headers.setdefault("authorization", f"Basic {credentials}")
            url = url.copy_with(userinfo=b"")
        return httpx.Request(
            given.method, url, headers=httpx.Headers(headers, "utf-8"), content=content
        )
    except (httpx.InvalidURL, ValueError):
        raise Failure("invalid_url", "the URL is not valid") from None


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


def _body(reply: Reply, call: ToolCall) -> dict[str, Json]:
    if not reply.content:
        return {"body": None}
    if re.search(r"[/+]json\s*(;|$)", reply.headers.get("content-type", "").lower()):
        try:
            return {"body": decode(reply.content)}
        except ValueError as error:
            call.notes.warn(f"The answer is kept as text, because it is not valid JSON: {error}.")
    try:
        return {"body": reply.content.decode(reply.charset or "utf-8")}
    except (ValueError, LookupError):
        return {"body": base64.b64encode(reply.content).decode(), "encoding": "base64"}
