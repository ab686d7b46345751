"""The manual as blocks of code. docs/development.md says what each sort of block means."""

import re
from dataclasses import dataclass

from tests.support.stack import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

_BLOCK = re.compile(
    r"(?:`(?P<file>(?:\w+/)?[\w.-]+\.\w+)`:\n\n)?"
    r"^ *```(?P<language>\w*)\n(?P<text>.*?)^ *```\n"
    r"(?:\n```output\n(?P<output>.*?)^```\n)?",
    re.DOTALL | re.MULTILINE,
)


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    text: str
    file: str | None
    """What the sentence before it says to save it as."""
    output: str | None
    """What the page shows it printing."""

    def __str__(self):
        return f"{self.page}:{self.line}"

    def is_among(self, listed):
        return any(self.page == page and self.text.startswith(start) for page, start in listed)


def blocks_of(page):
    text = page.read_text()
    return [
        Block(page.name, text.count("\n", 0, match.start("text")), **match.groupdict())
        for match in _BLOCK.finditer(text)
    ]


BLOCKS = [block for page in PAGES for block in blocks_of(page)]
