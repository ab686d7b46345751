"""Commands for definition files."""

from pathlib import Path
from typing import Annotated, Any

import typer

from stepwell.cli.executions import AsJson

app = typer.Typer()

Paths = Annotated[list[Path], typer.Argument(help="YAML or JSON files, or folders of them.")]


@app.command()
def validate(paths: Paths) -> None:
    """Check definition files and test files, with no server."""
    from stepwell.cli.applying import checked_files
    from stepwell.cli.suites import SuiteFiles
    from stepwell.core.phrases import count

    tests = SuiteFiles(paths)
    summary = count(len(checked_files(paths, tests.findings).documents), "definition")
    if tests.suites:
        summary += f", {count(sum(len(each.suite.tests) for each in tests.suites), 'test')}"
    print(f"{summary}, no mistakes.")


@app.command()
def apply(
    paths: Paths,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the difference only.")] = False,
    activate: Annotated[
        bool, typer.Option(help="Activate the new version of a changed component.")
    ] = True,
    allow_data_loss: Annotated[
        bool, typer.Option("--allow-data-loss", help="Let a changed database lose values.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Create or update definitions, all or nothing, and show the difference."""
    from stepwell.cli.applying import checked_files, send
    from stepwell.client.http import Client

    files = checked_files(paths, for_server=True)
    send(
        Client.from_environment(),
        files,
        as_json=as_json,
        dryRun=dry_run,
        activate=activate,
        allowDataLoss=allow_data_loss,
    )


@app.command()
def export(
    targets: Annotated[
        list[str] | None, typer.Argument(help="KIND or KIND/NAME. Left out, all that you may read.")
    ] = None,
) -> None:
    """Print definitions as YAML that `apply` takes."""
    from stepwell.cli.targets import Target
    from stepwell.client.http import ApiError, Client, document_in
    from stepwell.core.definitions.accounts import DEFAULT_JOB_ACCOUNT
    from stepwell.core.definitions.kinds import KINDS
    from stepwell.core.documents.yaml_writer import write

    client = Client.from_environment()
    views: list[Any] = []
    for target in (Target.parse(each, KINDS) for each in targets or KINDS):
        try:
            views += [client.get(target.path)] if target.name else client.each(target.path)
        except ApiError as error:
            if targets or error.problem["code"] != "forbidden":
                raise
    documents = map(document_in, views)
    built_in = ("ServiceAccount", DEFAULT_JOB_ACCOUNT)
    print(write(each for each in documents if (each["kind"], each["name"]) != built_in), end="")


@app.command()
def schema() -> None:
    """Print the JSON Schema of a definition file."""
    from stepwell.cli.output import show_json
    from stepwell.core.definitions.schema import definition_schema

    show_json(definition_schema())
