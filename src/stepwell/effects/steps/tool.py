"""The effect of the `tool` step: filling in a tool's arguments, and calling it."""

from functools import partial

from stepwell.core import limits
from stepwell.core.jsonvalue import measure
from stepwell.core.steps.base import Result
from stepwell.core.steps.tool import ToolStep
from stepwell.core.tools.arguments import arguments_for
from stepwell.effects.pacing.gate import Pace
from stepwell.effects.steps.call import StepCall
from stepwell.effects.tools.base import ToolCall
from stepwell.effects.tools.catalog import call_tool, find_tool
from stepwell.effects.tools.parts import Parts
from stepwell.resources.pacing.turns import Limit


async def perform(step: ToolStep, call: StepCall) -> Result:
    tool = await find_tool(call.actor, step.tool)
    governor = call.actor.governor
    arguments = await governor.compute(partial(arguments_for, tool, step.arguments, call.variables))
    size, _ = measure(arguments, limits.LIGHT_BYTES)
    sent = [step.tool, step.connection, tool.sent(arguments)]
    key = await governor.compute(partial(call.key_for, sent), size)
    pace = Pace(_limit_of(step, call), may_start_over=True, mark=call.context.mark)
    parts = Parts(call.journal, call.context.record)
    tool_call = ToolCall(
        call.actor, call.notes, str(key), step.timeout, call.confirm, pace=pace, parts=parts
    )
    return Result(await call_tool(step.tool, arguments, tool_call, step.connection))


def _limit_of(step: ToolStep, call: StepCall) -> Limit | None:
    """Return the step's own rate limit. No key reaches beyond the account that the run acts as."""
    if not (rate := step.rate_limit):
        return None
    record, account = call.context.record, call.actor.executor_id
    if rate.key:
        key = call.variables.interpolate(rate.key)
        return Limit.of(rate, f'the key "{call.actor.masker.brief(key)}"', account, key)
    place = [*record.path.split("/")[::2], record.step_id]
    return Limit.of(rate, f'the step "{record.step_id}"', account, call.run.definition_id, *place)
