"""Saving definitions that are valid by themselves: rights, owners, references and versions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal
from uuid import UUID, uuid4

from stepwell.authoring.checks import tools, versions
from stepwell.authoring.checks.agents import agent_problems
from stepwell.authoring.checks.replacing import take_over
from stepwell.authoring.checks.steps import steps_problems
from stepwell.authoring.checks.triggers import trigger_problems
from stepwell.authoring.wiring import rewire
from stepwell.core.access import Action, Kind, Principal, Resource
from stepwell.core.base_definition import BaseDefinition
from stepwell.core.definitions.accounts import DEFAULT_JOB_ACCOUNT, Account
from stepwell.core.definitions.agent import Agent
from stepwell.core.definitions.automation import Automation
from stepwell.core.definitions.changes import changes_between
from stepwell.core.definitions.component import Component
from stepwell.core.definitions.instance_policy import InstancePolicy
from stepwell.core.definitions.job_template import JobTemplate
from stepwell.core.definitions.kinds import KINDS
from stepwell.core.errors import Forbidden, Invalid, Location, Problem
from stepwell.core.jsonvalue import Json, encode
from stepwell.core.phrases import count
from stepwell.db.database import Sql
from stepwell.resources.accounts.service import active_principal, require_an_administrator
from stepwell.resources.audit import store as audit
from stepwell.resources.change import Change
from stepwell.resources.components import store as components
from stepwell.resources.databases.migrating import migrate
from stepwell.resources.definitions import rights, store
from stepwell.resources.definitions.store import Stored
from stepwell.resources.timers import wanted as timers

Outcome = Literal["created", "updated", "restored", "staged", "unchanged"]

_BUILT_IN = Resource(Kind.SERVICE_ACCOUNT, DEFAULT_JOB_ACCOUNT)


@dataclass(frozen=True)
class Saved:
    old: Stored | None
    new: Stored
    outcome: Outcome
    component_version: int | None = None


def refusal(problems: Sequence[Problem]) -> Invalid:
    mistakes = [each.message for each in problems if not each.is_warning]
    message = f"Nothing was applied. {count(len(mistakes), 'mistake')}, the first: {mistakes[0]}"
    return Invalid(message, [each.under("definitions") for each in problems])


async def save_all(
    change: Change,
    caller: Principal,
    definitions: Sequence[BaseDefinition],
    *,
    activate: bool = True,
    allow_data_loss: bool = False,
) -> tuple[list[Saved], list[Problem]]:
    """Save the definitions, and return what became of each, with any warnings.

    The caller holds the lock on definitions.
    """
    sql = change.sql
    savings = [
        _Saving(sql, caller, each, await store.find(sql, each.resource_kind, each.name))
        for each in definitions
    ]
    for saving in savings:
        saving.authorize()
    # Accounts may own each other, so all of them exist before any owner is looked up.
    for saving in savings:
        await saving.reserve_account()
    saved = {
        saving: await saving.save(activate=activate)
        for saving in sorted(savings, key=lambda each: KINDS.index(each.kind))
        if not saving.problems
    }
    changed = {
        saving: each
        for saving, each in saved.items()
        if each.outcome not in ("unchanged", "staged")
    }
    # Automations may call each other, so all of them exist before any reference is looked up.
    for saving in changed:
        await saving.check_against_others()
    for saving, each in changed.items():
        saving.problems += await trigger_problems(sql, caller, each.new)
        if not saving.has_mistakes:
            saving.problems += await _kind_problems(
                change, caller, each.old, each.new, allow_data_loss=allow_data_loss
            )
    problems = [
        each.under(index) for index, saving in enumerate(savings) for each in saving.problems
    ]
    if not all(each.is_warning for each in problems):
        raise refusal(problems)
    await require_an_administrator(sql, [each.old for each in changed.values() if each.old])
    for each in changed.values():
        await rewire(change, each.new, each.outcome)
        await timers.follow_paused(change, each.old, each.new)
    return [saved[saving] for saving in savings], problems


class _Saving:
    """The saving of one definition, in stages that `save_all` takes its whole batch through."""

    def __init__(
        self, sql: Sql, caller: Principal, definition: BaseDefinition, old: Stored | None
    ) -> None:
        self._sql = sql
        self._caller = caller
        self._definition = definition
        self._old = old
        self._id = old.id if old else uuid4()
        self.kind = definition.resource_kind
        self.problems: list[Problem] = []

    @property
    def has_mistakes(self) -> bool:
        return not all(each.is_warning for each in self.problems)

    def _mistake(self, location: Location, message: str) -> None:
        self.problems.append(Problem(location, message))

    def authorize(self) -> None:
        self._caller.require(Action.WRITE, (self._old or self._definition).resource)

    async def reserve_account(self) -> None:
        if self._old or not self.kind.is_account:
            return
        if other := await store.find_account(self._sql, self._definition.name):
            self._mistake(
                ("name",), f'"{other.name}" is the name of a {other.kind.noun}. Pick another.'
            )
        else:
            await self._store(self._caller.id, _spec(self._definition))

    async def save(self, *, activate: bool) -> Saved:
        sql, old, spec = self._sql, self._old, _spec(self._definition)
        if old and not activate and isinstance(self._definition, Component):
            spec["source"] = old.read_as(Component).source
        new = await self._store(await self._owner_id(), spec)
        number, is_new_version = await self._version(activate=activate or old is None)
        saved = Saved(old, new, _outcome(old, new, is_new_version), number)
        if saved.outcome in ("created", "restored"):
            await take_over(sql, self._caller, new)
        if saved.outcome != "unchanged":
            for state in filter(None, (old, new)):
                await rights.require_acting_as(sql, self._caller, state)
            await self._audit(saved)
        return saved

    async def _audit(self, saved: Saved) -> None:
        """Say what changed. Of what is new, only an account's rights are worth spelling out."""
        old, new = saved.old, saved.new
        detail: dict[str, Json] = {"version": new.version, "owner": new.owner}
        if old or self.kind.is_account:
            before = old.document() if old else {"owner": new.owner}
            detail["changes"] = changes_between(before, new.document())
        action = f"definition.{saved.outcome}"
        await audit.record(self._sql, self._caller.name, action, new.resource, **detail)

    async def _store(self, owner_id: UUID, spec: dict[str, Json]) -> Stored:
        now = await store.find(self._sql, self.kind, self._definition.name)
        if now and (now.owner_id, now.spec, now.deleted_at) == (
            owner_id,
            encode(spec).decode(),
            None,
        ):
            return now
        await store.save(
            self._sql, self._id, replace(self._definition.resource, owner_id=owner_id), spec
        )
        return await store.get(self._sql, self._id)

    async def _owner_id(self) -> UUID:
        caller, name = self._caller, self._definition.owner
        present = self._old.owner_id if self._old else caller.id
        owner = await store.find_account(self._sql, name) if name else None
        if name is None or (owner and owner.id == present):
            return present
        if not owner or owner.deleted_at:
            self._mistake(("owner",), f'there is no account "{name}".')
            return present
        caller.require(Action.RUN, owner.resource)
        if present != caller.id and not caller.may_all(Action.WRITE, self.kind):
            raise Forbidden(
                f'Only its owner or an administrator gives "{self._definition.name}" a new owner.'
            )
        return owner.id

    async def _version(self, *, activate: bool) -> tuple[int | None, bool]:
        """Return the version of a component that has its source, and whether that is new."""
        if not isinstance(self._definition, Component):
            return None, False
        source = self._definition.source
        active = await components.version(self._sql, self._id, None)
        if active and active.source == source:
            return active.number, False
        number, is_new = await components.add_unless_latest(self._sql, self._id, source)
        if activate:
            await components.activate(self._sql, self._id, number)
        return number, is_new

    async def _link(self) -> dict[Kind, Stored]:
        targets = []
        for reference in self._definition.references():
            wanted = Resource(reference.kind, reference.name)
            target = await store.find(self._sql, wanted.kind, wanted.name)
            if reference.is_optional and (not target or target.deleted_at):
                continue
            if wanted != _BUILT_IN:
                self._caller.require(reference.action, target.resource if target else wanted)
            if target and not target.deleted_at:
                targets.append(target)
            else:
                self._mistake(
                    reference.location,
                    await rights.explain_missing(self._sql, self._caller, wanted.kind, wanted.name),
                )
        await store.set_references(self._sql, self._id, [target.id for target in targets])
        return {target.kind: target for target in targets}

    async def check_against_others(self) -> None:
        targets = await self._link()
        match self._definition:
            case Account() if self._definition.resource == _BUILT_IN:
                self._mistake(
                    ("name",),
                    f'"{_BUILT_IN.name}" is built in. Define a service account of your own.',
                )
            case InstancePolicy():
                for id_, other in (await store.resources(self._sql, self.kind)).items():
                    if id_ != self._id:
                        self._mistake(
                            ("name",),
                            f'an instance has one policy, and it is named "{other.name}".',
                        )
            case JobTemplate() as template:
                await self._check_template(template, targets.get(Kind.COMPONENT))

    async def _check_template(self, template: JobTemplate, component: Stored | None) -> None:
        sql, pinned = self._sql, template.component_version
        if component and pinned and not await components.version(sql, component.id, pinned):
            self._mistake(
                ("componentVersion",), f'component "{component.name}" has no version {pinned}.'
            )
        policy = await store.policy(sql)
        self.problems += policy.excesses(template)
        name = policy.account_for(template)
        if (
            name
            and name != DEFAULT_JOB_ACCOUNT
            and (account := await store.find_account(sql, name))
        ):
            resource = (await store.get(sql, self._id)).resource
            if not account.read_as(Account).principal(account.id).may(Action.RUN, resource):
                message = (
                    f'"{name}" may not run this template, so its jobs will be denied. Give that '
                    f"account the grant job-template:{template.name}:run, or AUTOMATION_RUNNER."
                )
                self.problems.append(Problem(("principal",), message, is_warning=True))


def _spec(definition: BaseDefinition) -> dict[str, Json]:
    written = definition.as_written().items()
    return {key: value for key, value in written if key not in ("owner", "version")}


def _outcome(old: Stored | None, new: Stored, is_new_version: bool) -> Outcome:
    if old is None:
        return "created"
    if old.deleted_at:
        return "restored"
    if old.version != new.version:
        return "updated"
    return "staged" if is_new_version else "unchanged"


async def _kind_problems(
    change: Change, caller: Principal, old: Stored | None, new: Stored, *, allow_data_loss: bool
) -> list[Problem]:
    """Do what saving calls for by the definition's kind. Any mistake rolls it all back."""
    sql = change.sql
    match new.kind:
        case Kind.DATABASE:
            return await migrate(change, old, new, allow_data_loss=allow_data_loss)
        case Kind.CONNECTION | Kind.TOOLSET:
            return await tools.on_saved(change, caller, old, new)
        case Kind.AUTOMATION:
            problems = await versions.on_saved(sql, caller, old, new)
            if owner := active_principal(await store.get(sql, new.owner_id)):
                problems += await steps_problems(sql, owner, new.read_as(Automation))
            return problems
        case Kind.AGENT if owner := active_principal(await store.get(sql, new.owner_id)):
            return await agent_problems(sql, owner, new.read_as(Agent))
        case _:
            return []
