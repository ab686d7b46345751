"""The packages that code declares inline, in a PEP 723 block."""

import tomllib
from dataclasses import dataclass
from itertools import takewhile

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from stepwell.core.phrases import suggest

_OPENING, _CLOSING = "# /// script", "# ///"
_ARCHIVES = (".whl", ".zip", ".tar", ".gz", ".tgz", ".bz2", ".tbz", ".xz", ".txz", ".zst")
_KEYS = ("dependencies", "requires-python")


@dataclass(frozen=True)
class Dependencies:
    requirements: tuple[str, ...] = ()
    """The requirements in sorted order, each of which is a single line."""
    python: str = ""


def dependencies_of(source: str) -> Dependencies:
    """Return the dependencies that the code declares. Raises ValueError with the cause."""
    block = _block(source)
    for key in block.keys() - _KEYS:
        advice = (
            " Packages come from the operator's index." if key == "tool" else suggest(key, _KEYS)
        )
        raise ValueError(f'"{key}" is not allowed.{advice}')
    listed, python = block.get("dependencies", []), block.get("requires-python", "")
    if not isinstance(listed, list):
        raise ValueError('"dependencies" must be a list.')
    try:
        return Dependencies(
            tuple(sorted(map(_requirement, listed))), str(SpecifierSet(str(python)))
        )
    except InvalidSpecifier:
        raise ValueError('"requires-python" must be a range, such as ">=3.11".') from None


def _block(source: str) -> dict[str, object]:
    lines = [line.rstrip() for line in source.splitlines()]
    if _OPENING not in lines:
        return {}
    if lines.count(_OPENING) > 1:
        raise ValueError("there is more than one.")
    comments = list(
        takewhile(lambda line: line.startswith("#"), lines[lines.index(_OPENING) + 1 :])
    )
    if _CLOSING not in comments:
        raise ValueError(f'it must end with the line "{_CLOSING}".')
    try:
        return tomllib.loads("\n".join(line[1:] for line in comments[: comments.index(_CLOSING)]))
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"it is not valid TOML: {error}.") from None


def _requirement(text: object) -> str:
    try:
        requirement = Requirement(str(text))
    except InvalidRequirement:
        requirement = None
    # A name that ends like an archive would be read as a file's.
    is_file = requirement and requirement.name.lower().endswith(_ARCHIVES)
    if not requirement or requirement.url or is_file or not str(requirement).isprintable():
        raise ValueError(
            f'"{text}" must be a package\'s name and versions. URLs and paths are not allowed.'
        )
    return str(requirement)
