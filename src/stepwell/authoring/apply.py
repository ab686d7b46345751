"""Creating and updating definitions, all or nothing, with a diff."""

import asyncio
import zlib
from collections.abc import Sequence
from contextlib import suppress
from difflib import unified_diff

from stepwell.authoring.checks.replacing import replacements
from stepwell.authoring.saving import Outcome, Saved, refusal, save_all
from stepwell.authoring.tokens import check_tokens
from stepwell.core.access import Principal
from stepwell.core.definitions.validation import check
from stepwell.core.documents.yaml_writer import write
from stepwell.core.jsonvalue import Json, encode
from stepwell.core.view import ProblemView, View
from stepwell.resources.backend import Backend
from stepwell.resources.change import changing
from stepwell.resources.definitions import store

_LONGEST_SHOWN = 100_000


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
    documents: Sequence[Json],
    *,
    dry_run: bool,
    activate: bool,
    allow_data_loss: bool = False,
) -> Applied:
    async with backend.db.connection() as sql:
        defined = await replacements(sql)
    checked = await asyncio.to_thread(check, documents, defined)
    if not checked.is_valid:
        raise refusal(checked.problems)
    with suppress(_RollBack):
        async with changing(backend) as change:
            await store.lock(change.sql)
            await check_tokens(change.sql, caller, checked.definitions)
            saved, warnings = await save_all(
                change,
                caller,
                checked.definitions,
                activate=activate,
                allow_data_loss=allow_data_loss,
            )
            if dry_run:
                raise _RollBack
    return Applied(
        changes=await asyncio.to_thread(lambda: list(map(_change, saved))),
        warnings=[
            ProblemView.at(each.under("definitions")) for each in checked.problems + warnings
        ],
        dry_run=dry_run,
    )


def _change(saved: Saved) -> Change:
    diff: list[str] = []
    if saved.outcome != "unchanged":
        before, after = (
            write([_abridged(each.document())]).splitlines() if each else []
            for each in (saved.old, saved.new)
        )
        diff = list(unified_diff(before, after, lineterm=""))[2:]
    return Change(
        kind=saved.new.kind,
        name=saved.new.name,
        action=saved.outcome,
        component_version=saved.component_version,
        diff="\n".join(diff),
    )


def _abridged(value: Json) -> Json:
    """Replace very long text with its length and checksum.

    A toolset's document may be megabytes on one line.
    """
    if isinstance(value, dict):
        return {key: _abridged(member) for key, member in value.items()}
    if isinstance(value, str) and len(value) > _LONGEST_SHOWN:
        return f"({len(value)} characters, CRC {zlib.crc32(encode(value)):08x})"
    return value
