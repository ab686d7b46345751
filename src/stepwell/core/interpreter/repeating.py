"""The two shapes that run a body many times: once for each item, and pass after pass."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import filterfalse
from typing import Protocol

from stepwell.core import limits
from stepwell.core.conditions.evaluate import holds
from stepwell.core.errors import BLOCKING, PASSED_ON, Failure
from stepwell.core.interpreter.calling_off import OpenItems, note_effect
from stepwell.core.interpreter.frames import Frame, Pass
from stepwell.core.interpreter.governor import Governor
from stepwell.core.interpreter.permits import Permits, SharedPermits
from stepwell.core.interpreter.ports import Journal, TakenItem, World
from stepwell.core.interpreter.progress import reporting_progress
from stepwell.core.interpreter.records import Payload, Payloads, StepRecord, items_of, size_of
from stepwell.core.interpreter.waiting import Waiting, WorkGroup
from stepwell.core.jsonvalue import Json, as_items, output_too_large
from stepwell.core.notes import Notes
from stepwell.core.phrases import count
from stepwell.core.status import Status
from stepwell.core.steps.container import ContainerStep, MapStep, RepeatStep
from stepwell.core.variables.resolver import Unresolved, Variables
from stepwell.core.variables.syntax import Path

_MOST_ERRORS_REPEATED = 100
"""The most errors that `detail.results` repeats. Every item's own record has its error."""
_RESULT_BYTES = 60
"""Roughly what one item or pass adds to `detail.results`."""


class BodyRunner(Protocol):
    """What these shapes need of the interpreter that calls them."""

    journal: Journal
    world: World
    governor: Governor
    permits: SharedPermits

    def forget_values(self) -> None:
        """Let go of the values that were remembered for their variables."""

    async def settle_rest(self, frame: Frame) -> None:
        """Settle the steps of a frame that have no record yet. Raises Waiting."""

    async def variables(
        self, frame: Frame, step_id: str | None, paths: Sequence[Path], notes: Notes
    ) -> tuple[Variables, int]:
        """Return the variables at a step, and the size of the data behind them."""


class _Iterations:
    """The items or passes of one step, and what came of them."""

    def __init__(
        self, runner: BodyRunner, frame: Frame, step: ContainerStep, record: StepRecord
    ) -> None:
        self._runner = runner
        self._record = record
        self._inside = replace(frame, body=step.body, outer=frame.upstream_of(record.step_id))
        self._results: dict[int, Json] = {}
        self._kept: dict[int, list[Json]] = {}
        self.kept_size = 0
        self.failures: dict[int, StepRecord] = {}

    async def run(self, index: int, entry: Payloads, **changes: Json) -> Frame:
        governor = self._runner.governor
        governor.check(self.kept_size + len(self._results) * _RESULT_BYTES)
        with governor.holding():
            frame = await self._run(index, entry, **changes)
        if any(size_of(each.output) > limits.LIGHT_BYTES for each in frame.records.values()):
            self._runner.forget_values()
        return frame

    async def _run(self, index: int, entry: Payloads, **changes: Json) -> Frame:
        path = f"{self._record.address}/{index}"
        frame = replace(self._inside, path=path, entry=entry, **changes)
        frame = frame.holding(await self._runner.journal.recall(path))
        if any(each.has_acted for each in frame.records.values()):
            note_effect()
        try:
            await self._runner.settle_rest(frame)
        finally:
            warning_count = self._repeat_warnings(frame)
        result: dict[str, Json]
        if failed := frame.failure:
            self.failures[index] = replace(failed, input=(), output=())
            result = {"status": Status.ERROR, "step": failed.step_id}
            if len(self.failures) <= _MOST_ERRORS_REPEATED:
                result["error"] = failed.error
        else:
            await self._runner.journal.load(frame.output)
            result = {"status": Status.FINISHED, "outputCount": len(items_of(frame.output))}
        if warning_count:
            result["warningCount"] = warning_count
        self._results[index] = {"index": index, **result}
        return frame

    def _repeat_warnings(self, frame: Frame) -> int:
        """Give the enclosing step the warnings of one item or pass so far, and count them."""
        records = frame.begun | frame.records
        warnings = [
            f'In step "{id_}": {warning}'
            for id_ in frame.body.steps
            if id_ in records
            for warning in records[id_].notes.warnings
        ]
        for warning in warnings:
            self._record.notes.warn(warning)
        return len(warnings)

    def keep(self, index: int, frame: Frame) -> None:
        self._kept[index] = items_of(frame.output)
        # Less the brackets, which the joined list has only once.
        self.kept_size += size_of(frame.output) - 2 * len(frame.output)

    @property
    def is_too_large(self) -> bool:
        return self.kept_size > limits.OUTPUT_BYTES

    async def output(self) -> Payloads:
        if self.is_too_large:
            raise output_too_large()

        def joined() -> Payload:
            return Payload.of_items(item for i in sorted(self._kept) for item in self._kept[i])

        output = (await self._runner.governor.compute(joined, self.kept_size),)
        self._runner.governor.hold(size_of(output))
        return output

    def has_ended(self, index: int) -> bool:
        return index in self._results

    def results(self) -> list[Json]:
        return [self._results[index] for index in sorted(self._results)]

    def failure(self, noun: str) -> Failure:
        """Return the first failure whose code must be passed on, or else the first of all."""
        passed_on = [each for each in self.failures if _code_of(self.failures[each]) in PASSED_ON]
        failed = self.failures[index := min(passed_on or self.failures)]
        message = (
            f'{noun} {index} failed in step "{failed.step_id}": {(failed.error or {})["message"]}'
        )
        return Failure(_code_of(failed) if passed_on else f"{noun.lower()}_failed", message)


def _code_of(failed: StepRecord) -> str:
    return (failed.error or {})["code"]


async def run_map(
    runner: BodyRunner,
    frame: Frame,
    step: MapStep,
    record: StepRecord,
    variables: Variables,
) -> Payloads:
    """Run a step's body for each item, and return its output. Raises Failure or Waiting."""
    items = await _items_for(runner, frame, step, record, variables)
    indexes, iterations = list(items), _Iterations(runner, frame, step, record)
    # After a wait, only the items that were open are looked at, until all have ended.
    number_begun = record.state.items_begun
    still_open, open_items = record.state.open_items, OpenItems(record.state)
    progress = {
        "items": len(items),
        "ended": number_begun - len(still_open),
        "failed": record.state.items_failed,
    }

    permits = Permits(runner.permits, runner.world)

    async def settle_item(index: int) -> None:
        item, around = items[index]
        names = {**frame.names, **around, **dict.fromkeys(step.names, item)}
        entry = await runner.governor.compute(partial(Payload.of_items, [item]))
        done = await iterations.run(index, (entry,), names=names)
        if not done.failure:
            iterations.keep(index, done)
        elif step.plan.stops_at_error or _code_of(done.failure) in BLOCKING:
            open_items.is_stopping = True

    def begin(number: int) -> list[int]:
        nonlocal number_begun
        more = (
            []
            if open_items.is_stopping or iterations.is_too_large
            else indexes[number_begun : number_begun + number]
        )
        number_begun += len(more)
        return more

    async def settle_then_begin(index: int) -> list[int]:
        if open_items.is_called_off(index):
            return []
        with open_items.working_on(index):
            has_answers = runner.governor.has_answers(f"{record.address}/{index}")
            await permits.run(partial(settle_item, index), has_answers=has_answers)
        progress["ended"] += 1
        progress["failed"] += index in iterations.failures
        _note_counts(record.notes, **progress)
        return begin(1)

    _note_counts(record.notes, **progress)
    first = [*still_open, *begin(step.plan.concurrency - len(still_open))]
    with reporting_progress(record.address, progress.copy):
        waits = await WorkGroup(settle_then_begin, runner.world).run(first)
    if waits := {at: each for at, each in waits.items() if not open_items.is_called_off(at)}:
        record.state.items_in_all, record.state.items_failed = len(items), progress["failed"]
        record.state.items_begun = number_begun
        record.state.open_items = tuple(sorted(waits))
        record.state.held_items = tuple(sorted(open_items.held))
        record.state.is_stopping = open_items.is_stopping
        record.notes.detail.update(ended=number_begun - len(waits), open=sorted(waits))
        raise Waiting.for_first(waits.values())
    for index in filterfalse(open_items.is_called_off, indexes[:number_begun]):
        if not iterations.has_ended(index) and not iterations.is_too_large:
            await settle_item(index)  # It ended before a wait, so this only reads its records.

    results, failed = iterations.results(), len(iterations.failures)
    record.notes.detail.update(
        items=len(items), finished=len(results) - failed, failed=failed, results=results
    )
    if open_items.is_stopping:
        await runner.world.abandon(record)
        raise iterations.failure("Item")
    if failed:
        record.notes.warn(f"Left out {count(failed, 'item')}. {iterations.failure('Item')}")
    return await iterations.output()


def _note_counts(notes: Notes, items: int, ended: int, failed: int) -> None:
    notes.count(items=items, finished=ended - failed, failed=failed)


async def _items_for(
    runner: BodyRunner,
    frame: Frame,
    step: MapStep,
    record: StepRecord,
    variables: Variables,
) -> dict[int, TakenItem]:
    items = await runner.governor.compute(partial(step.select, items_of(record.input), variables))
    runner.governor.check(len(items) * _RESULT_BYTES)
    around = {name: value for name, value in frame.names.items() if name not in ("run", "item")}
    if step.plan.max_items:
        return await runner.world.take_items(record, step.plan.max_items, items, around)
    return {index: TakenItem(item, around) for index, item in enumerate(items)}


async def run_repeat(
    runner: BodyRunner,
    frame: Frame,
    step: RepeatStep,
    record: StepRecord,
    variables: Variables,
) -> Payloads:
    """Run a step's body pass after pass, and return its output. Raises Failure or Waiting."""
    iterations, plan = _Iterations(runner, frame, step, record), step.plan
    compute, detail = runner.governor.compute, record.notes.detail
    initial = await compute(partial(_initial, step, variables))

    async def recall_pass(index: int) -> Frame:
        """Return a pass that ended before a wait. This only reads its records."""
        return await iterations.run(index, ())

    # After a wait, the passes that had ended are left alone until the loop does.
    first = record.state.open_pass
    iterations.kept_size = record.state.collected_bytes
    record.notes.count(passes=first)
    current = Pass(0, initial, {})
    if first:
        done = await recall_pass(first - 1)
        current = Pass(first, done.output, done.records)
        detail.update(capReached=False)
    for index in range(first, plan.max_passes):
        entry = record.input if current.previous is None else current.previous
        progress = {"passes": index, "maxPasses": plan.max_passes}
        try:
            with reporting_progress(record.address, progress.copy):
                done = await iterations.run(index, entry, current_pass=current)
        except Waiting:
            record.state.open_pass, record.state.collected_bytes = index, iterations.kept_size
            raise
        record.notes.count(passes=index + 1)
        detail.update(capReached=False)
        if done.failure:
            break
        if plan.collects:
            iterations.keep(index, done)
        after_pass, _ = await runner.variables(done, None, step.closing_paths, record.notes)
        if iterations.is_too_large or (
            plan.until and await compute(partial(holds, plan.until, after_pass))
        ):
            break
        current = Pass(index + 1, done.output, done.records)
    else:
        detail.update(capReached=True)
        record.notes.warn(f"The loop stopped at its cap of {plan.max_passes} passes.")

    iterations.kept_size -= record.state.collected_bytes
    for index in range(first):
        earlier = await recall_pass(index)
        if plan.collects:
            iterations.keep(index, earlier)
    detail.update(results=iterations.results())
    if done.failure:
        raise iterations.failure("Pass")
    return await iterations.output() if plan.collects else done.output


def _initial(step: RepeatStep, variables: Variables) -> Payloads | None:
    value = variables.resolve(step.plan.initial)
    if value is None or isinstance(value, Unresolved):
        return None
    return (Payload.of_items(as_items(value)),)
