from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from stepwell.core import limits
from stepwell.core.access import Action, Kind
from stepwell.core.backoff import backoff
from stepwell.core.definitions.base import BaseDefinition, Name, Reference
from stepwell.core.errors import Invalid, Problem
from stepwell.core.jsonvalue import Json
from stepwell.core.model import Model, is_input
from stepwell.core.notes import Notes
from stepwell.core.variables.resolver import Variables
from stepwell.core.variables.syntax import Path, parse_text

Seconds = Annotated[float, Field(gt=0, le=limits.CODE_SECONDS)]
Mebibytes = Annotated[int, Field(ge=32, le=limits.CODE_MEMORY_MIB)]


class PrincipalChoice(Model):
    """Who a job acts as."""

    mode: Literal["inherit", "caller", "serviceAccount"] = "inherit"
    name: Name | None = None
    """The service account, in that mode."""

    def problems(self) -> Iterator[Problem]:
        if (self.mode == "serviceAccount") != (self.name is not None):
            message = '"mode: serviceAccount" and "name" go together. Give both or neither.'
            yield Problem(("principal",), message)

    def references(self) -> Iterator[Reference]:
        if self.name:
            yield Reference(("principal", "name"), Kind.SERVICE_ACCOUNT, self.name, Action.RUN)


def _check_key(key: str) -> str:
    for part in parse_text(key):
        if isinstance(part, Path) and part.root != "input":
            raise ValueError(
                f'a key can read only the job\'s input, as in "{{{{input.{part.text}}}}}".'
            )
    return key


class Concurrency(Model):
    key: Annotated[str, Field(min_length=1, max_length=200), AfterValidator(_check_key)]
    """Jobs of any template with the same key share a bucket. It may hold `{{input.PATH}}`."""
    limit: int = Field(1, ge=1, le=10_000)
    """A job starts only when its bucket holds fewer than this."""
    ttl: float = Field(60, ge=2, le=3600)
    """Seconds after which a job whose worker has gone silent is stopped, and loses its slot."""

    def key_for(self, input_: Json) -> str:
        """An empty value is refused too, or the jobs that lack one would all share a bucket."""
        variables, key = Variables({"input": input_ or {}}, Notes()), ""
        for part in parse_text(self.key):
            text = part if isinstance(part, str) else variables.text_of(part)
            if isinstance(part, Path) and not text:
                raise Invalid(f"The concurrency key needs {part.text}, which is missing or empty.")
            key += text
        return key


class Retry(Model):
    enabled: bool = True
    max_attempts: int = Field(3, ge=1, le=1000)
    """The first attempt included."""
    min_backoff: float = Field(10, ge=0, le=limits.SCHEDULE_SECONDS)
    max_backoff: float = Field(3600, ge=0, le=limits.SCHEDULE_SECONDS)
    max_doublings: int = Field(3, ge=0, le=32)
    bypass_concurrency: bool = False
    """Automatic retries take no slot."""
    on_timeout: bool = False
    """A timeout is an ERROR, and so is retried, instead of EXPIRED."""

    def delay_after(self, attempt: int) -> float | None:
        """None if no attempt follows this one."""
        if not self.enabled or attempt >= self.max_attempts:
            return None
        return backoff(attempt, self.min_backoff, self.max_backoff, self.max_doublings)


class JobOptions(Model):
    input: Annotated[Json, is_input] = None
    """What the component reads as `api.input("templateInputs")`."""
    hide_request: bool = False
    """Keep each job's own input out of history and logs."""
    hide_response: bool = False
    """Keep each job's result out of history and logs."""
    concurrency: Concurrency | None = None
    retry: Retry = Retry(enabled=False)


class JobTemplate(BaseDefinition):
    """How to run a component: as whom, with what input and within what limits."""

    resource_kind = Kind.JOB_TEMPLATE

    kind: Literal["JobTemplate"]
    component: Name
    component_version: int | None = Field(None, ge=1, lt=2**31)
    """Left out, jobs run the active version."""
    principal: PrincipalChoice = PrincipalChoice()
    timeout: Seconds = 300
    memory: Mebibytes = 256
    """In MiB."""
    options: JobOptions = JobOptions()

    def problems(self) -> Iterator[Problem]:
        yield from self.principal.problems()
        if isinstance(self.options.input, list):
            yield Problem(("options", "input"), "a template's input must be an object, not a list.")
        retry = self.options.retry
        if retry.min_backoff > retry.max_backoff:
            message = f'"minBackoff" is more than "maxBackoff", which is {retry.max_backoff:g}.'
            yield Problem(("options", "retry", "maxBackoff"), message)

    def references(self) -> Iterator[Reference]:
        yield Reference(("component",), Kind.COMPONENT, self.component, Action.READ)
        yield from self.principal.references()
