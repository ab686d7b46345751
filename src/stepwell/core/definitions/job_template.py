"""The definition of a job template: how a component is run, limited and retried."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from stepwell.core import limits
from stepwell.core.access import Action, Kind
from stepwell.core.backoff import RetryPolicy
from stepwell.core.base_definition import BaseDefinition, Name, Reference
from stepwell.core.buckets import Bucket
from stepwell.core.errors import Problem
from stepwell.core.fairness import Priority
from stepwell.core.jsonvalue import Json
from stepwell.core.model import Model, is_input

Seconds = Annotated[float, Field(gt=0, le=limits.CODE_SECONDS)]
Mebibytes = Annotated[int, Field(ge=32, le=limits.CODE_MEMORY_MIB)]


class PrincipalChoice(Model):
    """Who a job acts as."""

    mode: Literal["inherit", "caller", "serviceAccount"] = "inherit"
    name: Name | None = None
    """The name of the service account, for the mode `serviceAccount`."""

    def problems(self) -> Iterator[Problem]:
        if (self.mode == "serviceAccount") != (self.name is not None):
            message = '"mode: serviceAccount" and "name" go together. Give both or neither.'
            yield Problem(("principal",), message)

    def references(self) -> Iterator[Reference]:
        if self.name:
            yield Reference(("principal", "name"), Kind.SERVICE_ACCOUNT, self.name, Action.RUN)


class Concurrency(Bucket):
    root = "input"

    ttl: float = Field(60, ge=2, le=3600)
    """Seconds after which a job whose worker has gone silent is stopped, and loses its slot."""


class Retry(RetryPolicy):
    bypass_concurrency: bool = False
    """Whether automatic retries run without taking a slot."""
    on_timeout: bool = False
    """Whether a timeout ends as ERROR, and so is retried, instead of EXPIRED."""


class JobOptions(Model):
    input: Annotated[Json, is_input] = None
    """What the component reads as `api.input("templateInputs")`."""
    hide_request: bool = False
    """Whether to keep each job's own input out of history and logs."""
    hide_response: bool = False
    """Whether to keep each job's result out of history and logs."""
    concurrency: Concurrency | None = None
    retry: Retry = Retry(enabled=False)


class JobTemplate(BaseDefinition):
    """How to run a component: as whom, with what input and within what limits."""

    resource_kind = Kind.JOB_TEMPLATE

    kind: Literal["JobTemplate"]
    component: Name
    component_version: int | None = Field(None, ge=1, lt=2**31)
    """The version of the component to run. Left out, jobs run the active version."""
    principal: PrincipalChoice = PrincipalChoice()
    timeout: Seconds = 300
    memory: Mebibytes = 256
    """The memory limit, in MiB."""
    priority: Priority = "normal"
    """How much of busy workers its jobs may take, beside other work."""
    options: JobOptions = JobOptions()

    def problems(self) -> Iterator[Problem]:
        yield from self.principal.problems()
        if isinstance(self.options.input, list):
            yield Problem(("options", "input"), "a template's input must be an object, not a list.")
        yield from (each.under("options", "retry") for each in self.options.retry.problems())

    def references(self) -> Iterator[Reference]:
        yield Reference(("component",), Kind.COMPONENT, self.component, Action.READ)
        yield from self.principal.references()
