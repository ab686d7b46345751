from stepwell.core.steps.base import Result
from stepwell.core.steps.project import ProjectStep
from stepwell.effects.steps.call import StepCall


async def perform(step: ProjectStep, call: StepCall) -> Result:
    raise NotImplementedError
