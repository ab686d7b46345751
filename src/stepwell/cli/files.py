"""Reading definition files from disk, and locating their mistakes by file and line."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from stepwell.core import limits
from stepwell.core.documents.json_reader import read_json
from stepwell.core.documents.nodes import Node
from stepwell.core.documents.yaml_reader import read_yaml
from stepwell.core.errors import Location, Problem
from stepwell.core.jsonvalue import Json, to_text
from stepwell.core.phrases import megabytes

SUFFIXES = (".yaml", ".yml", ".json")


def is_test_file(path: Path) -> bool:
    return path.stem.lower().endswith(".test")


@dataclass(frozen=True, order=True)
class Finding:
    """A mistake or a warning at a line of a file. Line 0 stands for the whole file."""

    path: Path
    line: int
    message: str = field(compare=False)
    is_warning: bool = field(default=False, compare=False)

    def __str__(self) -> str:
        line = f":{self.line}" if self.line else ""
        return f"{self.path}{line}: {'warning: ' if self.is_warning else ''}{self.message}"


class UnreadableFile(Exception):
    pass


def read_text(path: Path, limit: int) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(limit + 1)
    except OSError as error:
        raise UnreadableFile(f"it cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UnreadableFile("it is not UTF-8 text. Save it as UTF-8.") from None
    if len(text) > limit:
        raise UnreadableFile(f"it is larger than the limit of {megabytes(limit)}.")
    return text


class DefinitionFiles:
    """The documents in some files and folders, with the files that they name read into them."""

    def __init__(self, paths: Iterable[Path], *, tests: bool = False) -> None:
        """Read the definition files under `paths` or, with `tests`, the test files instead."""
        self.findings: list[Finding] = []
        self.sources: list[tuple[Path, Node]] = []
        self._openapi_files: set[Path] = set()
        files = {file.resolve(): file for path in paths for file in self._files_in(path)}
        # A toolset's document may lie among them. Small files go first, so that it is known for
        # what it is before time is spent on reading it as a definition.
        for real, file in sorted(files.items(), key=lambda each: _size_of(each[0])):
            if is_test_file(file) == tests and real not in self._openapi_files:
                self._read(file)
        others = {files.pop(real, None) for real in self._openapi_files}
        self.paths = [file for file in files.values() if is_test_file(file) == tests]
        self.findings = [each for each in self.findings if each.path not in others]
        self.sources = [each for each in self.sources if each[0] not in others]
        self.sources.sort(key=lambda each: self.paths.index(each[0]))

    @property
    def documents(self) -> list[Json]:
        return [node.value for _, node in self.sources]

    @property
    def has_mistakes(self) -> bool:
        return not all(finding.is_warning for finding in self.findings)

    def note(self, problem: Problem) -> None:
        """Add a finding for a problem whose location begins with the index of a document."""
        path, node = self.sources[int(problem.location[0])]
        self.findings.append(
            Finding(path, node.line_of(problem.location[1:]), problem.message, problem.is_warning)
        )

    def _files_in(self, path: Path) -> list[Path]:
        if not path.is_dir():
            return [path]
        files = [
            file
            for file in sorted(path.rglob("*"))
            if file.suffix.lower() in SUFFIXES and file.is_file()
            if not any(part.startswith(".") for part in file.relative_to(path).parts)
        ]
        if not files:
            self.findings.append(Finding(path, 0, "it holds no .yaml, .yml or .json file."))
        return files

    def _read(self, path: Path) -> None:
        try:
            text = read_text(path, limits.DEFINITION_FILE_BYTES)
        except UnreadableFile as error:
            self.findings.append(Finding(path, 0, str(error)))
            return
        nodes, remarks = (read_json if path.suffix.lower() == ".json" else read_yaml)(text)
        self.findings += [
            Finding(path, each.line, each.message, each.is_warning) for each in remarks
        ]
        for node in nodes:
            # JSON has no other way to hold several definitions than a list.
            for document in node.children.values() if isinstance(node.value, list) else [node]:
                self.sources.append((path, document))
                self._inline_sources(path, document)
                self._inline_openapi(path, document)

    def _inline_sources(self, path: Path, document: Node) -> None:
        for location, holder in _code_holders(document.value, ()):
            if "source" in holder or not isinstance(holder.get("sourceFile"), str):
                continue
            name = holder.pop("sourceFile")
            line = document.line_of((*location, "sourceFile"))
            try:
                holder["source"] = read_text(path.parent / name, limits.DEFINITION_FILE_BYTES)
            except (UnreadableFile, ValueError) as error:
                self.findings.append(Finding(path, line, f'"{name}": {error}'))
                holder["source"] = "def main(api): ..."

    def _inline_openapi(self, path: Path, document: Node) -> None:
        match document.value:
            case {"kind": "Toolset", "openapi": {"documentFile": str(name)} as holder}:
                if "document" in holder:
                    return
                del holder["documentFile"]
                try:
                    if (file := (path.parent / name).resolve()) != path.resolve():
                        self._openapi_files.add(file)
                    holder["document"] = _openapi_in(file)
                except (UnreadableFile, ValueError) as error:
                    line = document.line_of(("openapi", "documentFile"))
                    self.findings.append(Finding(path, line, f'"{name}": {error}'))
                    holder["document"] = {"openapi": "3.1.0", "paths": {}}


def _size_of(path: Path) -> int:
    return path.stat().st_size if path.is_file() else 0


def _openapi_in(path: Path) -> str:
    """Return the parts of an OpenAPI document that tools use, as JSON.

    The whole document may be many times the size of a definition.
    """
    from stepwell.core.tools.documents import DOCUMENT_BYTES, read_document, trimmed

    try:
        text = to_text(trimmed(read_document(read_text(path, DOCUMENT_BYTES))))
    except ValueError as error:
        raise UnreadableFile(f"{error}.") from None
    if len(text) > limits.DEFINITION_FILE_BYTES:
        limit = megabytes(limits.DEFINITION_FILE_BYTES)
        raise UnreadableFile(f'its requests alone are over the limit of {limit}. Give its "url".')
    return text


def _code_holders(value: Json, location: Location) -> Iterator[tuple[Location, dict[str, Json]]]:
    from stepwell.core.steps import STEP_TYPES

    if not isinstance(value, dict):
        return
    model = STEP_TYPES.get(str(value.get("type")))
    if value.get("kind") == "Component" or (model and model.runs_code):
        yield location, value
    if isinstance(value.get("steps"), list):
        for index, step in enumerate(value["steps"]):
            yield from _code_holders(step, (*location, "steps", index))
