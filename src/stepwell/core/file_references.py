"""File references: what steps pass to each other in place of a file's content."""

from contextlib import suppress
from dataclasses import dataclass
from uuid import UUID

from stepwell.core.errors import Forbidden, Invalid
from stepwell.core.jsonvalue import Json, describe

_KEYS = frozenset({"fileId", "name", "size", "mime"})


def file_reference(id_: UUID, name: str, size: int, mime: str) -> dict[str, Json]:
    return {"fileId": str(id_), "name": name, "size": size, "mime": mime}


def is_file_reference(value: Json) -> bool:
    """Say whether a value has the shape of a reference. Only its use shows if the file exists."""
    return isinstance(value, dict) and value.keys() >= _KEYS


@dataclass(frozen=True)
class ClaimedFile:
    """The file that a reference claims to stand for.

    Anyone can write a reference, so its name is only for messages.
    """

    id: UUID | None
    name: str

    @classmethod
    def of(cls, reference: Json) -> "ClaimedFile":
        """Read a reference, or a list of just one, such as a step's whole output."""
        match reference:
            case [dict(given)] | dict(given):
                id_ = None
                with suppress(ValueError):
                    id_ = UUID(str(given.get("fileId")))
                return cls(id_, str(given.get("name") or id_ or "a file with no name"))
            case list():
                raise Invalid(f"One file is needed, and this is a list of {len(reference)}.")
            case _:
                raise Invalid(
                    f"A file reference is needed, not {describe(reference)}. Use a whole variable "
                    "that holds one, such as {{steps.ID.output[0]}}."
                )

    def refusal(self) -> Forbidden:
        """Return the refusal, which is the same if the file is another's, is gone or never was."""
        return Forbidden(f"No access to '{self.name}'.")
