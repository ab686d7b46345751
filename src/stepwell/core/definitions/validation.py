"""Finding every mistake in a set of documents at once."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from pydantic import TypeAdapter, ValidationError

from stepwell.core import limits
from stepwell.core.access import Kind, Resource
from stepwell.core.base_definition import BaseDefinition
from stepwell.core.definitions.kinds import Definition
from stepwell.core.definitions.step_checks import step_problems
from stepwell.core.errors import Problem
from stepwell.core.integrations.discovery import ReplaceableProblem
from stepwell.core.jsonvalue import Json
from stepwell.core.model import problems_in
from stepwell.core.steps import Step
from stepwell.core.steps.unreadable import SALVAGE

DEFINITION: TypeAdapter[Definition] = TypeAdapter(Definition)
_STEPS: TypeAdapter[list[Step]] = TypeAdapter(list[Step])
_TOO_DEEP = (
    f"this nests deeper than the limits: {limits.BODY_NESTING} for loops, "
    f"and {limits.CONDITION_NESTING} for groups in a condition."
)


@dataclass(frozen=True)
class Checked:
    definitions: list[BaseDefinition]
    """One definition for each document, if `is_valid`."""
    problems: list[Problem]
    """The mistakes and warnings. Each location begins with the index of its document."""

    @property
    def is_valid(self) -> bool:
        return all(problem.is_warning for problem in self.problems)


def check(documents: Sequence[Json], defined: Collection[Resource] = ()) -> Checked:
    """Find the mistakes. `defined` names the providers and toolsets that exist beside these."""
    definitions: list[BaseDefinition] = []
    problems: list[Problem] = []
    seen = set()
    for index, document in enumerate(documents):
        try:
            definition, found = _read(document)
        except RecursionError:
            definition, found = None, [Problem((), _TOO_DEEP)]
        if definition:
            definitions.append(definition)
            kind = definition.resource_kind
            # Users and service accounts share their names, since `owner` can name either.
            key = ("account" if kind.is_account else kind.noun, definition.name)
            if key in seen:
                found.append(Problem(("name",), f'the {key[0]} "{key[1]}" is defined twice.'))
            seen.add(key)
        problems += [problem.under(index) for problem in dict.fromkeys(found)]
    return Checked(definitions, standing(problems, {*defined, *replacements_in(documents)}))


def replacements_in(documents: Iterable[Json]) -> list[Resource]:
    """List the providers and toolsets among documents, which may replace installed ones."""
    return [
        Resource(Kind.parse(each["kind"]), str(each.get("name")))
        for each in documents
        if isinstance(each, dict) and each.get("kind") in ("Provider", "Toolset")
    ]


def standing(problems: Iterable[Problem], defined: Collection[Resource]) -> list[Problem]:
    """Leave out the problems with installed tools and providers that these definitions replace."""
    return [
        each
        for each in problems
        if not (isinstance(each, ReplaceableProblem) and each.unless_defined in defined)
    ]


def _read(document: Json) -> tuple[BaseDefinition | None, list[Problem]]:
    try:
        definition = DEFINITION.validate_python(document)
    except ValidationError as error:
        return None, problems_in(error) + _salvaged_problems(document)
    return definition, list(definition.problems())


def _salvaged_problems(document: Json) -> list[Problem]:
    """Return what is wrong with the graph of an automation that has other mistakes too."""
    steps = document.get("steps") if isinstance(document, dict) else None
    if not isinstance(steps, list):
        return []
    return list(step_problems(_STEPS.validate_python(steps, context=SALVAGE)))
