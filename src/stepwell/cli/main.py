import io
import sys

import typer

from stepwell.cli import (
    agents,
    approvals,
    connections,
    databases,
    definitions,
    executions,
    identity,
    jobs,
    records,
    replay,
    retrying,
    servers,
    storage,
    testing,
    triggers,
    versions,
)

app = typer.Typer(
    help="Run jobs and automations durably, on Temporal and PostgreSQL.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (
    *(
        servers,
        replay,
        definitions,
        testing,
        versions,
        executions,
        retrying,
        approvals,
        jobs,
        records,
    ),
    *(triggers, storage, databases, connections, agents, identity),
):
    app.add_typer(module.app)


def main() -> None:
    from stepwell.core.errors import SetupError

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
