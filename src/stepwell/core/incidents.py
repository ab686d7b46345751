"""Incidents: how work that nobody attends says that it is failing."""

from dataclasses import dataclass
from enum import StrEnum

from stepwell.core import limits
from stepwell.core.access import Kind

REPAIR = "repair"
"""The kind of an incident about one of the reconciler's repairs, which no definition describes."""


class IncidentCause(StrEnum):
    """What is failing. A subject has at most one open incident for each."""

    POLL = "poll"
    APP_SUBSCRIPTION = "app_subscription"
    SIGNING_SECRET = "signing_secret"
    SIGNATURE = "signature"
    FILTER = "filter"
    HELD = "held"
    FIRING = "firing"
    MISSED = "missed"
    EVENT_TARGET = "event_target"
    HANDLER = "handler"
    CYCLE = "cycle"
    TOOLSET = "toolset"
    CONNECTION = "connection"
    DESTINATION = "destination"
    BUCKET = "bucket"
    REPAIR = "repair"

    @property
    def needs_operator(self) -> bool:
        """Whether work was left undone, which no later success makes up for."""
        return self in (
            IncidentCause.HELD,
            IncidentCause.MISSED,
            IncidentCause.CYCLE,
            IncidentCause.SIGNATURE,
        )

    @property
    def headline(self) -> str:
        return _HEADLINES[self]

    @property
    def ending(self) -> str:
        """What resolves the incident, other than someone doing so by hand."""
        return _ENDINGS.get(self, "By itself, at the next success")


_ENDINGS = {
    IncidentCause.SIGNATURE: "When one of the deliveries passes in a replay, or is discarded",
    IncidentCause.FILTER: "When an item has the filter's fields, or passes it",
    IncidentCause.HELD: "When the last held item is replayed or discarded",
    IncidentCause.MISSED: "When the missed times are backfilled",
    IncidentCause.CYCLE: "When someone resolves it",
}

_HEADLINES = {
    IncidentCause.POLL: "A poll is failing",
    IncidentCause.APP_SUBSCRIPTION: "An app subscription is failing",
    IncidentCause.SIGNING_SECRET: "Deliveries cannot be verified",
    IncidentCause.SIGNATURE: "Deliveries fail their signature check",
    IncidentCause.FILTER: "A trigger's filter reads a field that no item has",
    IncidentCause.HELD: "Items are held",
    IncidentCause.FIRING: "A schedule cannot start its target",
    IncidentCause.MISSED: "A schedule has missed a time",
    IncidentCause.EVENT_TARGET: "A subscription cannot start its target",
    IncidentCause.HANDLER: "A failure handler is failing",
    IncidentCause.CYCLE: "A cycle was stopped",
    IncidentCause.TOOLSET: "A toolset cannot be read",
    IncidentCause.CONNECTION: "A connection cannot sign in",
    IncidentCause.DESTINATION: "A webhook destination is failing",
    IncidentCause.BUCKET: "Work is stuck behind a full bucket",
    IncidentCause.REPAIR: "A repair is failing",
}


@dataclass(frozen=True)
class Subject:
    """What an incident is about, where that is not a definition."""

    kind: str
    name: str

    @classmethod
    def destination(cls, host: str) -> "Subject":
        return cls(Kind.WEBHOOK, host[: limits.HOST_CHARACTERS])

    @classmethod
    def repair(cls, name: str) -> "Subject":
        return cls(REPAIR, name)
