"""`KIND` and `KIND/NAME` on the command line."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote

import typer

from stepwell.client.http import ApiError, Client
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
        given, _, name = text.partition("/")
        for kind in kinds:
            if re.sub("[-_]", "", given).lower() in (
                each.replace("-", "") for each in (kind, plural(kind))
            ):
                if needs_name and not name:
                    raise typer.BadParameter(f"say which one: {kind}/NAME.")
                return cls(kind, name)
        raise typer.BadParameter(f'"{given}" is not a kind that this takes.{suggest(given, kinds)}')

    @property
    def path(self) -> str:
        collection = _ELSEWHERE.get(self.kind) or f"/v1/{plural(self.kind)}"
        return f"{collection}/{quote(self.name, safe='')}" if self.name else collection


def execution_target(client: Client, text: str) -> Target:
    """`run/ID`, `job/ID`, or an id alone."""
    if "/" in text:
        return Target.parse(text, ("run", "job"), needs_name=True)
    try:
        client.get(Target("job", text).path)
    except ApiError as error:
        if error.problem["code"] == "not_found":
            return Target("run", text)
        raise
    return Target("job", text)
