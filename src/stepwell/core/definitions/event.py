"""The definition of an event subscription, which may debounce or batch its events."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from stepwell.core.access import Kind
from stepwell.core.conditions.model import Condition, filter_problems
from stepwell.core.errors import Problem
from stepwell.core.events import ENVELOPE, EventType
from stepwell.core.model import Model
from stepwell.core.triggers.targets import Targeted
from stepwell.core.variables.syntax import mentions_in
from stepwell.core.variables.templates import scope_problems

Wait = Annotated[float, Field(gt=0, le=86400)]


class Debounce(Model):
    """Start once, with the last event, when none has come for `seconds`."""

    seconds: Wait
    max_seconds: Wait = 86400
    """The most seconds from the first event to the start."""
    key: str = ""
    """The text that events are grouped by, such as `{{message.customer}}`."""


class Batch(Model):
    """Start once, with a list of events, when there are `size` or `seconds` after the first."""

    size: int = Field(100, ge=1, le=10_000)
    seconds: Wait = 60
    key: str = ""
    """The text that events are grouped by, such as `{{message.customer}}`."""


class Event(Targeted):
    """Subscribes its target to a type of event. Its input is `{type, metadata, message}`."""

    resource_kind = Kind.EVENT

    kind: Literal["Event"]
    type: EventType
    filter: Condition | None = None
    debounce: Debounce | None = None
    batch: Batch | None = None
    recursive: bool = False
    """Whether the subscription also hears platform events that come of work which it started."""

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        yield from filter_problems(self.filter, ENVELOPE, "filter")
        if self.debounce and self.batch:
            yield Problem(("batch",), 'use "debounce" or "batch", not both.')
        for name, grouping in (("debounce", self.debounce), ("batch", self.batch)):
            yield from scope_problems(mentions_in(grouping and grouping.key, name, "key"), ENVELOPE)
