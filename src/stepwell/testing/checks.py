"""Checking a test file against its automation, so that a misspelt name never makes a test pass."""

from collections.abc import Callable, Iterator, Mapping

from stepwell.core.definitions.automation import Automation
from stepwell.core.errors import Problem
from stepwell.core.jsonvalue import Json
from stepwell.core.phrases import either, suggest
from stepwell.core.steps.base import TIMEOUT, EffectStep
from stepwell.core.variables.syntax import parse_path
from stepwell.testing.model import Answer, Case, Expected, StandIn, Suite
from stepwell.testing.places import Place, Places

Check = Callable[[Place, Json], Iterator[Problem]]


def suite_problems(suite: Suite, automation: Automation) -> Iterator[Problem]:
    places, names = Places(automation.body), set()
    for index, case in enumerate(suite.tests):
        if case.name in names:
            yield Problem(("tests", index, "name"), f'another test is named "{case.name}".')
        names.add(case.name)
        found = [
            *_secrets(case, automation, places),
            *(each.under("standIns") for each in _stand_ins(case, places)),
            *(each.under("expect") for each in _expected(case.expect, places)),
        ]
        yield from (each.under("tests", index) for each in found)


def _secrets(case: Case, automation: Automation, places: Places) -> Iterator[Problem]:
    sources = [each.step.script.source for each in places if each.step.script]
    # Code may work out a secret's name as it runs.
    if not any("secret" in source for source in sources):
        known = sorted(automation.secret_names)
        for name in case.secrets:
            if name not in known:
                message = f'no step reads the secret "{name}".{suggest(name, known)}'
                yield Problem(("secrets", name), message)


def _stand_ins(case: Case, places: Places) -> Iterator[Problem]:
    seen = set()

    def check(place: Place, stand_in: StandIn) -> Iterator[Problem]:
        if place.name in seen:
            yield Problem((), f'step "{place.name}" has a stand-in already.')
        seen.add(place.name)
        yield from _answers(place, stand_in, 0)

    return _by_step(case.stand_ins, places, check)


def _answers(place: Place, stand_in: StandIn, level: int) -> Iterator[Problem]:
    step, subject = place.step, f'step "{place.name}"'
    if isinstance(stand_in, Answer):
        if stand_in.branch is not None and stand_in.error:
            yield Problem(("branch",), 'give "branch" or "error", not both.')
        elif stand_in.branch == TIMEOUT and step.times_itself and not step.timeout:
            yield Problem(
                ("branch",), f'{subject} has no "timeout", so it never takes this branch.'
            )
        elif stand_in.branch is not None:
            yield from (e.under("branch") for e in _branch(place, stand_in.branch, step.choices))
        elif step.choices and not stand_in.error:
            yield Problem((), f'{subject} needs a "branch": {either(step.choices)}.')
    elif level > place.depth or (level == place.depth and not step.retry and len(stand_in) > 1):
        message = (
            f"{subject} gives one answer here, not a list. A list is for items, passes, or the "
            'tries of a step with "retry". For several output items, write output: [...].'
        )
        yield Problem((), message)
    else:
        for index, member in enumerate(stand_in):
            yield from (each.under(index) for each in _answers(place, member, level + 1))


def _branch(place: Place, branch: str, known: tuple[str, ...]) -> Iterator[Problem]:
    if branch not in known:
        yield Problem((), f'step "{place.name}" has no branch "{branch}".{suggest(branch, known)}')


def _expected(expected: Expected, places: Places) -> Iterator[Problem]:
    if not any(getattr(expected, key) for key in expected.model_fields_set):
        keys = either(Expected.model_fields)
        yield Problem((), f"this test expects nothing. Give {keys}.")
    for key, found in (
        ("path", _path(expected.path or [], places)),
        ("outputs", _by_step(expected.outputs, places, with_paths=True)),
        ("branches", _by_step(expected.branches, places, _branches)),
        ("requests", _by_step(expected.requests, places, _requests, with_paths=True)),
        ("errors", _by_step(expected.errors, places)),
    ):
        yield from (each.under(key) for each in found)


def _path(path: list[str], places: Places) -> Iterator[Problem]:
    for index, name in enumerate(path):
        try:
            place = places[name]
        except ValueError as error:
            yield Problem((index,), str(error))
            continue
        if place.depth:
            message = f'"path" lists top-level steps, and "{name}" is inside "{place.ids[0]}".'
            yield Problem((index,), message)
        elif name in path[:index]:
            yield Problem((index,), f'"{name}" is listed twice. A step runs once.')


def _branches(place: Place, branches: list[str]) -> Iterator[Problem]:
    if not place.step.branches:
        yield Problem((), f'step "{place.name}" has no branches.')
        return
    for index, branch in enumerate(branches):
        yield from (each.under(index) for each in _branch(place, branch, place.step.branches))


def _requests(place: Place, _expected: Json) -> Iterator[Problem]:
    if not isinstance(place.step, EffectStep) or place.step.runs_code:
        yield Problem((), f'a {place.step.type} step makes no request. Expect its "outputs".')


def _by_step(
    given: Mapping[str, Json], places: Places, check: Check | None = None, with_paths: bool = False
) -> Iterator[Problem]:
    for key, value in given.items():
        try:
            place = places[parse_path(key).root if with_paths else key]
        except ValueError as error:
            yield Problem((key,), str(error))
        else:
            yield from (each.under(key) for each in (check(place, value) if check else ()))
