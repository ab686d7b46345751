"""Commands that answer a run's request for approval."""

from typing import Annotated

import typer

app = typer.Typer()
Approval = Annotated[str, typer.Argument(help="Its id, as `stepwell get approvals` shows it.")]
Comment = Annotated[str | None, typer.Option(help="The run's later steps can read it.")]


@app.command()
def approve(approval: Approval, comment: Comment = None) -> None:
    """Let a run that is waiting for you go on."""
    _decide(approval, "approve", comment)


@app.command()
def reject(approval: Approval, comment: Comment = None) -> None:
    """Send a run that is waiting for you down its `rejected` branch."""
    _decide(approval, "reject", comment)


def _decide(approval: str, verb: str, comment: str | None) -> None:
    from stepwell.cli.output import show_status
    from stepwell.cli.targets import Target
    from stepwell.client.http import Client

    path = f"{Target('approval', approval.removeprefix('approval/')).path}/{verb}"
    show_status("approval", Client.from_environment().request("POST", path, {"comment": comment}))
