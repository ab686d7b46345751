"""The local stack's private Temporal server, with its Web UI."""

import asyncio
import os
from pathlib import Path

from google.protobuf.duration_pb2 import Duration
from temporalio.api.namespace.v1 import NamespaceConfig
from temporalio.api.workflowservice.v1 import UpdateNamespaceRequest
from temporalio.client import Client
from temporalio.service import RPCError

from stepwell.core.errors import Unavailable
from stepwell.local.child import Child
from stepwell.local.state import State

_RETENTION = Duration(seconds=14 * 24 * 3600)
_PROBE_SECONDS = 5
_GO_SETTINGS = ("GOGC", "GOMEMLIMIT")
_DYNAMIC_CONFIG = (
    "frontend.enableServerVersionCheck=false",
    # At the stock rate, every task waits about 50 ms for its turn.
    "history.transferProcessorMaxPollRPS=10000",
    "matching.enableFairness=true",
    # Only the development server turns this cache off, which costs it a tenth of its time.
    "system.forceSearchAttributesCacheRefreshOnRead=false",
    # At the stock rate, the last of 2,000 schedules that fire together is over a minute late.
    "worker.schedulerNamespaceStartWorkflowRPS=200",
)


def temporal(state: State, program: Path) -> Child:
    folder, ports = state.folder / "temporal", state.ports
    folder.mkdir(exist_ok=True)
    command = [
        *(str(program), "server", "start-dev", "--db-filename", "temporal.db", "--ip", "127.0.0.1"),
        *("--port", str(ports["temporal"]), "--http-port", str(ports["temporalHttp"])),
        *("--ui-port", str(ports["temporalUi"]), "--ui-disable-news-fetch", "--log-level", "error"),
        *("--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous=FULL"),
        *(word for value in _DYNAMIC_CONFIG for word in ("--dynamic-config-value", value)),
    ]
    environment = {"PATH": os.defpath, "HOME": str(folder), "TEMPORAL_VERSION_CHECK_DISABLED": "1"}
    environment |= {name: os.environ[name] for name in _GO_SETTINGS if name in os.environ}

    async def probe() -> None:
        try:
            # The client would otherwise go on asking a server that has died meanwhile.
            async with asyncio.timeout(_PROBE_SECONDS):
                client = await Client.connect(state.temporal_address)
                await client.count_workflows()
                config = NamespaceConfig(workflow_execution_retention_ttl=_RETENTION)
                await client.workflow_service.update_namespace(
                    UpdateNamespaceRequest(namespace=client.namespace, config=config)
                )
        except (RuntimeError, RPCError, TimeoutError) as error:
            raise Unavailable(str(error)) from None

    return Child("Temporal", command, folder, state.folder / "temporal.log", environment, probe)
