"""Reading test files from disk, and finding the automation that each is about."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from pydantic import ValidationError

from stepwell.cli.files import SUFFIXES, DefinitionFiles, Finding
from stepwell.core.access import Resource
from stepwell.core.definitions.automation import Automation
from stepwell.core.definitions.validation import check, replacements_in
from stepwell.core.documents.nodes import Node
from stepwell.core.errors import Problem
from stepwell.core.model import problems_in
from stepwell.core.phrases import suggest
from stepwell.testing.checks import suite_problems
from stepwell.testing.model import Suite


@dataclass(frozen=True)
class Source:
    """A document, and the file that it was read from."""

    path: Path
    node: Node

    def locate(self, problem: Problem) -> Finding:
        return Finding(self.path, self.node.line_of(problem.location), problem.message)


@dataclass(frozen=True)
class SuiteFile:
    source: Source
    suite: Suite
    automation: Automation
    defined: list[Resource]
    """The providers and toolsets that take the place of any installed ones of their names."""


class SuiteFiles:
    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = paths
        self._in_folder = cache(_definitions_in)
        files = DefinitionFiles(paths, tests=True)
        self.findings = files.findings
        self.suites: list[SuiteFile] = []
        heard_of = {path for path, _ in files.sources} | {each.path for each in files.findings}
        self.findings += [
            Finding(path, 0, "it holds no tests.") for path in files.paths if path not in heard_of
        ]
        self.findings += [
            Finding(path, 0, "it cannot be read: No such file or directory.")
            for path in paths
            if not path.exists() and path not in heard_of
        ]
        for path, node in files.sources:
            self._read(Source(path, node))

    @cached_property
    def _under_paths(self) -> DefinitionFiles:
        return DefinitionFiles(self._paths)

    def _read(self, source: Source) -> None:
        try:
            suite = Suite.model_validate(source.node.value)
        except ValidationError as error:
            self.findings += map(source.locate, problems_in(error))
            return
        if found := self._automation(source, suite.automation):
            automation, defined = found
            self.findings += map(source.locate, suite_problems(suite, automation))
            self.suites.append(SuiteFile(source, suite, automation, defined))

    def _automation(self, source: Source, name: str) -> tuple[Automation, list[Resource]] | None:
        """Find the automation beside the test file, or else anywhere under the given paths.

        Mistakes in other definitions are no concern of its tests.
        """
        beside = self._in_folder(source.path.parent)
        files = beside if name in _automations(beside) else self._under_paths
        match _automations(files).get(name, []):
            case [found]:
                defined = replacements_in(files.documents)
                checked = check([found.node.value], defined)
                if not checked.is_valid:  # Only then is it worth reading the other folders.
                    defined += replacements_in(self._under_paths.documents)
                    checked = check([found.node.value], defined)
                mistakes = [
                    *(each for each in files.findings if each.path == found.path),
                    *(
                        found.locate(Problem(each.location[1:], each.message))
                        for each in checked.problems
                        if not each.is_warning
                    ),
                ]
                self.findings += mistakes
                is_sound = all(each.is_warning for each in mistakes)
                automation = checked.definitions[0] if is_sound else None
                return (automation, defined) if isinstance(automation, Automation) else None
            case []:
                known = {**_automations(beside), **_automations(files)}
                message = f'there is no automation "{name}" beside this file.{suggest(name, known)}'
                self.findings += beside.findings  # It may be in a file that cannot be read.
            case several:
                places = " and ".join(f"{each.path}:{each.node.line}" for each in several)
                message = f'the automation "{name}" is defined more than once: {places}.'
        self.findings.append(source.locate(Problem(("automation",), message)))
        return None


def _definitions_in(folder: Path) -> DefinitionFiles:
    return DefinitionFiles(
        file
        for file in sorted(folder.iterdir())
        if file.suffix.lower() in SUFFIXES and file.is_file() and not file.name.startswith(".")
    )


def _automations(files: DefinitionFiles) -> dict[str, list[Source]]:
    found: dict[str, list[Source]] = {}
    for path, node in files.sources:
        if isinstance(node.value, dict) and node.value.get("kind") == "Automation":
            found.setdefault(str(node.value.get("name")), []).append(Source(path, node))
    return found
