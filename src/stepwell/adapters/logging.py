"""One stream of structured logs, for Stepwell's loggers and its libraries'."""

import logging
import sys

import structlog
from structlog.typing import EventDict

from stepwell.adapters.telemetry import tracing


def _add_trace_id(_logger: object, _method: str, line: EventDict) -> EventDict:
    if trace_id := tracing.current_id():
        line["trace_id"] = trace_id
    return line


def configure_logging(level: str) -> None:
    """JSON lines, or plain ones on a terminal. Tracebacks leave out local variables."""
    shared: list[structlog.typing.Processor] = [
        structlog.contextvars.merge_contextvars,
        _add_trace_id,
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
    ]
    structlog.configure(
        processors=[*shared, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
        wrapper_class=structlog.make_filtering_bound_logger(level),
    )
    renderer = (
        structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
        if sys.stderr.isatty()
        else structlog.processors.JSONRenderer()
    )
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(processor=renderer, foreign_pre_chain=shared)
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("stepwell").setLevel(level.upper())
