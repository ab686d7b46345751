"""Running the checks side by side, so that nothing that hangs holds up the rest."""

import asyncio
import os
import shlex
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path

from stepwell.adapters.egress.policy import EgressPolicy
from stepwell.adapters.settings import Settings
from stepwell.core.errors import SetupError, Unavailable
from stepwell.doctor import machine, postgres, temporal
from stepwell.doctor.findings import Fault, Finding
from stepwell.doctor.upgrade import review
from stepwell.resources.backend import Backend

_TIMEOUT_SECONDS = 4
"""The seconds that each check may take."""


@dataclass(frozen=True)
class Check:
    """One check. It returns what it saw if all is well, and otherwise raises Fault."""

    name: str
    run: Callable[[Backend], Awaitable[str]]
    after: str | None = None
    """The check without which this one could tell nothing."""
    fallback_remedy: str = "Try again, and see whether that service is overloaded."


CHECKS = (
    Check("postgres", postgres.server, fallback_remedy=postgres.REMEDY),
    Check("migrations", postgres.migrations, "postgres"),
    Check("clock", postgres.clock, "postgres"),
    Check("keys", postgres.keys, "migrations"),
    Check("work", postgres.work, "migrations"),
    Check("incidents", postgres.open_incidents, "migrations"),
    Check("history", postgres.history, "migrations"),
    Check("definitions", review.definitions, "postgres"),
    Check("temporal", temporal.server, fallback_remedy=temporal.REMEDY),
    Check("search attributes", temporal.search_attributes, "temporal"),
    Check("workers", temporal.workers, "temporal"),
    Check("reconciler", temporal.reconciler, "temporal"),
    Check("storage", machine.storage, fallback_remedy=machine.STORAGE_REMEDY),
    Check("files", postgres.files, "migrations", machine.STORAGE_REMEDY),
    Check("sandbox", machine.sandbox),
    Check("smtp", machine.smtp, fallback_remedy=machine.SMTP_REMEDY),
    Check("public url", machine.public_url, fallback_remedy=machine.API_REMEDY),
    Check("console", machine.console, "public url"),
)


async def examine(data_dir: Path, stack: AsyncExitStack) -> list[Finding]:
    """Run every check, and return the findings.

    Checks that hang are left behind, so the process should end without unwinding `stack`.
    """
    try:
        source = _choose_settings(data_dir)
        settings = Settings.load()
        EgressPolicy(settings.egress_allow, settings.egress_deny)
        backend = await stack.enter_async_context(Backend.open(settings))
    except Fault as fault:
        return [_finding("settings", fault)]
    except SetupError as error:
        remedy = "Correct the environment. The settings are listed in docs/operations.md."
        return [_finding("settings", Fault(str(error), remedy))]
    tasks: dict[str, asyncio.Task[Finding]] = {}
    for check in CHECKS:
        tasks[check.name] = asyncio.create_task(_run(check, backend, tasks.get(check.after or "")))
    return [
        Finding(check="settings", status="ok", message=f"They come from {source}."),
        *await asyncio.gather(*tasks.values()),
    ]


def _choose_settings(data_dir: Path) -> str:
    """Use the environment's settings, or else the local stack's, and return their source."""
    if os.environ.get("STEPWELL_DATABASE_URL"):
        return "the environment"
    file = data_dir / "server.env"
    if not file.exists():
        raise Fault(
            f"STEPWELL_DATABASE_URL is not set, and {data_dir} holds no local stack.",
            "Run this with the environment of a worker, or start a stack with `stepwell dev`.",
        )
    if not (data_dir / "client.json").exists():
        raise Fault(
            f"The local stack in {data_dir} is not running.",
            "Start it with `stepwell dev`. If it fails to start, read the *.log files there.",
        )
    for name in [each for each in os.environ if each.startswith(("STEPWELL_", "TEMPORAL_"))]:
        del os.environ[name]  # What this shell sets is not what the stack runs with.
    assignments = (word for word in shlex.split(file.read_text()) if word != "export")
    os.environ.update(each.partition("=")[::2] for each in assignments)
    return str(file)


async def _run(check: Check, backend: Backend, needed: Awaitable[Finding] | None) -> Finding:
    if needed and (earlier := await needed).status in ("fault", "skipped"):
        return Finding(check=check.name, status="skipped", message=f'It needs "{earlier.check}".')
    running = asyncio.ensure_future(check.run(backend))
    # A timeout would cancel the query, which waits for the very server that does not answer.
    if not (await asyncio.wait([running], timeout=_TIMEOUT_SECONDS))[0]:
        return _finding(
            check.name, Fault(f"No answer came within {_TIMEOUT_SECONDS} s.", check.fallback_remedy)
        )
    try:
        return Finding(check=check.name, status="ok", message=running.result())
    except Fault as fault:
        return _finding(check.name, fault)
    except (Unavailable, SetupError) as error:
        return _finding(check.name, Fault(str(error), check.fallback_remedy))
    except Exception as error:  # An unforeseen message may quote a secret.
        return _finding(
            check.name, Fault(f"It failed ({type(error).__name__}).", check.fallback_remedy)
        )


def _finding(check: str, fault: Fault) -> Finding:
    return Finding(check=check, status=fault.status, message=str(fault), remedy=fault.remedy)
