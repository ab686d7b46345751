"""Checks for steps that hand a secret on, since work of another account gets it masked."""

from collections.abc import Iterator

from stepwell.core.base_definition import BaseDefinition
from stepwell.core.definitions.automation import Automation
from stepwell.core.steps.base import BaseStep
from stepwell.core.steps.child import ChildStep
from stepwell.core.steps.container import walk
from stepwell.core.steps.tool import ToolStep
from stepwell.core.variables.templates import secrets_named

_REMEDY = "Grant that account the secret, and have its work read the secret by name."


def secrets_given_to_other_work(definition: BaseDefinition) -> Iterator[str]:
    for step, name in _secrets_in_steps(definition):
        if isinstance(step, ChildStep):
            [callee] = step.references()
            yield (
                f'Step "{step.id}" gives the secret "{name}" to the {callee.kind.noun} '
                f'"{callee.name}", which gets *** if it acts as another account. {_REMEDY}'
            )


def secrets_published_in_events(definition: BaseDefinition) -> Iterator[str]:
    for step, name in _secrets_in_steps(definition):
        if isinstance(step, ToolStep) and step.tool == "event.publish":
            yield (
                f'Step "{step.id}" publishes the secret "{name}", and a subscriber of another '
                f"account gets *** in its place. {_REMEDY}"
            )


CHECKS = (secrets_given_to_other_work, secrets_published_in_events)


def _secrets_in_steps(definition: BaseDefinition) -> Iterator[tuple[BaseStep, str]]:
    for step in walk(definition.steps) if isinstance(definition, Automation) else ():
        for name in sorted(secrets_named(step.mentions())):
            yield step, name
