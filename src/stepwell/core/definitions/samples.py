"""Making up one value for demo data, from how it is used and what it is called."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

from stepwell.core.conditions.evaluate import holds
from stepwell.core.conditions.model import Comparison
from stepwell.core.conversions import to_instant, to_number
from stepwell.core.errors import Failure
from stepwell.core.jsonvalue import Json
from stepwell.core.notes import Notes
from stepwell.core.variables.resolver import Variables

TIME = "2027-01-31T09:30:00Z"

_DAY_SECONDS = 86400
_MOST_COMPARISONS = 10
"""The most comparisons that count for one value, since every candidate is tried on each."""
_ORDERINGS = ("gt", "gte", "lt", "lte")
_BY_TYPE: dict[str, Json] = {
    "string": "example", "number": 1, "boolean": True, "datetime": TIME, "list": [], "object": {},
}  # fmt: skip
_BY_LAST_WORD: dict[str, Json] = {
    word: value
    for words, value in (
        ("email to cc bcc", "someone@example.com"),
        ("url uri link", "https://example.com"),
        ("id number count quantity qty n index page limit size age timeout seconds", 1),
        ("amount total price cost balance", 100),
        ("at time timestamp until", TIME),
        ("date day", TIME[:10]),
        ("enabled active", True),
        ("method", "GET"),
        ("headers query", {}),
    )
    for word in words.split()
}


@dataclass
class Clues:
    """What an automation's uses of one value say about it."""

    comparisons: list[Comparison] = field(default_factory=list)
    """The comparisons of the value with a constant."""
    examples: list[Json] = field(default_factory=list)
    """Examples of the type that some use of the value needs."""
    targets: list[str] = field(default_factory=list)
    """The keys whose text is the value, or begins with it."""

    def __bool__(self) -> bool:
        return bool(self.comparisons or self.examples or self.targets)

    def compare_with_unknown(self, comparison: Comparison) -> None:
        if comparison.type:
            self.examples.append(_BY_TYPE[comparison.type])
        elif comparison.op in ("before", "after"):
            self.examples.append(TIME)
        elif comparison.op in _ORDERINGS:
            self.examples.append(1)

    def sample(self, name: str) -> Json:
        """Pick the value that passes the most comparisons, so that the steps behind them run."""
        guesses = [*self.examples, *_named(name), *(v for k in self.targets for v in _named(k))]
        comparisons = self.comparisons[:_MOST_COMPARISONS]
        candidates = [value for each in comparisons for value in _near(each)]
        return max(
            [*candidates, *guesses, f"example {name}"],
            key=lambda value: sum(_passes(value, each) for each in comparisons),
        )


def _named(name: str) -> Iterator[Json]:
    words = [each.lower() for each in re.findall("[A-Z]?[a-z]+|[A-Z]+", name)] or [""]
    if words[0] in ("is", "has"):
        yield True
    elif words[-1] in _BY_LAST_WORD:
        yield _BY_LAST_WORD[words[-1]]


def _near(comparison: Comparison) -> Iterator[Json]:
    """Yield values of the type that a comparison takes, on either side of its constant."""
    op, value = comparison.positive, comparison.value
    if op in ("exists", "empty", "regex") or op.startswith("length"):
        yield from [""] if comparison.op in ("empty", "lengthLt") else []
        return
    for each in value[:1] if op == "in" else [value]:
        if op in _ORDERINGS and isinstance(each, str) and to_number(each) is not None:
            with suppress(OverflowError):
                each = int(float(each))
        yield from _around(each) if each is not None else ()


def _around(value: Json) -> Iterator[Json]:
    yield value
    if isinstance(value, bool):
        yield not value
    elif isinstance(value, int | float):
        yield from (value + 1, value - 1)
    elif (instant := to_instant(value)) is not None:
        for shift in (_DAY_SECONDS, -_DAY_SECONDS):
            with suppress(ValueError, OverflowError):
                moment = datetime.fromtimestamp(int(instant) + shift, UTC)
                yield moment.isoformat().replace("+00:00", "Z")


def _passes(value: Json, comparison: Comparison) -> bool:
    alone = comparison.model_copy(update={"field": "item"})
    try:
        return holds(alone, Variables({"item": value}, Notes()))
    except Failure:
        return False
