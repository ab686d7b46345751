"""Checks of Temporal, and of the workers as it sees them."""

from datetime import UTC, datetime, timedelta

from temporalio.api.enums.v1 import EventType, IndexedValueType, TaskQueueType
from temporalio.api.operatorservice.v1 import ListSearchAttributesRequest
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest, DescribeTaskQueueRequest
from temporalio.client import WorkflowExecutionStatus
from temporalio.service import RPCError, RPCStatusCode

from stepwell.adapters.temporal import (
    DEFINITION,
    DELIVERY_QUEUE,
    JOB_QUEUE,
    MAIN_QUEUE,
    ORIGIN,
    ROOT_ID,
    outages_as_unavailable,
)
from stepwell.core.errors import Unavailable
from stepwell.doctor.findings import Caution, Fault
from stepwell.resources.backend import Backend
from stepwell.workflows.reconciler import RECONCILER_ID

REMEDY = "See that Temporal is running, and that TEMPORAL_ADDRESS and its credentials are right."

_QUEUES = {MAIN_QUEUE: "runs", JOB_QUEUE: "jobs", DELIVERY_QUEUE: "deliveries"}
_LONGEST_SILENCE = timedelta(seconds=90)
"""A worker with room renews its poll every minute. Temporal lists it for much longer."""


async def server(backend: Backend) -> str:
    temporal = backend.temporal
    try:
        service = (await temporal.client()).workflow_service
        await service.describe_namespace(DescribeNamespaceRequest(namespace=temporal.namespace))
    except Unavailable:
        raise Fault(f"Temporal cannot be reached at {temporal.address}.", REMEDY) from None
    except RPCError as error:
        if error.status is not RPCStatusCode.NOT_FOUND:
            raise Fault(f"Temporal answered {error.status.name}.", REMEDY) from None
        raise Fault(
            f'Temporal has no namespace "{temporal.namespace}".',
            "Correct TEMPORAL_NAMESPACE, or run "
            f"`temporal operator namespace create --namespace {temporal.namespace}`.",
        ) from None
    return f'It answers at {temporal.address}, and has the namespace "{temporal.namespace}".'


async def search_attributes(backend: Backend) -> str:
    client = await backend.temporal.client()
    names = [key.name for key in (DEFINITION, ORIGIN, ROOT_ID)]
    try:
        listed = await client.operator_service.list_search_attributes(
            ListSearchAttributesRequest(namespace=client.namespace)
        )
    except RPCError as error:
        raise Caution(
            f"Temporal does not list them ({error.status.name}).",
            f"See with its own tools that it has the keywords {', '.join(names)}.",
        ) from None
    keyword = IndexedValueType.INDEXED_VALUE_TYPE_KEYWORD
    if missing := [name for name in names if listed.custom_attributes.get(name) != keyword]:
        raise Fault(
            f"The namespace lacks the keywords {', '.join(missing)}, so nothing can start.",
            "Start a worker, which adds them. If it may not, run "
            "`temporal operator search-attribute create --type Keyword --name NAME` for each.",
        )
    return "All are registered."


async def workers(backend: Backend) -> str:
    found = {work: await _pollers(backend, queue) for queue, work in _QUEUES.items()}
    if idle := [work for work, number in found.items() if not number]:
        raise Fault(
            f"No worker is asking for {' or '.join(idle)}.",
            f"Start `stepwell worker {' '.join(f'--only {work}' for work in idle)}`. "
            "If one is running, it is stuck or has no slot free.",
        )
    return ", ".join(f"{number} for {work}" for work, number in found.items()) + "."


async def _pollers(backend: Backend, queue: str) -> int:
    client = await backend.temporal.client()
    request = DescribeTaskQueueRequest(
        namespace=client.namespace,
        task_queue=TaskQueue(name=queue),
        task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY,
    )
    with outages_as_unavailable():
        pollers = (await client.workflow_service.describe_task_queue(request)).pollers
    return sum(_is_recent(each.last_access_time.ToDatetime(UTC)) for each in pollers)


async def reconciler(backend: Backend) -> str:
    if await backend.temporal.status_of(RECONCILER_ID) is not WorkflowExecutionStatus.RUNNING:
        raise Fault(
            "It is not running, so nothing repairs what a crash leaves behind.",
            "Start a worker that takes runs.",
        )
    with outages_as_unavailable():
        handle = (await backend.temporal.client()).get_workflow_handle(RECONCILER_ID)
        events = (await handle.fetch_history()).events
    rounds = (e for e in events if e.event_type == EventType.EVENT_TYPE_ACTIVITY_TASK_COMPLETED)
    last = [events[0], *rounds][-1].event_time.ToDatetime(UTC)
    if not _is_recent(last):
        raise Fault(
            f"It has not finished a round since {last:%Y-%m-%d %H:%M:%S} UTC.",
            "See that a worker takes runs, and read its log.",
        )
    return "It is making its rounds."


def _is_recent(time: datetime) -> bool:
    return datetime.now(UTC) - time < _LONGEST_SILENCE
