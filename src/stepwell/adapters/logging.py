"""One stream of structured logs, for Stepwell's loggers and its libraries'."""

import logging
import sys
import traceback
from collections.abc import Iterator

import structlog
from structlog.typing import EventDict, ExcInfo

from stepwell.adapters.subprocesses.messages import FRAMES_NOTE
from stepwell.adapters.telemetry import tracing


def _add_trace_id(_logger: object, _method: str, line: EventDict) -> EventDict:
    if trace_id := tracing.current_id():
        line["trace_id"] = trace_id
    return line


def _without_messages(exc_info: ExcInfo) -> str:
    return "\n".join(_places_of(traceback.TracebackException(*exc_info)))


def _places_of(error: traceback.TracebackException) -> Iterator[str]:
    """Yield the frames and the type of an exception and of its causes, without their messages.

    An unforeseen message may quote users' data or a secret, which types and frames cannot.
    """
    earlier = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    for each in filter(None, [earlier, *(error.exceptions or ())]):
        yield from _places_of(each)
    yield "".join(error.stack.format()) + error.exc_type.__name__
    yield from (each for each in error.__notes__ or () if each.startswith(FRAMES_NOTE))


def _keep_first_line(record: logging.LogRecord) -> bool:
    """Cut a record to its first line, since asyncio goes on to show an exception's message."""
    record.msg, record.args = record.getMessage().partition("\n")[0], ()
    return True


def configure_logging(level: str) -> None:
    """Log JSON lines, or plain ones on a terminal. Only `debug` shows exceptions' messages."""
    shared: list[structlog.typing.Processor] = [
        structlog.contextvars.merge_contextvars,
        _add_trace_id,
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info
        if level == "debug"
        else structlog.processors.ExceptionRenderer(_without_messages),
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
    logging.getLogger("asyncio").addFilter(_keep_first_line)
