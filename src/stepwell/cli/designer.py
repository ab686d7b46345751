"""The command that drafts an automation."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

app = typer.Typer()


@app.command()
def design(
    description: Annotated[str, typer.Argument(help="What it should do, or what should change.")],
    change: Annotated[
        Path | None, typer.Option(help="A file with the automation to change. It is only read.")
    ] = None,
    agent: Annotated[str, typer.Option(help="The agent whose model writes it.")] = "designer",
) -> None:
    """Draft an automation from a description, and print it as YAML. Nothing is saved."""
    from stepwell.cli import following
    from stepwell.client.http import Client
    from stepwell.core.documents.yaml_writer import write

    body = {"description": description, "agent": agent, "automation": change and _read(change)}
    client = Client.from_environment()
    record = following.wait(client, "design", client.request("POST", "/v1/designs", body))
    if record["status"] != "FINISHED":
        cause = record["error"]["message"] if record["error"] else f"It is {record['status']}."
        sys.exit(f"error: {cause}\nThe transcript: stepwell get run/{record['id']} --json")
    print(write([record["definition"]]), end="")
    remarks = [record["notes"], *(f"warning: {each}" for each in record["warnings"])]
    for line in "\n".join(remarks).strip().splitlines():
        # A model's words must not steer the terminal.
        print("".join(filter(str.isprintable, line)), file=sys.stderr)


def _read(path: Path) -> Any:
    from stepwell.cli.files import DefinitionFiles

    files = DefinitionFiles([path])
    if files.has_mistakes:
        sys.exit("\n".join(map(str, sorted(files.findings))))
    automations = [
        each
        for each in files.documents
        if isinstance(each, dict) and each.get("kind") == "Automation"
    ]
    if len(automations) != 1:
        sys.exit(f'error: {path} must hold one "kind: Automation", and holds {len(automations)}.')
    return automations[0]
