"""The step that waits for a duration, a time or an event."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Literal

from stepwell.core import limits
from stepwell.core.conditions.model import Condition, filter_problems
from stepwell.core.conversions import to_instant, to_number
from stepwell.core.errors import Failure, Problem
from stepwell.core.events import ENVELOPE, EventType
from stepwell.core.jsonvalue import Json
from stepwell.core.model import Model
from stepwell.core.steps.base import TIMEOUT, Branching, EffectStep, Flow
from stepwell.core.steps.entry import Entry, Family
from stepwell.core.variables.resolver import Unresolved, Variables
from stepwell.core.variables.strictly import first_gap
from stepwell.core.variables.syntax import Mention, holds_variable, mentions_in
from stepwell.core.variables.templates import scope_problems

RECEIVED = "received"
_SECONDS = '"seconds" must be a number, from 0 to ten years\' worth.'
_UNTIL = '"until" must be a time from 1970 to 2999, such as 2027-01-31T09:30:00Z.'
_YEAR_3000 = datetime(3000, 1, 1, tzinfo=UTC).timestamp()


class AwaitedEvent(Model):
    type: EventType
    match: dict[str, Json] = {}
    """Paths in the event and the values that they must have: `message.order: "{{trigger.id}}"`."""
    filter: Condition | None = None
    """A condition on `type`, `metadata` and `message` alone."""


class WaitStep(EffectStep):
    """Waits for a duration, a time or an event, and holds no worker meanwhile."""

    times_itself = True
    entry = Entry(
        label="Wait",
        family=Family.WAITING,
        about="For a while, until a time, or for an event",
        guide=(
            "one of `seconds`, `until` (a time) or `event` (`{type, match}`; branches `received`, "
            "`timeout`)."
        ),
        blank={"seconds": 60},
    )
    branching = Branching((RECEIVED, TIMEOUT), only_with=("event",), is_first_usual=True)

    type: Literal["wait"]
    seconds: Json = None
    until: str | None = None
    event: AwaitedEvent | None = None

    @property
    def acts(self) -> bool:
        return False

    @property
    def flow(self) -> Flow:
        return Flow.NEW if self.event else Flow.SAME

    @property
    def awaits_event(self) -> bool:
        return self.event is not None

    @property
    def needs_stand_in(self) -> bool:
        return self.awaits_event

    def mentions(self) -> Iterator[Mention]:
        yield from mentions_in(self.seconds, "seconds")
        yield from mentions_in(self.until, "until")
        yield from mentions_in(self.event and self.event.match, "event", "match")

    def problems(self) -> Iterator[Problem]:
        if [self.seconds, self.until, self.event].count(None) != 2:
            yield Problem((), 'give exactly one of "seconds", "until" or "event".')
        elif self.event:
            paths = [
                Mention(("event", "match", key), key, is_bare=True) for key in self.event.match
            ]
            yield from scope_problems(paths, ENVELOPE)
            yield from filter_problems(self.event.filter, ENVELOPE, "event", "filter")
        elif self.timeout:
            yield Problem(("timeout",), 'only a wait for an "event" takes a "timeout".')
        elif not holds_variable(given := self.seconds if self.until is None else self.until):
            try:
                self._end(given, datetime.now(UTC))
            except Failure as failure:
                yield Problem(("seconds" if self.until is None else "until",), str(failure))

    def request(self, variables: Variables) -> Json:
        if not self.event:
            return variables.resolve(
                self.model_dump(include={"seconds", "until"}, exclude_none=True)
            )
        match = {path: variables.resolve_wholly(each) for path, each in self.event.match.items()}
        for path, value in match.items():
            gap = first_gap(self.event.match[path], variables)
            if gap or value is None or isinstance(value, Unresolved):
                message = (
                    f"There is no value to match {path} with, so no event could end this wait."
                )
                cause = f" {gap}." if gap else ""
                raise Failure("invalid_arguments", message + cause, is_permanent=True)
        return {"type": self.event.type, "match": match}

    def due_at(self, variables: Variables, began: datetime) -> datetime:
        """Return when a wait that is not for an event ends. Raises Failure."""
        given = self.seconds if self.until is None else self.until
        return self._end(variables.resolve_wholly(given), began)

    def _end(self, given: Json, began: datetime) -> datetime:
        if self.until is None:
            if (seconds := to_number(given)) is not None and 0 <= seconds <= limits.WAIT_SECONDS:
                return began + timedelta(seconds=float(seconds))
        elif (instant := to_instant(given)) is not None and 0 <= instant < _YEAR_3000:
            return datetime.fromtimestamp(float(instant), UTC)
        message = _SECONDS if self.until is None else _UNTIL
        raise Failure("invalid_arguments", message, is_permanent=True)
