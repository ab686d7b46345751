"""Checking definition files, and sending them to a server."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from stepwell.cli.files import DefinitionFiles, Finding
from stepwell.core.definitions.validation import check
from stepwell.core.errors import Problem
from stepwell.core.jsonvalue import Json
from stepwell.core.phrases import count

if TYPE_CHECKING:
    from stepwell.client.http import Client


def checked_files(paths: Iterable[Path], others: Iterable[Finding] = ()) -> DefinitionFiles:
    """Prints every mistake and warning, with those `others`, and exits if there is a mistake."""
    files = DefinitionFiles(paths)
    for problem in check(files.documents).problems:
        files.note(problem)
    files.findings = list({str(each): each for each in [*files.findings, *others]}.values())
    _report(files)
    return files


def send(
    client: "Client",
    files: DefinitionFiles,
    *,
    with_diffs: bool = True,
    as_json: bool = False,
    **query: Json,
) -> None:
    from stepwell.cli.output import show_changes, show_json
    from stepwell.client.http import ApiError

    if not files.documents:
        if as_json:
            show_json({"dryRun": bool(query.get("dryRun")), "changes": [], "warnings": []})
        else:
            print("There are no definitions to apply.")
        return
    try:
        applied = client.request("POST", "/v1/apply", {"definitions": files.documents}, **query)
    except ApiError as error:
        _report_new(files, error.problem["errors"])
        raise
    _report_new(files, applied["warnings"])
    if as_json:
        show_json(applied)
    else:
        show_changes(applied, with_diffs=with_diffs)


def _report_new(files: DefinitionFiles, problems: list[Json]) -> None:
    """What the server found that could not be seen in the files alone."""
    reported, files.findings = set(map(str, files.findings)), []
    for each in problems:
        files.note(
            Problem(tuple(each["location"][1:]), each["message"], each["severity"] == "warning")
        )
    files.findings = [each for each in files.findings if str(each) not in reported]
    _report(files)


def _report(files: DefinitionFiles) -> None:
    for finding in sorted(files.findings):
        print(finding, file=sys.stderr)
    if files.has_mistakes:
        mistakes = sum(not finding.is_warning for finding in files.findings)
        print(f"{count(mistakes, 'mistake')}.", file=sys.stderr)
        raise typer.Exit(1)
