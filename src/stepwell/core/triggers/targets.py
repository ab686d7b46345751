"""What a schedule or an event subscription starts."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from stepwell.core.access import Action, Kind
from stepwell.core.base_definition import BaseDefinition, Name, Reference
from stepwell.core.errors import Problem
from stepwell.core.events import EventRequest
from stepwell.core.jsonvalue import Json
from stepwell.core.model import Model, is_input
from stepwell.core.phrases import either
from stepwell.core.tools.webhooks import WebhookRequest


class _Choice(Model):
    @model_validator(mode="after")
    def _exactly_one(self) -> Self:
        fields = type(self).model_fields
        if sum(getattr(self, name) is not None for name in fields) != 1:
            raise ValueError(
                f"give exactly one of {either(str(each.alias) for each in fields.values())}."
            )
        return self


class Purge(Model):
    older_than: float = Field(ge=0, le=100 * 366 * 86400)
    """The seconds since an execution ended, after which it is purged."""


class Operation(_Choice):
    publish_event: EventRequest | None = None
    send_webhook: WebhookRequest | None = None
    purge_history: Purge | None = None


class Target(_Choice):
    job_template: Name | None = None
    automation: Name | None = None
    agent: Name | None = None
    operation: Operation | None = None

    @property
    def label(self) -> str:
        if self.operation:
            [name] = (key for key, each in self.operation.as_written().items() if each)
            return f"operation/{name}"
        if self.job_template:
            return f"job-template/{self.job_template}"
        return f"agent/{self.agent}" if self.agent else f"automation/{self.automation}"


class Targeted(BaseDefinition):
    """A definition that starts a target, which it does as its owner."""

    target: Target
    input: Annotated[Json, is_input] = None
    """What a job reads as `api.input("templateInputs")`, or an agent's `prompt` and data."""
    input_mode: Literal["override", "replace"] = "override"
    """`override` lays `input` over the template's, key by key. `replace` uses it alone."""

    def problems(self) -> Iterator[Problem]:
        webhook = self.target.operation and self.target.operation.send_webhook
        if webhook and (problem := webhook.host_problem):
            yield Problem(("target", "operation", "sendWebhook", "url"), problem)
        if webhook and webhook.spells_out_what_it_masks:
            yield Problem(
                ("target", "operation", "sendWebhook"),
                "this holds a credential or a masked value, and anyone who reads the definition "
                'would see it. Write {{secrets.NAME}} in a header, or use "urlSecret".',
            )
        if self.input is not None and not (self.target.job_template or self.target.agent):
            yield Problem(
                ("input",), '"input" is only for a target that is a job template or an agent.'
            )
        elif isinstance(self.input, list):
            yield Problem(("input",), '"input" must be an object, not a list.')
        elif self.input is None and self.input_mode == "replace":
            yield Problem(
                ("inputMode",), '"replace" needs an "input". To clear it, write "input: {}".'
            )

    def references(self) -> Iterator[Reference]:
        if name := self.target.job_template:
            yield Reference(("target", "jobTemplate"), Kind.JOB_TEMPLATE, name, Action.RUN)
        if name := self.target.automation:
            yield Reference(("target", "automation"), Kind.AUTOMATION, name, Action.RUN)
        if name := self.target.agent:
            yield Reference(("target", "agent"), Kind.AGENT, name, Action.RUN)

    def template_input(self, own: dict[str, Json] | None) -> dict[str, Json]:
        """Return the effective input, given the template's own."""
        base = {} if self.input_mode == "replace" else own or {}
        return {**base, **(self.input or {})}
