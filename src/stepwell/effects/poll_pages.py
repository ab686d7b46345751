"""Reading a polled source, page after page."""

import re
from collections.abc import AsyncIterator
from dataclasses import dataclass
from urllib.parse import urljoin, urlsplit

from stepwell.adapters.egress.messages import next_link
from stepwell.core.errors import Failure
from stepwell.core.jsonvalue import Json, as_text, describe
from stepwell.core.tools.http import HttpInput
from stepwell.core.triggers.pipeline import id_of_polled, read_path
from stepwell.core.triggers.provider import Poll
from stepwell.effects.provider_calls import ProviderCalls

_MOST_PAGES = 1000
_SUCCESS_FLAGS = ("ok", "success")
_ALL_IS_WELL = ("ok", "success", "true", "0", "200", "204")
_VERDICT_KEY = re.compile(r"err.*|.*(error|message|msg)|details?|reason|code|status(_?code)?")
_WORDS = re.compile(r"[^\W\d]{2}\s+[^\W\d]{2}")


@dataclass(frozen=True)
class Page:
    answer: dict[str, Json]
    items: list[Json]


async def pages_of(
    calls: ProviderCalls, poll: Poll, token: str | None, roots: dict[str, Json]
) -> AsyncIterator[Page]:
    """Yield each page of the source. Raises Failure, also if the pages never end."""
    roots = roots | await calls.read_secrets(poll.request, token)

    def request_for(page: Json) -> HttpInput:
        # A poll changes nothing, whatever its method, and its first request has no cursor.
        return calls.fill(poll.request, roots | {"page": page}, only_reads=True)

    first = request = request_for(None)
    asked: set[str] = set()
    previous: list[Json] = []
    for number in range(1, _MOST_PAGES + 1):
        answer = await calls.send(request)
        items = _items_in(answer, poll)
        yield Page(answer, items)
        onward, is_url = _next_page(answer, poll)
        if onward is None:
            return
        if as_text(onward) in asked or (items and items == previous):
            if not items:  # Some sources end by giving the same token again.
                return
            raise Failure(
                "poll",
                f'Page {number} leads back to one before it. Check "nextPage" against the API, '
                "and that the request sends {{page}} where the API reads it.",
            )
        asked.add(as_text(onward))
        previous = items
        request = _at_url(first, request, onward) if is_url else request_for(onward)
    raise Failure("poll", f"The source has more than the limit of {_MOST_PAGES} pages.")


def _items_in(answer: dict[str, Json], poll: Poll) -> list[Json]:
    """Return the items in an answer.

    A source may leave out an empty list, which must be told from a refusal or a wrong path.
    """
    items, body = read_path(poll.items, **answer), answer["body"]
    if isinstance(items, list):
        return items
    if items not in (None, ""):
        raise Failure("poll", f"{poll.items} is {describe(items)} in the answer, not a list.")
    members = body if isinstance(body, dict) else {}
    refusal = Failure("poll", f"The answer has no {poll.items}. It says: {as_text(body)}")
    if answer["status"] >= 400 or members.get("error") or members.get("errors"):
        raise refusal
    for path, value in {"body": body, **{f"body.{key}": members[key] for key in members}}.items():
        if isinstance(value, list) and value and id_of_polled(poll, value[0]):
            message = f'The answer has no {poll.items}. Did you mean "items: {path}"?'
            raise Failure("poll", message)
    claims_success = any(members.get(flag) is True for flag in _SUCCESS_FLAGS)
    if not claims_success and _reports_error("message", body):
        raise refusal
    return []


def _reports_error(key: str, value: Json) -> bool:
    """Tell whether a value is more than the counts and tokens that go with an empty list."""
    if isinstance(value, dict):
        return any(_reports_error(name.lower(), each) for name, each in value.items())
    if isinstance(value, list):
        return any(_reports_error(key, each) for each in value)
    if key in _SUCCESS_FLAGS:
        return value in (False, "false")
    if not value or as_text(value).lower() in _ALL_IS_WELL:
        return False
    if _VERDICT_KEY.fullmatch(key):
        return True
    return isinstance(value, str) and bool(_WORDS.search(value))


def _next_page(answer: dict[str, Json], poll: Poll) -> tuple[Json, bool]:
    """Return what leads to the next page, or None after the last, and whether it is a URL."""
    onward = read_path(poll.next_page, **answer)
    if onward in (None, "", False):
        return None, False
    if onward == answer["headers"].get("link"):
        return next_link(onward), True
    return onward, isinstance(onward, str) and onward.startswith(("http://", "https://", "/"))


def _at_url(first: HttpInput, current: HttpInput, reference: str) -> HttpInput:
    try:
        url = urljoin(current.url, reference)
        is_same_host = urlsplit(url)[:2] == urlsplit(first.url)[:2]
    except ValueError:
        raise Failure("poll", "The URL of the next page is not valid.") from None
    if not is_same_host:
        raise Failure("poll", "The next page is on another host, which gets no credentials.")
    return first.model_copy(update={"url": url, "query": {}})
