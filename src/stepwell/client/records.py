"""What the API answers with. A test holds these to its OpenAPI document.

They ignore fields that they do not know, so that a newer server can add some.
"""

from datetime import datetime

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from stepwell.core.definitions.shown import has_own_id
from stepwell.core.jsonvalue import Json
from stepwell.core.status import Status


class Record(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True, defer_build=True)


class Identified(Record):
    id: str


class Error(Record):
    code: str
    message: str


class Cause(Record):
    type: str
    id: str | None


class Tracked(Identified):
    """Something that is started, and ends."""

    status: Status
    initiator: str | None
    cause: Cause
    depth: int
    created_at: datetime


class Execution(Tracked):
    error: Error | None
    executor: str | None
    started_at: datetime | None
    finished_at: datetime | None
    workflow_id: str


class ProcessingTime(Record):
    seconds: float | None
    basis: str


class JobSummary(Execution):
    template: str
    version: int
    wait_reason: str | None
    origin: str
    attempt: int
    root_id: str
    parent_id: str | None
    child_id: str | None
    """Its retry."""
    component_version: int | None
    concurrency_key: Json
    scheduled_for: datetime
    start_by: datetime | None
    nominal_time: datetime
    processing_time: ProcessingTime
    progress: Json
    stop_requested: bool
    input_hidden: bool
    result_hidden: bool
    deleted_at: datetime | None


class Job(JobSummary):
    input: Json
    result: Json


class LogLine(Record):
    number: int
    at: datetime
    stream: str
    text: str


class Step(Record):
    id: str
    type: str
    status: Status
    skip_reason: str | None
    branch: str | None
    input: Json
    output: Json
    detail: Json
    warnings: Json
    error: Error | None
    reused: bool
    started_at: datetime | None
    finished_at: datetime | None


class RunSummary(Execution):
    automation: str | None
    agent: str | None
    automation_version: int
    saved_version: int | None
    input_source: str
    nominal_time: datetime | None
    credits: int
    warning_count: int
    wait_reason: str | None
    concurrency_key: Json
    retry_of: str | None
    root_id: str


class Run(RunSummary):
    input: Json
    steps: list[Step]

    def step(self, id_: str) -> Step:
        """Raises KeyError."""
        return {step.id: step for step in self.steps}[id_]


class Started(Identified):
    type: str


class Target(Record):
    """What came of one subscription to an event."""

    subscription: str
    target: str
    status: str
    reason: str | None
    started: Started | None


class EventSummary(Tracked):
    type: str
    metadata: Json
    message: Json
    message_omitted: bool
    replay_of: str | None


class Event(EventSummary):
    targets: list[Target]
    replays: list[str]


class Attempt(Record):
    number: int
    started_at: datetime
    seconds: float
    response: Json
    error: Error | None


class DeliverySummary(Execution):
    method: str
    url: str
    metadata: Json
    message_id: str
    max_retries: int
    attempt_count: int
    next_attempt_at: datetime | None
    deleted_at: datetime | None


class Delivery(DeliverySummary):
    request: Json
    attempts: list[Attempt]


class Approval(Identified):
    status: str
    automation: str
    run_id: str
    step: str
    message: Json
    approvers: list[str]
    decision: Json
    created_at: datetime
    expires_at: datetime | None


class Timer(Record):
    paused: bool
    next_time: datetime | None


class Hook(Record):
    url: str
    key: str
    capturing_until: datetime | None
    subscription_id: Json
    cursor: Json
    polled_at: datetime | None
    error: Json


class Definition(Identified):
    model_config = ConfigDict(extra="allow")

    version: int
    created_at: datetime
    updated_at: datetime
    deleted_at: datetime | None
    schedule: Timer | None
    hook: Hook | None

    @property
    def document(self) -> dict[str, Json]:
        """The definition itself, as `apply` takes it."""
        with_id = {**(self.model_extra or {}), "id": self.id}
        return with_id if has_own_id(with_id) else dict(self.model_extra or {})


class Change(Record):
    kind: str
    name: str
    action: str
    component_version: int | None
    diff: Json


class Problem(Record):
    location: list[str | int]
    message: str
    severity: str


class Applied(Record):
    changes: list[Change]
    warnings: list[Problem]
    dry_run: bool


class Secret(Record):
    name: str
    owner: str | None
    created_at: datetime
    updated_at: datetime


class Written(Record):
    count: int
    items: list[Json]
    warnings: list[str]


class ProjectFile(Record):
    file_id: str
    name: str
    size: int
    mime: str
    path: str
    created_at: datetime


class StoredFile(Identified):
    path: str
    version: int
    size: int
    sha256: str
    mime_type: str
    metadata: Json
    statistics: Json
    owner: str
    cause: Cause
    created_at: datetime
    expires_at: datetime | None
    deleted_at: datetime | None
