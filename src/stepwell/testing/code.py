"""Running code steps for real, with an `api` object that reaches nothing outside."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from uuid import UUID

from stepwell.adapters.sandbox.light import LightRuntime
from stepwell.adapters.sandbox.program import Program
from stepwell.core.access import Kind
from stepwell.core.code_calls import JobProgress, only_items_field, parse_call
from stepwell.core.errors import Failure, refusals_as_failures
from stepwell.core.interpreter.ports import StepContext
from stepwell.core.jsonvalue import Json, as_items
from stepwell.core.logs import Log
from stepwell.core.masking import Masker
from stepwell.core.steps.base import Result, Script
from stepwell.testing.errors import MissingStandIn
from stepwell.testing.files import Create, MemoryFiles, Read
from stepwell.testing.places import name_of

_LEASE_MARGIN_SECONDS = 60
ReadSecret = Callable[[str], Awaitable[str]]


@dataclass(frozen=True)
class CodeRunner:
    light: LightRuntime
    input: Json
    owner: str | None
    files: MemoryFiles
    masker: Masker

    async def run(self, script: Script, context: StepContext, secret: ReadSecret) -> Result:
        user = {"id": str(UUID(int=0)), "name": self.owner or "owner", "kind": Kind.USER.value}
        program = Program(
            source=script.source,
            context={"items": context.items, "user": user},
            handler=partial(self._answer, context, secret),
            log=Log(self.masker),
            timeout=script.timeout,
            memory_mib=script.memory_mib,
            lease_ends=lambda: time.monotonic() + _LEASE_MARGIN_SECONDS,
        )
        try:
            if script.is_light:
                return Result(as_items(await self.light.run(program)))
            from stepwell.testing.cpython import run_sealed

            return Result(as_items(await run_sealed(program, name_of(context.record))))
        finally:
            context.variables.notes.detail.update(program.log.as_streams())

    async def _answer(
        self, context: StepContext, secret: ReadSecret, name: str, arguments: list[Json]
    ) -> Json:
        match name, arguments:
            case "input", [None]:
                return self.input
            case "input", [str(key)]:
                return only_items_field(self.input, key)
            case "secret", [str(wanted)]:
                return await secret(wanted)
            case "progress", [dict(given)]:
                progress = parse_call(JobProgress, name, given).model_dump()
                return context.variables.notes.detail.update(progress=progress)
            case "files.create", [dict(given)]:
                return self.files.create(parse_call(Create, name, given))
            case "files.read", [dict(given)]:
                with refusals_as_failures():
                    return self.files.read(parse_call(Read, name, given))
            case "input" | "secret", _:
                raise Failure("invalid_arguments", f"api.{name} cannot take these arguments.")
        raise MissingStandIn(
            f'Step "{name_of(context.record)}" calls api.{name}, which needs the world outside. '
            'Give the step a stand-in under "standIns".'
        )
