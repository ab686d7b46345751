from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from stepwell.core import limits
from stepwell.core.access import Action, Kind
from stepwell.core.definitions.base import BaseDefinition, Name, Reference
from stepwell.core.errors import Problem
from stepwell.core.jsonvalue import Json
from stepwell.core.model import Model


class PrincipalChoice(Model):
    """Who a job acts as."""

    mode: Literal["inherit", "caller", "serviceAccount"] = "inherit"
    name: Name | None = None
    """The service account, in that mode."""


class JobOptions(Model):
    input: dict[str, Json] = {}
    """What the component reads as `api.input("templateInputs")`."""


class JobTemplate(BaseDefinition):
    """How to run a component: as whom, with what input and within what limits."""

    resource_kind = Kind.JOB_TEMPLATE

    kind: Literal["JobTemplate"]
    component: Name
    component_version: int | None = Field(None, ge=1, lt=2**31)
    """Left out, jobs run the active version."""
    principal: PrincipalChoice = PrincipalChoice()
    timeout: float = Field(300, gt=0, le=limits.CODE_SECONDS)
    memory: int = Field(256, ge=32, le=limits.CODE_MEMORY_MIB)
    """In MiB."""
    options: JobOptions = JobOptions()

    def problems(self) -> Iterator[Problem]:
        if (self.principal.mode == "serviceAccount") != (self.principal.name is not None):
            message = '"mode: serviceAccount" and "name" go together. Give both or neither.'
            yield Problem(("principal",), message)

    def references(self) -> Iterator[Reference]:
        yield Reference(("component",), Kind.COMPONENT, self.component, Action.READ)
        if name := self.principal.name:
            yield Reference(("principal", "name"), Kind.SERVICE_ACCOUNT, name, Action.RUN)
