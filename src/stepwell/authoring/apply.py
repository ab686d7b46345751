"""Creating and updating definitions, all or nothing, with a diff."""

from contextlib import suppress

from stepwell.authoring.checking import apart, findings_on
from stepwell.authoring.checks.replacing import replacements
from stepwell.authoring.saving import Outcome, Saved, refusal, save_all
from stepwell.authoring.tokens import check_tokens
from stepwell.core.access import Principal
from stepwell.core.documents.diffs import Document, diffs_of
from stepwell.core.jsonvalue import Json
from stepwell.core.view import ProblemView, View
from stepwell.resources.backend import Backend
from stepwell.resources.change import changing
from stepwell.resources.definitions import store
from stepwell.resources.definitions.store import Stored


class Change(View):
    kind: str
    name: str
    action: Outcome
    """What was done. `staged` means that a component has a new version, which is not active."""
    component_version: int | None
    diff: Json
    """A unified diff of the definition as YAML."""


class Applied(View):
    changes: list[Change]
    warnings: list[ProblemView]
    dry_run: bool


class _RollBack(Exception):
    """Rolls a dry run back."""


async def apply(
    backend: Backend,
    caller: Principal,
    documents: Json,
    *,
    dry_run: bool,
    activate: bool,
    allow_data_loss: bool = False,
) -> Applied:
    async with backend.db.connection() as sql:
        defined = await replacements(sql)
    checked = await findings_on(backend, caller, documents, defined)
    if not checked.is_valid:
        raise refusal(checked.problems)
    with suppress(_RollBack):
        async with changing(backend) as change:
            definitions = await checked.definitions(change.sql, caller)
            await store.lock(change.sql)
            await check_tokens(change.sql, caller, definitions)
            saved, warnings = await save_all(
                change,
                caller,
                definitions,
                activate=activate,
                allow_data_loss=allow_data_loss,
            )
            if dry_run:
                raise _RollBack
    return Applied(
        changes=await _changes(backend, caller, saved),
        warnings=[
            ProblemView.at(each.under("definitions")) for each in checked.problems + warnings
        ],
        dry_run=dry_run,
    )


async def _changes(backend: Backend, caller: Principal, saved: list[Saved]) -> list[Change]:
    changed = [each for each in saved if each.outcome != "unchanged"]
    pairs = [(each.old and _document(each.old), _document(each.new)) for each in changed]
    size = sum(len(document[1]) for pair in pairs for document in pair if document)
    diffs = iter(await apart(backend, caller, size, diffs_of, pairs))
    return [
        Change(
            kind=each.new.kind,
            name=each.new.name,
            action=each.outcome,
            component_version=each.component_version,
            diff="" if each.outcome == "unchanged" else next(diffs),
        )
        for each in saved
    ]


def _document(stored: Stored) -> Document:
    """Give what `Stored.document` does, without decoding it. Its own `kind` takes first place."""
    return {"kind": None, "name": stored.name, "owner": stored.owner}, stored.spec
