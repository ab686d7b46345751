"""The rows of runs, jobs, deliveries and events. store.py has the query that gives each."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal
from uuid import UUID

from stepwell.core.access import Kind
from stepwell.core.cause import Chain
from stepwell.core.errors import ErrorInfo
from stepwell.core.fairness import Priority, Share
from stepwell.core.jsonvalue import Json
from stepwell.core.status import Status
from stepwell.db.rows import Row

InputSource = Literal["explicit", "demo"]


@dataclass(frozen=True)
class ExecutionRow(Row):
    """The columns that every kind of execution has."""

    id: UUID
    seq: int
    definition_id: UUID | None
    status: Status
    """The stored status, which is never SCHEDULED or WAITING. See `shown_status`."""
    initiator_id: UUID | None
    executor_id: UUID | None
    cause_type: str
    cause_id: UUID | None
    depth: int
    chain: Chain | None
    """The chain up to this execution, or None if it is the first of its chain."""
    start_key: bytes | None
    request_hash: bytes | None
    workflow_id: str
    trace: str
    is_dispatched: bool
    share_key: str | None
    """The key of its share. A row from before shares were stored has none."""
    priority: Priority
    is_queued: bool
    """Whether it has no workflow yet, because its share has too many that are yet to begin."""
    is_in_lane: bool
    """Whether its next piece of work waits for a worker at which its share has room."""
    input_id: UUID | None
    error: ErrorInfo | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    subject: str
    """The name of its definition, the host of its webhook, or the type of its event."""
    subject_kind: Kind
    subject_owner_id: UUID | None
    initiator: str | None
    executor: str | None
    now: datetime
    """The time at which the row was read, by PostgreSQL's clock."""

    @property
    def share(self) -> Share:
        return Share(self.share_key or str(self.definition_id), self.priority)

    @property
    def waits_for_share(self) -> bool:
        """Whether it is held back because its share has all of the workers that it may have."""
        return not self.finished_at and (self.is_queued or self.is_in_lane)

    @property
    def due_at(self) -> datetime:
        """The time before which a pending execution may not go on."""
        return self.created_at

    @property
    def shown_status(self) -> Status:
        """The status that users see, in which a pending execution that is not due is SCHEDULED."""
        is_early = self.status is Status.PENDING and self.due_at > self.now
        return Status.SCHEDULED if is_early else self.status


@dataclass(frozen=True)
class BucketedRow(ExecutionRow):
    """A run or a job, which has a definition, can be retried, and may queue in a bucket."""

    definition_id: UUID
    root_id: UUID
    bucket: bytes | None
    bucket_key: str | None
    """The bucket's key as it may be shown."""
    bucket_limit: int | None
    granted_at: datetime | None

    @property
    def lacks_slot(self) -> bool:
        """Whether it is pending in a bucket that has not granted it a slot."""
        return self.status is Status.PENDING and bool(self.bucket) and not self.granted_at


@dataclass(frozen=True)
class RunRow(BucketedRow):
    executor_id: UUID
    input_id: UUID
    definition_version: int
    saved_version: int | None
    input_source: InputSource
    nominal_time: datetime | None
    secret_names: list[str]
    retry_of: UUID | None
    identity: UUID
    buckets_above: list[bytes]
    """The buckets that are held by the runs that wait for this one."""
    bars_agents: str | None
    is_design: bool


@dataclass(frozen=True)
class RunWithSpec(RunRow):
    """A run with the definition that it started with, for carrying it out."""

    spec: str


@dataclass(frozen=True)
class RunWithTotals(RunRow):
    """A run with what is summed up from its steps, for showing it."""

    is_waiting: bool
    credits: int
    warning_count: int

    @property
    def shown_status(self) -> Status:
        return Status.WAITING if self.is_waiting else self.status


@dataclass(frozen=True)
class StopRequest:
    """How a running job has been asked to end."""

    status: Status
    error: ErrorInfo | None

    def as_json(self) -> Json:
        return {"status": self.status, "error": self.error and self.error.as_json()}

    @classmethod
    def from_json(cls, stored: Json) -> "StopRequest":
        error = stored["error"]
        return cls(Status(stored["status"]), error and ErrorInfo.from_json(error))


@dataclass(frozen=True)
class JobRow(BucketedRow):
    version: int
    parent_id: UUID | None
    child_id: UUID | None
    """The id of the job's latest retry."""
    attempt: int
    scheduled_for: datetime
    nominal_time: datetime
    start_by: datetime | None
    template_input: Json
    wake_wanted_at: datetime | None
    key_hash: bytes | None
    bypasses_bucket: bool
    bucket_ttl: float | None
    component_id: UUID | None
    component_version: int | None
    token: UUID | None
    lease_until: datetime | None
    heartbeat_at: datetime | None
    progress: Json
    stop_request: StopRequest | None
    is_measured: bool
    result_id: UUID | None
    hide_request: bool
    hide_response: bool
    deleted_at: datetime | None

    @property
    def due_at(self) -> datetime:
        return self.scheduled_for


@dataclass(frozen=True)
class DeliveryRow(ExecutionRow):
    executor_id: UUID
    host: str
    method: str
    url: str
    metadata: Json
    message_id: UUID
    max_retries: int
    keep_request: bool
    sealed: bytes | None
    """The encrypted request, which is dropped when the delivery ends unless it is to be kept."""
    key_id: str | None
    attempt_count: int
    next_attempt_at: datetime
    token: UUID | None
    lease_until: datetime | None
    deleted_at: datetime | None

    @property
    def due_at(self) -> datetime:
        return self.next_attempt_at


@dataclass(frozen=True)
class EventRow(ExecutionRow):
    type: str
    metadata: Json
    search: list[int]
    message_size: int
    replay_of: UUID | None
    only_for: list[UUID] | None
    """The subscriptions that a replay is limited to."""
    small_message: bytes | None
    """The message as it is shown, if it is small enough for a list."""
