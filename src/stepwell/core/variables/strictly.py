"""Finding gaps in values that pick something out, where a gap would pick something else."""

from collections.abc import Collection, Mapping

from stepwell.core.jsonvalue import Json, as_text
from stepwell.core.notes import Notes
from stepwell.core.variables.gaps import Gap, Lack
from stepwell.core.variables.resolver import Variables, emptiness_of, holds_empty
from stepwell.core.variables.syntax import Path, mentions_in, whole_variable


def first_gap(template: Json, variables: Variables, *, in_members: bool = False) -> str | None:
    """Say which variable is unresolved, null or blank, unless its author made it optional.

    `in_members` is for a list or an object whose members each stand for a parameter.
    """
    paths = (path for mention in mentions_in(template) for path in mention.paths())
    explanations = (explain_gap(path, variables, in_members=in_members) for path in paths)
    return next(filter(None, explanations), None)


def explain_gap(path: Path, variables: Variables, *, in_members: bool) -> str | None:
    if not (gap := variables.gap_at(path, in_members=in_members)):
        return None
    return _carried(path, gap) if variables.gap_carried_by(path) == gap else gap.reason


def _carried(path: Path, gap: Gap) -> str:
    return f"{{{{{path.text}}}}} was put together with a gap, where {gap.reason}"


def key_of(template: str, roots: Mapping[str, Json]) -> str | None:
    """Give the text that things are grouped by, or None if any part of it has no value."""
    variables = Variables(roots, Notes())
    return None if first_gap(template, variables) else as_text(variables.resolve(template))


def first_empty(parameters: Mapping[str, Json]) -> str | None:
    """Return the name of a parameter that is null, blank or empty, or that holds such a value."""
    return next(
        (name for name, each in parameters.items() if emptiness_of(each) or holds_empty(each)), None
    )


def has_gap(template: Json, variables: Variables, gaps: Collection[Json]) -> bool:
    """Say whether a variable within longer text has one of these values, and no `default`.

    That may also have been so in an earlier step, which put together what a variable reads.
    """
    least = Lack.BLANK if "" in gaps else Lack.NULL
    for path in (path for mention in mentions_in(template) for path in mention.paths()):
        if (gap := variables.gap_carried_by(path)) and gap.lack >= least:
            variables.notes.warn(f"{_carried(path, gap)}.")
            return True
    return any(
        _stripped(variables.look_up(path, quietly=True)) in gaps
        for mention in mentions_in(template)
        if not whole_variable(mention.text)
        for path in mention.paths()
        if not any(each.name == "default" for each in path.filters)
    )


def _stripped(value: Json) -> Json:
    return value.strip() if isinstance(value, str) else value
