from stepwell.core.steps.base import Result
from stepwell.core.steps.tool import ToolStep
from stepwell.effects.steps.call import StepCall
from stepwell.effects.tools import TOOLS
from stepwell.effects.tools.base import ToolCall


async def perform(step: ToolStep, call: StepCall) -> Result:
    given = step.resolve(call.variables)
    key = call.key_for(given.as_written())
    await call.confirm()
    return Result(await TOOLS[step.tool](given, ToolCall(call.actor, call.notes, str(key))))
