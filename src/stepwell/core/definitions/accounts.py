"""The definitions of users and service accounts, with their roles, grants and budgets."""

from typing import Annotated, Literal
from uuid import UUID

from pydantic import AfterValidator, Field

from stepwell.core.access import Grant, Kind, Principal, Role
from stepwell.core.base_definition import BaseDefinition
from stepwell.core.model import Model

DEFAULT_JOB_ACCOUNT = "stepwell-jobs"
"""The built-in service account that jobs run as. It has no rights, and cannot be given any."""


def _check_grant(text: str) -> str:
    Grant.parse(text)
    return text


class Budget(Model):
    credits: int = Field(ge=0, lt=2**63)
    per: Literal["day", "month", "ever"] = "month"
    """Days and months begin at midnight UTC."""


class Account(BaseDefinition):
    roles: list[
        Literal["INSTANCE_ADMIN", "AUTOMATION_ADMIN", "AUTOMATION_RUNNER", "AUTOMATION_READ"]
    ] = []
    grants: list[Annotated[str, AfterValidator(_check_grant)]] = []
    """The account's grants, each written as `kind:name-or-glob:read|write|run`."""
    disabled: bool = False
    budget: Budget | None = None
    """The most that the account's AI steps may spend."""

    def principal(self, id_: UUID) -> Principal:
        roles = frozenset(map(Role, self.roles))
        grants = tuple(map(Grant.parse, self.grants))
        return Principal(id_, self.resource_kind, self.name, roles, grants)


class User(Account):
    """A person."""

    resource_kind = Kind.USER

    kind: Literal["User"]
    email: str | None = Field(
        None, pattern=r"^[^\s\x00-\x1f@<>,;:\"()\[\]\\]+@[\w.-]+$", max_length=254
    )
    """The address that notifications go to."""


class ServiceAccount(Account):
    """An identity for programs and unattended work."""

    resource_kind = Kind.SERVICE_ACCOUNT

    kind: Literal["ServiceAccount"]
