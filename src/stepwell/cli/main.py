"""The entry point of the `stepwell` command, which gathers the commands under their headings."""

import gc
import io
import sys
from collections.abc import Iterable
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from stepwell.cli import (
    agents,
    approvals,
    connections,
    databases,
    definitions,
    designer,
    doctor,
    executions,
    identity,
    jobs,
    overview,
    payloads,
    records,
    recovery,
    replay,
    retrying,
    row_writing,
    servers,
    storage,
    testing,
    triggers,
    versions,
)

_OBJECTS_BETWEEN_COLLECTIONS = 50_000
"""At Python's default of 700, garbage collection takes a sixth of a server's time to start."""
_LONGEST_SUMMARY = 120


def _add_section(app: typer.Typer, title: str, parts: Iterable[typer.Typer]) -> None:
    for part in parts:
        for command in part.registered_commands:
            command.rich_help_panel = title
        for group in part.registered_groups:
            group.rich_help_panel = title
        app.add_typer(part)


class _SectionedGroup(TyperGroup):
    """A group whose help has headings. Typer's own need Rich, which would slow the answer down."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        width = max(map(len, self.commands))
        for name, command in self.commands.items():
            rows = sections.setdefault(getattr(command, "rich_help_panel", None) or "Other", [])
            rows.append((name.ljust(width), command.get_short_help_str(_LONGEST_SUMMARY)))
        for title, rows in sections.items():
            with formatter.section(title):
                formatter.write_dl(rows)


app = typer.Typer(
    cls=_SectionedGroup,
    help="Run jobs and automations durably, on Temporal and PostgreSQL.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
databases.rows.add_typer(row_writing.app)
for title, modules in {
    "Start and follow": (executions, retrying, approvals, jobs),
    "Look and tidy": (records, payloads, overview),
    "Definitions": (definitions, testing, versions),
    "Triggers": (triggers,),
    "Data": (storage, databases),
    "Tools and agents": (connections, agents, designer),
    "Accounts": (identity,),
    "Servers": (servers, doctor, recovery, replay),
}.items():
    _add_section(app, title, (module.app for module in modules))


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"stepwell {version('stepwell')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    from stepwell.core.errors import SetupError

    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # httpx imports its own command line wherever Rich is installed: a fifth of a command's time.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    for stream in (sys.stdout, sys.stderr):
        # Whatever the locale is, what `export` writes must be a file that `apply` reads.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app()
    except Exception as error:
        from stepwell.client.errors import StepwellError
        from stepwell.core.errors import Refusal

        if not isinstance(error, SetupError | StepwellError | Refusal):
            raise
        sys.exit(f"error: {error}")
