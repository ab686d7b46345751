"""Calling an automation or a job template, and taking the result."""

import json
from dataclasses import dataclass
from typing import Literal
from uuid import UUID

from stepwell.core.access import Kind
from stepwell.core.errors import BLOCKING, INTERRUPTED, Failure
from stepwell.core.interpreter.records import Payload, items_of
from stepwell.core.jsonvalue import Json, raw_if_large, rough_size
from stepwell.core.phrases import count
from stepwell.core.status import Status
from stepwell.core.steps.base import Result
from stepwell.core.steps.child import ChildStep
from stepwell.core.steps.container import walk
from stepwell.core.variables.gaps import gap_within
from stepwell.db.database import Sql
from stepwell.effects.steps.awaiting import Awaiting
from stepwell.effects.steps.call import StepCall
from stepwell.resources.change import Change, changing
from stepwell.resources.executions.rows import (
    JobRow,
    RunRow,
    RunWithTotals,
)
from stepwell.resources.executions.starting import Start
from stepwell.resources.executions.store import JOBS, RUNS_WITH_TOTALS, Executions
from stepwell.resources.jobs import accepting as jobs
from stepwell.resources.payloads.shown import Shown
from stepwell.resources.payloads.store import sizes as payload_sizes
from stepwell.resources.runs import accepting as runs
from stepwell.resources.runs import step_store, store
from stepwell.resources.runs.guarding import leads_to_a_guard
from stepwell.resources.waits.store import WaitRow

_WORTH_ENCODING_FIRST = 32 * 1024


async def perform(step: ChildStep, call: StepCall) -> Result:
    is_one_object = len(call.items) == 1 and isinstance(call.items[0], dict)
    own = call.items[0] if is_one_object else call.items
    [callee] = step.references()
    child = Child(
        Awaiting(call), callee.kind, callee.name, step.request(call.variables).get("input", own)
    )
    return Result(await child.result()) if step.wait else await child.start_without_waiting()


@dataclass(frozen=True)
class _Request:
    start: Start
    identity: UUID
    """What a run's own idempotency keys derive from."""


@dataclass(frozen=True)
class Child:
    """A run or a job that a step starts."""

    awaiting: Awaiting
    kind: Kind
    name: str
    input: Json

    @property
    def _noun(self) -> Literal["run", "job"]:
        return "run" if self.kind is Kind.AUTOMATION else "job"

    async def start_without_waiting(self) -> Result:
        request = await self._request()

        async def start(change: Change) -> list[Json]:
            return [{"id": str((await self._accept(change, request, [])).id)}]

        return await self.awaiting.call.exactly_once(start)

    async def result(self) -> list[Json]:
        """Start the child once, and return its items.

        Raises Waiting until it has ended, and Failure unless it finished.
        """
        call = self.awaiting.call
        wait = await self.awaiting.find() or await self._begin()
        call.notes.detail[f"{self._noun}Id"] = str(wait.subject_id)
        call.context.record.has_acted = True
        await self.awaiting.ended(wait)
        assert wait.subject_id, "a wait for a child names it"
        async with call.actor.backend.db.connection() as sql:
            table: Executions[RunRow | JobRow] = RUNS_WITH_TOTALS if self._noun == "run" else JOBS
            child = await table.get(sql, wait.subject_id)
            if child.status != Status.FINISHED:
                raise await self._failure(sql, child)
            if isinstance(child, RunWithTotals) and (number := child.warning_count):
                call.notes.warn(
                    f'The run of "{self.name}" had {count(number, "warning")}. See run/{child.id}.'
                )
            payloads = await self._payloads_of(sql, child)
            if child.executor_id != call.run.executor_id:  # Its secrets are not the caller's.
                ids = [each.id for each in payloads]
                call.actor.governor.check(sum((await payload_sizes(sql, ids)).values()))
                shown = await Shown.load(call.actor.backend, sql, ids)
                return list(json.loads(b"".join(shown.items(ids).pieces)))
        await call.journal.load(payloads)
        return items_of(payloads)

    async def _request(self) -> _Request:
        """Prepare the start. For a large input that takes longer than a transaction may idle."""
        call = self.awaiting.call
        assert call.actor.cause
        caller = await call.actor.account()
        await call.confirm()
        is_large = rough_size(self.input) > _WORTH_ENCODING_FIRST and not gap_within(self.input)
        input_ = raw_if_large(self.input) if is_large else self.input
        start = Start(caller, call.actor.cause, input_, masker=call.actor.masker)
        return _Request(start, call.key_for([self.awaiting.part, self.name, self.input]))

    async def _begin(self) -> WaitRow:
        run, request = self.awaiting.call.run, await self._request()
        held = [*run.buckets_above, *filter(None, [run.bucket])]
        async with changing(self.awaiting.call.actor.backend) as change:
            child = await self._accept(change, request, held)
            if child.bucket in held:
                message = (
                    f'"{self.name}" needs the bucket "{child.bucket_key}", which a run that '
                    "would wait for it holds. Give one of them another key."
                )
                raise Failure("bucket_deadlock", message, is_permanent=True)
            return await self.awaiting.begin(change.sql, self._noun, subject_id=child.id)

    async def _accept(
        self, change: Change, request: _Request, held: list[bytes]
    ) -> RunRow | JobRow:
        call = self.awaiting.call
        if self._noun == "job":
            return await jobs.accept(change, self.name, request.start)
        return await runs.accept(
            change,
            self.name,
            request.start,
            root_id=call.run.root_id,
            identity=request.identity,
            buckets_above=held,
            bars_agents=call.bars_agents,
        )

    async def _payloads_of(self, sql: Sql, child: RunRow | JobRow) -> list[Payload]:
        if isinstance(child, JobRow):
            if child.hide_response:
                self.awaiting.call.notes.warn("The job's result is hidden, so there is no output.")
            return [Payload(child.result_id)] if child.result_id else []
        last = (await store.automation_of(sql, child)).body.last
        rows = await step_store.checkpoints(sql, child.id, "")
        return [Payload(id_) for row in rows if row.step_id == last for id_ in row.output_ids]

    async def _failure(self, sql: Sql, child: RunRow | JobRow) -> Failure:
        cause = f": {child.error.message}" if child.error else "."
        message = f'The {self._noun} of "{self.name}" ended as {child.status}{cause}'
        if isinstance(child, RunRow):
            steps = walk((await store.automation_of(sql, child)).steps)
            failed = await step_store.first_failed_step(sql, child.id)
            code = failed and failed.error.code
            if code == INTERRUPTED or await leads_to_a_guard(sql, steps):
                message += ' It leads to a step with "onInterrupt: fail", so it was not repeated.'
                return Failure(INTERRUPTED, message, is_permanent=True)
            if code in BLOCKING:
                return Failure(str(code), message)
        # An operator who cancels a child does not want it started again.
        return Failure("child_failed", message, is_permanent=child.status == Status.CANCELLED)
