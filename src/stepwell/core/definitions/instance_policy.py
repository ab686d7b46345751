"""The definition of the instance's policy: its default principal, quotas, retention and prices."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from stepwell.core import limits
from stepwell.core.access import Kind
from stepwell.core.agents.prices import Price
from stepwell.core.base_definition import BaseDefinition, Reference
from stepwell.core.definitions.accounts import DEFAULT_JOB_ACCOUNT
from stepwell.core.definitions.job_template import JobTemplate, Mebibytes, PrincipalChoice, Seconds
from stepwell.core.errors import Problem
from stepwell.core.model import Model

Days = Annotated[int, Field(ge=1, le=36_600)]


class Quotas(Model):
    """The most that a job template may ask for."""

    timeout: Seconds = limits.CODE_SECONDS
    memory: Mebibytes = limits.CODE_MEMORY_MIB


class Retention(Model):
    """How long records are kept. What is left out is kept for good."""

    history_days: Days | None = None
    """The days to keep runs, jobs, events, deliveries, firings and system messages once ended."""
    audit_days: Days | None = None
    """The days to keep the audit log and the credit ledger. Daily totals of credits stay."""


class InstancePolicy(BaseDefinition):
    """What holds for the whole instance, which has at most one."""

    resource_kind = Kind.INSTANCE_POLICY

    kind: Literal["InstancePolicy"]
    principal: PrincipalChoice = PrincipalChoice()
    """The principal that templates inherit. Left out, it is the built-in account with no rights."""
    quotas: Quotas = Quotas()
    retention: Retention = Retention()
    prices: dict[str, Price] = {}
    """Prices by an agent's `model`, in place of list prices. `*` is for models that have none."""

    def problems(self) -> Iterator[Problem]:
        return self.principal.problems()

    def references(self) -> Iterator[Reference]:
        return self.principal.references()

    def account_for(self, template: JobTemplate) -> str | None:
        """Return the service account that a template's jobs act as, or None for their caller."""
        choice = self.principal if template.principal.mode == "inherit" else template.principal
        return None if choice.mode == "caller" else choice.name or DEFAULT_JOB_ACCOUNT

    def excesses(self, template: JobTemplate) -> Iterator[Problem]:
        for key in {"timeout", "memory"} & template.model_fields_set:
            if getattr(template, key) > (quota := getattr(self.quotas, key)):
                yield Problem((key,), f'"{key}" is over this instance\'s quota of {quota:g}.')


DEFAULT_POLICY = InstancePolicy(kind="InstancePolicy", name="default")
