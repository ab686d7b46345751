"""The effect of the `tool` step: filling in a tool's arguments, and calling it."""

from stepwell.core.steps.base import Result
from stepwell.core.steps.tool import ToolStep
from stepwell.core.tools.arguments import arguments_for
from stepwell.effects.steps.call import StepCall
from stepwell.effects.tools.base import ToolCall
from stepwell.effects.tools.catalog import call_tool, find_tool


async def perform(step: ToolStep, call: StepCall) -> Result:
    tool = await find_tool(call.actor, step.tool)
    arguments = arguments_for(tool, step.arguments, call.variables)
    key = call.key_for([step.tool, step.connection, tool.sent(arguments)])
    tool_call = ToolCall(call.actor, call.notes, str(key), step.timeout, call.confirm)
    return Result(await call_tool(step.tool, arguments, tool_call, step.connection))
