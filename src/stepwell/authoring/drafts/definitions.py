"""Answering editors' questions about a definition that is not saved. Nothing here is stored."""

from collections.abc import Collection
from contextlib import suppress
from typing import Literal

from stepwell.authoring.checking import Findings, apart, findings_on
from stepwell.authoring.checks.replacing import replacements
from stepwell.authoring.definitions import DemoData, SavedView, without_leading_keys
from stepwell.authoring.saving import save_all
from stepwell.core import limits
from stepwell.core.access import Action, Kind, Principal, Resource
from stepwell.core.definitions.drafts import propose_for
from stepwell.core.documents.yaml_reader import read_one
from stepwell.core.errors import Conflict, Forbidden, Invalid, Problem, TooLarge
from stepwell.core.jsonvalue import Json, encode
from stepwell.core.model import MOST_PROBLEMS
from stepwell.core.phrases import megabytes
from stepwell.core.view import ProblemView, View
from stepwell.resources.backend import Backend
from stepwell.resources.change import changing
from stepwell.resources.definitions import store

_SHOWN_BESIDE = {str(field.alias) for field in SavedView.model_fields.values()}


class Validation(View):
    problems: list[ProblemView]


class RemarkView(View):
    line: int
    message: str
    severity: Literal["error", "warning"]


class ReadDocument(View):
    document: Json
    """The definition, or null if the text has a mistake."""
    problems: list[RemarkView]


class _RollBack(Exception):
    """Rolls the rehearsal back."""


async def validate(backend: Backend, caller: Principal, document: Json) -> Validation:
    checked = await findings_on(backend, caller, [document], await _defined(backend), _SHOWN_BESIDE)
    problems = without_leading_keys(1, checked.problems)
    if checked.is_valid:
        try:
            problems += await _rehearse(backend, caller, checked)
        except (Invalid, Forbidden, Conflict) as refusal:
            problems += without_leading_keys(2, refusal.problems) or [Problem((), str(refusal))]
    return Validation(problems=list(map(ProblemView.at, problems)))


async def _rehearse(backend: Backend, caller: Principal, checked: Findings) -> list[Problem]:
    """Return the warnings that saving the definition would give."""
    warnings: list[Problem] = []
    with suppress(_RollBack):
        async with changing(backend) as change:
            [definition] = await checked.definitions(change.sql, caller)
            stored = await store.find(change.sql, definition.resource_kind, definition.name)
            caller.require(Action.WRITE, (stored or definition).resource)
            # Rehearsing a database would lock and rewrite its table at each keystroke.
            if definition.resource_kind is not Kind.DATABASE:
                await store.lock(change.sql)
                _, warnings = await save_all(change, caller, [definition])
            raise _RollBack
    return without_leading_keys(1, warnings)


async def demo_data(backend: Backend, caller: Principal, document: Json) -> DemoData:
    data, defined = encode(document), await _defined(backend)
    proposal = await apart(backend, caller, len(data), propose_for, data, defined, _SHOWN_BESIDE)
    return DemoData(demo_data=proposal, is_proposed=True)


async def _defined(backend: Backend) -> Collection[Resource]:
    async with backend.db.connection() as sql:
        return await replacements(sql)


async def read(backend: Backend, caller: Principal, text: str) -> ReadDocument:
    """Read a definition's text as `stepwell apply` reads a file."""
    if len(text) > limits.DEFINITION_FILE_BYTES:
        raise TooLarge(f"The text is over the limit of {megabytes(limits.DEFINITION_FILE_BYTES)}.")
    document, remarks = await apart(backend, caller, len(text), read_one, text, MOST_PROBLEMS)
    return ReadDocument(
        document=document,
        problems=[
            RemarkView.of(vars(each), severity="warning" if each.is_warning else "error")
            for each in remarks
        ],
    )
