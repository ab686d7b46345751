"""How a test names a step: `each/post`, or `post` alone if no other step has that id."""

from collections.abc import Iterator
from dataclasses import dataclass

from stepwell.core.interpreter.records import StepRecord
from stepwell.core.phrases import either, suggest
from stepwell.core.steps.base import BaseStep
from stepwell.core.steps.body import Body
from stepwell.core.steps.container import ContainerStep


@dataclass(frozen=True)
class Place:
    """A step, and where it stands in its automation."""

    ids: tuple[str, ...]
    """The ids of the enclosing steps, and then the step's own."""
    step: BaseStep
    body: Body
    """The list of steps that holds the step."""

    @property
    def name(self) -> str:
        return "/".join(self.ids)

    @property
    def depth(self) -> int:
        return len(self.ids) - 1


class Places:
    def __init__(self, body: Body) -> None:
        self._by_name = {place.name: place for place in _places_in(body)}

    def __getitem__(self, name: str) -> Place:
        """Return the step of that name, or raise ValueError if there is none or more than one."""
        if name in self._by_name:
            return self._by_name[name]
        found = [place for place in self._by_name.values() if place.ids[-1] == name]
        if len(found) > 1:
            raise ValueError(f'"{name}" could be {either(each.name for each in found)}. Say which.')
        if not found:
            known = self._by_name if "/" in name else (each.ids[-1] for each in self)
            raise ValueError(f'there is no step "{name}".{suggest(name, dict.fromkeys(known))}')
        return found[0]

    def __iter__(self) -> Iterator[Place]:
        return iter(self._by_name.values())


def _places_in(body: Body, *outer: str) -> Iterator[Place]:
    for id_, step in body.steps.items():
        yield Place((*outer, id_), step, body)
        if isinstance(step, ContainerStep):
            yield from _places_in(step.body, *outer, id_)


def name_of(record: StepRecord) -> str:
    """Return the full name of a record's step, without the indexes: `each/post`."""
    return "/".join(record.address.split("/")[::2])


def indexes_of(record: StepRecord) -> tuple[int, ...]:
    """Return a record's item or pass in each enclosing step, outermost first."""
    return tuple(map(int, record.address.split("/")[1::2]))
