"""An inbound delivery's way to a run: signature, event match, items, filter."""

import base64
import binascii
import hmac
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from stepwell.core.conditions.evaluate import holds, missing_fields, why_filtered_out
from stepwell.core.documents.bodies import is_form, parse_form
from stepwell.core.errors import Failure
from stepwell.core.jsonvalue import Json, as_items, as_text, decode
from stepwell.core.masking import Masker
from stepwell.core.notes import Notes
from stepwell.core.triggers.app import AppSource
from stepwell.core.triggers.provider import Poll, Provider, Signature
from stepwell.core.variables.resolver import Unresolved, Variables
from stepwell.core.variables.syntax import parse_path

Stage = Literal["signature", "body", "event", "filter", "duplicate", "start", "poll", "held"]


_PLAIN_ID = re.compile(r"[\w.:-]{1,100}", re.ASCII)
_LARGEST_UNVERIFIED_READ = 64 * 1024


@dataclass(eq=False)
class Dropped(Exception):
    """Why a delivery, or one item, made no run."""

    stage: Stage
    reason: str
    event: str | None = None
    is_held: bool = False
    """Whether an operator has to decide on the item, since the trigger did not turn it down."""
    missing_fields: Sequence[str] = ()
    """The fields that the filter compares, and that the item lacks."""

    def __str__(self) -> str:
        return self.reason

    @property
    def is_for_lack_of_a_field(self) -> bool:
        """Whether the filter got as far as a missing field. Then the reason says so."""
        return any(f"{{{{{each}}}}}" in self.reason for each in self.missing_fields)

    def masked(self, masker: Masker) -> "Dropped":
        event = self.event and masker.text(self.event)
        return replace(self, reason=masker.brief(self.reason), event=event)


@dataclass(frozen=True)
class Match:
    item: Json
    event: str
    key: str | None
    """A key that is the same when the item is delivered again."""


def read_path(path: str | None, **roots: Json) -> Json:
    """Return the value at a path, or None if the path leads nowhere."""
    value = Variables(roots, Notes()).look_up(parse_path(path)) if path else None
    return None if isinstance(value, Unresolved) else value


def verify(
    signature: Signature, secret: str, headers: dict[str, str], body: bytes, now: float
) -> None:
    """Check a delivery's signature, and its timestamp if it has one. Raises Dropped."""
    if not (given := signature.values_in(headers)):
        raise Dropped("signature", f"There is no signature in {signature.header}.")
    timestamps = signature.timestamp.values_in(headers) if signature.timestamp else []
    timestamp = next(iter(timestamps), "")
    variables = Variables({"headers": headers, "timestamp": timestamp}, Notes())
    before = variables.resolve(signature.before_body)
    signed = ("" if isinstance(before, Unresolved) else as_text(before)).encode() + body
    digest = hmac.digest(_key(signature, secret), signed, signature.algorithm)
    expected = digest.hex().encode() if signature.encoding == "hex" else base64.b64encode(digest)
    if not any(hmac.compare_digest(expected, each.encode()) for each in given):
        raise Dropped(
            "signature", "The signature does not match. Is the secret the same on both sides?"
        )
    is_number = timestamp.isascii() and timestamp.isdigit() and len(timestamp) < 20
    if signature.timestamp and (not is_number or abs(now - int(timestamp)) > signature.tolerance):
        raise Dropped(
            "signature", f"The timestamp is more than {signature.tolerance:g} s from this clock."
        )


def _key(signature: Signature, secret: str) -> bytes:
    if signature.key == "text":
        return secret.encode()
    try:
        # An empty key would let anyone sign.
        if key := base64.b64decode(secret.removeprefix("whsec_").encode() + b"=="):
            return key
    except binascii.Error:
        pass
    raise Dropped("signature", "The secret is not base64, as this provider's secrets are.")


def parse_body(provider: Provider, headers: dict[str, str], body: bytes) -> Json:
    """Read a delivery's body as JSON or as a form. Raises Dropped."""
    try:
        if not is_form(headers.get("content-type", ""), body):
            return decode(body)
        fields = parse_form(body)
        inner = fields.get(provider.form_field or "")
        return decode(inner) if isinstance(inner, str) else fields
    except ValueError as error:
        raise Dropped("body", f"The body cannot be read: {error}.", is_held=True) from None


def challenge_answer(provider: Provider, headers: dict[str, str], body: Json) -> Json:
    """Return the answer to the provider's check of the address, or None for any other delivery."""
    variables = Variables({"headers": headers, "body": body}, Notes())
    with suppress(Failure):  # A body that the condition cannot read, such as a batch, is none.
        if provider.challenge and holds(provider.challenge.when, variables):
            return variables.resolve(provider.challenge.respond)
    return None


def matches(
    trigger: AppSource, provider: Provider, headers: dict[str, str], body: Json
) -> list[Match | Dropped]:
    """Return what becomes of each element of a delivery. Raises Dropped if it has none."""
    if not (items := as_items(read_path(provider.items, headers=headers, body=body))):
        raise Dropped("body", f"There are no items at {provider.items}.")
    is_own_id = bool(provider.id and parse_path(provider.id).root == "item")
    signature = provider.signature
    # With no id, a signature that covers a timestamp still tells one request from another.
    stamp = signature and signature.timestamp and headers.get(signature.header.lower())
    results = []
    for position, item in enumerate(items):
        id_ = read_path(provider.id, headers=headers, body=body, item=item)
        if id_ in (None, ""):
            key = as_text([stamp, position]) if stamp else None
        else:
            key = as_text(id_ if is_own_id else [id_, position])
        event = event_of(provider, item, headers=headers, body=body)
        results.append(match(trigger, item, event, key))
    return results


def ids_in(provider: Provider, headers: dict[str, str], body: Json) -> list[str]:
    """Return the provider's id for each element of a delivery, which is empty if it has none."""
    items = as_items(read_path(provider.items, headers=headers, body=body))
    return [as_text(read_path(provider.id, headers=headers, body=body, item=it)) for it in items]


def claimed_id(provider: Provider, headers: dict[str, str], raw: bytes) -> str:
    """Return the id of a delivery that a stranger may have sent, if it is a plain one."""
    body = None
    if len(raw) <= _LARGEST_UNVERIFIED_READ:
        with suppress(Dropped):
            body = parse_body(provider, headers, raw)
    [first, *_] = as_items(read_path(provider.items, headers=headers, body=body)) or [None]
    id_ = as_text(read_path(provider.id, headers=headers, body=body, item=first))
    return id_ if _PLAIN_ID.fullmatch(id_) else ""


def event_of(provider: Provider, item: Json, **roots: Json) -> str:
    names = (as_text(read_path(path, item=item, **roots)) for path in provider.event)
    return ".".join(filter(None, names))


def match(trigger: AppSource, item: Json, event: str, key: str | None) -> Match | Dropped:
    if not trigger.wants(event):
        return Dropped("event", f'It is not among "{trigger.events}".', event)
    try:
        if trigger.filter and (reason := why_filtered_out(trigger.filter, {"item": item})):
            missing = missing_fields(trigger.filter, {"item": item})
            return Dropped("filter", reason, event, missing_fields=missing)
    except Failure as failure:
        return Dropped("filter", str(failure), event, is_held=True)
    return Match(item, event, key)


def id_of_polled(poll: Poll, item: Json) -> str:
    """Return the item's id, or empty text if it has none."""
    return as_text(read_path(poll.id, item=item))


def without_id(path: str) -> Dropped:
    return Dropped(
        "poll", f"An item has no {path}, so it cannot be told from others.", is_held=True
    )
