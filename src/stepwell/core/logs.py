"""What users' code prints: split into lines, masked and bounded."""

from dataclasses import dataclass
from datetime import UTC, datetime

from stepwell.core import limits
from stepwell.core.masking import Masker
from stepwell.core.phrases import megabytes

_NOTICE = (
    f"The log was cut here, at its limit of {megabytes(limits.LOG_BYTES)} "
    f"or {limits.LOG_LINES} lines."
)


@dataclass(frozen=True)
class LogLine:
    number: int
    at: datetime
    stream: str
    """`stdout`, `stderr`, or `system` for Stepwell's own notices."""
    text: str


class Log:
    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        self._unfinished: dict[str, str] = {}
        self._lines: list[LogLine] = []
        self._warned: set[str] = set()
        self._count = 0
        self._room = limits.LOG_BYTES
        self.is_cut = False
        self.first_line = ""

    def feed(self, stream: str, text: str) -> None:
        """Add text that was printed.

        A line is held until it is whole, so that no secret is split between two pieces.
        """
        if self.is_cut:
            return
        whole, newline, rest = (self._unfinished.pop(stream, "") + text).rpartition("\n")
        for line in self._masker.text(whole).split("\n") if newline else ():
            self._add(stream, line)
        if len(rest) > self._room + self._masker.longest:
            self._add(stream, self._masker.start_of(rest, self._room))
            self._cut()
        elif rest:
            self._unfinished[stream] = rest

    def warn(self, message: str) -> None:
        """Add a warning of Stepwell's own, unless the log has it already."""
        if not self.is_cut and message not in self._warned:
            self._warned.add(message)
            self.feed("system", f"warning: {message}\n")

    def close(self) -> None:
        for stream in list(self._unfinished):
            self.feed(stream, "\n")

    def take(self) -> list[LogLine]:
        """Return the lines that were added since the last call."""
        lines, self._lines = self._lines, []
        return lines

    def as_streams(self) -> dict[str, str]:
        """Close the log and return all of it by stream, as a step's detail shows it."""
        self.close()
        lines = self.take()
        return {
            "stdout": "".join(f"{each.text}\n" for each in lines if each.stream != "stderr"),
            "stderr": "".join(f"{each.text}\n" for each in lines if each.stream == "stderr"),
        }

    def _add(self, stream: str, text: str) -> None:
        if self.is_cut:
            return
        encoded = text.encode(errors="replace")
        self._append(stream, encoded[: self._room].decode(errors="ignore"))
        self._room -= len(encoded) + 1
        if self._room < 0 or self._count >= limits.LOG_LINES:
            self._cut()

    def _cut(self) -> None:
        if not self.is_cut:
            self._append("system", _NOTICE)
        self.is_cut = True

    def _append(self, stream: str, text: str) -> None:
        self.first_line = self.first_line or text
        self._count += 1
        self._lines.append(LogLine(self._count, datetime.now(UTC), stream, text))
