"""How another service delivers its events: signatures, names, batches, subscribing and polling."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from stepwell.core.access import Kind
from stepwell.core.base_definition import BaseDefinition
from stepwell.core.conditions.model import Condition, filter_problems
from stepwell.core.errors import Problem
from stepwell.core.jsonvalue import Json
from stepwell.core.model import Model
from stepwell.core.tools.http import ONE_REQUEST
from stepwell.core.variables.syntax import Mention, mentions_in
from stepwell.core.variables.templates import scope_problems

_DELIVERY = ("headers", "body", "item")
_ANSWER = ("headers", "body")
_SETTINGS = ("with", "secrets", "token")


class HeaderPart(Model):
    header: str
    prefix: str = ""
    """What comes before the value. The header may list several, split by `separator`."""
    separator: str = Field(",", min_length=1)

    def values_in(self, headers: dict[str, str]) -> list[str]:
        parts = map(str.strip, headers.get(self.header.lower(), "").split(self.separator))
        return [
            part.removeprefix(self.prefix)
            for part in parts
            if part and part.startswith(self.prefix)
        ]


class Signature(HeaderPart):
    """An HMAC of the body's raw bytes."""

    algorithm: Literal["sha1", "sha256", "sha512"] = "sha256"
    encoding: Literal["hex", "base64"] = "hex"
    key: Literal["text", "base64"] = "text"
    """How the secret is written. One in `base64` may begin with `whsec_`."""
    before_body: str = ""
    """What is signed in front of the body. It may read `timestamp` and `headers`."""
    timestamp: HeaderPart | None = None
    """Where the request has its timestamp, in seconds since 1970."""
    tolerance: float = Field(300, gt=0)


class Challenge(Model):
    """A request that checks the address, and gets an answer instead of a run."""

    when: Condition
    respond: dict[str, Json]


def _request_problems(
    request: dict[str, Json], roots: tuple[str, ...], *location: str
) -> Iterator[Problem]:
    yield from scope_problems(mentions_in(request, *location), (*_SETTINGS, *roots))
    yield from (each.under(*location) for each in ONE_REQUEST.problems(request, has_variables=True))


def _path_problems(
    path: str | None, roots: tuple[str, ...], *location: str | int
) -> Iterator[Problem]:
    return scope_problems([Mention(location, path, is_bare=True)] if path else [], roots)


class Subscribe(Model):
    """The requests that make and cancel a subscription, as the `http` tool takes them."""

    request: dict[str, Json]
    id: str = "body.id"
    """Where the answer has the subscription's id."""
    secret: str | None = None
    """Where the answer has the signing secret, if the provider chooses it."""
    cancel: dict[str, Json]

    def problems(self) -> Iterator[Problem]:
        yield from _request_problems(self.request, ("url", "secret", "events"), "request")
        yield from _request_problems(self.cancel, ("id",), "cancel")
        yield from _path_problems(self.id, _ANSWER, "id")
        yield from _path_problems(self.secret, _ANSWER, "secret")


class Poll(Model):
    request: dict[str, Json]
    """The request, as the `http` tool takes it. It may read `cursor` and `page`."""
    every: int = Field(60, ge=1, le=86400)
    items: str = "body"
    id: str = "item.id"
    """What tells one item from another. An item whose id was seen makes no run."""
    cursor: str | None = None
    """The cursor's path.

    Under `item`, a time or number whose highest value is kept. Under `body`, a token.
    """
    lookback: float = Field(900, ge=0, le=365 * 86400)
    """How far behind the highest value to ask again, for items that show up late."""
    next_page: str | None = None
    existing: Literal["skip", "run"] = "skip"
    """What the first poll does with items from before the trigger was saved."""

    def problems(self) -> Iterator[Problem]:
        yield from _request_problems(self.request, ("cursor", "page"), "request")
        yield from _path_problems(self.items, _ANSWER, "items")
        yield from _path_problems(self.id, ("item",), "id")
        yield from _path_problems(self.cursor, _DELIVERY, "cursor")
        yield from _path_problems(self.next_page, _ANSWER, "nextPage")


class Provider(BaseDefinition):
    """A template for app triggers."""

    resource_kind = Kind.PROVIDER

    kind: Literal["Provider"]
    signature: Signature | None = None
    """How deliveries are signed. Without a signature, the provider can only be polled."""
    challenge: Challenge | None = None
    form_field: str | None = None
    """The field of a form that holds the JSON, if the provider sends it so."""
    items: str = "body"
    """Where a delivery has its items. A list there is a batch, and anything else is one item."""
    event: list[str] = []
    """Paths whose values, joined with dots, name an item's event."""
    id: str | None = None
    """The path of what is the same in a redelivery."""
    defaults: dict[str, Json] = {}
    """The default values for a trigger's `with`."""
    subscribe: Subscribe | None = None
    poll: Poll | None = None

    def problems(self) -> Iterator[Problem]:
        if self.signature:
            signed = mentions_in(self.signature.before_body, "signature", "beforeBody")
            yield from scope_problems(signed, ("timestamp", "headers"))
        if self.challenge:
            yield from filter_problems(self.challenge.when, _ANSWER, "challenge", "when")
            yield from scope_problems(
                mentions_in(self.challenge.respond, "challenge", "respond"), _ANSWER
            )
        yield from _path_problems(self.items, _ANSWER, "items")
        yield from _path_problems(self.id, _DELIVERY, "id")
        for index, path in enumerate(self.event):
            yield from _path_problems(path, _DELIVERY, "event", index)
        for key, part in (("subscribe", self.subscribe), ("poll", self.poll)):
            yield from (problem.under(key) for problem in (part.problems() if part else ()))
