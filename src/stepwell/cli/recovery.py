"""The command to run after restoring a backup."""

from typing import Annotated, Literal

import typer

from stepwell.cli.servers import open_backend

app = typer.Typer()


@app.command()
def recover(
    open_work: Annotated[
        Literal["resume", "cancel"],
        typer.Option(
            help="For work that was open in the backup. "
            "Resuming does again whatever it did after the backup was taken."
        ),
    ],
) -> None:
    """Bring Temporal in line with a restored database. Stop every API and worker first."""
    import asyncio

    from stepwell.resources.recovery.service import recover

    async def run() -> None:
        async with open_backend() as backend:
            done = await recover(backend, open_work)
        verb = "resumed" if open_work == "resume" else "cancelled"
        print(f"Runs, jobs and webhooks {verb}: {done.open_work}")
        print(f"Workflows and schedules removed from Temporal: {done.strays}")
        print("Start the workers now. They put the schedules back.")

    asyncio.run(run())
