"""What every step has, and the shapes that the interpreter knows."""

import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, PlainValidator

from stepwell.core import limits
from stepwell.core.backoff import RetryPolicy
from stepwell.core.base_definition import Reference
from stepwell.core.errors import Problem
from stepwell.core.graph import START, Workload
from stepwell.core.jsonvalue import Json
from stepwell.core.model import Model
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
    """None passes the step's input on."""
    branch: str | None = None
    is_live: bool = True


class StepRetry(RetryPolicy):
    min_backoff: float = Field(1, ge=0, le=limits.SCHEDULE_SECONDS)


class BaseStep(Model):
    times_itself: ClassVar[bool] = False
    """Whether what `timeout` means is left to the step."""
    has_checkpoints: ClassVar[bool] = False
    """Whether it goes on from records inside it after a wait, and so must keep its warnings."""

    id: Word = None
    """Left out, it is the step's position from 1."""
    after: References = None
    """What it follows: `ID` or `ID.BRANCH`. Left out, it is the step above."""
    join: Literal["all", "any"] = "all"
    """With `any`, one live parent is enough, even if a branch that was not taken leads here."""
    description: str | None = None

    type: str
    on_error: Literal["fail", "continue", "branch"] = "fail"
    """`continue` hands the error to the steps after it, and `branch` to those after `ID.error`."""
    retry: StepRetry | None = None
    timeout: float | None = Field(None, gt=0, le=limits.WAIT_SECONDS)
    """Seconds for each try."""
    on_interrupt: Literal["repeat", "fail"] = "repeat"
    """With `fail`, an effect that may have happened is never made again."""

    @property
    def workload(self) -> Workload:
        return Workload.INSTANT

    @property
    def is_brief(self) -> bool:
        return False

    @property
    def acts(self) -> bool:
        """Whether finishing changes anything outside the run, or costs anything."""
        return False

    @property
    def choices(self) -> tuple[str, ...]:
        """The branches that it chooses among."""
        return ()

    @property
    def branches(self) -> tuple[str, ...]:
        return (*(self.choices or [OK]), ERROR) if self.on_error == "branch" else self.choices

    @property
    def usual_branches(self) -> tuple[str, ...]:
        """Those that a step follows if it names no branch."""
        return self.choices or (OK,) * (self.on_error == "branch")

    def references(self) -> Iterator[Reference]:
        return iter(())

    def mentions(self) -> Iterator[Mention]:
        """The variables that it reads once."""
        return iter(())

    def item_mentions(self) -> Iterator[Mention]:
        """The variables that it reads for each input item, with `item` in scope."""
        return iter(())

    def problems(self) -> Iterator[Problem]:
        """Mistakes that the types of its fields do not rule out."""
        return iter(())

    @cached_property
    def paths(self) -> list[Path]:
        mentions = [*self.mentions(), *self.item_mentions()]
        return [path for mention in mentions for path in mention.paths()]


class ComputeStep(BaseStep):
    """Works out its result from its input alone."""

    @abstractmethod
    def compute(self, items: list[Json], variables: Variables) -> Result: ...


class EffectStep(BaseStep):
    """Needs the world outside, which `stepwell.effects` provides."""

    @property
    def workload(self) -> Workload:
        return Workload.EFFECT

    @property
    def acts(self) -> bool:
        return True

    def request(self, variables: Variables) -> Json:
        """What it would ask for, with its variables filled in."""
        return None
