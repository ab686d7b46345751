"""Serving stepwell.proto, with reflection and health beside it."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import grpc
import structlog
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection
from opentelemetry.trace import SpanKind

from stepwell.adapters.intake import Admission
from stepwell.adapters.telemetry import metrics, tracing
from stepwell.api.errors import refusal_response
from stepwell.api.grpc import stepwell_pb2
from stepwell.api.grpc.calls import Call, identify, status_of
from stepwell.api.grpc.messages import fields_in, fill
from stepwell.api.grpc.methods import METHODS
from stepwell.core import cause, limits
from stepwell.core.cause import REQUEST_CAUSE, Cause
from stepwell.core.errors import Malformed, Refusal, SetupError
from stepwell.core.fairness import Share, charged_to
from stepwell.resources.backend import Backend

log = structlog.get_logger(__name__)

SERVICE = stepwell_pb2.DESCRIPTOR.services_by_name["Stepwell"]

_HEALTH_SECONDS = 5
_GRACE_SECONDS = 2
_OPTIONS = {
    "grpc.max_receive_message_length": limits.REQUEST_BYTES,
    # Otherwise a second process would share the port, and say nothing.
    "grpc.so_reuseport": 0,
    # Proxies close a connection that says nothing, as a watch may for days.
    "grpc.keepalive_time_ms": 30_000,
    "grpc.http2.max_pings_without_data": 0,
}


@asynccontextmanager
async def serving_grpc(backend: Backend, host: str, port: int) -> AsyncIterator[str]:
    """Answer calls for as long as this is entered, and give the address.

    Enter it inside `serving`, which listens for the changes that calls wait for.
    """
    server = grpc.aio.server(options=list(_OPTIONS.items()))
    # To gRPC every method is a stream, so that no request is read before its caller is known.
    handlers: dict[str, grpc.RpcMethodHandler[Any, Any]] = {
        method.name: grpc.stream_stream_rpc_method_handler(partial(_answer, backend, method))
        for method in SERVICE.methods
    }
    server.add_generic_rpc_handlers(
        [grpc.method_handlers_generic_handler(SERVICE.full_name, handlers)]
    )
    checks = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    reflection.enable_server_reflection(
        [SERVICE.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME], server
    )
    host = f"[{host}]" if ":" in host else host
    try:
        port = server.add_insecure_port(f"{host}:{port}")
    except RuntimeError:
        raise SetupError(f"Cannot listen on {host}:{port}. Pick another --grpc-port.") from None
    await _report_readiness(backend, checks)
    await server.start()
    reporting = asyncio.create_task(_keep_reporting(backend, checks))
    try:
        yield f"{host}:{port}"
    finally:
        reporting.cancel()
        await checks.enter_graceful_shutdown()
        await server.stop(_GRACE_SECONDS)


async def _answer(
    backend: Backend,
    method: MethodDescriptor,
    requests: AsyncIterator[bytes],
    context: "grpc.aio.ServicerContext[bytes, bytes]",
) -> None:
    metadata = {key: str(value) for key, value in context.invocation_metadata() or ()}
    name, status = f"{SERVICE.full_name}/{method.name}", 200
    attributes = {"rpc.system": "grpc", "rpc.service": SERVICE.full_name, "rpc.method": method.name}
    with (
        tracing.span(
            name, attributes, SpanKind.SERVER, parent=metadata.get(tracing.HEADER)
        ) as span,
        charged_to(Share(f"{hash(metadata.get('authorization'))} {method.name}")),
    ):
        try:
            async for answer in _answers(backend, method, metadata, requests):
                await context.write(answer)
        except Refusal as refusal:
            status = refusal_response(refusal).status_code
            await context.abort(*status_of(refusal))
        except Exception:
            # If gRPC handled the exception, it would send its text to the caller.
            log.exception("A gRPC call failed", method=method.name)
            status = 500
            await context.abort(grpc.StatusCode.INTERNAL, "Stepwell failed. See the API's log.")
        finally:
            # Calls are counted under HTTP's statuses, so that one alert covers both.
            metrics.REQUESTS.labels("gRPC", name, status).inc()
            if status >= 500:
                tracing.mark_failed(span, str(status))


async def _answers(
    backend: Backend,
    method: MethodDescriptor,
    metadata: Mapping[str, str],
    requests: AsyncIterator[bytes],
) -> AsyncIterator[bytes]:
    request, response = map(GetMessageClass, (method.input_type, method.output_type))
    caller = await identify(backend, metadata)
    REQUEST_CAUSE.set(Cause.from_header(metadata.get(cause.HEADER.lower())))
    async with Admission(backend.intake, str(caller.id)) as admission:
        data = await admission.receive(anext(requests, None))
        if data is None:
            raise Malformed("The call has no request.")
        fields = await fields_in(backend, admission.sender, data, request())
        del data
        admission.frees(*fields.values())
        async for view in METHODS[method.name](Call(backend, caller, metadata, fields, admission)):
            yield fill(response(), view).SerializeToString()


async def _report_readiness(backend: Backend, checks: Any) -> None:
    """Update the health service. Stepwell's name stands for /readyz, and "" for /healthz."""
    is_ready = set((await backend.states()).values()) == {"ok"}
    answers = health_pb2.HealthCheckResponse
    await checks.set(SERVICE.full_name, answers.SERVING if is_ready else answers.NOT_SERVING)


async def _keep_reporting(backend: Backend, checks: Any) -> None:
    while True:
        await asyncio.sleep(_HEALTH_SECONDS)
        await _report_readiness(backend, checks)
