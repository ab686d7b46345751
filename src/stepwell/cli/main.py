"""The entry point of the `stepwell` command, which gathers the commands under their headings."""

import gc
import io
import sys
from typing import Annotated

import typer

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
    records,
    recovery,
    replay,
    retrying,
    row_writing,
    servers,
    storage,
    stored,
    testing,
    triggers,
    versions,
)
from stepwell.cli.sections import Sectioned, add_section

_OBJECTS_BETWEEN_COLLECTIONS = 50_000
"""At Python's default of 700, garbage collection takes a sixth of a server's time to start."""

app = typer.Typer(
    cls=Sectioned,
    help="Run jobs and automations durably, on Temporal and PostgreSQL.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
databases.rows.add_typer(row_writing.app)
for title, modules in {
    "Start and follow": (executions, retrying, approvals, jobs),
    "Look and tidy": (records, overview),
    "Definitions": (definitions, testing, versions),
    "Triggers": (triggers,),
    "Data": (storage, stored, databases),
    "Tools and agents": (connections, agents, designer),
    "Accounts": (identity,),
    "Servers": (servers, doctor, recovery, replay),
}.items():
    add_section(app, title, (module.app for module in modules))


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
