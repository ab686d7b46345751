"""Which steps a retry runs again, and whether reusing the others is sound."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from stepwell.core.errors import Conflict, Invalid
from stepwell.core.jsonvalue import Json, to_text
from stepwell.core.phrases import suggest
from stepwell.core.planner import Outcome
from stepwell.core.status import Status
from stepwell.core.steps.base import BaseStep
from stepwell.core.steps.body import Body
from stepwell.core.steps.container import ContainerStep, MapStep, with_inner

_NO_BEARING = ("id", "after", "description", "retry", "timeout", "onInterrupt", "concurrency")
"""Keys that cannot change a result that a step has already given. The graph is compared apart."""
_SETTLED = (Status.FINISHED, Status.ERROR, Status.SKIPPED)


@dataclass(frozen=True)
class Reuse:
    """A retry of a run that had these outcomes on the `old` steps, on the `new` ones."""

    old: Body
    new: Body
    outcomes: Mapping[str, Outcome]
    chosen: Collection[str]
    """The steps to retry from. If there are none, they are all that failed."""
    guarded: Collection[str]
    """The steps that have, or lead to, an effect that must not repeat."""

    def reused(self) -> list[str]:
        """Return the ids of the steps whose results the retry keeps.

        Raises Invalid or Conflict with the reason why the retry cannot be made.
        """
        self._check_chosen()
        self._check_interrupted()
        ancestors = self.new.graph.ancestors
        again = set(self.chosen or filter(self._has_failed, self.new.steps))
        again |= {id_ for id_ in ancestors if ancestors[id_] & again}
        reused = [id_ for id_ in ancestors if id_ not in again and self._has_settled(id_)]
        if reasons := [reason for id_ in reused if (reason := self._why_unsound(id_))]:
            raise Conflict(
                f"Reuse is unsound on this definition: {'; '.join(reasons[:10])}. "
                "Retry from there too, or on the original definition."
            )
        if len(reused) == len(ancestors):
            raise Invalid('No step of the run failed. Say where to retry from, in "fromStep".')
        return reused

    def keeping_items(self) -> Iterator[tuple[str, MapStep]]:
        """Yield the steps that map again over the same items. Raises Conflict."""
        reused = set(self.reused())
        for id_, step in self.new.steps.items():
            is_first = id_ not in reused and self.new.graph.ancestors[id_] <= reused
            if is_first and isinstance(step, MapStep) and id_ in self.outcomes:
                old = self.old.steps[id_]
                if self._edges_differ(id_) or _iteration_of(old) != _iteration_of(step):
                    raise Conflict(
                        f'The finished items of "{id_}" cannot be kept: its items, or the ids or '
                        "order of its steps, have changed."
                    )
                yield id_, step

    def _has_settled(self, id_: str) -> bool:
        return id_ in self.outcomes and self.outcomes[id_].status in _SETTLED

    def _has_failed(self, id_: str) -> bool:
        return id_ in self.outcomes and self.outcomes[id_].stops_the_rest

    def _check_chosen(self) -> None:
        for id_ in self.chosen:
            if id_ not in self.new.steps:
                raise Invalid(self._explain_missing(id_))
            ancestors = self.new.graph.ancestors
            for failed in sorted(filter(self._has_failed, ancestors[id_])):
                if ({failed} | ancestors[failed]).isdisjoint(self.chosen):
                    raise Invalid(
                        f'Step "{id_}" would be skipped again, since "{failed}" failed before it. '
                        f'Retry from "{failed}".'
                    )

    def _check_interrupted(self) -> None:
        """Refuse to redo an effect that must not repeat, unless it or an earlier step is named."""
        for id_ in self.new.steps:
            was_cut = id_ in self.outcomes and not self._has_settled(id_)
            is_named = not {id_, *self.new.graph.ancestors[id_]}.isdisjoint(self.chosen)
            if (
                id_ in self.guarded
                and not is_named
                and (was_cut or (self._has_failed(id_) and not self.chosen))
            ):
                raise Conflict(
                    f'Step "{id_}" has, or leads to, "onInterrupt: fail", '
                    "and that effect may have happened. "
                    'To make it again, name it in "fromStep".'
                )

    def _explain_missing(self, id_: str) -> str:
        for holder, step in self.new.steps.items():
            if any(str(each.id) == id_ for each in with_inner(step)):
                return f'Step "{id_}" is inside "{holder}". Retry from "{holder}".'
        return f'There is no step "{id_}".{suggest(id_, self.new.steps)}'

    def _why_unsound(self, id_: str) -> str | None:
        if self._edges_differ(id_):
            return f'step "{id_}" follows other steps now'
        has_run = self.outcomes[id_].status is not Status.SKIPPED
        if has_run and _meaning_of(self.old.steps[id_]) != _meaning_of(self.new.steps[id_]):
            return f'step "{id_}" has changed'
        return None

    def _edges_differ(self, id_: str) -> bool:
        old, new = self.old.graph.nodes[id_], self.new.graph.nodes[id_]
        return (old.after, old.join_any) != (new.after, new.join_any)


def _meaning_of(step: BaseStep) -> Json:
    """Return the keys that bear on a step's result as text, in which 1 and true differ."""
    keys = {k: v for k, v in step.model_dump(by_alias=True).items() if k not in _NO_BEARING}
    if isinstance(step, ContainerStep):
        keys["steps"] = [_edges_of(step), *map(_meaning_of, step.steps)]
    return to_text(keys)


def _edges_of(step: ContainerStep) -> Json:
    return [[id_, *map(str, step.body.graph.nodes[id_].after)] for id_ in step.body.steps]


def _iteration_of(step: BaseStep) -> Json:
    return (
        [step.plan.items, bool(step.plan.max_items), _edges_of(step)]
        if isinstance(step, MapStep)
        else None
    )
