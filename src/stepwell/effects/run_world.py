"""The world as the steps of one run see it."""

from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from uuid import UUID, uuid5

from stepwell.adapters.sandbox.program import Program
from stepwell.core.access import Principal
from stepwell.core.jsonvalue import Json, as_items
from stepwell.core.logs import Log
from stepwell.core.notes import Notes
from stepwell.core.steps.base import EffectStep
from stepwell.core.steps.code import CodeStep
from stepwell.core.steps.tool import ToolStep
from stepwell.core.variables.resolver import Variables
from stepwell.effects.actor import Actor
from stepwell.effects.code_api import CodeApi, user_fields
from stepwell.effects.tools import TOOLS
from stepwell.effects.tools.base import ToolCall


class RunWorld:
    def __init__(
        self,
        run_id: UUID,
        actor: Actor,
        owner: Principal,
        load_input: Callable[[], Awaitable[Json]],
        confirm_claim: Callable[[], Awaitable[None]],
    ) -> None:
        self._run_id = run_id
        self._actor = actor
        self._owner = owner
        self._api = CodeApi(actor, load_input)
        self._confirm_claim = confirm_claim
        self._secrets: dict[str, str] = {}

    async def secret(self, name: str) -> str:
        if name not in self._secrets:
            self._secrets[name] = await self._actor.secret(name)
        return self._secrets[name]

    async def perform(
        self, step: EffectStep, address: str, items: list[Json], variables: Variables
    ) -> list[Json]:
        match step:
            case ToolStep():
                call = ToolCall(self._actor, variables.notes, str(uuid5(self._run_id, address)))
                given = step.resolve(variables)
                await self._confirm_claim()
                return await TOOLS[step.tool](given, call)
            case CodeStep():
                return await self._run_code(step, items, variables.notes)
            case _:
                raise TypeError(f"{type(step).__name__} has no effect to go with it")

    async def _run_code(self, step: CodeStep, items: list[Json], notes: Notes) -> list[Json]:
        outside, log = self._actor.outside, Log(self._actor.masker)
        context = {"items": items, "user": user_fields(self._owner)}
        program = Program(step.source, context, self._api, log, step.timeout, step.memory)
        is_light = step.runtime == "light"
        try:
            async with nullcontext() if is_light else outside.step_sandboxes:
                await self._confirm_claim()
                return as_items(await (outside.light if is_light else outside.cpython).run(program))
        finally:
            log.close()
            lines = log.take()
            notes.detail["stdout"] = "".join(
                f"{each.text}\n" for each in lines if each.stream != "stderr"
            )
            notes.detail["stderr"] = "".join(
                f"{each.text}\n" for each in lines if each.stream == "stderr"
            )
