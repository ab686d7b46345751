"""The step types. Each is one file here, and one line in `Step`."""

from typing import Annotated, get_args

from pydantic import WrapValidator

from stepwell.core.model import by_tag, one_of, pick_by
from stepwell.core.steps.ai import AgentStep, RouterStep
from stepwell.core.steps.approval import ApprovalStep
from stepwell.core.steps.base import BaseStep
from stepwell.core.steps.child import AutomationStep, JobStep
from stepwell.core.steps.code import CodeStep
from stepwell.core.steps.condition import ConditionStep
from stepwell.core.steps.container import ContainerStep
from stepwell.core.steps.database import DatabaseStep
from stepwell.core.steps.filter import FilterStep
from stepwell.core.steps.for_each import ForEachStep
from stepwell.core.steps.loop import LoopStep
from stepwell.core.steps.project import ProjectStep
from stepwell.core.steps.set import SetStep
from stepwell.core.steps.switch import SwitchStep
from stepwell.core.steps.tool import ToolStep
from stepwell.core.steps.unreadable import salvage
from stepwell.core.steps.wait import WaitStep

_AnyStep = (
    ConditionStep
    | SwitchStep
    | FilterStep
    | ForEachStep
    | LoopStep
    | SetStep
    | CodeStep
    | DatabaseStep
    | ProjectStep
    | ToolStep
    | AgentStep
    | RouterStep
    | WaitStep
    | ApprovalStep
    | AutomationStep
    | JobStep
)  # fmt: skip
STEP_TYPES: dict[str, type[BaseStep]] = by_tag("type", get_args(_AnyStep))
"""Each step class by its `type`, in the order of the console's picker and the designer's guide."""

_pick = pick_by("type", [STEP_TYPES[each] for each in sorted(STEP_TYPES)])
Step = Annotated[_AnyStep, one_of(_pick, "a step"), WrapValidator(salvage)]


def types_of(shape: type[BaseStep]) -> list[str]:
    """Return the `type` of each step of a shape, for code that has only a step's record."""
    return [name for name, model in STEP_TYPES.items() if issubclass(model, shape)]


# A container's body is a list of `Step`, which did not exist when its class was made.
for _name in types_of(ContainerStep):
    STEP_TYPES[_name].model_rebuild()
