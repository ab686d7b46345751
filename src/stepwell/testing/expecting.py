"""Comparing what a run did with what its test expects."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import takewhile
from operator import eq

from stepwell.core.errors import Problem
from stepwell.core.interpreter.frames import Frame
from stepwell.core.interpreter.records import StepRecord, items_of
from stepwell.core.jsonvalue import Json, as_items, to_text, type_of
from stepwell.core.notes import Notes
from stepwell.core.phrases import suggest
from stepwell.core.status import Status
from stepwell.core.variables.resolver import Items, Unresolved, Variables
from stepwell.core.variables.syntax import Every, Path, Segment, parse_path
from stepwell.testing.model import Expected
from stepwell.testing.places import Place, Places

_LONGEST_SHOWN = 500


@dataclass(frozen=True)
class Observed:
    """What a run did, in the form in which it is compared with a test's expectations."""

    frame: Frame
    places: Places
    records: Mapping[str, list[StepRecord]]
    """The records of each step by its full name, in the order of items or passes."""
    requests_of: Callable[[str], list[Json]]
    files: Mapping[str, bytes]

    def output_of(self, place: Place) -> Items | Unresolved:
        records = self.records[place.name]
        if not place.depth and not records[0].has_output:
            reason = records[0].skip_reason
            return Unresolved(f"it was skipped. {reason}" if reason else "it failed")
        return Items(
            [item for each in records if each.has_output for item in items_of(each.output)]
        )


def mismatches(expected: Expected, observed: Observed) -> Iterator[Problem]:
    frame, places = observed.frame, observed.places
    status = Status.ERROR if frame.failure else Status.FINISHED
    if status != expected.status:
        yield _mismatch(("status",), "The run's status differs.", expected.status, status)
    if expected.path is not None:
        yield from _path(expected.path, frame)
    for key, branches in expected.branches.items():
        taken = [each.branch for each in observed.records[places[key].name] if each.branch]
        if taken != branches:
            yield _mismatch(("branches", key), f'The branch of "{key}" differs.', branches, taken)
    for key, value in expected.outputs.items():
        path = parse_path(key)
        found = _values("output", path, value, observed.output_of(places[path.root]))
        yield from (each.under("outputs", key) for each in found)
    for key, value in expected.requests.items():
        path = parse_path(key)
        found = _values("request", path, value, Items(observed.requests_of(places[path.root].name)))
        yield from (each.under("requests", key) for each in found)
    yield from _errors(expected.errors, observed)
    yield from _files(expected.files, observed.files)


def _files(expected: Mapping[str, str], created: Mapping[str, bytes]) -> Iterator[Problem]:
    for name, text in expected.items():
        actual = (
            created[name].decode(errors="backslashreplace")
            if name in created
            else Unresolved(f"no code created it.{suggest(name, created)}")
        )
        if actual != text:
            yield _mismatch(("files", name), f'The file "{name}" differs.', text, actual)


def _errors(expected: Mapping[str, str], observed: Observed) -> Iterator[Problem]:
    for key, text in expected.items():
        errors = [each.error for each in observed.records[observed.places[key].name] if each.error]
        if not any(text == each["code"] or text in each["message"] for each in errors):
            actual = errors or Unresolved("it did not fail")
            yield _mismatch(("errors", key), f'The error of "{key}" differs.', text, actual)


def _path(expected: list[str], frame: Frame) -> Iterator[Problem]:
    """Compare the steps that ran with the expected path. Parallel steps may be in any order."""
    graph = frame.body.graph
    ran = [id_ for id_ in graph.nodes if frame.records[id_].status is not Status.SKIPPED]
    causes = [f'"{id_}" ran.' for id_ in ran if id_ not in expected]
    for index, id_ in enumerate(expected):
        if id_ not in ran:
            causes.append(f'"{id_}" was skipped: {frame.records[id_].skip_reason}')
        elif earlier := graph.ancestors[id_].intersection(expected[index:], ran):
            causes.append(f'"{id_}" ran after "{min(earlier)}".')
    if causes:
        yield _mismatch(("path",), f"The path differs. {causes[0]}", expected, ran)


def _values(noun: str, path: Path, expected: Json, whole: Items | Unresolved) -> Iterator[Problem]:
    notes = Notes()
    actual = Variables({path.root: whole}, notes).look_up(path)
    if notes.warnings and not isinstance(actual, Unresolved):  # [*] has put null for a missing key.
        actual = Unresolved(notes.warnings[0])
    if not path.segments:
        expected = as_items(expected)
    if isinstance(actual, Unresolved):
        yield _mismatch((), f"The {noun} differs at {path.text}.", expected, actual)
    elif difference := _difference(expected, actual, path.segments):
        # An index into what [*] has gathered would read like one into the data.
        is_mapped = Every.ITEM in path.segments
        segments, one, other = (path.segments, expected, actual) if is_mapped else difference
        exact = replace(path, segments=segments).up_to(len(segments))
        yield _mismatch((), f"The {noun} differs at {exact}.", one, other)


def _difference(
    expected: Json, actual: Json, at: tuple[Segment, ...]
) -> tuple[tuple[Segment, ...], Json, Json] | None:
    """Return the first place where two values differ, and both values there.

    1 equals 1.0, and does not equal true.
    """
    if type_of(expected) != type_of(actual):
        return at, expected, actual
    if isinstance(expected, dict) and expected.keys() == actual.keys():
        keys: list[Json] = list(expected)
    elif isinstance(expected, list) and len(expected) == len(actual):
        keys = list(range(len(expected)))
    else:
        return None if expected == actual else (at, expected, actual)
    inside = (_difference(expected[key], actual[key], (*at, key)) for key in keys)
    return next(filter(None, inside), None)


def _mismatch(location: tuple[str, ...], summary: str, expected: Json, actual: Json) -> Problem:
    wanted = to_text(expected)
    found = f"nothing: {actual.reason}" if isinstance(actual, Unresolved) else to_text(actual)
    alike = sum(takewhile(bool, map(eq, wanted, found)))
    start = 0 if alike < _LONGEST_SHOWN else alike - _LONGEST_SHOWN // 2
    shown = [_excerpt(each, start) for each in (wanted, found)]
    return Problem(location, f"{summary}\n  expected: {shown[0]}\n  actual:   {shown[1]}")


def _excerpt(text: str, start: int) -> str:
    end = start + _LONGEST_SHOWN
    return "…" * (start > 0) + text[start:end] + "…" * (end < len(text))
