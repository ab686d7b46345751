"""Checking what a schedule, a subscription or a trigger needs of its owner and of others."""

from collections.abc import Iterable
from uuid import UUID

from stepwell.core.access import Action, Kind, Principal, Resource
from stepwell.core.base_definition import BaseDefinition
from stepwell.core.definitions.automation import Automation
from stepwell.core.definitions.event import Event
from stepwell.core.definitions.instance_policy import InstancePolicy
from stepwell.core.definitions.job_template import JobTemplate
from stepwell.core.errors import Problem
from stepwell.core.triggers.app import AppSource
from stepwell.core.triggers.targets import Targeted
from stepwell.db.database import Sql
from stepwell.resources.accounts.service import active_principal
from stepwell.resources.definitions import rights, store
from stepwell.resources.definitions.providers import provider_named
from stepwell.resources.definitions.store import Stored
from stepwell.resources.secrets import store as secrets


async def require_secrets(sql: Sql, account: Principal, names: set[str]) -> None:
    """Raise Forbidden unless the account may read these secrets.

    A secret that does not exist yet is checked when it is used.
    """
    for name in sorted(names):
        if row := await secrets.find(sql, name):
            account.as_executor().require(Action.READ, secrets.resource(name, row))


async def trigger_problems(sql: Sql, caller: Principal, stored: Stored) -> list[Problem]:
    """Check what starts a definition that was just saved with its batch. Raises Forbidden."""
    owner = active_principal(await store.get(sql, stored.owner_id))
    match stored.read_as(BaseDefinition):
        case Targeted() as definition:
            return await _target_problems(sql, caller, owner, definition)
        case JobTemplate():
            return await _caller_problems(sql, [stored.id], "principal")
        case InstancePolicy():
            templates = await store.resources(sql, Kind.JOB_TEMPLATE)
            return await _caller_problems(sql, templates, "principal")
        case Automation(trigger=trigger) if trigger.app:
            return await _app_problems(sql, owner, trigger.app)
        case _:
            return []


async def _app_problems(sql: Sql, owner: Principal | None, trigger: AppSource) -> list[Problem]:
    if not (provider := await provider_named(sql, trigger.provider)):
        return []
    if owner:
        await require_secrets(sql, owner, trigger.secret_names(provider))
    return [problem.under("trigger") for problem in trigger.problems_with(provider)]


async def _target_problems(
    sql: Sql, caller: Principal, owner: Principal | None, definition: Targeted
) -> list[Problem]:
    if owner:
        await _require_rights(sql, owner, definition)
    name = definition.target.job_template
    if not name or not (template := await store.find(sql, Kind.JOB_TEMPLATE, name)):
        return []
    if definition.input is not None:  # Replacing a template's input is as good as editing it.
        await rights.require_acting_as(sql, caller, template)
    return await _caller_problems(sql, [template.id], "target")


async def _caller_problems(sql: Sql, template_ids: Iterable[UUID], key: str) -> list[Problem]:
    """Return a problem for each template that is a target, and would run as its caller."""
    policy = await store.policy(sql)
    targets = [
        await store.get(sql, id_)
        for id_ in template_ids
        if any(each.kind is not Kind.AUTOMATION for each in await store.referring_to(sql, id_))
    ]
    return [
        Problem(
            (key,),
            f'"{each.name}" runs as its caller, and schedules and events need a service account.',
        )
        for each in targets
        if not policy.account_for(each.read_as(JobTemplate))
    ]


async def _require_rights(sql: Sql, owner: Principal, definition: Targeted) -> None:
    for reference in definition.references():
        if target := await store.find(sql, reference.kind, reference.name):
            owner.require(Action.RUN, target.resource)
    if isinstance(definition, Event):
        owner.require(Action.RUN, Resource(Kind.EVENT_TYPE, definition.type))
    if not (operation := definition.target.operation):
        return
    if operation.publish_event:
        owner.require(Action.WRITE, Resource(Kind.EVENT_TYPE, operation.publish_event.type))
    elif operation.send_webhook:
        owner.require(Action.WRITE, Resource(Kind.WEBHOOK, operation.send_webhook.host))
        await require_secrets(sql, owner, operation.send_webhook.secret_names)
    else:
        owner.require_instance_admin("purge history")
