"""What a design's run carries out. No definition can hold its step."""

from typing import Literal

from stepwell.core.base_definition import Name
from stepwell.core.definitions.automation import Automation
from stepwell.core.steps.base import EffectStep


class DesignStep(EffectStep):
    """The step in which an agent designs an automation.

    Its input is `{description, automation}`, and its output `{definition, notes, warnings}`.
    """

    type: Literal["design"]
    agent: Name


class _Design(Automation):
    steps: list[DesignStep]  # type: ignore[assignment]


def design_by(agent: str) -> Automation:
    step = {"id": "design", "type": "design", "agent": agent}
    return _Design.model_validate({"kind": "Automation", "name": agent, "steps": [step]})
