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
    """Runs, jobs, events, deliveries, firings and system messages, from when they ended."""
    audit_days: Days | None = None
    """The audit log, and the credit ledger's entries. Daily totals of credits stay."""


class InstancePolicy(BaseDefinition):
    """What holds for the whole instance, which has at most one."""

    resource_kind = Kind.INSTANCE_POLICY

    kind: Literal["InstancePolicy"]
    principal: PrincipalChoice = PrincipalChoice()
    """For templates that inherit theirs. Left out, it is the built-in account with no rights."""
    quotas: Quotas = Quotas()
    retention: Retention = Retention()
    prices: dict[str, Price] = {}
    """By an agent's `model`, in place of the list price. `*` is for models that have none."""

    def problems(self) -> Iterator[Problem]:
        return self.principal.problems()

    def references(self) -> Iterator[Reference]:
        return self.principal.references()

    def account_for(self, template: JobTemplate) -> str | None:
        """The service account that its jobs act as, or None for their caller."""
        choice = self.principal if template.principal.mode == "inherit" else template.principal
        return None if choice.mode == "caller" else choice.name or DEFAULT_JOB_ACCOUNT

    def excesses(self, template: JobTemplate) -> Iterator[Problem]:
        for key in {"timeout", "memory"} & template.model_fields_set:
            if getattr(template, key) > (quota := getattr(self.quotas, key)):
                yield Problem((key,), f'"{key}" is over this instance\'s quota of {quota:g}.')


DEFAULT_POLICY = InstancePolicy(kind="InstancePolicy", name="default")
