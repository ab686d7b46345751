"""Deciding whether a condition holds."""

import json
from collections.abc import Iterable

from stepwell.core.conditions.model import AllOf, AnyOf, Comparison, Condition, Not, comparisons_in
from stepwell.core.conditions.operators import Comparer, Mismatch
from stepwell.core.errors import Failure
from stepwell.core.jsonvalue import Json, describe, with_article
from stepwell.core.notes import Notes
from stepwell.core.variables.gaps import Lack, gap_of
from stepwell.core.variables.resolver import Unresolved, Variables
from stepwell.core.variables.syntax import mentions_in, parse_path

SEARCHES = ("contains", "startsWith", "endsWith", "regex")
_PRESENCE_TESTS = ("exists", "empty")


def holds(condition: Condition, variables: Variables) -> bool:
    """Say whether a condition is known to hold.

    One that cannot be decided does not hold, and nor does its `not`.
    """
    return _verdict(condition, variables, strict=False, case_sensitive=True) is True


def _verdict(
    condition: Condition, variables: Variables, strict: bool, case_sensitive: bool
) -> bool | None:
    """Evaluate a condition. None means undecided, and combines as SQL's unknown does."""
    if condition.strict is not None:
        strict = condition.strict
    if condition.case_sensitive is not None:
        case_sensitive = condition.case_sensitive
    match condition:
        case AllOf() | AnyOf():
            members = (
                _verdict(each, variables, strict, case_sensitive) for each in condition.members
            )
            return _combined(members, deciding=isinstance(condition, AnyOf))
        case Not():
            return _negated(_verdict(condition.member, variables, strict, case_sensitive))
        case Comparison():
            comparer = Comparer(strict, case_sensitive, condition.type, variables.memo)
            verdict = _positive_verdict(condition, variables, comparer)
            return verdict if condition.op == condition.positive else _negated(verdict)


def _combined(verdicts: Iterable[bool | None], deciding: bool) -> bool | None:
    """Combine the verdicts of a group's members.

    A group stops at the first member that decides it, so `exists` can guard what follows.
    """
    is_undecided = False
    for verdict in verdicts:
        if verdict is deciding:
            return deciding
        is_undecided |= verdict is None
    return None if is_undecided else not deciding


def _negated(verdict: bool | None) -> bool | None:
    return None if verdict is None else not verdict


def _positive_verdict(
    comparison: Comparison, variables: Variables, comparer: Comparer
) -> bool | None:
    op = comparison.positive
    found = variables.read(parse_path(comparison.field), quietly=op == "exists")
    is_missing = isinstance(found, Unresolved)
    field = None if is_missing else found
    value = comparison.value
    if not comparison.is_constant:
        value = variables.resolve_wholly(value)
        if flaw := _flaw_in(value, comparison, field):
            variables.notes.warn(f'"{comparison.op}" cannot test {comparison.field}: {flaw}.')
            return None
    if isinstance(value, Unresolved):
        return None
    try:
        return comparer.holds(op, field, value)
    except Mismatch as mismatch:
        action = (
            f"cannot test {comparison.field}, which is {describe(field)}"
            if op == "empty"
            else f"cannot compare {comparison.field}, which is {describe(field)}, "
            f"with {describe(value)}"
        )
        message = (
            f'"{comparison.op}" {action}: it needs {with_article(mismatch.wanted)}.'
            f"{mismatch.advice}"
        )
        # Null is the absence of a value rather than a value of the wrong type.
        if comparer.is_strict and field is not None:
            raise Failure("type_mismatch", message) from None
        # No field at all could match, so the opposite would let every item through.
        is_futile = (
            value is None or bool(mismatch.advice) or (op == "in" and not isinstance(value, list))
        )
        if is_futile or not is_missing:
            variables.notes.warn(message)
        return None if is_futile else False


def _flaw_in(value: Json, comparison: Comparison, field: Json) -> str | None:
    """Say why the text that variables gave would let through what its author did not mean."""
    if not isinstance(value, str):
        return None
    if (gap := gap_of(value)) and gap.lack is Lack.UNRESOLVED:
        return f"its value was put together with a gap, where {gap.reason}"
    if value.strip() or comparison.positive not in SEARCHES or isinstance(field, list | dict):
        return None
    paths = [path for mention in mentions_in(comparison.value) for path in mention.paths()]
    if all(path.is_optional for path in paths):
        return None
    return f"its value {comparison.value.strip()} is blank, which any text would match"


def missing_fields(condition: Condition, roots: dict[str, Json]) -> list[str]:
    """List the fields that a condition compares and that lead nowhere.

    Those that it guards with a test of presence are left out.
    """
    comparisons = [each for _, each in comparisons_in(condition, ())]
    guards = [parse_path(each.field) for each in comparisons if each.positive in _PRESENCE_TESTS]
    variables, missing = Variables(roots, Notes()), []
    for path in (parse_path(each.field) for each in comparisons):
        is_guarded = any(path.segments[: len(each.segments)] == each.segments for each in guards)
        if not is_guarded and variables.trace(path)[1]:
            missing.append(path.text)
    return missing


def try_filter(condition: Condition, roots: bytes) -> tuple[str | None, list[str]]:
    """Try a filter on the JSON of its variables. Return why it fails, if so, and its warnings."""
    notes = Notes()
    try:
        is_passed = holds(condition, Variables(json.loads(roots), notes))
    except Failure as failure:
        return str(failure), notes.warnings
    return None if is_passed else "The filter does not match.", notes.warnings


def why_filtered_out(condition: Condition | None, roots: dict[str, Json]) -> str | None:
    """Say why a trigger's filter turns an item down.

    Returns None if there is no filter, or if it holds. Raises Failure.
    """
    notes = Notes()
    if condition is None or holds(condition, Variables(roots, notes)):
        return None
    return " ".join(["The filter does not match.", *notes.warnings])
