"""The Temporal client, and the names that running workflows depend on."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta

from temporalio.api.enums.v1 import IndexedValueType
from temporalio.api.operatorservice.v1 import (
    AddSearchAttributesRequest,
    ListSearchAttributesRequest,
)
from temporalio.client import Client, WorkflowExecutionStatus, WorkflowFailureError, WorkflowHistory
from temporalio.common import (
    Priority,
    SearchAttributeKey,
    SearchAttributePair,
    TypedSearchAttributes,
    WorkflowIDReusePolicy,
)
from temporalio.envconfig import ClientConfig
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from stepwell.adapters.converter import CONVERTER
from stepwell.core.errors import Invalid, NotFound, Unavailable
from stepwell.core.fairness import WEIGHTS, Share
from stepwell.core.jsonvalue import Json

MAIN_QUEUE = "stepwell"
SANDBOX_QUEUE = "stepwell-sandbox"
JOB_QUEUE = "stepwell-job"
DELIVERY_QUEUE = "stepwell-delivery"
TIMER_QUEUE = "stepwell-timer"
ERRAND_QUEUE = "stepwell-errand"

WAKE = "wake"

ENDS_AS_ITS_ROW = "ends-as-its-row"
"""A patch that a workflow takes only once its row is closed. Temporal indexes patches by name."""

DEFINITION = SearchAttributeKey.for_keyword("StepwellDefinition")
ORIGIN = SearchAttributeKey.for_keyword("StepwellOrigin")
ROOT_ID = SearchAttributeKey.for_keyword("StepwellRootId")

_RPC_TIMEOUT = timedelta(seconds=2)
_LONGEST_FAIRNESS_KEY = 64


@dataclass(frozen=True)
class Labels:
    """The search attributes by which an operator can find a workflow."""

    definition: str
    origin: str
    root_id: str

    def pairs(self) -> list[SearchAttributePair[str]]:
        return [
            SearchAttributePair(DEFINITION, self.definition),
            SearchAttributePair(ORIGIN, self.origin),
            SearchAttributePair(ROOT_ID, self.root_id),
        ]


def priority_of(share: Share) -> Priority:
    """Return what Temporal orders the share's tasks by, on a server whose fairness is on.

    Temporal's priority key is strict, so a flood with a high one would starve all other work.
    """
    key = share.key.encode()[:_LONGEST_FAIRNESS_KEY].decode(errors="ignore")
    return Priority(fairness_key=key, fairness_weight=WEIGHTS[share.priority])


class StartRefused(Unavailable):
    """Temporal will never accept this start as it stands, although it accepts others."""


@contextmanager
def outages_as_unavailable() -> Iterator[None]:
    """Turn a failed call to Temporal into Unavailable, and let every other error through."""
    try:
        yield
    except RPCError as error:
        raise _unavailable(error) from error


def _unavailable(cause: Exception) -> Unavailable:
    return Unavailable(f"Temporal is not available ({str(cause)[:300] or 'no answer'}).")


def _is_refused_for_good(error: RPCError) -> bool:
    """Tell a fault in one start from a fault in the installation, which an operator can mend.

    Temporal gives both the same status, so only its message tells them apart.
    """
    message = error.message.lower()
    if error.status is RPCStatusCode.RESOURCE_EXHAUSTED:
        return "larger than max" in message  # Otherwise Temporal is only busy.
    if error.status is not RPCStatusCode.INVALID_ARGUMENT or "namespace" in message:
        return False
    # Unless its value is too long, an attribute is unregistered or has the wrong type.
    return "search attribute" not in message or "exceeds" in message


@contextmanager
def unless_absent() -> Iterator[None]:
    """Ignore Temporal's error for a workflow or a schedule that does not exist."""
    try:
        yield
    except RPCError as error:
        # A missing namespace is NOT_FOUND too, and says nothing about the workflow.
        if error.status is not RPCStatusCode.NOT_FOUND or "namespace" in error.message.lower():
            raise


class Temporal:
    """Stepwell's calls to Temporal. Each method raises Unavailable if Temporal does not answer."""

    def __init__(self, address: str | None = None) -> None:
        """Use the address, or else Temporal's own settings: TEMPORAL_ADDRESS and the rest."""
        self._config = {} if address else ClientConfig.load_client_connect_config()
        self.address = self._config.setdefault("target_host", address or "localhost:7233")
        self.namespace = self._config.get("namespace") or "default"
        self._client: Client | None = None

    async def client(self) -> Client:
        """Return the client, connecting on first use so that a process can start in an outage."""
        if self._client is None:
            try:
                async with asyncio.timeout(_RPC_TIMEOUT.total_seconds()):
                    connected = await Client.connect(**self._config, data_converter=CONVERTER)
            except (RuntimeError, TimeoutError) as error:  # The SDK has no narrower error for it.
                raise _unavailable(error) from error
            self._client = self._client or connected
        return self._client

    async def check(self) -> None:
        with outages_as_unavailable():
            if not await (await self.client()).service_client.check_health(timeout=_RPC_TIMEOUT):
                raise Unavailable("Temporal is not available (it is starting or stopping).")

    async def register_search_attributes(self) -> None:
        client = await self.client()
        service, namespace = client.operator_service, client.namespace
        with outages_as_unavailable():
            try:
                listed = await service.list_search_attributes(
                    ListSearchAttributesRequest(namespace=namespace)
                )
                missing = {
                    key.name: IndexedValueType.INDEXED_VALUE_TYPE_KEYWORD
                    for key in (DEFINITION, ORIGIN, ROOT_ID)
                    if key.name not in listed.custom_attributes
                }
                if missing:
                    await service.add_search_attributes(
                        AddSearchAttributesRequest(namespace=namespace, search_attributes=missing)
                    )
            except RPCError as error:
                # Managed services keep this to their own tools, where the operator adds them.
                if error.status is not RPCStatusCode.PERMISSION_DENIED:
                    raise

    async def start_once(
        self,
        type_: str,
        id_: str,
        argument: Json,
        labels: Labels,
        task_queue: str,
        details: str,
        share: Share,
        *,
        is_eager: bool,
    ) -> None:
        """Start a workflow. One with this id that is running, or that ever ran, counts as success.

        An eager one goes straight to a worker in this process, if there is one with a free slot.
        Raises StartRefused if asking again with the same arguments can never help.
        """
        client = await self.client()
        with outages_as_unavailable():
            try:
                await client.start_workflow(
                    type_,
                    argument,
                    id=id_,
                    task_queue=task_queue,
                    id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
                    search_attributes=TypedSearchAttributes(labels.pairs()),
                    static_summary=f"`{labels.definition}`",
                    static_details=details,
                    priority=priority_of(share),
                    request_eager_start=is_eager,
                    rpc_timeout=_RPC_TIMEOUT,
                )
            except WorkflowAlreadyStartedError:
                return
            except RPCError as error:
                if _is_refused_for_good(error):
                    raise StartRefused(
                        f"Temporal refused to start the workflow ({error.message[:300]})."
                    ) from error
                raise

    async def start_errand(
        self, id_: str, kind: str, summary: str, share: Share, *, is_brief: bool
    ) -> str:
        """Start an errand's workflow, or wake the one that is running, and give its id."""
        client = await self.client()
        with outages_as_unavailable():
            started = await client.start_workflow(
                "Errand",
                args=[id_, is_brief],
                id=f"{kind}-{id_}",
                task_queue=ERRAND_QUEUE,
                priority=priority_of(share),
                static_summary=summary,
                start_signal=WAKE,
                rpc_timeout=_RPC_TIMEOUT,
            )
        return started.id

    async def wait_for_completion(self, workflow_id: str) -> None:
        """Wait until the workflow completes. Raises Unavailable too if it ends in another way."""
        handle = (await self.client()).get_workflow_handle(workflow_id)
        with outages_as_unavailable():
            try:
                await handle.result()
            except WorkflowFailureError as error:
                raise Unavailable(f'The workflow "{workflow_id}" did not complete.') from error

    async def wake(self, workflow_id: str, about: str = "") -> None:
        """Signal a workflow to read its row again, if it is running.

        One that has not started will read its row anyway, and one that has ended need not.
        """
        handle = (await self.client()).get_workflow_handle(workflow_id)
        with outages_as_unavailable(), unless_absent():
            await handle.signal(WAKE, about, rpc_timeout=_RPC_TIMEOUT)

    async def status_of(self, workflow_id: str) -> WorkflowExecutionStatus | None:
        """Return the status of the id's latest execution, or None if Temporal knows of none."""
        handle = (await self.client()).get_workflow_handle(workflow_id)
        with outages_as_unavailable(), unless_absent():
            return (await handle.describe(rpc_timeout=_RPC_TIMEOUT)).status
        return None

    async def history_of(self, workflow_id: str) -> WorkflowHistory:
        """Return the history of the id's latest execution. Raises NotFound."""
        handle = (await self.client()).get_workflow_handle(workflow_id)
        with outages_as_unavailable(), unless_absent():
            return await handle.fetch_history()
        raise NotFound(f'There is no file, and no workflow in Temporal, named "{workflow_id}".')

    async def histories(self, query: str, limit: int | None) -> AsyncIterator[WorkflowHistory]:
        """Yield the histories that match a query. Raises Invalid if Temporal cannot read it."""
        listed = (await self.client()).list_workflows(query, limit=limit)
        with outages_as_unavailable():
            try:
                async for history in listed.map_histories():
                    yield history
            except RPCError as error:
                if error.status is not RPCStatusCode.INVALID_ARGUMENT:
                    raise
                raise Invalid(f"Temporal cannot use this query: {error.message}") from None

    async def ended_abruptly(self, type_: str, since: datetime) -> AsyncIterator[str]:
        """Yield the ids of workflows that may have ended without closing their rows.

        Temporal leaves out those that failed because their rows did, however many they are.
        """
        query = (
            f"WorkflowType = '{type_}' AND CloseTime > '{since.isoformat()}' "
            "AND ExecutionStatus IN ('Terminated', 'TimedOut', 'Failed', 'Canceled') "
            f"AND (TemporalChangeVersion IS NULL OR TemporalChangeVersion != '{ENDS_AS_ITS_ROW}')"
        )
        client = await self.client()
        with outages_as_unavailable():
            async for execution in client.list_workflows(query, rpc_timeout=5 * _RPC_TIMEOUT):
                yield execution.id
