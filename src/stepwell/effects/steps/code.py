"""The effect of the `code` step: running its source in one of the two runtimes."""

from contextlib import nullcontext

from stepwell.adapters.sandbox.program import Program
from stepwell.core.jsonvalue import Json, as_items, rough_size
from stepwell.core.logs import Log
from stepwell.core.steps.base import Result
from stepwell.core.steps.code import CodeStep
from stepwell.core.together import off_the_loop
from stepwell.effects.code_api import CodeApi, user_fields
from stepwell.effects.packages import packages_for
from stepwell.effects.steps.call import StepCall


async def perform(step: CodeStep, call: StepCall) -> Result:
    actor, is_light = call.actor, step.runtime == "light"
    services, log = actor.services, Log(actor.masker)
    program = Program(
        source=step.source,
        context={"items": call.items, "user": user_fields(call.owner)},
        handler=await _api_for(call),
        log=log,
        timeout=step.timeout,
        memory_mib=step.memory,
        lease_ends=call.journal.lease().ends,
        packages=None
        if is_light
        else await packages_for(actor.backend, services.packages, step.source),
    )
    try:
        async with nullcontext() if is_light else services.step_sandboxes.slot():
            await call.confirm()
            runtime = services.light if is_light else services.cpython
            return Result(as_items(await runtime.run(program)))
    finally:
        call.notes.detail.update(log.as_streams())


async def _api_for(call: StepCall) -> CodeApi:
    async def load_input() -> Json:
        await call.journal.load([trigger := call.journal.payload(call.run.input_id)])
        return trigger.value

    return CodeApi(
        call.actor,
        call.journal.lease(),
        call.run.definition_id,
        await off_the_loop(lambda: call.key_for(call.items), rough_size(call.items)),
        load_input,
        call.read_secret,
        lambda each: call.notes.detail.update(progress=each),
        call.notes.warn,
    )
