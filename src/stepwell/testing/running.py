"""Running one test through the interpreter that workers use."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from uuid import UUID

from stepwell.adapters.sandbox.light import LightRuntime
from stepwell.core.access import Resource
from stepwell.core.definitions.automation import Automation
from stepwell.core.errors import Problem
from stepwell.core.interpreter.frames import Frame
from stepwell.core.interpreter.interpreter import Interpreter
from stepwell.core.interpreter.records import Payload, StepRecord
from stepwell.core.interpreter.waiting import Waiting
from stepwell.core.masking import Masker
from stepwell.core.steps.base import BaseStep, EffectStep
from stepwell.core.view import timestamp
from stepwell.testing.code import CodeRunner
from stepwell.testing.errors import MissingStandIn
from stepwell.testing.expecting import Observed, mismatches
from stepwell.testing.files import MemoryFiles
from stepwell.testing.journal import MemoryJournal
from stepwell.testing.model import Case
from stepwell.testing.places import Places, indexes_of, name_of
from stepwell.testing.world import StandInWorld

_RUN_ID = str(UUID(int=0))
_MOST_NOTES = 50


@dataclass(frozen=True)
class Verdict:
    failures: list[Problem]
    """The expectations that were not met, each with its location in the test."""
    notes: list[str]
    """The steps' errors and warnings, and what their code printed."""


class _Replaced(EffectStep):
    """An effect step that replaces a step with a stand-in, so that the world is asked for it."""


async def run_case(
    case: Case, written: Automation, light: LightRuntime, defined: Collection[Resource] = ()
) -> Verdict:
    automation = Automation.model_validate(written.as_written())  # Steps are replaced in a copy.
    places = Places(automation.body)
    for place in places:
        place.body.steps[place.ids[-1]] = place.step.beside(defined)
    for place in (places[name] for name in case.stand_ins):
        if not isinstance(place.step, EffectStep):
            shared = {key: getattr(place.step, key) for key in BaseStep.model_fields}
            place.body.steps[place.ids[-1]] = _Replaced.model_construct(**shared)

    given = automation.trigger.demo_data if case.input is None else case.input
    trigger = Payload.of([] if given is None else given)
    masker, journal, files = Masker(), MemoryJournal(), MemoryFiles(case.files)
    masker.learn(*case.secrets.values())
    code = CodeRunner(light, trigger.value, automation.owner, files, masker)
    world = StandInWorld(case, places, code, masker)
    interpreter = Interpreter(journal, world, strict_variables=automation.strict_variables)
    run = {"id": _RUN_ID, "startedAt": timestamp(case.now), "nominalTime": timestamp(case.now)}
    frame = Frame(automation.body, "", (trigger,), {}, {"run": run}, (trigger,))
    try:
        frame = await _run_to_end(interpreter, world, frame)
    except MissingStandIn as gap:
        return Verdict([Problem((), str(gap))], _notes(journal.records))

    records = defaultdict(list)
    for record in sorted(journal.records, key=indexes_of):
        records[name_of(record)].append(record)
    observed = Observed(frame, places, records, world.requests_of, files.created)
    failures = [each.under("expect") for each in mismatches(case.expect, observed)]
    return Verdict(failures, _notes(journal.records))


async def _run_to_end(interpreter: Interpreter, world: StandInWorld, frame: Frame) -> Frame:
    """Settle every step. When all that is left waits, the clock jumps to the first wait's end."""
    while True:
        try:
            return await interpreter.settle_all(frame)
        except Waiting as waiting:
            until = waiting.until
        assert until, "a stand-in answers at once, so only time is waited for"
        world.clock = max(world.clock, until)


def _notes(records: list[StepRecord]) -> list[str]:
    notes = []
    for record in records:
        printed = "".join(record.notes.detail.get(each, "") for each in ("stdout", "stderr"))
        said = [
            *([f"{record.error['code']}: {record.error['message']}"] if record.error else []),
            *(f"warning: {each}" for each in record.notes.warnings),
            *(f"printed: {line}" for line in printed.splitlines()),
        ]
        notes += [f"step {record.address}: {each}" for each in said]
    return notes[:_MOST_NOTES]
