"""Selects a part of a large value, and pages through its members."""

from collections.abc import Sequence
from itertools import islice
from typing import Literal
from urllib.parse import quote

from stepwell.core import limits
from stepwell.core.errors import NotFound
from stepwell.core.jsonvalue import Json, encode, with_article
from stepwell.core.outline import Span, members_in
from stepwell.core.view import Encoded, View
from stepwell.resources.payloads.bounding import Omissions, Omitted
from stepwell.resources.payloads.documents import Document
from stepwell.resources.payloads.packing import PREVIEW_BYTES

_BRACKETS = {"list": (b"[", b",", b"]"), "object": (b"{", b",", b"}"), "string": (b'"', b"", b'"')}
_EMPTY_KEY = "~2"
_OMISSION_BYTES = 16 * 1024
"""What a member that is left out counts for in a page, which bounds the reads for previews."""


class PayloadPage(View):
    type: Literal["list", "object", "string", "scalar"]
    size: int
    """The bytes of the whole value's JSON."""
    count: int
    """The number of the whole value's items, keys or characters."""
    offset: int
    value: Json
    """Those of them that are on this page. One that is too large for a page is null."""
    omitted: Omissions
    next_offset: int | None
    """The `offset` of the next page, or null if this is the last."""


def keys_in(select: str) -> list[str]:
    """Split a path such as `steps/fetch/output/0`, in which ~1 is a slash and ~0 a tilde."""
    keys = ("" if key == _EMPTY_KEY else key for key in select.split("/") if key)
    return [key.replace("~1", "/").replace("~0", "~") for key in keys]


async def selected(document: Document, keys: Sequence[str]) -> Document:
    """Return the member that these keys and indexes lead to. Raises NotFound."""
    for key in keys:
        outline = document.outline
        if outline.kind == "list" and key.isascii() and key.isdecimal() and len(key) < 20:
            member = await _item(document, int(key))
        else:
            member = await _entry(document, key) if outline.kind == "object" else None
        if member is None:
            found = f"a list of {outline.length:,}" if outline.kind == "list" else outline.kind
            place = found if outline.kind == "list" else with_article(found)
            raise NotFound(f'"select" finds no "{key[:100]}" in {place}.')
        document = member
    return document


async def _item(document: Document, index: int) -> Document | None:
    for span in document.outline.spans:
        if index < span.length:
            if span.inner:
                return document.member(span, span.inner)
            return Document.of(encode((await _members(document, span))[index]))
        index -= span.length
    return None


async def _entry(document: Document, key: str) -> Document | None:
    spans = document.outline.spans
    for span in spans:
        if span.inner and span.key == key:
            return document.member(span, span.inner)
    for span in spans:
        if not span.inner and key in (members := await _members(document, span)):
            return Document.of(encode(members[key]))
    return None


async def _members(document: Document, span: Span) -> Json:
    return members_in(document.outline.kind, await document.read(span.start, span.end))


async def page_of(document: Document, url: str, offset: int, limit: int | None) -> PayloadPage:
    """Return up to `limit` members from the offset on, or fewer if they would overfill a page."""
    outline, count = document.outline, document.outline.length
    whole = {"type": outline.kind, "size": document.size, "count": count, "offset": offset}
    if outline.kind == "scalar":
        value = Encoded((await document.read(0, document.size),))
        return PayloadPage.of(whole, value=value, next_offset=None)
    pieces: list[bytes] = []
    omitted: dict[str, Omitted] = {}
    room, at, stop, span_end = limits.PAGE_BYTES, offset, offset + (limit or count), 0
    for span in outline.spans:
        span_start, span_end = span_end, span_end + span.length
        if span_end <= at:
            continue
        is_too_large = span.end - span.start > limits.PAGE_BYTES
        room -= _OMISSION_BYTES if is_too_large else span.end - span.start
        if at >= stop or room < 0:
            break
        label = b"" if span.key is None else encode(span.key) + b":"
        if not span.inner:
            pieces.append(_some(await _members(document, span), at - span_start, stop - span_start))
        elif is_too_large:
            key = str(at) if span.key is None else span.key
            omitted[key] = await _omitted(document.member(span, span.inner), url, key)
            pieces.append(label + b"null")
        else:
            pieces.append(label + await document.read(span.start, span.end))
        at = min(span_end, stop)
    opening, comma, closing = _BRACKETS[outline.kind]
    value = Encoded((opening, comma.join(pieces), closing))
    return PayloadPage.of(
        whole, value=value, omitted=omitted, next_offset=at if at < count else None
    )


def _some(members: Json, start: int, stop: int) -> bytes:
    """Encode some of a span's members, without their brackets."""
    if isinstance(members, dict):
        return encode(dict(islice(members.items(), start, stop)))[1:-1]
    return encode(members[start:stop])[1:-1]


async def _omitted(member: Document, url: str, key: str) -> Omitted:
    escaped = key.replace("~", "~0").replace("/", "~1") or _EMPTY_KEY
    return Omitted(
        size=member.size,
        count=member.outline.length,
        preview=(await member.read(0, PREVIEW_BYTES)).decode(errors="ignore"),
        url=f"{url}/{quote(escaped, errors='surrogatepass')}",
    )
