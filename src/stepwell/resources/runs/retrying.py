"""Retry from a step: a new run that begins with the old one's records."""

from dataclasses import replace
from typing import Literal
from uuid import UUID

import asyncpg

from stepwell.core.access import Action, Kind
from stepwell.core.cause import Cause
from stepwell.core.definitions.automation import Automation
from stepwell.core.errors import Conflict, Invalid
from stepwell.core.model import Model
from stepwell.core.reuse import Reuse
from stepwell.core.steps.base import START_IDS, References
from stepwell.resources.backend import Backend
from stepwell.resources.definitions import rights
from stepwell.resources.definitions.store import parse
from stepwell.resources.executions import reading
from stepwell.resources.executions.change import changing
from stepwell.resources.executions.starting import Start
from stepwell.resources.executions.store import RUNS
from stepwell.resources.payloads.store import Vault
from stepwell.resources.runs import accepting, step_store, store
from stepwell.resources.versions.store import Revision, revision_of


class RetryRequest(Model):
    from_step: References = None
    """A step, a list of them, or `trigger` for all. Left out, every step that failed."""
    definition: Literal["original", "current"] = "original"
    keep_items: bool = False
    """A for_each that is retried from keeps the items that finished."""

    def chosen(self, automation: Automation) -> list[str]:
        given = self.from_step if isinstance(self.from_step, list) else [self.from_step]
        ids = [str(each) for each in given if each is not None]
        return ids if set(ids).isdisjoint(START_IDS) else list(automation.body.steps)


async def retry(backend: Backend, id_: UUID, request: RetryRequest, start: Start) -> asyncpg.Record:
    async with changing(backend) as change:
        sql = change.sql
        old = await reading.authorized(sql, RUNS, start.caller, Action.RUN, id_)
        if not old["finished_at"]:
            raise Conflict("The run has not ended. Wait for it, or cancel it first.")
        input_ = await Vault(id_, backend.keyring, start.masker).value_of(sql, old["input_id"])
        start = replace(start, cause=Cause("manual-retry", id_, old["depth"]), input=input_)
        if old["subject_kind"] == Kind.AGENT:  # It has one step, so there is nothing to reuse.
            return await accepting.accept_for_agent(
                change, old["subject"], start, retry_of=id_, is_design=old["is_design"]
            )
        stored = await rights.authorized(sql, None, Action.RUN, Kind.AUTOMATION, old["subject"])
        revision = original = Revision(
            old["definition_version"], old["saved_version"], await store.spec_of(sql, old)
        )
        if request.definition == "current":
            revision = await revision_of(sql, stored, None)
        elif stored.owner_id != old["executor_id"]:
            raise Conflict("The automation has another owner now. Retry on the current definition.")
        before, now = (parse(each.spec, Automation) for each in (original, revision))
        outcomes = await step_store.outcomes(sql, id_)
        reuse = Reuse(before.body, now.body, outcomes, request.chosen(now))
        reused = reuse.reused()
        keeping = dict(reuse.keeping_items()) if request.keep_items else {}
        if request.keep_items and not keeping:
            raise Invalid('"keepItems" is for a retry from a for_each step that had begun.')

        columns = {
            "definition_version": revision.version,
            "saved_version": revision.number,
            "retry_of": id_,
            "nominal_time": old["nominal_time"] or old["created_at"],
            **{key: old[key] for key in ("input_source", "root_id", "identity", "secret_names")},
        }
        start = replace(start, input=[str(id_), request.model_dump()])
        run, is_new = await accepting.insert(change, stored, start, input_, columns)
        if is_new:
            if other := await store.other_open_retry(sql, run):
                raise Conflict(f"It is being retried already, as run {other}.")
            await step_store.reuse_steps(sql, id_, run["id"], reused)
            for step_id, step in keeping.items():
                await step_store.reuse_items(sql, id_, run["id"], step_id, len(step.steps))
        return run
