"""Decides what a job runs and as whom, which happens when it runs and not when it is accepted."""

from dataclasses import dataclass
from uuid import UUID

from stepwell.core.access import Kind, Principal
from stepwell.core.definitions.accounts import DEFAULT_JOB_ACCOUNT
from stepwell.core.definitions.job_template import JobTemplate
from stepwell.core.errors import Failure
from stepwell.core.jsonvalue import Json
from stepwell.db.database import Sql
from stepwell.resources.accounts import service as accounts
from stepwell.resources.components import store as components
from stepwell.resources.definitions import store as definitions
from stepwell.resources.executions.rows import JobRow


@dataclass(frozen=True)
class Prepared:
    template: JobTemplate
    owner_id: UUID
    version: components.Version
    executor: Principal
    timeout: float
    memory: int
    template_input: Json


async def prepare(sql: Sql, job: JobRow) -> Prepared:
    """Find the job's component, account and limits. Raises Failure if it cannot run."""
    stored = await definitions.get(sql, job.definition_id)
    template = stored.read_as(JobTemplate)
    component = await definitions.find(sql, Kind.COMPONENT, template.component)
    assert component, "apply checks that the component exists"
    for each in (stored, component):
        if each.deleted_at:
            message = f'The {each.kind.noun} "{each.name}" was deleted.'
            raise Failure("definition_unavailable", message, is_permanent=True)
    version = await components.version(sql, component.id, template.component_version)
    assert version, "apply checks that a pinned version exists"

    policy = await definitions.policy(sql)
    name = policy.account_for(template)
    account = await definitions.find_account(sql, name) if name else None
    if not account and job.initiator_id:
        account = await definitions.get(sql, job.initiator_id)
    if not account:
        raise Failure("principal_denied", "The template runs as its caller, and this job has none.")
    must_run = None if name == DEFAULT_JOB_ACCOUNT else stored.resource
    executor = accounts.acting_as(account, must_run).as_executor()

    # A quota may have been lowered since the template was saved.
    quotas = policy.quotas
    return Prepared(
        template,
        stored.owner_id,
        version,
        executor,
        min(template.timeout, quotas.timeout),
        min(template.memory, quotas.memory),
        (template.options.input or {}) if job.template_input is None else job.template_input,
    )
