"""Creating and updating definitions, all or nothing."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from difflib import unified_diff
from typing import Literal
from uuid import uuid4

from stepwell.core.access import Action, Kind, Principal, Resource
from stepwell.core.definitions import KINDS
from stepwell.core.definitions.accounts import DEFAULT_JOB_ACCOUNT
from stepwell.core.definitions.base import BaseDefinition
from stepwell.core.definitions.component import Component
from stepwell.core.definitions.job_template import JobTemplate
from stepwell.core.definitions.validation import check
from stepwell.core.errors import Forbidden, Invalid, Problem
from stepwell.core.jsonvalue import Json, encode
from stepwell.core.phrases import count
from stepwell.core.view import ProblemView, View
from stepwell.core.yaml.writer import write
from stepwell.db.database import Sql
from stepwell.resources.audit import store as audit
from stepwell.resources.backend import Backend
from stepwell.resources.components import store as components
from stepwell.resources.definitions import rights, store
from stepwell.resources.definitions.store import Stored


class Change(View):
    kind: str
    name: str
    action: Literal["created", "updated", "restored", "unchanged"]
    diff: Json = ""
    """A unified diff of the definition as YAML."""


class Applied(View):
    changes: list[Change]
    warnings: list[ProblemView]
    dry_run: bool


class _Rehearsed(Exception):
    """Rolls a dry run back."""


async def apply(
    backend: Backend, caller: Principal, documents: Sequence[Json], *, dry_run: bool = False
) -> Applied:
    checked = await asyncio.to_thread(check, documents)
    if not checked.is_valid:
        raise _refusal(checked.problems)
    try:
        async with backend.db.transaction() as sql:
            await store.lock(sql)
            states = await save_all(sql, caller, checked.definitions)
            if dry_run:
                raise _Rehearsed
    except _Rehearsed:
        pass
    return Applied(
        changes=await asyncio.to_thread(lambda: [_change(*each) for each in states]),
        warnings=[ProblemView.at(each.under("definitions")) for each in checked.problems],
        dry_run=dry_run,
    )


def _refusal(problems: Sequence[Problem]) -> Invalid:
    mistakes = count(sum(not each.is_warning for each in problems), "mistake")
    located = [each.under("definitions") for each in problems]
    return Invalid(f"Nothing was applied, because of {mistakes}.", located)


async def save_all(
    sql: Sql, caller: Principal, definitions: Sequence[BaseDefinition]
) -> list[tuple[Stored | None, Stored]]:
    """Each definition's state before and after. The caller holds the lock, in a transaction."""
    before = [await store.find(sql, each.resource_kind, each.name) for each in definitions]
    for definition, old in zip(definitions, before, strict=True):
        caller.require(Action.WRITE, old.resource if old else definition.resource)
    batch = _Batch(sql, caller)
    order = sorted(range(len(definitions)), key=lambda i: KINDS.index(definitions[i].resource_kind))
    # Accounts may own each other, so all of them exist before any owner is looked up.
    for index in order:
        if before[index] is None:
            await batch.reserve(index, definitions[index])
    after = {index: await batch.save(index, definitions[index], before[index]) for index in order}
    if batch.problems:
        raise _refusal(batch.problems)
    return [(old, new) for index, old in enumerate(before) if (new := after[index])]


class _Batch:
    def __init__(self, sql: Sql, caller: Principal) -> None:
        self._sql = sql
        self._caller = caller
        self.problems: list[Problem] = []

    async def reserve(self, index: int, definition: BaseDefinition) -> None:
        if not definition.resource_kind.is_account:
            return
        if other := await store.find_account(self._sql, definition.name):
            message = f'"{other.name}" is the name of a {other.kind.noun}. Pick another.'
            raise _refusal([Problem((index, "name"), message)])
        resource = replace(definition.resource, owner_id=self._caller.id)
        await store.save(self._sql, uuid4(), resource, _spec(definition))

    async def save(
        self, index: int, definition: BaseDefinition, old: Stored | None
    ) -> Stored | None:
        sql, caller = self._sql, self._caller
        current = await store.find(sql, definition.resource_kind, definition.name)
        owner = await self._owner(index, definition, old)
        if owner is None:
            return None
        spec = _spec(definition)
        is_same = current and (current.owner_id, current.spec) == (owner.id, encode(spec).decode())
        if old and is_same and not old.deleted_at:
            return old
        if (definition.resource_kind, definition.name) == (
            Kind.SERVICE_ACCOUNT,
            DEFAULT_JOB_ACCOUNT,
        ):
            message = f'"{definition.name}" is built in. Define a service account of your own.'
            self.problems.append(Problem((index, "name"), message))
        id_ = current.id if current else uuid4()
        if old or not is_same:
            await store.save(sql, id_, replace(definition.resource, owner_id=owner.id), spec)
        new = await store.get(sql, id_)
        for state in filter(None, (old, new)):
            await rights.require_acting_as(sql, caller, state)
        await self._link(index, definition, new)
        action = _action(old, new)
        await audit.record(
            sql,
            caller.name,
            f"definition.{action}",
            new.resource,
            version=new.version,
            owner=new.owner,
        )
        return new

    async def _owner(
        self, index: int, definition: BaseDefinition, old: Stored | None
    ) -> Stored | None:
        sql, caller = self._sql, self._caller
        present = await store.get(sql, old.owner_id if old else caller.id)
        if definition.owner in (None, present.name):
            return present
        owner = await store.find_account(sql, definition.owner or "")
        if not owner or owner.deleted_at:
            self.problems.append(
                Problem((index, "owner"), f'there is no account "{definition.owner}".')
            )
            return None
        caller.require(Action.RUN, owner.resource)
        if present.id != caller.id and not caller.may_all(Action.WRITE, definition.resource_kind):
            raise Forbidden(
                f'Only its owner or an administrator gives "{definition.name}" a new owner.'
            )
        return owner

    async def _link(self, index: int, definition: BaseDefinition, new: Stored) -> None:
        sql, targets = self._sql, {}
        for reference in definition.references():
            kind, name = reference.kind, reference.name
            target = await store.find(sql, kind, name)
            if name != DEFAULT_JOB_ACCOUNT or kind is not Kind.SERVICE_ACCOUNT:
                self._caller.require(
                    reference.action, target.resource if target else Resource(kind, name)
                )
            if target and not target.deleted_at:
                targets[kind] = target.id
            else:
                message = await rights.explain_missing(sql, self._caller, kind, name)
                self.problems.append(Problem((index, *reference.location), message))
        await store.set_references(sql, new.id, list(targets.values()))
        if isinstance(definition, Component):
            await components.add_if_changed(sql, new.id, definition.source)
        elif isinstance(definition, JobTemplate) and Kind.COMPONENT in targets:
            pinned = definition.component_version
            if pinned and not await components.version(sql, targets[Kind.COMPONENT], pinned):
                message = f'component "{definition.component}" has no version {pinned}.'
                self.problems.append(Problem((index, "componentVersion"), message))


def _spec(definition: BaseDefinition) -> dict[str, Json]:
    return {key: value for key, value in definition.as_written().items() if key != "owner"}


def _action(
    old: Stored | None, new: Stored
) -> Literal["created", "updated", "restored", "unchanged"]:
    if old is None:
        return "created"
    if old.deleted_at:
        return "restored"
    return "unchanged" if old.version == new.version else "updated"


def _change(old: Stored | None, new: Stored) -> Change:
    change = Change(kind=new.kind, name=new.name, action=_action(old, new))
    if change.action != "unchanged":
        before, after = (
            write([each.document()]).splitlines() if each else [] for each in (old, new)
        )
        change.diff = "\n".join(list(unified_diff(before, after, lineterm=""))[2:])
    return change
