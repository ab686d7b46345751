"""One trace from a request to the last call that it leads to.

An execution's row keeps the context that it was accepted in, so the trace outlasts an outage of
Temporal, a wait of days and a change of worker. The execution's own span is written when it ends,
under an id that its steps could work out beforehand.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime
from functools import cache
from uuid import UUID

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF
from opentelemetry.trace import Span, SpanKind, StatusCode
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from stepwell.core.errors import Failure

HEADER = "traceparent"
Attributes = Mapping[str, str | int]
_PROPAGATOR = TraceContextTextMapPropagator()
_chosen_id: ContextVar[int | None] = ContextVar("chosen_span_id", default=None)


class _Ids(RandomIdGenerator):
    def generate_span_id(self) -> int:
        return _chosen_id.get() or super().generate_span_id()


@cache
def _provider() -> TracerProvider:
    """Return Stepwell's own tracer provider.

    It is not the global one, through which libraries would export URLs and messages.
    """
    resource = Resource.create({"service.name": os.environ.get("OTEL_SERVICE_NAME") or "stepwell"})
    if not any(os.environ.get(f"OTEL_EXPORTER_OTLP_{each}ENDPOINT") for each in ("", "TRACES_")):
        return TracerProvider(ALWAYS_OFF, resource)  # It still makes the ids that logs carry.
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

    provider = TracerProvider(resource=resource, id_generator=_Ids())
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    return provider


@cache
def _tracer() -> trace.Tracer:
    return _provider().get_tracer("stepwell")


def flush() -> None:
    """Export the spans that have ended, before a subprocess is killed."""
    _provider().force_flush()


def _context_of(parent: str | None) -> Context:
    return _PROPAGATOR.extract({HEADER: parent} if parent else {}, Context())


@contextmanager
def span(
    name: str,
    attributes: Attributes | None = None,
    kind: SpanKind = SpanKind.INTERNAL,
    *,
    parent: str | None = None,
) -> Iterator[Span]:
    """Open a span under `parent`, or else under the current span."""
    around = trace.get_current_span()
    context = around.get_span_context()
    if not parent and context.is_valid and not context.trace_flags.sampled:
        yield around  # Nothing of this trace is exported.
        return
    with _tracer().start_as_current_span(
        name,
        _context_of(parent) if parent else None,
        kind,
        attributes,
        record_exception=False,
        set_status_on_exception=False,
    ) as current:
        try:
            yield current
        except Failure as failure:
            mark_failed(current, failure.code)
            raise


def mark_failed(failed: Span, code: str) -> None:
    failed.set_status(StatusCode.ERROR)
    failed.set_attribute("error.type", code)


def current() -> str:
    """Return the current span as a `traceparent`, and begin a trace if there is none."""
    if not trace.get_current_span().get_span_context().is_valid:
        with span("start"):
            return current()
    carrier: dict[str, str] = {}
    _PROPAGATOR.inject(carrier)
    return carrier[HEADER]


def current_id() -> str | None:
    context = trace.get_current_span().get_span_context()
    return trace.format_trace_id(context.trace_id) if context.is_valid else None


def of_execution(id_: UUID, accepted_in: str) -> str:
    """Return the `traceparent` of an execution's own span."""
    version, trace_id, _, flags = accepted_in.split("-")
    return "-".join([version, trace_id, id_.hex[:16], flags])


@contextmanager
def under(parent: str) -> Iterator[None]:
    with trace.use_span(trace.get_current_span(_context_of(parent)), False, False, False):
        yield


def write_execution(
    id_: UUID,
    accepted_in: str,
    name: str,
    began: datetime,
    attributes: Attributes,
    error: str | None,
) -> None:
    token = _chosen_id.set(int(id_.hex[:16], 16))
    written = _tracer().start_span(
        name,
        _context_of(accepted_in),
        attributes=attributes,
        start_time=int(began.timestamp() * 1e9),
    )
    _chosen_id.reset(token)
    if error:
        mark_failed(written, error)
    written.end()
