"""The command that finds out what is wrong with an installation."""

from typing import TYPE_CHECKING, Annotated

import typer

from stepwell.cli.servers import DataDir

if TYPE_CHECKING:
    from stepwell.doctor.findings import Finding

app = typer.Typer()

_STYLES = {"ok": "green", "warning": "yellow", "fault": "red", "skipped": "dim"}


@app.command()
def doctor(
    data_dir: DataDir = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as JSON.")] = False,
) -> None:
    """Check the installation that the environment names, or else the local stack."""
    import asyncio
    import os
    import sys
    from contextlib import AsyncExitStack

    from stepwell.cli.output import show_json
    from stepwell.client.location import default_data_dir
    from stepwell.doctor.examining import examine

    async def run() -> None:
        findings = await examine(data_dir or default_data_dir(), AsyncExitStack())
        is_sound = all(each.status != "fault" for each in findings)
        if as_json:
            show_json({"ok": is_sound, "findings": [each.model_dump() for each in findings]})
        else:
            _show(findings)
        sys.stdout.flush()
        os._exit(0 if is_sound else 1)  # An orderly exit would wait for whatever hangs.

    asyncio.run(run())


def _show(findings: list["Finding"]) -> None:
    from stepwell.cli.output import plain, say

    width = max(len(each.check) for each in findings)
    for each in findings:
        first, *more = each.message.split("\n")
        say(plain(f"{each.status:<8}", _STYLES[each.status]), each.check.ljust(width), first)
        for line in filter(None, [*more, each.remedy]):
            say(" " * (width + 9), line)
