"""Retries a run from a step, as a new run that begins with the old one's records."""

from dataclasses import replace
from typing import Literal
from uuid import UUID

from stepwell.core.access import Action, Kind
from stepwell.core.definitions.automation import Automation
from stepwell.core.errors import INTERRUPTED, Conflict, Invalid
from stepwell.core.model import Model
from stepwell.core.reuse import Reuse
from stepwell.core.status import Status
from stepwell.core.steps.base import START_IDS
from stepwell.core.steps.container import with_inner
from stepwell.resources.backend import Backend
from stepwell.resources.change import Change, changing
from stepwell.resources.definitions import rights
from stepwell.resources.definitions.store import parse
from stepwell.resources.executions import reading
from stepwell.resources.executions.rows import RunRow
from stepwell.resources.executions.starting import Start
from stepwell.resources.executions.store import RUNS, RunColumns
from stepwell.resources.payloads.passing_on import to_pass_on
from stepwell.resources.payloads.vault import Vault
from stepwell.resources.runs import accepting, step_store, store
from stepwell.resources.runs.guarding import leads_to_a_guard
from stepwell.resources.versions.store import Revision, revision_of


class RetryRequest(Model):
    from_step: str | int | list[str | int] | None = None
    """The step or steps to retry from, or `trigger` for all. By default, every step that failed."""
    definition: Literal["original", "current"] = "original"
    keep_items: bool = False
    """Whether a for_each that is retried keeps the items that finished."""

    def chosen(self, automation: Automation) -> list[str]:
        given = self.from_step if isinstance(self.from_step, list) else [self.from_step]
        ids = [str(each) for each in given if each is not None]
        return ids if set(ids).isdisjoint(START_IDS) else list(automation.body.steps)


async def retry(backend: Backend, id_: UUID, request: RetryRequest, start: Start) -> RunRow:
    async with changing(backend) as change:
        old = await reading.authorized(change.sql, RUNS, start.caller, Action.RUN, id_)
        if not old.finished_at:
            raise Conflict("The run has not ended. Wait for it, or cancel it first.")
        vault = Vault(id_, backend, start.masker)
        input_ = await to_pass_on(vault, change.sql, old.input_id)
        start = replace(start, cause=start.cause.retrying(id_, old.depth), input=input_)
        if old.subject_kind == Kind.AGENT:
            run = await _retry_agent(change, old, request, start)
        else:
            run = await _retry_automation(change, old, request, start)
        if not run.finished_at and (other := await store.other_open_retry(change.sql, run)):
            raise Conflict(f"It is being retried already, as run {other}.")
        return run


def _lineage(old: RunRow) -> RunColumns:
    return {
        "retry_of": old.id,
        "nominal_time": old.nominal_time or old.created_at,
        "input_source": old.input_source,
        "root_id": old.root_id,
        "identity": old.identity,
        "secret_names": old.secret_names,
        "is_design": old.is_design,
    }


async def _retry_agent(change: Change, old: RunRow, request: RetryRequest, start: Start) -> RunRow:
    if request.from_step is not None or request.keep_items:
        raise Invalid(
            'An agent\'s run begins again as a whole. Leave out "fromStep" and "keepItems".'
        )
    return await accepting.accept_for_agent(change, old.subject, start, **_lineage(old))


async def _retry_automation(
    change: Change, old: RunRow, request: RetryRequest, start: Start
) -> RunRow:
    sql, id_ = change.sql, old.id
    stored = await rights.authorized(sql, None, Action.RUN, Kind.AUTOMATION, old.subject)
    original = Revision(old.definition_version, old.saved_version, await store.spec_of(sql, old))
    current = await revision_of(sql, stored, None)
    revision = current if request.definition == "current" else original
    if revision is not current and stored.owner_id != old.executor_id:
        raise Conflict("The automation has another owner now. Retry on the current definition.")
    before, now = (parse(each.spec, Automation) for each in (original, revision))
    records = await step_store.checkpoints(sql, id_, "")
    outcomes = step_store.outcomes_in(records)
    finished = {step for step, outcome in outcomes.items() if outcome.status is Status.FINISHED}
    guarded = [each.step_id for each in records if each.error and each.error.code == INTERRUPTED]
    guarded += [
        step_id
        for step_id, step in now.body.steps.items()
        if step_id not in finished and await leads_to_a_guard(sql, with_inner(step))
    ]
    reuse = Reuse(before.body, now.body, outcomes, request.chosen(now), guarded)
    reused = reuse.reused()
    keeping = dict(reuse.keeping_items()) if request.keep_items else {}
    if request.keep_items and not keeping:
        raise Invalid('"keepItems" is for a retry from a for_each step that had begun.')
    if start.caller and revision.spec != current.spec and not finished <= set(reused):
        await rights.require_old_version(sql, start.caller, stored)

    columns: RunColumns = {
        "definition_version": revision.version,
        "saved_version": revision.number,
        **_lineage(old),
    }
    asked = replace(start, input=[str(id_), request.model_dump()])
    accepted = await accepting.insert(change, stored, asked, start.input, columns)
    run = accepted.row
    if accepted.is_new:
        await step_store.reuse_steps(sql, id_, run.id, reused)
        for step_id, step in keeping.items():
            await step_store.reuse_items(sql, id_, run.id, step_id, len(step.steps))
    return run
