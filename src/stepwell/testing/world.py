"""The world as a test describes it. Nothing here reaches outside."""

import math
from collections.abc import Mapping
from datetime import datetime

from stepwell.core.errors import Failure
from stepwell.core.interpreter.ports import StepContext, TakenItem
from stepwell.core.interpreter.records import StepRecord
from stepwell.core.interpreter.waiting import Waiting
from stepwell.core.jsonvalue import Json, as_items
from stepwell.core.masking import Masker
from stepwell.core.notes import Notes
from stepwell.core.phrases import count
from stepwell.core.steps.base import BaseStep, EffectStep, Result
from stepwell.testing.code import CodeRunner
from stepwell.testing.errors import MissingStandIn
from stepwell.testing.model import Answer, Case, StandIn
from stepwell.testing.places import Places, indexes_of, name_of


class StandInWorld:
    longest_wait_in_place = -math.inf
    """Every wait is handed up, so that the clock can jump over it."""

    def __init__(self, case: Case, places: Places, code: CodeRunner, masker: Masker) -> None:
        self.clock = case.now
        self._secrets = case.secrets
        self._places = places
        self._code = code
        self._masker = masker
        self._stand_ins = {places[name].name: each for name, each in case.stand_ins.items()}
        self._requests: dict[str, dict[tuple[int, ...], Json]] = {each.name: {} for each in places}

    def requests_of(self, name: str) -> list[Json]:
        """Return a step's requests in the order of items or passes, and then of tries."""
        made = self._requests[name]
        return [made[turn] for turn in sorted(made)]

    def now(self) -> datetime:
        return self.clock

    async def secret(self, name: str) -> str:
        if name not in self._secrets:
            raise MissingStandIn(
                f'A step reads the secret "{name}". Give it a value under "secrets".'
            )
        return self._secrets[name]

    def brief(self, message: str) -> str:
        return self._masker.brief(message)

    async def abandon(self, record: StepRecord) -> None:
        """Do nothing, since nothing was started that could be called off."""

    async def take_items(
        self, record: StepRecord, most: int, items: list[Json], names: Mapping[str, Json]
    ) -> dict[int, TakenItem]:
        """Take the first `most` items, since a test begins with an empty backlog."""
        record.notes.detail.update(backlog=len(items[most:]))
        return {index: TakenItem(item, names) for index, item in enumerate(items[:most])}

    async def perform(self, step: EffectStep, context: StepContext) -> Result:
        record, name = context.record, name_of(context.record)
        turn = (*indexes_of(record), record.try_number - 1)
        items, variables = context.items, context.variables
        if name in self._stand_ins:
            self._requests[name][turn] = step.whole_request(items, variables)
            answer = _answer(name, self._stand_ins[name], turn)
            return _result(self._places[name].step, answer, record.notes)
        if step.script:
            return await self._code.run(step.script, context, self.secret)
        if step.needs_stand_in:
            raise MissingStandIn(
                f'Step "{name}" ({step.type}) needs the world outside. Give it a stand-in under '
                '"standIns".'
            )
        self._requests[name][turn] = step.whole_request(items, variables)
        if (due := step.due_at(variables, record.started_at or self.clock)) > self.clock:
            raise Waiting(due)
        return step.simulate(items, variables)


def _answer(name: str, stand_in: StandIn, turn: tuple[int, ...]) -> Answer:
    for level, index in enumerate(turn, start=1):
        if isinstance(stand_in, list):
            if index >= len(stand_in):
                raise MissingStandIn(
                    f'The stand-in for step "{name}" lists {count(len(stand_in), "answer")}, and '
                    f"there is another {'try' if level == len(turn) else 'item or pass'}."
                )
            stand_in = stand_in[index]
    assert isinstance(stand_in, Answer), "the checks refuse lists that nest deeper"
    return stand_in


def _result(step: BaseStep, answer: Answer, notes: Notes) -> Result:
    items = as_items(answer.output)
    if error := answer.error:
        raise Failure(error.code, error.message, output=items, is_permanent=error.permanent)
    has_output = "output" in answer.model_fields_set
    return step.take_stand_in(items if has_output else None, answer.branch, notes)
