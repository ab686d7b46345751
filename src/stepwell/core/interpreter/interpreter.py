"""Settling a step: skip it, or run it and record what came of it."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from stepwell.core import limits, planner
from stepwell.core.errors import BLOCKING, WORKER_LOST, Failure, note_step
from stepwell.core.graph import START, Node, Workload
from stepwell.core.interpreter.frames import Frame, VariableBinder
from stepwell.core.interpreter.governor import Governor
from stepwell.core.interpreter.marking import EffectMark
from stepwell.core.interpreter.permits import SharedPermits
from stepwell.core.interpreter.ports import Journal, StepContext, World
from stepwell.core.interpreter.records import Payload, Payloads, StepRecord, items_of, size_of
from stepwell.core.interpreter.repeating import run_map, run_repeat
from stepwell.core.interpreter.trying import Deadline, StepTry
from stepwell.core.interpreter.waiting import Waiting, WorkGroup
from stepwell.core.jsonvalue import Json, output_too_large, rough_size
from stepwell.core.notes import Notes
from stepwell.core.status import Status
from stepwell.core.steps.base import ERROR, OK, BaseStep, ComputeStep, EffectStep, Result
from stepwell.core.steps.container import MapStep, RepeatStep
from stepwell.core.together import off_the_loop
from stepwell.core.variables.memo import Memo
from stepwell.core.variables.resolver import Variables
from stepwell.core.variables.syntax import Path
from stepwell.core.view import timestamp


class Interpreter:
    def __init__(
        self,
        journal: Journal,
        world: World,
        governor: Governor | None = None,
        *,
        strict_variables: bool,
    ) -> None:
        self.governor = governor or Governor()
        self.journal = journal
        self.world = world
        self.permits = SharedPermits()
        self._is_strict = strict_variables
        self._memo = Memo()

    async def settle_all(self, frame: Frame) -> Frame:
        """Settle each step as soon as its own parents have settled.

        Raises Waiting once all that are left wait, or follow one that does.
        """
        frame = frame.holding(await self.journal.recall(frame.path))
        await self.settle_rest(frame)
        return frame

    async def settle_rest(self, frame: Frame) -> None:
        """Do as `settle_all` does, in a frame that holds its recalled records already."""
        graph, unstarted = frame.body.graph, frame.body.steps.keys() - frame.records.keys()

        def ready(nodes: Iterable[Node]) -> list[str]:
            ids = [
                node.id
                for node in nodes
                if node.id in unstarted and all(each in frame.records for each in node.parents)
            ]
            unstarted.difference_update(ids)
            return ids

        async def settle_one(step_id: str) -> list[str]:
            await self.settle(frame, step_id)
            return ready(graph.children[step_id])

        if waits := await WorkGroup(settle_one, self.world).run(ready(graph.nodes.values())):
            raise Waiting.for_first(waits.values())

    async def settle(self, frame: Frame, step_id: str) -> None:
        """Settle a step whose parents have settled, unless it has already. Raises Waiting."""
        if step_id in frame.records:
            return
        step, node = frame.body.steps[step_id], frame.body.graph.nodes[step_id]
        record = StepRecord(frame.path, step_id, step.type)
        await self.governor.before_step(record.address)
        if earlier := frame.begun.get(step_id):
            record.state, record.started_at = earlier.state.copy(), earlier.started_at
            record.notes.count(**record.state.counts())
            if step.has_checkpoints:
                record.notes.warnings = earlier.notes.warnings.copy()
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
        has_effect = record.status is not Status.SKIPPED and node.pace is not Workload.INSTANT
        await self.journal.write(record, durably=has_effect)
        frame.records[step_id] = record

    async def _run(self, frame: Frame, step: BaseStep, record: StepRecord) -> None:
        record.started_at = record.started_at or self.world.now()
        try:
            if isinstance(step, ComputeStep):
                compute = partial(self._compute, frame, step, record)
                is_claimed = self.governor.claims_pure_steps or step.id in frame.begun
                await (self.journal.run_claimed(record, compute) if is_claimed else compute())
            else:
                step_try = StepTry(self.journal, self.world, self.governor, step, record)
                work = partial(self._carry_out, frame, step, record)
                late = isinstance(step, EffectStep) and step.may_claim_late
                await self.journal.run_claimed(record, partial(step_try.run, work), late=late)
        except Failure as failure:
            if failure.code == WORKER_LOST:
                await self.world.abandon(record)
            self._fail(step, record, failure)
        except Waiting as waiting:
            if isinstance(step, ComputeStep):  # It has done nothing that a record must keep.
                raise
            record.status = Status.PROCESSING if waiting.is_move else Status.WAITING
            record.output, record.finished_at = (), None
            record.state.has_waited = True
            record.notes.detail["waitsUntil"] = waiting.until and timestamp(waiting.until)
            if waiting.held_by:
                record.notes.detail["waitsFor"] = waiting.held_by
            await self.journal.write(record, durably=True)
            frame.begun[record.step_id] = record
            raise
        except Exception as error:
            note_step(error, record.address)
            raise

    async def _compute(self, frame: Frame, step: ComputeStep, record: StepRecord) -> None:
        # Loading may wait for room, which the step's timeout must not count.
        await self.journal.load(record.input)
        variables, size = await self.variables(frame, record.step_id, step.paths, record.notes)
        size = max(size, size_of(record.input))

        async def work(items: Callable[[], list[Json]]) -> None:
            result, output = await self.governor.compute(
                lambda: _with_output(step.compute(items(), variables), record), size
            )
            self.governor.check(size_of(output))
            self._finish_with_result(step, record, result, output)

        if step.timeout is None:
            await work(lambda: items_of(record.input))
        else:
            deadline = Deadline(step.timeout)
            watched = partial(work, lambda: deadline.watching(items_of(record.input)))
            await deadline.keep(watched, self.governor, record)

    async def _carry_out(
        self, frame: Frame, step: BaseStep, record: StepRecord, mark: EffectMark
    ) -> None:
        await self.journal.load(record.input)
        variables, size = await self.variables(frame, record.step_id, step.paths, record.notes)
        self.governor.check(max(size, size_of(record.input)))

        async def finish(result: Result) -> None:
            if record.status is not Status.FINISHED:
                encoding = partial(_with_output, result, record)
                encoded = await off_the_loop(encoding, rough_size(result.items))
                self._finish_with_result(step, record, *encoded)

        match step:
            case MapStep():
                self._finish(step, record, await run_map(self, frame, step, record, variables))
            case RepeatStep():
                self._finish(step, record, await run_repeat(self, frame, step, record, variables))
            case EffectStep():
                context = StepContext(record, items_of(record.input), variables, finish, mark)
                await finish(await self.world.perform(step, context))
            case _:
                raise TypeError(f"{type(step).__name__} has no shape that the interpreter knows")

    def _finish_with_result(
        self, step: BaseStep, record: StepRecord, result: Result, output: Payloads
    ) -> None:
        if output is not record.input:
            self.governor.hold(size_of(output))
        self._finish(step, record, output)
        record.branch, record.is_live = result.branch or record.branch, result.is_live

    def _finish(self, step: BaseStep, record: StepRecord, output: Payloads) -> None:
        record.status, record.finished_at = Status.FINISHED, self.world.now()
        record.output, record.is_live = output, True
        record.has_acted |= step.acts
        record.branch = OK if step.on_error == "branch" else None

    def _fail(self, step: BaseStep, record: StepRecord, failure: Failure) -> None:
        record.status, record.finished_at = Status.ERROR, self.world.now()
        record.error = {"code": failure.code, "message": self.world.brief(str(failure))}
        record.is_live = step.on_error != "fail"
        record.branch = ERROR if step.on_error == "branch" else None
        record.has_acted |= record.is_live or failure.code not in BLOCKING
        if step.on_error == "continue":
            record.notes.warn(
                f'The step failed, and "onError: continue" went on. {record.error["message"]}'
            )
        items = list(failure.output)
        if record.is_live:
            answer = items[0] if len(items) == 1 and isinstance(items[0], dict) else {}
            items = [{**answer, "error": record.error}]
        record.output = (Payload.of(items),) if items else ()

    async def variables(
        self, frame: Frame, step_id: str | None, paths: Sequence[Path], notes: Notes
    ) -> tuple[Variables, int]:
        """Return the variables at a step, and the size of the data behind them."""
        binder = VariableBinder(frame, self.journal, self.world, self._memo)
        if paths:
            await binder.bind(paths, frame.upstream_of(step_id))
        return Variables(binder.roots, notes, self._is_strict, self._memo), binder.size

    def forget_values(self) -> None:
        """Let go of the values that were remembered for their variables."""
        self._memo = Memo()


def _with_output(result: Result, record: StepRecord) -> tuple[Result, Payloads]:
    if result.items is not None:
        return result, (Payload.of_items(result.items),)
    if size_of(record.input) > limits.OUTPUT_BYTES:
        raise output_too_large()
    return result, record.input
