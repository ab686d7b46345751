# Written by scripts/generate_records.py from the API's views. Change those, and run it again.
"""The records that the API answers with."""

from datetime import datetime

from pydantic import ConfigDict

from stepwell.client.base_records import Downloadable, Identified, Omitting, Record, Tracked
from stepwell.core.definitions.shown import has_own_id
from stepwell.core.jsonvalue import Json
from stepwell.core.status import Status


class Error(Record):
    code: str
    message: str


class Cause(Record):
    type: str
    id: str | None


class Execution(Tracked):
    id: str
    status: Status
    error: Error | None
    initiator: str | None
    """The account that started the execution."""
    executor: str | None
    """The account that the execution acts as."""
    cause: Cause
    depth: int
    """The number of executions behind this one in its chain of causes."""
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    workflow_id: str


class ProcessingTime(Record):
    seconds: float | None
    basis: str
    """How the seconds are known. An estimate runs up to the worker's last heartbeat."""


class JobSummary(Execution):
    template: str
    version: int
    """A number that changes whenever the job's record does."""
    wait_reason: str | None
    origin: str
    attempt: int
    root_id: str
    parent_id: str | None
    child_id: str | None
    """The id of the job's retry."""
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


class Omitted(Downloadable):
    """A value that is too large to be shown in its place."""

    size: int
    """The bytes of its JSON."""
    count: int | None
    """The number of its items, keys or characters, if that is known."""
    preview: str
    """The start of its JSON."""
    url: str
    """The address on the API that gives it in pages or, with `whole=true`, all at once."""


class Job(JobSummary, Omitting):
    input: Json
    result: Json
    omitted: dict[str, Omitted] = {}
    """The values that are too large to be shown, by name. It is absent if none is."""


class LogLine(Record):
    number: int
    at: datetime
    stream: str
    text: str


class RunSummary(Execution):
    automation: str | None
    agent: str | None
    """The agent's name, which is set in place of `automation` for a run of an agent by itself."""
    automation_version: int
    input_source: str
    nominal_time: datetime | None
    """The time that a scheduled run is for."""
    credits: int
    """The cost of the run's own AI steps, in millionths of a US dollar."""
    warning_count: int
    """The number of warnings of all its steps. One that items or passes repeat counts once."""
    saved_version: int | None
    """The number of the saved version that ran, or null if the draft did."""
    wait_reason: str | None
    """What holds the run back: its bucket, or its automation's share of the workers."""
    concurrency_key: Json
    retry_of: str | None
    root_id: str
    """The first of the runs that retried or called each other up to this one."""


class Step(Omitting):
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
    omitted: dict[str, Omitted] = {}
    """The values that are too large to be shown, by name. It is absent if none is."""


class Run(RunSummary, Omitting):
    input: Json
    steps: list[Step]
    omitted: dict[str, Omitted] = {}
    """The values that are too large to be shown, by name. It is absent if none is."""

    def step(self, id_: str) -> Step:
        """Return the step that has this id. Raises KeyError if there is none."""
        return {step.id: step for step in self.steps}[id_]


class EventSummary(Tracked):
    id: str
    type: str
    status: Status
    """The event's status, which is FINISHED once every subscription has been served."""
    metadata: Json
    message: Json
    message_omitted: bool
    """Whether the message is left out, as a large one is in lists."""
    initiator: str | None
    cause: Cause
    depth: int
    replay_of: str | None
    created_at: datetime


class Started(Identified):
    type: str
    id: str


class Outcome(Record):
    status: str
    reason: str | None
    started: Started | None


class Target(Outcome):
    subscription: str
    target: str


class Event(EventSummary, Omitting):
    omitted: dict[str, Omitted] = {}
    """The values that are too large to be shown, by name. It is absent if none is."""
    targets: list[Target]
    replays: list[str]


class DeliverySummary(Execution):
    method: str
    url: str
    metadata: Json
    message_id: str
    """The `webhook-id` header, which every attempt and resend repeats."""
    max_retries: int
    attempt_count: int
    next_attempt_at: datetime | None
    wait_reason: str | None
    deleted_at: datetime | None


class Attempt(Record):
    number: int
    started_at: datetime
    seconds: float
    response: Json
    """The response's `status` and, if the request is kept, `headers` and the start of `body`."""
    error: Error | None


class Delivery(DeliverySummary, Omitting):
    request: Json
    """The request's `headers` and `body`, masked. It is null unless the request is kept."""
    attempts: list[Attempt]
    omitted: dict[str, Omitted] = {}
    """The values that are too large to be shown, by name. It is absent if none is."""


class Approval(Identified):
    id: str
    status: str
    automation: str
    run_id: str
    step: str
    message: Json
    approvers: list[str]
    decision: Json
    """The decision, with the keys `approved`, `by`, `comment` and `at`."""
    created_at: datetime
    expires_at: datetime | None


class Incident(Identified):
    id: str
    kind: str
    """The kind of the definition, or `Webhook` for a destination's host, or `Repair`."""
    name: str
    cause: str
    summary: str
    """The cause in a few words."""
    needs_operator: bool
    """Whether work was left undone, so that the incident stays open until someone acts."""
    ending: str
    """A few words on what resolves the incident. Any incident can also be resolved by hand."""
    opened_at: datetime
    last_at: datetime
    count: int
    error: Error
    """The error of the latest failure."""
    resolved_at: datetime | None
    resolved_by: str | None
    """The account that resolved the incident, or null if it resolved itself."""


class Timer(Record):
    paused: bool
    next_time: datetime | None


class Hook(Record):
    url: str
    key: str
    capturing_until: datetime | None
    subscription_id: Json
    """The provider's id for the subscription, once Stepwell has subscribed."""
    cursor: Json
    polled_at: datetime | None
    error: Json
    """The reason why subscribing or polling last failed. It is null once that works again."""


class Definition(Identified):
    """A stored definition. Its own keys, as `apply` takes them, stand beside these."""

    model_config = ConfigDict(extra="allow")
    id: str
    """The id of the record, unless the definition is a provider with its own key `id`."""
    version: int
    """The save token. It changes whenever the definition does."""
    created_at: datetime
    updated_at: datetime
    deleted_at: datetime | None
    schedule: Timer | None
    """The state of the schedule, on reading a definition that has one or that polls."""
    hook: Hook | None
    """The inbound trigger's hook, on reading an automation that you may edit."""

    @property
    def document(self) -> dict[str, Json]:
        """The definition itself, as `apply` takes it."""
        with_id = {**(self.model_extra or {}), "id": self.id}
        return with_id if has_own_id(with_id) else dict(self.model_extra or {})


class Change(Record):
    kind: str
    name: str
    action: str
    """What was done. `staged` means that a component has a new version, which is not active."""
    component_version: int | None
    diff: Json
    """A unified diff of the definition as YAML."""


class Problem(Record):
    location: list[str | int]
    """The keys and indexes that lead to the problem in the request."""
    message: str
    severity: str


class Applied(Record):
    changes: list[Change]
    warnings: list[Problem]
    dry_run: bool


class Secret(Record):
    """A secret without its value, which no request returns."""

    name: str
    owner: str | None
    created_at: datetime
    updated_at: datetime


class Written(Record):
    count: int
    items: list[Json]
    """The first page of the rows, as they are now, or were when they were deleted."""
    warnings: list[str]


class ProjectFile(Record):
    """A project's file. It can be used as a file reference."""

    file_id: str
    name: str
    size: int
    mime: str
    path: str
    created_at: datetime


class StoredFile(Identified):
    """One version of a file."""

    id: str
    path: str
    version: int
    size: int
    sha256: str
    mime_type: str
    metadata: Json
    statistics: Json
    """The statistics of the file's text, or null until they have been counted."""
    owner: str
    cause: Cause
    """The request or execution that wrote this version."""
    created_at: datetime
    expires_at: datetime | None
    deleted_at: datetime | None


class PayloadPage(Record):
    type: str
    size: int
    """The bytes of the whole value's JSON."""
    count: int
    """The number of the whole value's items, keys or characters."""
    offset: int
    value: Json
    """Those of them that are on this page. One that is too large for a page is null."""
    omitted: dict[str, Omitted] = {}
    """The values that are too large to be shown, by name. It is absent if none is."""
    next_offset: int | None
    """The `offset` of the next page, or null if this is the last."""
