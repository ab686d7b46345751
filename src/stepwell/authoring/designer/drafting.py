"""Reading and checking a definition that a model wrote, and telling it what is wrong."""

import re
from collections.abc import Iterable
from dataclasses import replace

from stepwell.authoring.checking import findings_on
from stepwell.authoring.checks.replacing import replacements
from stepwell.authoring.drafts import definitions as drafts
from stepwell.core.access import Principal
from stepwell.core.errors import Invalid
from stepwell.core.jsonvalue import Json, decoded, type_of
from stepwell.core.view import ProblemView
from stepwell.resources.backend import Backend

_FENCED = re.compile(r"```(?:ya?ml|json)?(.*)```", re.DOTALL)
_MOST_TOLD = 30
_LONGEST_TOLD = 600


async def read(backend: Backend, caller: Principal, text: str) -> dict[str, Json]:
    """Read a definition's YAML, which models often put in a Markdown fence. Raises Invalid."""
    fenced = _FENCED.fullmatch(text.strip())
    found = await drafts.read(backend, caller, fenced[1] if fenced else text)
    if found.document is None:
        remarks = (f"line {each.line}: {each.message}" for each in found.problems)
        raise Invalid("\n".join(["The YAML cannot be read.", *_bounded(remarks)]))
    if type_of(found.document) != "object":
        raise Invalid('A definition is one object, with "kind" and "name".')
    document: dict[str, Json] = decoded(found.document)
    return document


async def warnings_of(backend: Backend, caller: Principal, document: Json) -> list[str]:
    """Return the warnings that saving a document would give. Raises Invalid with its mistakes."""
    async with backend.db.connection() as sql:
        defined = await replacements(sql)
    # An editor's check passes over keys such as `schedule`, which here are a model's mistakes.
    checked = await findings_on(backend, caller, [document], defined)
    if checked.is_valid:
        problems = (await drafts.validate(backend, caller, document)).problems
    else:
        problems = [
            ProblemView.at(replace(each, location=each.location[1:])) for each in checked.problems
        ]
    if mistakes := told(each for each in problems if each.severity == "error"):
        raise Invalid("\n".join(["The definition has mistakes.", *mistakes]))
    return told(problems)


async def completed(
    backend: Backend, caller: Principal, document: dict[str, Json]
) -> tuple[dict[str, Json], list[str]]:
    """Return the document, with demo data if an automation lacks it, and its warnings.

    Nothing is saved. Raises Invalid.
    """
    warnings, trigger = await warnings_of(backend, caller, document), document.get("trigger", {})
    if document["kind"] != "Automation" or trigger.get("demoData") is not None:
        return document, warnings
    proposal = decoded((await drafts.demo_data(backend, caller, document)).demo_data)
    warning = "trigger.demoData: it was missing, so it is made up from the variables in use."
    head = {key: value for key, value in document.items() if key not in ("steps", "layout")}
    completion = {"trigger": {**trigger, "demoData": proposal}}
    # The first merge only puts a new trigger above the steps.
    return head | completion | document | completion, [*warnings, warning]


def told(problems: Iterable[ProblemView]) -> list[str]:
    """Return the problems as lines for a model, such as `steps[1].after: …`."""
    return _bounded(f"{_place(each.location)}: {each.message}" for each in problems)


def _place(location: Iterable[str | int]) -> str:
    parts = (f"[{key}]" if isinstance(key, int) else f".{key}" for key in location)
    return "".join(parts).removeprefix(".") or "The whole"


def _bounded(lines: Iterable[str]) -> list[str]:
    cut = [line[:_LONGEST_TOLD] + "…" * (len(line) > _LONGEST_TOLD) for line in lines]
    more = len(cut) - _MOST_TOLD
    return cut[:_MOST_TOLD] + [f"And {more:,} more."] * (more > 0)
