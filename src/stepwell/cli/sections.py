"""Listing the commands under headings in `stepwell --help`."""

from collections.abc import Iterable
from typing import Any

import typer
from typer.core import TyperGroup

_LONGEST_SUMMARY = 120


def add_section(app: typer.Typer, title: str, parts: Iterable[typer.Typer]) -> None:
    for part in parts:
        for command in part.registered_commands:
            command.rich_help_panel = title
        for group in part.registered_groups:
            group.rich_help_panel = title
        app.add_typer(part)


class Sectioned(TyperGroup):
    """A group whose help has headings. Typer's own need Rich, which would slow the answer down."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        width = max(map(len, self.commands))
        for name, command in self.commands.items():
            rows = sections.setdefault(getattr(command, "rich_help_panel", None) or "Other", [])
            rows.append((name.ljust(width), command.get_short_help_str(_LONGEST_SUMMARY)))
        for title, rows in sections.items():
            with formatter.section(title):
                formatter.write_dl(rows)
