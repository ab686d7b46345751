"""The effect of the `code` step: running its source in one of the two runtimes."""

from stepwell.adapters.sandbox.program import Program
from stepwell.core.jsonvalue import as_items, rough_size
from stepwell.core.logs import Log
from stepwell.core.steps.base import Result
from stepwell.core.steps.code import CodeStep
from stepwell.effects.code_api import CodeApi, user_fields
from stepwell.effects.code_api.offloading import LargeResult
from stepwell.effects.packages import packages_for
from stepwell.effects.steps.call import StepCall


async def perform(step: CodeStep, call: StepCall) -> Result:
    actor, is_light = call.actor, step.runtime == "light"
    services, log, api = actor.services, Log(actor.masker), await _api_for(call)
    program = Program(
        source=step.source,
        context={"items": call.items, "user": user_fields(call.owner)},
        handler=api,
        offloading=api.offloading,
        log=log,
        timeout=step.timeout,
        memory_mib=step.memory,
        lease_ends=call.journal.lease().ends,
        packages=None
        if is_light
        else await packages_for(actor.backend, services.packages, step.source),
    )
    try:
        if is_light:  # It reaches outside only through `api`, which confirms the lease.
            result = await services.light.run(program)
        else:
            async with services.step_sandboxes.slot():
                await call.context.mark.set()
                await call.confirm()
                result = await services.cpython.run(program)
        return Result(result.as_items() if isinstance(result, LargeResult) else as_items(result))
    finally:
        call.notes.detail.update(log.as_streams())


async def _api_for(call: StepCall) -> CodeApi:
    return CodeApi(
        call.actor,
        call.journal.lease(),
        call.run.definition_id,
        await call.actor.governor.compute(lambda: call.key_for(call.items), rough_size(call.items)),
        lambda: call.journal.value_for_code(call.run.input_id),
        call.read_secret,
        lambda each: call.notes.detail.update(progress=each),
        call.notes.warn,
        mark=call.context.mark,
    )
