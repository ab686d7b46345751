"""Accepts a job, and settles everything about it that is fixed from then on."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from uuid import uuid4

from stepwell.core import limits
from stepwell.core.access import Action, Kind
from stepwell.core.definitions.job_template import JobTemplate
from stepwell.core.errors import Invalid
from stepwell.core.triggers.targets import Targeted
from stepwell.resources.backend import Backend
from stepwell.resources.change import Change, changing
from stepwell.resources.definitions import rights
from stepwell.resources.definitions import store as definitions
from stepwell.resources.definitions.store import Stored
from stepwell.resources.executions import buckets, starting
from stepwell.resources.executions.rows import JobRow
from stepwell.resources.executions.starting import Start, Subject
from stepwell.resources.executions.store import JOBS, JobBucketColumns, JobColumns
from stepwell.resources.jobs import hidden_store, store


@dataclass(frozen=True)
class Timing:
    scheduled_for: datetime | None = None
    start_by: datetime | None = None

    def check(self) -> None:
        if self.scheduled_for is None:
            return
        if self.scheduled_for > datetime.now(UTC) + timedelta(seconds=limits.SCHEDULE_SECONDS):
            raise Invalid('"scheduledFor" is more than the limit of 30 days ahead.')
        if self.start_by and self.start_by <= self.scheduled_for:
            raise Invalid('"startBy" must be later than "scheduledFor".')


AT_ONCE = Timing()
READY = "ready"
"""The plan of a job that has nothing to wait for but a worker."""


async def start(backend: Backend, name: str, request: Start, timing: Timing = AT_ONCE) -> JobRow:
    async with changing(backend) as change:
        return await accept(change, name, request, timing)


async def accept(
    change: Change,
    name: str,
    request: Start,
    timing: Timing = AT_ONCE,
    parent: JobRow | None = None,
    source: Targeted | None = None,
) -> JobRow:
    sql, id_ = change.sql, uuid4()
    stored = await rights.authorized(sql, request.caller, Action.RUN, Kind.JOB_TEMPLATE, name)
    template = stored.read_as(JobTemplate)
    timing.check()
    if (source or not request.caller) and not (await definitions.policy(sql)).account_for(template):
        raise Invalid(f'The job template "{name}" runs as its caller, so use the API.')
    if template.options.hide_request and not request.caller:
        raise Invalid(f'The job template "{name}" hides its input, so use the API.')
    now = await store.clock(sql)
    # What a job with a hidden input passes on is likely to hold some of it.
    is_hidden = request.input is not None and (
        template.options.hide_request
        or request.masker.is_hiding
        or bool(parent and parent.hide_request)
    )
    columns: JobColumns = {
        # A time in the past does not jump the bucket's queue.
        "scheduled_for": max(now, timing.scheduled_for or now),
        "start_by": timing.start_by,
        "hide_request": is_hidden,
        "parent_id": parent.id if parent else None,
        "root_id": parent.root_id if parent else id_,
        "attempt": parent.attempt + 1 if parent else 1,
        "nominal_time": parent.nominal_time
        if parent
        else request.nominal_time or timing.scheduled_for or now,
        "template_input": source.template_input(template.options.input)
        if source
        else parent and parent.template_input,
        **await _bucket_columns(change, stored, request, is_hidden),
    }
    whole_request = replace(request, input=[request.input, str(timing)])
    subject = Subject(stored.id, stored.resource, template.priority)
    is_due = columns["scheduled_for"] == now
    is_ready = is_due and not (timing.start_by or template.options.concurrency)
    accepted = await starting.accept(
        change,
        JOBS,
        subject,
        whole_request,
        id_,
        None if is_hidden else request.input,
        columns,
        READY if is_ready else None,
        may_queue=is_due,  # A later one needs its workflow's timer.
    )
    if accepted.is_new:
        if is_hidden:
            await hidden_store.keep(sql, change.backend.keyring, id_, request.input, request.masker)
        await buckets.join(change, accepted.row)
    return accepted.row


async def _bucket_columns(
    change: Change, stored: Stored, request: Start, is_hidden: bool
) -> JobBucketColumns:
    if not (concurrency := stored.read_as(JobTemplate).options.concurrency):
        return {}
    key = await buckets.key_of(change, stored.id, concurrency, request.input)
    return {
        "key_hash": buckets.bucket_of(key),
        "bucket_key": concurrency.key if is_hidden else request.masker.brief(key),
        "bucket_limit": concurrency.limit,
        "bucket_ttl": concurrency.ttl,
    }
