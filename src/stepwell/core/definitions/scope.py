"""Which variables a place in an automation can name."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from stepwell.core.phrases import nearest, suggest
from stepwell.core.steps.base import START_IDS, BaseStep
from stepwell.core.variables.syntax import Path

_EVERYWHERE = frozenset({"trigger", "steps", "run", "secrets"})
_OUT_OF_SCOPE = {
    "item": 'It exists in a filter, in a set with "perItem: true", and inside a for_each.',
    "loop": "It exists inside a loop step.",
}
_FIELDS = {
    "run": ("id", "startedAt", "nominalTime"),
    "loop": ("index", "previous", "steps"),
    "step": ("output", "branch", "status", "error", "detail"),
}


@dataclass(frozen=True)
class Scope:
    known: frozenset[str]
    """The id of every step in the automation."""
    roots: frozenset[str] = _EVERYWHERE
    upstream: Mapping[str, BaseStep] = field(default_factory=dict)
    enclosing: frozenset[str] = frozenset()
    """The ids in the lists of steps around this place."""
    loop_steps: Mapping[str, BaseStep] = field(default_factory=dict)
    depth: int = 0

    def naming(self, *names: str) -> "Scope":
        return replace(self, roots=self.roots.union(names))

    def seeing(self, upstream: Mapping[str, BaseStep], siblings: Iterable[str]) -> "Scope":
        everything = {**self.upstream, **upstream}
        return replace(self, upstream=everything, enclosing=self.enclosing.union(siblings))

    def entering(self, names: tuple[str, ...], body: Mapping[str, BaseStep]) -> "Scope":
        loop_steps = body if "loop" in names else self.loop_steps
        return replace(self.naming(*names), loop_steps=loop_steps, depth=self.depth + 1)

    def mistake_in(self, path: Path) -> str | None:
        keys = [str(segment) for segment in path.segments]
        if path.root not in self.roots:
            if path.root in _OUT_OF_SCOPE:
                return f'"{path.root}" is out of scope here. {_OUT_OF_SCOPE[path.root]}'
            if path.root in self.known:
                return f'unknown variable "{path.root}". Did you mean "steps.{path.root}.output"?'
            return f'unknown variable "{path.root}".{suggest(path.root, sorted(self.roots))}'
        if path.root == "secrets" and (len(keys) != 1 or not isinstance(path.segments[0], str)):
            return f'"{path.text}" must name one secret: secrets.NAME, or secrets["a.name"].'
        if path.root == "steps":
            return self._step_mistake(path, 0, self.upstream)
        if path.root == "loop" and keys[:1] == ["steps"]:
            return self._step_mistake(path, 1, self.loop_steps)
        return _field_mistake(path, 0, _FIELDS[path.root]) if path.root in ("run", "loop") else None

    def _step_mistake(self, path: Path, at: int, visible: Mapping[str, BaseStep]) -> str | None:
        id_ = path.segments[at] if len(path.segments) > at else None
        if not isinstance(id_, str):
            return f'"{path.text}" must name a step, as in {path.up_to(at)}.ID.output.'
        if id_ in visible or (id_ in START_IDS and at == 0):
            return _field_mistake(path, at + 1, _FIELDS["step"])
        if id_ not in self.known | self.enclosing:
            match = nearest(id_, visible)
            advice = f' Did you mean "{match}"?' if match else ""
            return f'"{path.text}" names step "{id_}", which does not exist.{advice}'
        if at:
            return f'"{path.text}" names step "{id_}", which is not a step of the innermost loop.'
        advice = (
            'Add it to "after", here or in a step between.'
            if id_ in self.enclosing
            else "It is inside another step: read that step's output instead."
        )
        return f'"{path.text}" names step "{id_}", which is not upstream of this one. {advice}'


def _field_mistake(path: Path, at: int, fields: tuple[str, ...]) -> str | None:
    given = str(path.segments[at]) if len(path.segments) > at else ""
    if given in fields:
        return None
    what = f'has no "{given}"' if given else "needs a field"
    return f'"{path.up_to(at)}" {what}.{suggest(given, fields)}'
