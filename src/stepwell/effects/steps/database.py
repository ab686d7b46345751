from stepwell.core.steps.base import Result
from stepwell.core.steps.database import DatabaseStep
from stepwell.effects.steps.call import StepCall


async def perform(step: DatabaseStep, call: StepCall) -> Result:
    raise NotImplementedError
