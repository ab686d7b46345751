"""What a step that has not settled needs in order to go on."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

from stepwell.core.errors import ErrorInfo
from stepwell.core.jsonvalue import Json


class PinnedAgent(NamedTuple):
    """The revision and the owner that an agent had when a step's try began."""

    version: int
    owner: str


@dataclass
class StepState:
    """A step's progress, which is stored with its record under the names of these fields.

    A run may wait for years, so a field keeps its name and meaning, and a new one has a default.
    """

    tries: int = 1
    """This try's number. A new try keeps only this, `tries_excused`, `due` and `errors`."""
    tries_excused: int = 0
    due: datetime | None = None
    errors: tuple[ErrorInfo, ...] = ()
    deadline: datetime | None = None
    seconds_left: float | None = None
    """What remains of the timeout, which stands still while the step is held back."""
    is_under_way: bool = False
    """Whether an effect that must not repeat has begun."""
    has_waited: bool = False

    # A for_each: its numbers of items, the items that wait, and whether to stop.
    items_in_all: int = 0
    items_begun: int = 0
    items_failed: int = 0
    open_items: tuple[int, ...] = ()
    is_stopping: bool = False
    held_items: tuple[int, ...] = ()
    """The items that are held back before their first effect, which a failure calls off."""

    # A loop: the pass that waits, and the size of what the passes before it have collected.
    open_pass: int = 0
    collected_bytes: int = 0

    # A wait for an event.
    has_looked_back: bool = False

    # An AI step: its agent, and its provider's outage.
    agent: PinnedAgent | None = None
    outages: int = 0
    outage: str | None = None
    ask_again_at: datetime | None = None

    def copy(self) -> "StepState":
        return replace(self)

    def counts(self) -> dict[str, int]:
        """Return how far a for_each or a loop had got when it last waited."""
        if not self.items_in_all:
            return {"passes": self.open_pass} if self.open_pass else {}
        finished = self.items_begun - len(self.open_items) - self.items_failed
        return {"items": self.items_in_all, "finished": finished, "failed": self.items_failed}

    def as_json(self) -> dict[str, Json]:
        """Return the fields that differ from their defaults, of which most steps have none."""
        if vars(self) == _DEFAULTS:
            return {}
        return {
            name: _stored_form(value)
            for name, value in vars(self).items()
            if value != _DEFAULTS[name]
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Json]) -> "StepState":
        return cls(
            **{
                name: _READERS[name](value) if name in _READERS else value
                for name, value in stored.items()
            }
        )


_DEFAULTS = vars(StepState())
_READERS: dict[str, Callable[[Json], Json]] = {
    "due": datetime.fromisoformat,
    "deadline": datetime.fromisoformat,
    "ask_again_at": datetime.fromisoformat,
    "errors": lambda stored: tuple(map(ErrorInfo.from_json, stored)),
    "open_items": tuple,
    "held_items": tuple,
    "agent": PinnedAgent._make,
}


def _stored_form(value: object) -> Json:
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, ErrorInfo):
        return value.as_json()
    return list(map(_stored_form, value)) if isinstance(value, tuple) else value
