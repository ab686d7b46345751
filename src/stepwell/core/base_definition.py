"""The base class of all definitions, and the references between them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, ClassVar

from pydantic import AfterValidator, WithJsonSchema

from stepwell.core.access import Action, Kind, Resource
from stepwell.core.errors import Location, Problem
from stepwell.core.model import Model

NAME_PATTERN = r"^[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}$"


def check_name(name: str) -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise ValueError(
            'a name is up to 100 letters, digits, "_", "-" and ".", such as nightly-export.'
        )
    return name


Name = Annotated[
    str, AfterValidator(check_name), WithJsonSchema({"type": "string", "pattern": NAME_PATTERN})
]


@dataclass(frozen=True)
class Reference:
    """Another definition that this one needs, and what its author must be allowed to do with it."""

    location: Location
    kind: Kind
    name: str
    action: Action
    is_optional: bool = False
    """If no such definition exists, an integration has the name, and that is used."""

    def under(self, *prefix: str | int) -> "Reference":
        return replace(self, location=(*prefix, *self.location))


class BaseDefinition(Model):
    resource_kind: ClassVar[Kind]

    kind: str
    name: Name
    owner: Name | None = None
    """The account that owns the definition. Left out, the owner stays, or is whoever creates it."""
    description: str | None = None
    version: int | None = None
    """The version token of the definition as it was read. If it is stale, the save is refused."""

    @property
    def resource(self) -> Resource:
        return Resource(self.resource_kind, self.name)

    @property
    def shared_actions(self) -> frozenset[Action]:
        """The actions that the owner lets every account take on the definition."""
        return frozenset()

    def problems(self) -> Iterator[Problem]:
        """Yield the mistakes that the types of its fields do not rule out."""
        return iter(())

    def references(self) -> Iterator[Reference]:
        return iter(())
