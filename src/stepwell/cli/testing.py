"""The command that runs the tests of automations."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command("test")
def run_test_files(
    paths: Annotated[list[Path], typer.Argument(help="*.test.yaml files, or folders of them.")],
    junit: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Also write JUnit XML to this file.")
    ] = None,
) -> None:
    """Run the tests of automations, with no server and no outside effect."""
    from stepwell.cli.verdicts import run_tests, write_junit

    reports = run_tests(paths)
    if junit:
        write_junit(junit, reports)
    raise typer.Exit(int(any(each.outcome != "passed" for each in reports)))
