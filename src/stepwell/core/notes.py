"""What a step has to say besides its output."""

from stepwell.core.jsonvalue import Json

_MOST_WARNINGS = 50
_OVERFLOW = "There were more warnings than are kept."


class Notes:
    """A step's warnings and detail, kept apart from its result so that a failure keeps them."""

    def __init__(self) -> None:
        self.detail: dict[str, Json] = {}
        self.warnings: list[str] = []
        self.counts: dict[str, int] = {}
        """The part of the detail that says how far a loop has got, which is shown as it runs."""

    def count(self, **counts: int) -> None:
        self.counts.update(counts)
        self.detail.update(counts)

    def warn(self, message: str) -> None:
        if len(self.warnings) >= _MOST_WARNINGS:
            message = _OVERFLOW
        if message not in self.warnings:
            self.warnings.append(message)
