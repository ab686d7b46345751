"""Jobs as users see them."""

from datetime import datetime
from typing import Any, Literal, Self
from uuid import UUID

from pydantic import Field

from stepwell.core.jsonvalue import Json
from stepwell.core.status import Status
from stepwell.core.view import ErrorView, View
from stepwell.resources.executions.reading import ExecutionView, shared_fields
from stepwell.resources.executions.rows import JobRow
from stepwell.resources.payloads.bounding import Omissions

WaitReason = Literal["scheduled", "dispatch", "concurrency", "share", "backoff"]


class ProcessingTime(View):
    seconds: float | None
    basis: Literal["measured", "estimate", "not measured"]
    """How the seconds are known. An estimate runs up to the worker's last heartbeat."""


class JobSummary(ExecutionView):
    template: str = Field(validation_alias="subject")
    version: int
    """A number that changes whenever the job's record does."""
    wait_reason: WaitReason | None
    origin: str = Field(validation_alias="cause_type")
    attempt: int
    root_id: UUID
    parent_id: UUID | None
    child_id: UUID | None
    """The id of the job's retry."""
    component_version: int | None
    concurrency_key: Json = Field(validation_alias="bucket_key")
    scheduled_for: datetime
    start_by: datetime | None
    nominal_time: datetime
    processing_time: ProcessingTime
    progress: Json
    stop_requested: bool
    input_hidden: bool = Field(validation_alias="hide_request")
    result_hidden: bool = Field(validation_alias="hide_response")
    deleted_at: datetime | None

    @classmethod
    def of(cls, row: JobRow, **others: Any) -> Self:
        return super().of(
            row,
            **shared_fields(row),
            wait_reason=wait_reason(row),
            processing_time=processing_time(row),
            stop_requested=row.stop_request is not None,
            **others,
        )


class JobView(JobSummary):
    input: Json
    result: Json
    omitted: Omissions


class LogLineView(View):
    number: int
    at: datetime
    stream: str
    text: str


class ActionResult(View):
    id: UUID
    job: JobSummary | None = None
    """The job that was acted on or, for a retry, the new job."""
    error: ErrorView | None = None


def wait_reason(job: JobRow) -> WaitReason | None:
    if job.status != Status.PENDING:
        return None
    if job.shown_status is Status.SCHEDULED:
        return "backoff" if job.cause_type == "retry" else "scheduled"
    if job.lacks_slot:
        return "concurrency"
    return "share" if job.waits_for_share else "dispatch"


def processing_time(job: JobRow) -> ProcessingTime:
    until = job.finished_at if job.is_measured else job.heartbeat_at
    if until is None or job.started_at is None:
        return ProcessingTime(seconds=None, basis="not measured")
    seconds = round((until - job.started_at).total_seconds(), 3)
    return ProcessingTime(seconds=seconds, basis="measured" if job.is_measured else "estimate")
