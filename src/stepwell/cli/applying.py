"""Checking definition files, and sending them to a server."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from stepwell.cli.files import DefinitionFiles, Finding
from stepwell.core.definitions.validation import check
from stepwell.core.errors import Problem
from stepwell.core.integrations.discovery import ReplaceableProblem
from stepwell.core.jsonvalue import Json
from stepwell.core.phrases import count

if TYPE_CHECKING:
    from stepwell.client.http import Client


def checked_files(
    paths: Iterable[Path], others: Iterable[Finding] = (), *, for_server: bool = False
) -> DefinitionFiles:
    """Print every mistake and warning, with those `others`, and exit if there is a mistake.

    Files that go on to a server are not held back by a mistake that is none if the server has a
    provider or a toolset in place of an installed one. The server reports it otherwise.
    """
    files = DefinitionFiles(paths)
    problems = check(files.documents).problems
    certain = [each for each in problems if not isinstance(each, ReplaceableProblem)]
    if for_server and not files.has_mistakes and all(each.is_warning for each in certain):
        problems = certain
    for problem in problems:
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
    """Report the problems that the server found and that the files alone did not show."""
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
