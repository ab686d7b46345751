"""The interpreter's `World` in a real run: its clock, its secrets and its effects."""

import asyncio
import math
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from uuid import UUID, uuid5

from stepwell.adapters.telemetry import tracing
from stepwell.core.access import Principal
from stepwell.core.definitions.automation import Automation
from stepwell.core.errors import Failure, refusals_as_failures
from stepwell.core.interpreter.calling_off import note_effect
from stepwell.core.interpreter.ports import StepContext, TakenItem
from stepwell.core.interpreter.records import StepRecord
from stepwell.core.jsonvalue import Json
from stepwell.core.steps import types_of
from stepwell.core.steps.base import EffectStep, Result
from stepwell.core.steps.container import ContainerStep
from stepwell.effects.actor import Actor
from stepwell.effects.performers import perform
from stepwell.effects.steps.call import StepCall
from stepwell.resources.change import changing
from stepwell.resources.executions.rows import RunRow
from stepwell.resources.runs import step_store
from stepwell.resources.runs.journal import RunJournal
from stepwell.resources.runs.taking_items import take_items
from stepwell.resources.waits import children

_RIGHTS_SECONDS = 1


class RunWorld:
    def __init__(
        self,
        run: RunRow,
        automation: Automation,
        actor: Actor,
        owner: Principal,
        journal: RunJournal,
    ) -> None:
        self._run = run
        self._automation = automation
        self._actor = actor
        self._owner = owner
        self._journal = journal
        self._secrets: dict[str, str] = {}
        self._identities: dict[str, UUID] = {"": run.identity}
        self._checking = asyncio.Lock()
        self._checked_until = time.monotonic() + _RIGHTS_SECONDS

    def now(self) -> datetime:
        return datetime.now(UTC)

    @property
    def longest_wait_in_place(self) -> float:
        """Return the longest wait, in seconds, that is spent inside the activity.

        It is just under a second, since no timer of Temporal's fires sooner.
        """
        is_leaving = self._actor.services.drain.has_begun or self._actor.governor.is_leaving
        return -math.inf if is_leaving else 0.9

    async def secret(self, name: str) -> str:
        await self._check_rights()
        if (value := self._secrets.get(name)) is None:
            value = self._secrets[name] = await self._actor.secret(name)
        return value

    def brief(self, message: str) -> str:
        return self._actor.masker.brief(message)

    async def _check_rights(self) -> None:
        """Read the executor's rights again, unless that was done a moment ago.

        A step may go on for hours, and its rights may be taken away meanwhile.
        """
        async with self._checking:
            if time.monotonic() >= self._checked_until:
                self._secrets.clear()
                self._owner = await self._actor.executor()
                self._checked_until = time.monotonic() + _RIGHTS_SECONDS

    async def perform(self, step: EffectStep, context: StepContext) -> Result:
        record, governor = context.record, self._actor.governor
        if not governor.has_answers(record.address):
            self._actor.services.drain.hand_over_if_begun()
        await self._check_rights()
        call = StepCall(
            self._run,
            self._automation,
            self._actor,
            self._owner,
            self._journal,
            context,
            self._identity_of(context.record),
            self.secret,
        )
        attributes = {"stepwell.step.address": record.address, "stepwell.step.type": step.type}
        with (
            tracing.span(f"step {record.step_id}", attributes),
            refusals_as_failures(),
            governor.performing(record.address),
        ):
            if not step.may_be_held_back:
                note_effect()
            if not step.marks_its_effect:
                await context.mark.set()
            try:
                result = await perform(step, call)
            except Failure:
                note_effect()
                raise
            note_effect()
            return result

    async def abandon(self, record: StepRecord) -> None:
        await self._journal.lease().confirm()
        await self._journal.commit()
        async with changing(self._actor.backend) as change:
            # Looking costs as much as the run has records, and a loop may retry in every pass.
            if record.type in types_of(ContainerStep):
                await step_store.cancel_steps_under(change.sql, self._run.id, record.address)
            await children.call_off(change, self._run.id, record.address)

    async def take_items(
        self, record: StepRecord, most: int, items: list[Json], names: Mapping[str, Json]
    ) -> dict[int, TakenItem]:
        await self._journal.lease().confirm()
        backend, masker, governor = self._actor.backend, self._actor.masker, self._actor.governor
        taken = await take_items(backend, self._run, masker, governor, record, most, items, names)
        self._identities |= {f"{record.address}/{index}": id_ for index, (id_, _) in taken.items()}
        return {index: item for index, (_, item) in taken.items()}

    def _identity_of(self, record: StepRecord) -> UUID:
        """Return a step's identity, from its place in the nearest backlog item or else the run."""
        path = record.path
        while path and path not in self._identities:
            path = path.rpartition("/")[0]
        return uuid5(self._identities[path], record.address.removeprefix(path))
