"""Why an execution started, and the chain of executions behind it."""

import re
from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from uuid import UUID

from stepwell.core.errors import Invalid
from stepwell.core.jsonvalue import Json

HEADER = "Stepwell-Cause"
MANUAL_RETRY = "manual-retry"
_HEADER_VALUE = re.compile(
    r"(run|job|delivery):([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12});depth=(\d{1,6})"
)
_EXECUTIONS = ("run", "job", "delivery", "event")


@dataclass(frozen=True)
class Chain:
    """What has led to an execution, as far as it is needed to tell a cycle from fan-out."""

    root_id: UUID
    """The first execution, which all branches share."""
    through: tuple[UUID, ...] = ()
    """The automations, templates, agents and subscriptions on the way, in order."""
    failures: int = 0
    """How many events on the way told of a failure."""

    @property
    def latest(self) -> UUID | None:
        return self.through[-1] if self.through else None

    def entering(self, *definition_ids: UUID | None) -> "Chain":
        added = filter(None, definition_ids)
        return replace(self, through=tuple(dict.fromkeys([*self.through, *added])))

    @classmethod
    def joined(cls, chains: Sequence["Chain"]) -> "Chain":
        """Return the chain of work that several events start together.

        The longest chain gives the root.
        """
        longest = max(chains, key=lambda each: len(each.through))
        merged = longest.entering(*(id_ for each in chains for id_ in each.through))
        return replace(merged, failures=max(each.failures for each in chains))

    def as_json(self) -> Json:
        through = list(map(str, self.through))
        return {"root": str(self.root_id), "through": through, "failures": self.failures}

    @classmethod
    def from_json(cls, stored: Json) -> "Chain":
        return cls(UUID(stored["root"]), tuple(map(UUID, stored["through"])), stored["failures"])


@dataclass(frozen=True)
class Cause:
    type: str
    """The kind of cause, such as `api`, `schedule`, `event` or `job`. docs/api.md lists them."""
    id: UUID | None = None
    depth: int = 0
    """The depth of whatever starts for this cause."""
    asked_by: UUID | None = None
    """The execution whose request this is, where `type` and `id` name something else."""
    chain: Chain | None = None
    """The parent's chain, if it is at hand. Otherwise it is looked up."""
    subscription_id: UUID | None = None
    """The subscription that is starting its target."""

    @property
    def parent_id(self) -> UUID | None:
        """The execution whose chain this continues."""
        return self.id if self.type in _EXECUTIONS else self.asked_by

    def shown_as(self, type_: str, id_: UUID | None = None) -> "Cause":
        """Return a cause at the same place in the same chain, which history shows as this type."""
        return Cause(type_, id_, self.depth, asked_by=self.parent_id)

    def retrying(self, id_: UUID, depth: int) -> "Cause":
        """Return the cause of a manual retry.

        A retry is as deep as what it retries, or deeper if other work has asked for it.
        """
        return replace(self.shown_as(MANUAL_RETRY, id_), depth=max(depth, self.depth))

    def as_header(self) -> str:
        """Return the header for outbound requests, which keeps a chain counted across HTTP."""
        return f"{self.type}:{self.id};depth={self.depth}"

    @classmethod
    def from_header(cls, value: str | None) -> "Cause":
        if value is None:
            return cls("api")
        if not (match := _HEADER_VALUE.fullmatch(value)):
            raise Invalid(f"The {HEADER} header must look like run:ID;depth=N.")
        return cls(match[1], UUID(match[2]), int(match[3]))


_BY_API = Cause("api")
REQUEST_CAUSE = ContextVar("request_cause", default=_BY_API)
"""The cause of the request being answered, for the events that its changes may raise."""
