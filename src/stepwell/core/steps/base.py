"""What every step has, and the shapes compute and effect. Map and repeat are in `container`.

Code outside a step's own files asks the step, and never tests for its class or its `type`.
"""

import re
from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Protocol

from pydantic import Field, PlainValidator

from stepwell.core import limits
from stepwell.core.access import Kind, Resource
from stepwell.core.backoff import RetryPolicy
from stepwell.core.base_definition import Reference
from stepwell.core.databases.definition import Database
from stepwell.core.errors import Problem
from stepwell.core.graph import START, Workload
from stepwell.core.jsonvalue import Json
from stepwell.core.model import Model
from stepwell.core.notes import Notes
from stepwell.core.steps.entry import Entry
from stepwell.core.variables.resolver import Variables
from stepwell.core.variables.syntax import Mention, Path

START_IDS = (START, "0")
OK, ERROR, TIMEOUT = "ok", "error", "timeout"
_WORD = re.compile(r"\w[\w-]{0,63}")


def _word(value: Any) -> str | int:
    if isinstance(value, bool) or not _WORD.fullmatch(str(value)) or value is None:
        raise ValueError("this must be a number, or up to 64 letters, digits, - and _.")
    return value if isinstance(value, int) else str(value)


def _references(value: Any) -> str | int | list[str | int]:
    for reference in value if isinstance(value, list) else [value]:
        if isinstance(reference, bool) or not isinstance(reference, str | int):
            raise ValueError('"after" lists step ids, such as [fetch, approved.true].')
    return value  # type: ignore[no-any-return]


Word = Annotated[Any, PlainValidator(_word, json_schema_input_type=str | int)]
References = Annotated[
    Any, PlainValidator(_references, json_schema_input_type=str | int | list[str | int])
]


@dataclass(frozen=True)
class Result:
    items: Iterable[Json] | None = None
    """The step's output, or None to pass its input on."""
    branch: str | None = None
    is_live: bool = True


class Flow(Enum):
    """How a step's output follows from its input. Demo data, warnings and stand-ins go by this."""

    SAME = auto()
    """The step gives the items that it got."""
    SOME = auto()
    """The step gives some of the items that it got."""
    EACH = auto()
    """The step gives a new item for each that it got."""
    NEW = auto()
    """The step gives other items."""


@dataclass(frozen=True)
class Branching:
    """The branches that a step type chooses among. It is data, so that the console shares it."""

    names: tuple[str, ...] = ()
    listed_in: str | None = None
    """The field whose members each have the `name` of a further branch. These come first."""
    only_with: tuple[str, ...] = ()
    """The fields, if any, of which one must be given for the step to branch at all."""
    is_first_usual: bool = False
    """Whether a step that names no branch follows the first alone, instead of all."""


@dataclass(frozen=True)
class Script:
    """The user's code that a step runs, and its limits."""

    source: str
    is_light: bool
    timeout: float
    memory_mib: int


class Installation(Protocol):
    """What exists where an automation is being saved, as its owner may use it."""

    async def database(self, name: str) -> Database | None:
        """Return the database of that name, if there is one."""

    async def approver_problems(self, names: Sequence[str]) -> list[Problem]:
        """Report each of the approvers who is no user."""

    async def tool_problems(
        self, tool: str, connection: str | None, arguments: dict[str, Json]
    ) -> list[Problem]:
        """Check a call against the tool's schema, and against the connection that it would use."""


class StepRetry(RetryPolicy):
    min_backoff: float = Field(1, ge=0, le=limits.SCHEDULE_SECONDS)


class BaseStep(Model):
    entry: ClassVar[Entry]
    branching: ClassVar[Branching] = Branching()
    runs_code: ClassVar[bool] = False
    """Whether the step has a `source`, which may print, and may be kept in a file of its own."""
    grace_seconds: ClassVar[float] = 0
    """The seconds that the step gets, however late it wakes, to find that its work ended in time.
    """
    why_withheld: ClassVar[str | None] = None
    """The reason that a reader is told if the step gives no items although `detail.count` has some.
    """
    times_itself: ClassVar[bool] = False
    """Whether what `timeout` means is left to the step."""
    has_checkpoints: ClassVar[bool] = False
    """Whether the step goes on from its inner records after a wait, and so keeps its warnings."""

    id: Word = None
    """The name by which other steps refer to this one. Left out, it is its position from 1."""
    after: References = None
    """What the step follows: `ID` or `ID.BRANCH`. Left out, it is the step above."""
    join: Literal["all", "any"] = "all"
    """With `any`, one live parent is enough, even if a branch that was not taken leads here."""
    description: str | None = None

    type: str
    on_error: Literal["fail", "continue", "branch"] = "fail"
    """`continue` hands the error to the steps after it, and `branch` to those after `ID.error`."""
    retry: StepRetry | None = None
    timeout: float | None = Field(None, gt=0, le=limits.WAIT_SECONDS)
    """The seconds for each try."""
    on_interrupt: Literal["repeat", "fail"] = "repeat"
    """With `fail`, an effect that may have happened is never made again."""

    @property
    def workload(self) -> Workload:
        """The step's sort of work, by which the planner shares steps out among activities."""
        return Workload.INSTANT

    @property
    def is_brief(self) -> bool:
        """Whether the step's effect ends soon enough for a local activity."""
        return False

    @property
    def acts(self) -> bool:
        """Whether finishing changes anything outside the run, or costs anything."""
        return False

    @property
    def choices(self) -> tuple[str, ...]:
        """The branches that the step chooses among."""
        rule = self.branching
        if rule.only_with and not any(getattr(self, key) for key in rule.only_with):
            return ()
        listed = getattr(self, rule.listed_in) if rule.listed_in else ()
        return (*(str(each.name) for each in listed), *rule.names)

    @property
    def branches(self) -> tuple[str, ...]:
        """The step's choices, together with the branches that `onError` adds."""
        return (*(self.choices or [OK]), ERROR) if self.on_error == "branch" else self.choices

    @property
    def usual_branches(self) -> tuple[str, ...]:
        """The branches that a later step follows if it names none."""
        usual = self.choices[:1] if self.branching.is_first_usual else self.choices
        return usual or (OK,) * (self.on_error == "branch")

    def has_branch(self, name: str) -> bool:
        return name in self.branches

    @property
    def flow(self) -> Flow:
        return Flow.NEW

    @property
    def gives_several(self) -> bool:
        """Whether the step's keys show that its author expects more than one new item."""
        return False

    @property
    def why_no_output(self) -> str | None:
        """Why the step never gives an item, if one of its keys says so."""
        return None

    @property
    def item_template(self) -> Json:
        """The template of each item that the step gives, if its keys spell one out."""
        return None

    @property
    def awaits_event(self) -> bool:
        """Whether the step takes an event, which later steps must then not take again."""
        return False

    @property
    def script(self) -> Script | None:
        """The code that the step runs, if it `runs_code`."""
        return None

    def references(self) -> Iterator[Reference]:
        """Yield the other definitions that it needs."""
        return iter(())

    def referenced(self, kind: Kind) -> list[str]:
        """Return the names of the definitions of one kind that it needs."""
        return [each.name for each in self.references() if each.kind is kind]

    def mentions(self) -> Iterator[Mention]:
        """Yield the variables that it reads once."""
        return iter(())

    def item_mentions(self) -> Iterator[Mention]:
        """Yield the variables that it reads for each input item, with `item` in scope."""
        return iter(())

    def problems(self) -> Iterator[Problem]:
        """Yield the mistakes that the types of its fields do not rule out."""
        return iter(())

    async def problems_in(self, installation: Installation) -> list[Problem]:
        """Return the mistakes that show only on saving. All that it references exists."""
        return []

    def beside(self, defined: Collection[Resource]) -> "BaseStep":
        """Return the step as a test runs it, when the test's files define these things too."""
        return self

    def take_stand_in(self, items: list[Json] | None, branch: str | None, notes: Notes) -> Result:
        """Make its result of a stand-in's answer, in which `items` is None if it has no output."""
        if items is None and (self.flow is Flow.SAME or branch == TIMEOUT):
            return Result(branch=branch)
        return Result(items or [], branch)

    @cached_property
    def paths(self) -> list[Path]:
        mentions = [*self.mentions(), *self.item_mentions()]
        return [path for mention in mentions for path in mention.paths()]


class ComputeStep(BaseStep):
    """A step that works out its result from its input and variables alone."""

    @abstractmethod
    def compute(self, items: list[Json], variables: Variables) -> Result: ...


class EffectStep(BaseStep):
    """A step that reaches outside or waits. The file of its name in `effects/steps` performs it."""

    marks_its_effect: ClassVar[bool] = False
    """Whether its performer sets the mark itself, once it has its slot, sandbox or turn."""
    may_be_held_back: ClassVar[bool] = False
    """Whether it does nothing until its first request has a turn, and so can be called off."""

    @property
    def workload(self) -> Workload:
        return Workload.EFFECT

    @property
    def acts(self) -> bool:
        return True

    @property
    def may_claim_late(self) -> bool:
        """Whether the step may well touch nothing outside, and asks for its claim if it does."""
        return False

    def request(self, variables: Variables) -> Json:
        """Return what it would ask for, with its variables filled in."""
        return None

    def whole_request(self, items: list[Json], variables: Variables) -> Json:
        """Return the request as a test sees it, with any of the step's input that goes along."""
        return self.request(variables)

    @property
    def needs_stand_in(self) -> bool:
        """Whether a test must answer for the step. If not, it is simulated once it is due."""
        return True

    def due_at(self, variables: Variables, began: datetime) -> datetime:
        """Return the time that it waits for before it finishes. Raises Failure."""
        return began

    def simulate(self, items: list[Json], variables: Variables) -> Result:
        """Return its result in a test that needs no stand-in for it."""
        return Result()
