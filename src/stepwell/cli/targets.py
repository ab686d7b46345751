"""Parsing `KIND` and `KIND/NAME` on the command line, and finding their paths in the API."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import typer

from stepwell.client.errors import NotFound
from stepwell.client.http import Client
from stepwell.client.session import segment
from stepwell.core.phrases import plural, suggest

_ELSEWHERE = {
    "audit": "/v1/audit",
    "message": "/v1/me/messages",
    "storage": "/v1/storage",
    "event-history": "/v1/event-history",
}


@dataclass(frozen=True)
class Target:
    kind: str
    name: str

    @classmethod
    def parse(cls, text: str, kinds: Sequence[str], *, needs_name: bool = False) -> "Target":
        """Parse KIND or KIND/NAME, or NAME alone if a name is needed and there is only one kind."""
        given, slash, name = text.partition("/")
        if needs_name and text and not slash and len(kinds) == 1:
            return cls(kinds[0], text)
        for kind in kinds:
            if re.sub("[-_]", "", given).lower() in (
                each.replace("-", "") for each in (kind, plural(kind))
            ):
                if needs_name and not name:
                    raise typer.BadParameter(f"say which one: {kind}/NAME.")
                return cls(kind, name)
        if needs_name and not slash:
            raise typer.BadParameter(f"say what it is, as in {kinds[0]}/{text}.")
        raise typer.BadParameter(f'"{given}" is not a kind that this takes.{suggest(given, kinds)}')

    def __str__(self) -> str:
        return f"{self.kind}/{self.name}"

    @property
    def path(self) -> str:
        collection = _ELSEWHERE.get(self.kind) or f"/v1/{plural(self.kind)}"
        return f"{collection}/{segment(self.name)}" if self.name else collection


def execution_target(client: Client, text: str, *others: str) -> Target:
    """Parse `run/ID`, `job/ID` or one of the other kinds, or a run's or a job's id alone."""
    if "/" in text:
        return Target.parse(text, ("run", "job", *others), needs_name=True)
    try:
        client.get(Target("job", text).path)
    except NotFound:
        return Target("run", text)
    return Target("job", text)
