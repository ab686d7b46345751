"""Commands that answer a run's request for approval."""

from typing import Annotated

import typer

from stepwell.cli import completing
from stepwell.cli.executions import AsJson

app = typer.Typer()
Approval = Annotated[
    str,
    typer.Argument(
        help="Its id, as `stepwell get approvals` shows it.",
        autocompletion=completing.names("approval"),
    ),
]
Comment = Annotated[str | None, typer.Option(help="The run's later steps can read it.")]


@app.command()
def approve(approval: Approval, comment: Comment = None, as_json: AsJson = False) -> None:
    """Let a run that is waiting for you go on."""
    _decide(approval, "approve", comment, as_json)


@app.command()
def reject(approval: Approval, comment: Comment = None, as_json: AsJson = False) -> None:
    """Send a run that is waiting for you down its `rejected` branch."""
    _decide(approval, "reject", comment, as_json)


def _decide(approval: str, verb: str, comment: str | None, as_json: bool) -> None:
    from stepwell.cli.output import show_json, show_status
    from stepwell.cli.targets import Target
    from stepwell.client.http import Client

    path = f"{Target.parse(approval, ['approval'], needs_name=True).path}/{verb}"
    decided = Client.from_environment().request("POST", path, {"comment": comment})
    show_json(decided) if as_json else show_status("approval", decided)
