"""The overview as users see it."""

from datetime import datetime
from typing import Literal
from uuid import UUID

from stepwell.core.jsonvalue import Json
from stepwell.core.view import ErrorView, View
from stepwell.resources.incidents.views import IncidentView


class Point(View):
    """The executions that ended in one interval."""

    at: datetime
    finished: int
    failed: int
    """The number that ended as ERROR or EXPIRED."""
    cancelled: int
    median_seconds: float | None
    """The median time from start to end, among the interval's last 1,000 that FINISHED."""
    p95_seconds: float | None


class Activity(View):
    processing: int
    waiting: int
    """The number that are due but not yet started, or are runs whose steps all wait."""
    scheduled: int
    series: list[Point]


class Failing(View):
    type: Literal["run", "job", "delivery"]
    name: str
    """The name of an automation, a job template or a host."""
    failures: int
    last_id: UUID
    last_at: datetime
    error: ErrorView | None


class Waiting(View):
    type: Literal["run", "job"]
    id: UUID
    name: str
    reason: Literal["approval", "event", "run", "job", "time", "held", "concurrency", "share"]
    waits_for: str | None
    """For the reason `held`, what holds the run's step back, such as a rate limit or a pause."""
    since: datetime


class Due(View):
    type: Literal["schedule", "automation", "job"]
    id: UUID
    name: str
    at: datetime


class BucketView(View):
    key: Json
    limit: int
    holding: int
    """The number of slots that are held by runs and jobs which the caller may read."""
    waiting: int


class Overview(View):
    since: datetime
    step_seconds: int
    runs: Activity | None
    """The activity of runs, or null for a caller who may read none."""
    jobs: Activity | None
    deliveries: Activity | None
    open_incidents: int
    incidents: list[IncidentView]
    """The open incidents with the latest failures."""
    failing: list[Failing]
    waiting: list[Waiting]
    due: list[Due]
    buckets: list[BucketView]
