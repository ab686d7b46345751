"""Deciding whether a condition holds."""

from stepwell.core.conditions.model import AllOf, AnyOf, Comparison, Condition, Not
from stepwell.core.conditions.operators import Comparer, Mismatch
from stepwell.core.errors import Failure
from stepwell.core.jsonvalue import Json, describe, with_article
from stepwell.core.notes import Notes
from stepwell.core.variables.resolver import Unresolved, Variables
from stepwell.core.variables.syntax import parse_path


def holds(
    condition: Condition, variables: Variables, strict: bool = False, case_sensitive: bool = True
) -> bool:
    """Groups stop at the first member that decides them, so `exists` can guard what follows."""
    if condition.strict is not None:
        strict = condition.strict
    if condition.case_sensitive is not None:
        case_sensitive = condition.case_sensitive
    match condition:
        case AllOf():
            return all(holds(each, variables, strict, case_sensitive) for each in condition.members)
        case AnyOf():
            return any(holds(each, variables, strict, case_sensitive) for each in condition.members)
        case Not():
            return not holds(condition.member, variables, strict, case_sensitive)
        case Comparison():
            comparer = Comparer(strict, case_sensitive, condition.type, variables.memo)
            is_negative = condition.op != condition.positive
            return _positive_holds(condition, variables, comparer) != is_negative


def _positive_holds(comparison: Comparison, variables: Variables, comparer: Comparer) -> bool:
    op = comparison.positive
    found = variables.look_up(parse_path(comparison.field), quietly=op == "exists")
    is_missing = isinstance(found, Unresolved)
    field = None if is_missing else found
    value = comparison.value if comparison.is_constant else variables.resolve(comparison.value)
    if isinstance(value, Unresolved):
        return False
    try:
        return comparer.holds(op, field, value)
    except Mismatch as mismatch:
        message = (
            f'"{comparison.op}" cannot compare {comparison.field}, which is {describe(field)}, '
            f"with {describe(value)}: it needs {with_article(mismatch.wanted)}."
            f"{mismatch.advice}"
        )
        # Null is the absence of a value rather than a value of the wrong type.
        if comparer.is_strict and field is not None:
            raise Failure("type_mismatch", message) from None
        if not is_missing:
            variables.notes.warn(message)
        return False


def why_filtered_out(condition: Condition | None, roots: dict[str, Json]) -> str | None:
    """For a trigger's filter. None if there is none, or it holds. Raises Failure."""
    notes = Notes()
    if condition is None or holds(condition, Variables(roots, notes)):
        return None
    return " ".join(["The filter does not match.", *notes.warnings])
