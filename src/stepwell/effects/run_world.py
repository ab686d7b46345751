"""The world as the steps of one run see it."""

import time
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from uuid import UUID, uuid5

import asyncpg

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
from stepwell.effects.packages import packages_for
from stepwell.effects.tools import TOOLS
from stepwell.effects.tools.base import ToolCall
from stepwell.resources.executions.lease import Lease
from stepwell.resources.runs import store

_RIGHTS_SECONDS = 1


class RunWorld:
    def __init__(
        self,
        run: asyncpg.Record,
        actor: Actor,
        owner: Principal,
        load_input: Callable[[], Awaitable[Json]],
        lease: Callable[[], Lease],
    ) -> None:
        self._run_id: UUID = run["id"]
        self._definition_id: UUID = run["definition_id"]
        self._lease = lease
        self._actor = actor
        self._owner = owner
        self._load_input = load_input
        self._secrets: dict[str, str] = {}
        self._noted: set[str] = set()
        self._checked_until = time.monotonic() + _RIGHTS_SECONDS

    async def secret(self, name: str) -> str:
        await self._check_rights()
        if (value := self._secrets.get(name)) is None:
            value = self._secrets[name] = await self._actor.secret(name)
        return value

    async def _secret_for_code(self, name: str) -> str:
        """No definition names these, so the run keeps a list for its later steps to mask."""
        value = await self.secret(name)
        if name not in self._noted:
            async with self._actor.backend.db.connection() as sql:
                await store.note_secret(sql, self._run_id, name)
            self._noted.add(name)
        return value

    def brief(self, message: str) -> str:
        return self._actor.masker.brief(message)

    async def _check_rights(self) -> None:
        """A step may go on for hours, so what it was allowed is believed only for a moment."""
        if time.monotonic() >= self._checked_until:
            self._secrets.clear()
            self._owner = await self._actor.executor()
            self._checked_until = time.monotonic() + _RIGHTS_SECONDS

    async def perform(
        self, step: EffectStep, address: str, items: list[Json], variables: Variables
    ) -> list[Json]:
        await self._check_rights()
        identity = uuid5(self._run_id, address)
        match step:
            case ToolStep():
                given = step.resolve(variables)
                await self._lease().confirm()
                return await TOOLS[step.tool](
                    given, ToolCall(self._actor, variables.notes, str(identity))
                )
            case CodeStep():
                return await self._run_code(step, identity, items, variables.notes)
            case _:
                raise TypeError(f"{type(step).__name__} has no effect to go with it")

    async def _run_code(
        self, step: CodeStep, identity: UUID, items: list[Json], notes: Notes
    ) -> list[Json]:
        actor, is_light = self._actor, step.runtime == "light"
        outside, lease, log = actor.outside, self._lease(), Log(actor.masker)
        program = Program(
            source=step.source,
            context={"items": items, "user": user_fields(self._owner)},
            handler=CodeApi(
                actor,
                lease,
                self._definition_id,
                identity,
                self._load_input,
                self._secret_for_code,
                lambda each: notes.detail.update(progress=each),
            ),
            log=log,
            timeout=step.timeout,
            memory_mib=step.memory,
            lease_ends=lease.ends,
            packages=None
            if is_light
            else await packages_for(actor.backend, outside.packages, step.source),
        )
        try:
            async with nullcontext() if is_light else outside.step_sandboxes:
                await lease.confirm()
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
