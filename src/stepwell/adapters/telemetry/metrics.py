"""Prometheus metrics. No label holds a name that a user chose, so they need no key to read."""

from itertools import product
from typing import NamedTuple

from prometheus_client import CONTENT_TYPE_LATEST, Counter, Gauge, Histogram, generate_latest

KINDS = ("run", "job", "delivery")
CONTENT_TYPE = CONTENT_TYPE_LATEST
_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 900, 3600, 86400)

ENDED = Counter("stepwell_executions", "Executions that have ended.", ["kind", "status"])
DURATION = Histogram(
    "stepwell_execution_seconds",
    "The time from an execution's start to its end, with waits.",
    ["kind"],
    buckets=_SECONDS,
)
QUEUE_WAIT = Histogram(
    "stepwell_queue_wait_seconds",
    "The time from an execution being due, with a slot, to its start.",
    ["kind"],
    buckets=_SECONDS,
)
BUCKET_WAIT = Histogram(
    "stepwell_bucket_wait_seconds",
    "The time from an execution being due to its getting a slot.",
    ["kind"],
    buckets=_SECONDS,
)
STEPS = Counter("stepwell_steps", "Steps with an effect that have ended.", ["type", "status"])
STEP_DURATION = Histogram(
    "stepwell_step_seconds",
    "The duration of steps with an effect, with waits.",
    ["type"],
    buckets=_SECONDS,
)
DELIVERY_ATTEMPTS = Counter("stepwell_delivery_attempts", "Tries at webhooks.", ["outcome"])
REQUESTS = Counter("stepwell_http_requests", "Answers of the API.", ["method", "route", "status"])

SERVICE_UP = Gauge("stepwell_service_up", "Whether this process reaches the service.", ["service"])
OPEN = Gauge(
    "stepwell_open_executions", "Open executions in the whole instance.", ["kind", "status"]
)
OLDEST_DUE = Gauge(
    "stepwell_oldest_due_seconds",
    "How long the oldest execution that only lacks a worker has been due.",
    ["kind"],
)
FULL_BUCKETS = Gauge("stepwell_full_buckets", "Buckets that a run or a job is waiting for.")
BUCKET_WAITERS = Gauge("stepwell_bucket_waiters", "Runs and jobs that are due, and have no slot.")
OLDEST_BUCKET_WAITER = Gauge(
    "stepwell_oldest_bucket_waiter_seconds",
    "The longest that a run or a job has been waiting for a slot.",
)
OPEN_INCIDENTS = Gauge(
    "stepwell_open_incidents", "Open incidents in the whole instance.", ["cause"]
)
REPAIR_SUCCESS = Gauge(
    "stepwell_repair_last_success_timestamp_seconds",
    "When each of the reconciler's repairs last succeeded.",
    ["repair"],
)
HISTORY_BYTES = Gauge("stepwell_history_bytes", "The room that history takes.", ["place"])
HISTORY_GROWTH = Gauge(
    "stepwell_history_daily_growth_bytes", "History's growth in a day, averaged over a week."
)
HISTORY_DAYS = Gauge(
    "stepwell_history_retention_days", "The days for which history is kept, or 0 for no limit."
)

# A series that appears with its first failure would show no increase for it.
for _labels in product(KINDS, ("FINISHED", "ERROR", "CANCELLED", "EXPIRED")):
    ENDED.labels(*_labels)
for _outcome in ("delivered", "failed"):
    DELIVERY_ATTEMPTS.labels(_outcome)


class EndedStep(NamedTuple):
    type: str
    status: str
    seconds: float


def note_step(step: EndedStep) -> None:
    STEPS.labels(step.type, step.status).inc()
    STEP_DURATION.labels(step.type).observe(step.seconds)


def exposition() -> bytes:
    return generate_latest()
