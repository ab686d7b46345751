"""Answering editors' questions about a definition that is not saved. Nothing here is stored."""

import asyncio
import io
from contextlib import suppress
from typing import Literal

from stepwell.authoring.checks.replacing import replacements
from stepwell.authoring.definitions import DemoData, SavedView, without_leading_keys
from stepwell.authoring.saving import save_all
from stepwell.core import limits
from stepwell.core.access import Action, Kind, Principal
from stepwell.core.base_definition import BaseDefinition
from stepwell.core.definitions.automation import Automation
from stepwell.core.definitions.demo_data import propose_demo_data
from stepwell.core.definitions.validation import Checked, check
from stepwell.core.documents.nodes import Remark
from stepwell.core.documents.yaml_reader import read_yaml
from stepwell.core.errors import Conflict, Forbidden, Invalid, Problem, TooLarge
from stepwell.core.jsonvalue import Json
from stepwell.core.phrases import megabytes
from stepwell.core.view import ProblemView, View
from stepwell.resources.backend import Backend
from stepwell.resources.change import changing
from stepwell.resources.definitions import store

_SHOWN_BESIDE = {field.alias for field in SavedView.model_fields.values()}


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
    checked = await _check(backend, document)
    problems = without_leading_keys(1, checked.problems)
    if checked.is_valid:
        try:
            problems += await _rehearse(backend, caller, checked.definitions[0])
        except (Invalid, Forbidden, Conflict) as refusal:
            problems += without_leading_keys(2, refusal.problems) or [Problem((), str(refusal))]
    return Validation(problems=list(map(ProblemView.at, problems)))


async def _rehearse(
    backend: Backend, caller: Principal, definition: BaseDefinition
) -> list[Problem]:
    """Return the warnings that saving the definition would give."""
    warnings: list[Problem] = []
    with suppress(_RollBack):
        async with changing(backend) as change:
            stored = await store.find(change.sql, definition.resource_kind, definition.name)
            caller.require(Action.WRITE, (stored or definition).resource)
            # Rehearsing a database would lock and rewrite its table at each keystroke.
            if definition.resource_kind is not Kind.DATABASE:
                await store.lock(change.sql)
                _, warnings = await save_all(change, caller, [definition])
            raise _RollBack
    return without_leading_keys(1, warnings)


async def demo_data(backend: Backend, document: Json) -> DemoData:
    checked = await _check(backend, document)
    if not checked.is_valid:
        raise Invalid(
            "Mend the automation's mistakes first.", without_leading_keys(1, checked.problems)
        )
    if not isinstance(automation := checked.definitions[0], Automation):
        raise Invalid("Only an automation has demo data.")
    proposal = await asyncio.to_thread(propose_demo_data, automation)
    return DemoData(demo_data=proposal, is_proposed=True)


async def _check(backend: Backend, document: Json) -> Checked:
    if isinstance(document, dict):
        document = {key: value for key, value in document.items() if key not in _SHOWN_BESIDE}
    async with backend.db.connection() as sql:
        defined = await replacements(sql)
    return await asyncio.to_thread(check, [document], defined)


async def read(text: str) -> ReadDocument:
    """Read a definition's text as `stepwell apply` reads a file."""
    if len(text) > limits.DEFINITION_FILE_BYTES:
        raise TooLarge(f"The text is over the limit of {megabytes(limits.DEFINITION_FILE_BYTES)}.")
    as_from_a_file = io.StringIO(text.removeprefix("\ufeff"), newline=None).read()
    nodes, remarks = await asyncio.to_thread(read_yaml, as_from_a_file)
    if len(nodes) > 1:
        remarks.append(Remark(nodes[1].line, "a second definition begins here. Keep only one."))
    elif not nodes and not remarks:
        remarks.append(Remark(1, "there is no definition here."))
    return ReadDocument(
        document=nodes[0].value if nodes and all(each.is_warning for each in remarks) else None,
        problems=[
            RemarkView.of(vars(each), severity="warning" if each.is_warning else "error")
            for each in remarks
        ],
    )
