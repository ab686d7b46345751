"""Who may do what: roles, ownership and grants. Whatever is not allowed here is denied."""

import re
from dataclasses import dataclass, replace
from enum import StrEnum
from fnmatch import fnmatchcase
from itertools import product
from uuid import UUID

from stepwell.core.errors import Forbidden
from stepwell.core.phrases import suggest


class Role(StrEnum):
    INSTANCE_ADMIN = "INSTANCE_ADMIN"
    AUTOMATION_ADMIN = "AUTOMATION_ADMIN"
    AUTOMATION_RUNNER = "AUTOMATION_RUNNER"
    AUTOMATION_READ = "AUTOMATION_READ"


class Action(StrEnum):
    READ = "read"
    WRITE = "write"
    RUN = "run"


class Kind(StrEnum):
    """The kinds of named resource, as grants and the command line spell them."""

    USER = "user"
    SERVICE_ACCOUNT = "service-account"
    INSTANCE_POLICY = "instance-policy"
    SECRET = "secret"
    COMPONENT = "component"
    JOB_TEMPLATE = "job-template"
    PROVIDER = "provider"
    CONNECTION = "connection"
    """The action `run` is the right to use a connection."""
    TOOLSET = "toolset"
    DATABASE = "database"
    PROJECT = "project"
    AUTOMATION = "automation"
    AGENT = "agent"
    """The action `run` is the right to use an agent, in a step or by itself."""
    SCHEDULE = "schedule"
    EVENT = "event"
    EVENT_TYPE = "event-type"
    """`write` publishes events of a type, `run` subscribes to them, and `read` sees history."""
    WEBHOOK = "webhook"
    """A webhook is named by the host that it goes to."""
    STORAGE = "storage"
    """A stored file is named by its path."""

    @property
    def is_account(self) -> bool:
        return self in (Kind.USER, Kind.SERVICE_ACCOUNT)

    @property
    def is_for_instance_admins(self) -> bool:
        """Whether changing this kind hands out rights, so that no grant or ownership will do."""
        return self.is_account or self is Kind.INSTANCE_POLICY

    @property
    def noun(self) -> str:
        return self.replace("-", " ")

    @classmethod
    def parse(cls, text: str) -> "Kind":
        """Read the name of a kind, spelt as `job-template`, `jobTemplate` or `JobTemplate`."""
        for kind in cls:
            if kind.replace("-", "") == re.sub("[-_]", "", text).lower():
                return kind
        raise ValueError(f'unknown kind "{text}".{suggest(text, cls)}')


_DEFINED = (
    Kind.COMPONENT,
    Kind.JOB_TEMPLATE,
    Kind.PROVIDER,
    Kind.TOOLSET,
    Kind.AUTOMATION,
    Kind.SCHEDULE,
    Kind.EVENT,
)
_WITH_HISTORY = (*_DEFINED, Kind.AGENT, Kind.EVENT_TYPE, Kind.WEBHOOK)
_READING = set(product(_WITH_HISTORY, [Action.READ]))
_ROLE_RIGHTS = {
    Role.INSTANCE_ADMIN: set(product(Kind, Action)),
    Role.AUTOMATION_ADMIN: {
        *product((*_WITH_HISTORY, Kind.STORAGE, Kind.DATABASE, Kind.PROJECT), Action),
        *product([Kind.CONNECTION], [Action.READ, Action.WRITE]),
        (Kind.INSTANCE_POLICY, Action.READ),
    },
    Role.AUTOMATION_RUNNER: _READING | set(product(_DEFINED, [Action.RUN])),
    Role.AUTOMATION_READ: _READING,
}
_ADMINISTRATIVE = frozenset({Role.INSTANCE_ADMIN, Role.AUTOMATION_ADMIN})


@dataclass(frozen=True)
class Resource:
    kind: Kind
    name: str
    owner_id: UUID | None = None
    shared: frozenset[Action] = frozenset()
    """The actions that every account of the organization may take on the resource."""

    def __str__(self) -> str:
        return f"{self.kind}/{self.name}"


@dataclass(frozen=True)
class Grant:
    kind: Kind
    pattern: str
    action: Action

    @classmethod
    def parse(cls, text: str) -> "Grant":
        if not (match := re.fullmatch(r"([^:]+):([\w./ *?-]{1,1024}):([^:]+)", text)):
            raise ValueError(
                f'"{text}" is not a grant. Write kind:name:action, as in secret:ledger-*:read.'
            )
        if match[3] not in list(Action):
            raise ValueError(f'unknown action "{match[3]}".{suggest(match[3], Action)}')
        grant = cls(Kind.parse(match[1]), match[2], Action(match[3]))
        if grant.kind.is_for_instance_admins and grant.action is Action.WRITE:
            raise ValueError(f"only INSTANCE_ADMIN changes a {grant.kind.noun}: it is not granted.")
        return grant

    def __str__(self) -> str:
        return f"{self.kind}:{self.pattern}:{self.action}"

    def allows(self, action: Action, resource: Resource) -> bool:
        # Reading a secret means using its value, which setting it does not earn.
        implied = action is Action.READ and self.kind is not Kind.SECRET
        return (
            self.kind is resource.kind
            and (self.action is action or implied)
            # As a resource's name, "*" stands for all of them, which "?" does not cover.
            and (
                self.pattern == "*"
                if resource.name == "*"
                else fnmatchcase(resource.name, self.pattern)
            )
        )


@dataclass(frozen=True)
class Principal:
    """An account with its rights as they are now."""

    id: UUID
    kind: Kind
    name: str
    roles: frozenset[Role] = frozenset()
    grants: tuple[Grant, ...] = ()

    @property
    def is_instance_admin(self) -> bool:
        return Role.INSTANCE_ADMIN in self.roles

    @property
    def is_admin(self) -> bool:
        return bool(self.roles & _ADMINISTRATIVE)

    def as_executor(self) -> "Principal":
        """Return the rights of a run or job that acts as this account."""
        return replace(self, roles=self.roles - _ADMINISTRATIVE)

    def as_onlooker(self) -> "Principal":
        """Return the rights with which this account sees others' runs of an agent.

        Those runs act with others' rights, so a grant of `run` does not reveal them.
        """
        return replace(self, grants=tuple(g for g in self.grants if g.action is not Action.RUN))

    def may_all(self, action: Action, kind: Kind) -> bool:
        return any((kind, action) in _ROLE_RIGHTS[role] for role in self.roles)

    def may(self, action: Action, resource: Resource) -> bool:
        """Say whether the action is allowed. On an account, `run` is the right to act as it."""
        if resource.kind.is_for_instance_admins:
            is_self = (resource.kind, resource.name) == (self.kind, self.name)
            inherent = is_self and action is Action.RUN
        else:
            inherent = resource.owner_id == self.id or action in resource.shared
        return (
            inherent
            or self.may_all(action, resource.kind)
            or any(grant.allows(action, resource) for grant in self.grants)
        )

    def patterns(self, action: Action, kind: Kind) -> list[str]:
        """Return the patterns of the names on which the account's grants allow the action."""
        return [
            each.pattern
            for each in self.grants
            if each.allows(action, Resource(kind, each.pattern))
        ]

    def require(self, action: Action, resource: Resource) -> None:
        if self.may(action, resource):
            return
        needs = f"the grant {resource.kind}:{resource.name}:{action}"
        verb = str(action)
        if resource.kind.is_account and action is Action.RUN:
            verb = "act as"
        elif resource.kind.is_for_instance_admins and action is Action.WRITE:
            needs = "the role INSTANCE_ADMIN"
        raise Forbidden(
            f'"{self.name}" may not {verb} {resource.kind.noun} "{resource.name}". '
            f"That needs {needs}."
        )

    def require_instance_admin(self, purpose: str) -> None:
        if not self.is_instance_admin:
            raise Forbidden(f'"{self.name}" needs the role INSTANCE_ADMIN to {purpose}.')
