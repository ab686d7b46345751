"""The `http` tool, which may ask for page after page."""

import hashlib
from dataclasses import dataclass, field, replace

import httpx

from stepwell.adapters.egress.messages import next_link, same_origin, with_parameter
from stepwell.core import limits
from stepwell.core.errors import Failure
from stepwell.core.interpreter.waiting import Waiting
from stepwell.core.jsonvalue import Json, as_text, describe, encode, measure, output_too_large
from stepwell.core.tools.http import HttpInput, PagedHttpInput, Paging
from stepwell.core.triggers.pipeline import read_path
from stepwell.effects.tools.base import ToolCall
from stepwell.effects.tools.http import address_of, call_http


@dataclass
class _Progress:
    """How far paging has come. Its fields are kept, under these names, when it has to wait."""

    onwards: list[Json] = field(default_factory=list)
    """What led to each page after the first."""
    items: list[Json] = field(default_factory=list)
    """The items that no earlier part holds."""
    previous: str | None = None
    """The digest of the last page, by which a service that ignores page numbers is noticed."""
    number_of_items: int = 0
    size: int = 0


async def call_paged(given: PagedHttpInput, call: ToolCall) -> list[Json]:
    if not (paging := given.paging):
        return await call_http(given, call)
    if not (parts := call.parts):
        await _read_pages(given, paging, progress := _Progress(), call)
        return progress.items
    progress = _Progress(**await parts.bookmark() or {})
    pages_kept = len(progress.onwards)
    try:
        await _read_pages(given, paging, progress, call)
    except Waiting:
        if len(progress.onwards) > pages_kept:
            if call.connection:  # It may have other credentials by the end of the wait.
                progress.items = call.connection.scrubber.value(progress.items)
            await parts.keep(progress.items, vars(replace(progress, items=[])))
        raise
    return await parts.items() + progress.items


async def _read_pages(
    request: HttpInput, paging: Paging, progress: _Progress, call: ToolCall
) -> None:
    first = [paging.first_page] if paging.by == "page" else []
    # A parameter's value replaces the one before it, while a URL may be relative to the last.
    for onward in (*first, *progress.onwards[-1 if paging.parameter else 0 :]):
        request = _request_for_page(request, paging, onward, call)
    asked = set(map(as_text, progress.onwards))
    while True:
        number = len(progress.onwards) + 1
        key = call.idempotency_key and f"{call.idempotency_key}-{number}"
        call.pace.may_start_over = bool(call.parts)
        [answer] = await call_http(request, replace(call, idempotency_key=key))
        page = _items_in(answer, paging, number, call)
        onward = _next_page(answer, paging, number, page)
        # The page after the last is asked for too: often only that shows whether there are more.
        if number > paging.max_pages:
            call.notes.detail.update(pages=paging.max_pages, items=progress.number_of_items)
            if page or onward is not None:
                _report_more(paging, call)
            return
        progress.size += measure(page, limits.OUTPUT_BYTES - progress.size)[0]
        if progress.size > limits.OUTPUT_BYTES:
            raise output_too_large()
        progress.items += page
        progress.number_of_items += len(page)
        call.notes.detail.update(pages=number, items=progress.number_of_items)
        digest = hashlib.sha256(encode(page)).hexdigest() if paging.by == "page" else None
        is_repeat = as_text(onward) in asked or (digest and digest == progress.previous)
        if onward is None or (is_repeat and not page):
            return
        if is_repeat:
            message = f'Page {number} leads back to one before it. Check "paging" against the API.'
            raise Failure("paging_failed", message, is_permanent=True)
        asked.add(as_text(onward))
        progress.onwards.append(onward)
        progress.previous = digest
        request = _request_for_page(request, paging, onward, call)


def _items_in(answer: dict[str, Json], paging: Paging, number: int, call: ToolCall) -> list[Json]:
    if isinstance(answer["body"], str):  # It may be a notice of an outage that will pass.
        raise Failure("paging_failed", f"Page {number} is not JSON.", output=[answer])
    page = read_path(paging.items, **answer)
    if page is None and number == 1:
        call.notes.warn(f"The first page has nothing at {paging.items}.")
    if not isinstance(page, list | None):
        message = f'Page {number} has {describe(page)} at {paging.items}. "items" must name a list.'
        raise Failure("paging_failed", message, output=[answer], is_permanent=True)
    return page or []


def _next_page(answer: dict[str, Json], paging: Paging, number: int, page: list[Json]) -> Json:
    """Return the URL, cursor or number of the next page, or None after the last."""
    if paging.by == "page":
        return paging.first_page + number if page else None
    if paging.by == "link":
        return next_link(answer["headers"].get("link", ""))
    onward = read_path(paging.next, **answer)
    return None if onward is False or onward == "" else onward


def _request_for_page(
    request: HttpInput, paging: Paging, onward: Json, call: ToolCall
) -> HttpInput:
    name = paging.parameter
    if name and paging.place == "body":
        if not isinstance(request.body, dict | None):
            message = 'Paging "in: body" needs a "body" that is an object.'
            raise Failure("paging_failed", message, is_permanent=True)
        return request.model_copy(update={"body": {**(request.body or {}), name: onward}})
    try:
        here = address_of(request, call)
        url = with_parameter(here, name, as_text(onward)) if name else here.join(as_text(onward))
    except (httpx.InvalidURL, ValueError):
        raise Failure("invalid_url", "The URL of a page is not valid.") from None
    if not same_origin(here, url):
        message = "The next page is on another host, which must not get this request's headers."
        raise Failure("paging_failed", message, is_permanent=True)
    # A next URL is whole: an API may refuse the first request's filters beside its own token.
    query = {key: value for key, value in request.query.items() if name and key != name}
    return request.model_copy(update={"url": str(url), "query": query})


def _report_more(paging: Paging, call: ToolCall) -> None:
    message = f'There are more pages than the {paging.max_pages} of "maxPages"'
    if paging.on_max_pages == "fail":
        advice = 'Raise it, or set "onMaxPages: warn" to go on with those.'
        raise Failure("too_many_pages", f"{message}. {advice}", is_permanent=True)
    call.notes.detail.update(capReached=True)
    call.notes.warn(f"{message}, and the rest were left out.")
