"""Looking for a value in a long list without comparing it with every member."""

from collections.abc import Hashable

from stepwell.core.conversions import to_boolean, to_instant, to_number
from stepwell.core.jsonvalue import Json, type_of


class Index:
    def __init__(self, members: list[Json]) -> None:
        self._alike: dict[Hashable, dict[str, Json]] = {}
        samples: dict[Hashable, Json] = {}
        for member in members:
            reading, key = _likeness(member)
            self._alike.setdefault(key, {})[repr(member)] = member
            samples.setdefault((type_of(member), reading), member)
        self._samples = list(samples.values())

    def candidates(self, sought: Json) -> list[Json]:
        """All that could equal it, and one of each sort, to show a mismatch of types."""
        return [*self._alike.get(_likeness(sought)[1], {}).values(), *self._samples]


def _likeness(value: Json) -> tuple[str, Hashable]:
    """What it can be read as, and a key that is the same for any two values that could be equal."""
    if isinstance(value, list):
        return "list", tuple(map(_likeness, value))
    if isinstance(value, dict):
        return "object", frozenset((key, _likeness(member)) for key, member in value.items())
    folded = value.casefold() if isinstance(value, str) else value
    for read in (to_number, to_boolean, to_instant):
        if (key := read(folded)) is not None:
            return read.__name__, key
    return "itself", folded
