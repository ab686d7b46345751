"""The step types. Each is one file here, and one line in `Step`."""

from typing import Annotated, get_args

from pydantic import WrapValidator

from stepwell.core.model import one_of, pick_by
from stepwell.core.steps.ai import AgentStep, RouterStep
from stepwell.core.steps.approval import ApprovalStep
from stepwell.core.steps.child import AutomationStep, JobStep
from stepwell.core.steps.code import CodeStep
from stepwell.core.steps.condition import ConditionStep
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
    AgentStep
    | ApprovalStep
    | AutomationStep
    | CodeStep
    | ConditionStep
    | DatabaseStep
    | FilterStep
    | ForEachStep
    | JobStep
    | LoopStep
    | ProjectStep
    | RouterStep
    | SetStep
    | SwitchStep
    | ToolStep
    | WaitStep
)  # fmt: skip
Step = Annotated[
    _AnyStep, one_of(pick_by("type", get_args(_AnyStep)), "a step"), WrapValidator(salvage)
]

ForEachStep.model_rebuild()
LoopStep.model_rebuild()
