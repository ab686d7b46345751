"""Applying and running the examples for `stepwell demo`."""

from collections.abc import Mapping
from importlib.resources import as_file, files

from stepwell.cli import following
from stepwell.cli.applying import checked_files, send
from stepwell.cli.output import plain, say
from stepwell.cli.targets import Target
from stepwell.client.http import Client
from stepwell.core.errors import SetupError

_RUNS = (Target("job-template", "sales-report"), Target("automation", "issue-triage"))


def show_demo(addresses: Mapping[str, str | None]) -> None:
    client = Client(str(addresses["url"]), str(addresses["apiKey"]))
    say(plain("$ stepwell apply examples/", "bold"))
    with as_file(files("stepwell") / "examples") as examples:
        send(client, checked_files([examples]), with_diffs=False)
    statuses = set()
    for target in _RUNS:
        say(plain(f"\n$ stepwell run {target.kind}/{target.name} --wait", "bold"))
        record = following.start(client, target.kind, target.path, {})
        statuses.add(
            following.follow(client, following.EXECUTION_OF[target.kind], record)["status"]
        )
    say()
    if statuses != {"FINISHED"}:
        raise SetupError("An example did not finish. The cause is above.")
