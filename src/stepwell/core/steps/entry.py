"""How a step type is presented to those who write automations."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from stepwell.core.jsonvalue import Json

BLANK_CONDITION = {"field": "", "op": "eq", "value": ""}


class Family(StrEnum):
    """A heading in the console's picker."""

    LOGIC = "Logic"
    DATA = "Data"
    TOOLS = "Tools"
    AI = "AI"
    WAITING = "Waiting and calling"


@dataclass(frozen=True, kw_only=True)
class Entry:
    """A step type's entry in the console's catalogue and in the designer's guide."""

    label: str
    family: Family
    about: str
    """The line that the picker shows under the label."""
    guide: str
    """What the designer is told. It names each of the step's own keys in backticks."""
    blank: Mapping[str, Json] = field(default_factory=dict)
    """The keys that a step begins with when it is added in the console."""
    reads_item: bool = False
    """Whether the console offers the variable `item` in its fields, even without `perItem`."""
