"""Giving a file reference the form that a field needs."""

from collections.abc import Sequence
from dataclasses import dataclass

from stepwell.core.jsonvalue import Json
from stepwell.core.notes import Notes
from stepwell.effects.actor import Actor


@dataclass(frozen=True)
class Attachment:
    name: str
    mime: str
    content: bytes


async def attachments(
    actor: Actor, notes: Notes, references: Sequence[Json], limit: int, whose_limit: str
) -> list[Attachment]:
    """`limit` is in bytes, for all of them. `whose_limit` names the service, such as Gmail."""
    raise NotImplementedError


async def public_link(actor: Actor, notes: Notes, reference: Json, *, as_jpeg: bool = False) -> str:
    raise NotImplementedError
