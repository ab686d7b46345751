"""The kept content of a drop, with which it can go through its trigger again."""

import json
from dataclasses import dataclass
from datetime import datetime

from stepwell.adapters.keyring import Keyring
from stepwell.core.jsonvalue import Json, encode
from stepwell.core.masking import Masker


@dataclass(frozen=True)
class Delivery:
    """A provider's request, byte for byte."""

    arrived_at: datetime
    headers: dict[str, str]
    raw: bytes
    items_path: str | None = None
    """The provider's `items` when the positions of its drops were counted."""


@dataclass(frozen=True)
class PolledItem:
    id: str
    """The source's id for the item, which is empty if it had none."""
    event: str
    value: Json


@dataclass(frozen=True)
class PolledPage:
    """The dropped items of one answer to a poll."""

    arrived_at: datetime
    items: list[PolledItem]
    masker: Masker
    """A masker that knows the poll's secrets, which the source may have repeated."""


Arrival = Delivery | PolledPage


def seal(keyring: Keyring, arrival: Arrival) -> bytes:
    """Encrypt a line of JSON about the arrival, followed by its content."""
    about: Json
    if isinstance(arrival, Delivery):
        about, content = {"headers": arrival.headers, "items": arrival.items_path}, arrival.raw
    else:
        content = encode([(item.id, item.event, item.value) for item in arrival.items])
        about = {"secrets": arrival.masker.secrets_in(content)}
    return keyring.seal(encode(about) + b"\n" + content)


def unseal(keyring: Keyring, sealed: bytes, key_id: str, arrived_at: datetime) -> Arrival:
    """Decrypt an arrival. Raises Failure if this process lacks the key."""
    line, _, content = keyring.unseal(sealed, key_id).partition(b"\n")
    about = json.loads(line)
    if "headers" in about:
        return Delivery(arrived_at, about["headers"], content, about["items"])
    masker = Masker()
    masker.learn(*about["secrets"])
    return PolledPage(arrived_at, [PolledItem(*each) for each in json.loads(content)], masker)
