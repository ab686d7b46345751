"""What a job runs, and as whom. Both are decided when it runs, not when it is accepted."""

from dataclasses import dataclass
from uuid import UUID

import asyncpg

from stepwell.core.access import Kind, Principal
from stepwell.core.definitions.accounts import DEFAULT_JOB_ACCOUNT
from stepwell.core.definitions.job_template import JobTemplate
from stepwell.core.errors import Failure
from stepwell.db.database import Sql
from stepwell.resources.accounts import service as accounts
from stepwell.resources.components import store as components
from stepwell.resources.definitions import store as definitions


@dataclass(frozen=True)
class Prepared:
    template: JobTemplate
    version: components.Version
    executor: Principal


async def prepare(sql: Sql, job: asyncpg.Record) -> Prepared:
    """Raises Failure."""
    stored = await definitions.get(sql, job["definition_id"])
    if stored.deleted_at:
        raise Failure("definition_unavailable", f'The job template "{stored.name}" was deleted.')
    template = stored.read_as(JobTemplate)
    component = await definitions.find(sql, Kind.COMPONENT, template.component)
    if component is None or component.deleted_at:
        raise Failure(
            "definition_unavailable", f'The component "{template.component}" was deleted.'
        )
    version = await components.version(sql, component.id, template.component_version)
    assert version, "apply checks that a pinned version exists"
    executor = await accounts.executor(sql, await _executor_id(sql, template, job["initiator_id"]))
    return Prepared(template, version, executor)


async def _executor_id(sql: Sql, template: JobTemplate, initiator_id: UUID | None) -> UUID:
    if template.principal.mode != "caller":
        account = await definitions.find_account(
            sql, template.principal.name or DEFAULT_JOB_ACCOUNT
        )
        assert account, "apply checks that the account exists"
        return account.id
    if initiator_id is None:
        raise Failure("principal_denied", "The template runs as its caller, and this job has none.")
    return initiator_id
