from dataclasses import dataclass

from stepwell.core.notes import Notes
from stepwell.effects.actor import Actor


@dataclass(frozen=True)
class ToolCall:
    """What a tool is given besides its input."""

    actor: Actor
    notes: Notes
    idempotency_key: str | None = None
    """The same each time that this call is repeated, and different from every other call's."""
