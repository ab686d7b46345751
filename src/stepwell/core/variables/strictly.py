"""For values that pick something out, where a missing piece would pick out something else."""

from collections.abc import Collection, Mapping

from stepwell.core.jsonvalue import Json, as_text
from stepwell.core.notes import Notes
from stepwell.core.variables.resolver import Variables
from stepwell.core.variables.syntax import Path, mentions_in, whole_variable


def first_gap(template: Json, variables: Variables, *, in_members: bool = False) -> str | None:
    """Say which variable is unresolved, null or blank, unless its author made it optional.

    `in_members` is for a list or an object whose members each stand for a parameter.
    """
    for mention in mentions_in(template):
        for path in mention.paths():
            if gap := _gap_at(path, variables, in_members):
                return f"{{{{{path.text}}}}} {gap}"
    return None


def key_of(template: str, roots: Mapping[str, Json]) -> str | None:
    """Give the text that things are grouped by, or None if any part of it has no value."""
    variables = Variables(roots, Notes())
    return None if first_gap(template, variables) else as_text(variables.resolve(template))


def first_empty(parameters: Mapping[str, Json]) -> str | None:
    """The name of a parameter that is null, blank or empty, or that holds such a value."""
    return next(
        (name for name, each in parameters.items() if _emptiness(each) or _holds_empty(each)), None
    )


def _gap_at(path: Path, variables: Variables, in_members: bool) -> str | None:
    if misses := variables.trace(path)[1]:
        return f"is unresolved: {misses[0].reason.rstrip('.')}"
    if path.is_optional:
        return None
    # A filter can disguise a gap, as `json` does null, so what each one is given counts too.
    names = [each.name for each in path.filters]
    for applied in range(len(names) + 1):
        if {"default", "length"}.isdisjoint(names[applied:]):
            value = variables.trace(path.before_filter(applied))[0]
            if emptiness := _emptiness(value):
                return f"is {emptiness}"
            if in_members and "json" not in names[applied:] and _holds_empty(value):
                return "holds a value that is null or blank"
    return None


def _emptiness(value: Json) -> str | None:
    if value is None:
        return "null"
    if isinstance(value, str):
        return None if value.strip() else "blank"
    return "empty" if value in ([], {}) else None


def _holds_empty(value: Json) -> bool:
    members = list(value.values()) if isinstance(value, dict) else value
    return isinstance(members, list) and any(
        _emptiness(each) or _holds_empty(each) for each in members
    )


def has_gap(template: Json, variables: Variables, gaps: Collection[Json]) -> bool:
    """Whether a variable within longer text has one of these values, and no `default` of it."""
    return any(
        _stripped(variables.look_up(path, quietly=True)) in gaps
        for mention in mentions_in(template)
        if not whole_variable(mention.text)
        for path in mention.paths()
        if not any(each.name == "default" for each in path.filters)
    )


def _stripped(value: Json) -> Json:
    return value.strip() if isinstance(value, str) else value
