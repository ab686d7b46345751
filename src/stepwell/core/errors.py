"""Everything that can go wrong, by who must act on it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, ClassVar
from uuid import UUID

Location = tuple[str | int, ...]


@dataclass(frozen=True)
class Problem:
    """A mistake in a document, at the keys and indexes that lead to it."""

    location: Location
    message: str
    is_warning: bool = False

    def under(self, *prefix: str | int) -> "Problem":
        return replace(self, location=(*prefix, *self.location))


@dataclass(frozen=True)
class ErrorInfo:
    """Why an execution or a step failed, as its record keeps it."""

    code: str
    message: str

    def as_json(self) -> dict[str, str]:
        return {"code": self.code, "message": self.message}

    @classmethod
    def from_json(cls, stored: Mapping[str, str]) -> "ErrorInfo":
        return cls(stored["code"], stored["message"])


class Refusal(Exception):
    """A request that was not carried out. The message is for the caller."""

    code: ClassVar[str]

    def __init__(self, message: str, problems: Sequence[Problem] = ()) -> None:
        super().__init__(message)
        self.problems = problems


class Malformed(Refusal):
    code = "malformed"


class Invalid(Refusal):
    code = "invalid"


class TooLarge(Refusal):
    code = "too_large"


class Unauthenticated(Refusal):
    code = "unauthenticated"


class Forbidden(Refusal):
    code = "forbidden"


class NotFound(Refusal):
    code = "not_found"


class OutOfRange(Refusal):
    code = "out_of_range"


class Conflict(Refusal):
    code = "conflict"


class Purged(Conflict):
    """A start was repeated after the execution that it first made had been purged."""

    def __init__(self, message: str, id_: UUID, status: str) -> None:
        super().__init__(message)
        self.id = id_
        self.status = status


class Throttled(Refusal):
    code = "throttled"

    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = math.ceil(seconds)
        """The seconds after which the request may be tried again."""


class Unavailable(Refusal):
    """A service that Stepwell needs is down. The same request may succeed later."""

    code = "unavailable"


class SetupError(Exception):
    """The installation needs its operator. The message says what to do."""


INTERRUPTED = "interrupted"
"""The code of a failure after which an effect that must not repeat may have happened."""
WORKER_LOST = "worker_lost"
"""The code of work whose worker ended under it."""
BLOCKING = ("budget_spent", "no_model", "model_unavailable", "model_denied", "agent_barred")
"""The codes of failures that are no fault of the item at hand, and that the next would meet too."""
PASSED_ON = (INTERRUPTED, *BLOCKING)
"""The codes that a step takes over from a failed step that it holds or calls."""


class Failure(Exception):
    """A step or a job failed for a reason that its author can act on."""

    def __init__(
        self,
        code: str,
        message: str,
        *,
        output: Sequence[Any] = (),
        is_permanent: bool = False,
        retry_after: float = 0,
    ) -> None:
        super().__init__(message)
        self.code = code
        self.output = output
        self.is_permanent = is_permanent
        self.retry_after = retry_after
        """The seconds for which the other side has asked to be left alone."""
        self.is_excused = False
        """Whether a service only turned this try away to slow down a run that is getting on."""

    def as_json(self) -> dict[str, str]:
        return {"code": self.code, "message": str(self)}


@contextmanager
def refusals_as_failures() -> Iterator[None]:
    """Turn what a service refuses to a step or to code into a failure of that work."""
    try:
        yield
    except Unavailable:
        raise
    except Refusal as refusal:
        code = "no_access" if isinstance(refusal, Forbidden) else refusal.code
        raise Failure(code, str(refusal)) from None


class ClaimLost(Exception):
    """This work belongs to another worker now, or its execution was closed."""


def note_step(error: Exception, address: str) -> None:
    """Note on an exception the step in which it arose, unless a step inside that one is noted."""
    vars(error).setdefault("step_address", address)


def noted_step(error: Exception) -> str | None:
    return vars(error).get("step_address")
