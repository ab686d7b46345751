"""Where a step stands in a run, and the values that its variables have there."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from stepwell.core.interpreter.ports import Journal, World
from stepwell.core.interpreter.records import Payloads, StepRecord, items_of, size_of
from stepwell.core.jsonvalue import Json
from stepwell.core.planner import Outcomes
from stepwell.core.status import Status
from stepwell.core.steps import STEP_TYPES
from stepwell.core.steps.base import START_IDS
from stepwell.core.steps.body import Body
from stepwell.core.variables.memo import Memo
from stepwell.core.variables.resolver import Items, Unresolved
from stepwell.core.variables.syntax import Path

_FIRST_PASS = Unresolved('this is the first pass. Give the loop an "initial"')


@dataclass(frozen=True)
class Pass:
    index: int
    previous: Payloads | None
    previous_records: Mapping[str, StepRecord]


@dataclass(frozen=True)
class Frame:
    """One execution of a list of steps: the run itself, an item, or a pass."""

    body: Body
    path: str
    entry: Payloads
    """The input of the steps that come first."""
    records: dict[str, StepRecord]
    names: Mapping[str, Json]
    """The variables that need no loading: `run`, and the items of enclosing steps."""
    trigger: Payloads
    outer: Mapping[str, StepRecord] = field(default_factory=dict)
    """The steps upstream of the enclosing ones."""
    current_pass: Pass | None = None
    begun: dict[str, StepRecord] = field(default_factory=dict)
    """The steps that are waiting, or were broken off."""

    def holding(self, recalled: Mapping[str, StepRecord]) -> "Frame":
        """Return the frame with its recalled records, split into those settled and those begun."""
        settled = {id_: each for id_, each in recalled.items() if each.status.is_terminal}
        begun = {id_: each for id_, each in recalled.items() if id_ not in settled}
        return replace(self, records=settled, begun=begun)

    @property
    def outcomes(self) -> Outcomes:
        return {id_: record.outcome for id_, record in self.records.items()}

    @property
    def output(self) -> Payloads:
        last = self.records[self.body.last]
        return last.output if last.has_output else ()

    @property
    def failure(self) -> StepRecord | None:
        in_order = (self.records[id_] for id_ in self.body.steps)
        return next((each for each in in_order if each.outcome.stops_the_rest), None)

    def upstream_of(self, step_id: str | None) -> dict[str, StepRecord]:
        """Return the records that a step can see. None stands for a place after the last step."""
        own = self.records if step_id is None else self.body.graph.ancestors[step_id]
        return {**self.outer, **{id_: self.records[id_] for id_ in own}}


class VariableBinder:
    """Gathers what a step's variables name, and nothing else, so that resolving needs no I/O."""

    def __init__(self, frame: Frame, journal: Journal, world: World, memo: Memo) -> None:
        self.roots: dict[str, Json] = {**frame.names, "steps": {}, "secrets": {}}
        self.size = 0
        self._frame = frame
        self._journal = journal
        self._world = world
        self._memo = memo

    async def bind(self, paths: Iterable[Path], upstream: Mapping[str, StepRecord]) -> None:
        for root, *keys in {(path.root, *map(str, path.segments[:3])) for path in paths}:
            if root == "trigger":
                self.roots[root] = await self._items(self._frame.trigger)
            elif root == "secrets":
                self.roots[root][keys[0]] = await self._world.secret(keys[0])
            elif root == "steps" and keys[0] in START_IDS:
                trigger = await self._items(self._frame.trigger)
                self.roots[root][keys[0]] = {"output": trigger, "status": Status.FINISHED.value}
            elif root == "steps":
                fields = self.roots[root].setdefault(keys[0], {})
                fields[keys[1]] = await self._field(upstream[keys[0]], keys[1])
            elif root == "loop" and self._frame.current_pass:
                await self._bind_loop(self._frame.current_pass, *keys)

    async def _bind_loop(self, current: Pass, key: str, *keys: str) -> None:
        loop = self.roots.setdefault("loop", {"index": current.index, "steps": {}})
        if key == "previous":
            loop[key] = (
                _FIRST_PASS if current.previous is None else await self._items(current.previous)
            )
        elif key == "steps" and current.index == 0:
            loop[key] = Unresolved("this is the first pass")
        elif key == "steps":
            fields = loop[key].setdefault(keys[0], {})
            fields[keys[1]] = await self._field(current.previous_records[keys[0]], keys[1])

    async def _field(self, record: StepRecord, name: str) -> Json:
        if name == "status":
            return record.status.value
        if not record.has_output:
            return Unresolved(f'step "{record.step_id}" was skipped')
        if name == "error":
            return record.error
        if name == "detail":
            return await self._journal.detail_of(record)
        if name == "branch":
            return record.branch
        output = await self._items(record.output)
        model = STEP_TYPES.get(record.type)
        cause = model.why_withheld if model and not output.members else None
        if cause and (await self._journal.detail_of(record)).get("count"):
            return Unresolved(f'step "{record.step_id}" {cause}')
        return output

    async def _items(self, payloads: Payloads) -> Items:
        await self._journal.load(payloads)
        self.size += size_of(payloads)
        if len(payloads) < 2:
            return Items(items_of(payloads))
        return self._memo.of(payloads, "joined", lambda: Items(items_of(payloads)))
