"""Settling a step: skip it, or run it and record what came of it."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

from stepwell.core import limits, planner
from stepwell.core.errors import Failure
from stepwell.core.graph import START, Node, Pace
from stepwell.core.interpreter.frames import Binder, Frame
from stepwell.core.interpreter.ports import Journal, World
from stepwell.core.interpreter.records import Payload, Payloads, StepRecord, items_of, size_of
from stepwell.core.interpreter.repeating import run_for_each, run_loop
from stepwell.core.jsonvalue import output_too_large, rough_size
from stepwell.core.notes import Notes
from stepwell.core.status import Status
from stepwell.core.steps.base import BaseStep, ComputeStep, EffectStep
from stepwell.core.steps.for_each import ForEachStep
from stepwell.core.steps.loop import LoopStep
from stepwell.core.together import off_the_loop, together
from stepwell.core.variables.memo import Memo
from stepwell.core.variables.resolver import Variables
from stepwell.core.variables.syntax import Path


class Interpreter:
    def __init__(self, journal: Journal, world: World, *, strict_variables: bool) -> None:
        self.journal = journal
        self._world = world
        self._is_strict = strict_variables
        self._memo = Memo()

    async def settle_all(self, frame: Frame) -> Frame:
        """Settle each step as soon as its own parents have. Returns the frame with its records."""
        frame = replace(frame, records=await self.journal.recall(frame.path))
        nodes = frame.body.graph.nodes
        settled = {id_: asyncio.Event() for id_ in nodes}

        async def settle_in_turn(node: Node) -> None:
            for parent in node.parents:
                await settled[parent].wait()
            await self.settle(frame, node.id)
            settled[node.id].set()

        await together(map(settle_in_turn, nodes.values()))
        return frame

    async def settle(self, frame: Frame, step_id: str) -> None:
        """Its parents must have settled. A step that has a record already is left as it is."""
        if step_id in frame.records:
            return
        step, node = frame.body.steps[step_id], frame.body.graph.nodes[step_id]
        record = StepRecord(frame.path, step_id, step.type)
        outcomes = frame.outcomes
        if reason := planner.skip_reason(frame.body.graph, node, outcomes):
            record.status, record.skip_reason = Status.SKIPPED, reason
        else:
            record.input = tuple(
                payload
                for parent in planner.live_parents(node, outcomes)
                for payload in (frame.entry if parent == START else frame.records[parent].output)
            )
            await self._run(frame, step, record)
        has_effect = record.status is not Status.SKIPPED and node.pace is not Pace.INSTANT
        await self.journal.write(record, durably=has_effect)
        frame.records[step_id] = record

    async def _run(self, frame: Frame, step: BaseStep, record: StepRecord) -> None:
        record.started_at = datetime.now(UTC)
        try:
            if isinstance(step, ComputeStep):
                await self._compute(frame, step, record)
            else:
                record.output = await self.journal.attend(
                    record, lambda: self._carry_out(frame, step, record)
                )
                record.is_live = True
            record.status = Status.FINISHED
        except Failure as failure:
            record.status = Status.ERROR
            record.error = {"code": failure.code, "message": self._world.brief(str(failure))}
            if failure.output:
                record.output = (Payload.of(failure.output),)
        record.finished_at = datetime.now(UTC)

    async def _compute(self, frame: Frame, step: ComputeStep, record: StepRecord) -> None:
        await self.journal.load(record.input)
        variables, size = await self.variables(frame, record.step_id, step.paths, record.notes)

        def compute() -> None:
            result = step.compute(items_of(record.input), variables)
            if result.items is None and size_of(record.input) > limits.OUTPUT_BYTES:
                raise output_too_large()
            record.output = (
                record.input if result.items is None else (Payload.of_items(result.items),)
            )
            record.branch, record.is_live = result.branch, result.is_live

        await off_the_loop(compute, size + size_of(record.input))

    async def _carry_out(self, frame: Frame, step: BaseStep, record: StepRecord) -> Payloads:
        await self.journal.load(record.input)
        variables, _ = await self.variables(frame, record.step_id, step.paths, record.notes)
        match step:
            case ForEachStep():
                return await run_for_each(self, frame, step, record, variables)
            case LoopStep():
                return await run_loop(self, frame, step, record, variables)
            case EffectStep():
                items = items_of(record.input)
                output = await self._world.perform(step, record.address, items, variables)
                return (await off_the_loop(lambda: Payload.of_items(output), rough_size(output)),)
            case _:
                raise TypeError(f"{type(step).__name__} has no shape that the interpreter knows")

    async def variables(
        self, frame: Frame, step_id: str | None, paths: Sequence[Path], notes: Notes
    ) -> tuple[Variables, int]:
        """The variables at a step, and the size of the data behind them."""
        binder = Binder(frame, self.journal, self._world, self._memo)
        if paths:
            await binder.bind(paths, frame.upstream_of(step_id))
        return Variables(binder.roots, notes, self._is_strict, self._memo), binder.size
