"""The errors that a call to the server can raise."""

from dataclasses import dataclass

from stepwell.core.jsonvalue import Json


class StepwellError(Exception):
    """The base class of every error that a call to the server can raise."""


class Unreachable(StepwellError):
    """No answer came, or none from Stepwell. What was asked may have been done all the same."""


@dataclass(frozen=True)
class Mistake:
    location: list[str | int]
    """The keys and indexes that lead to the mistake in the request."""
    message: str


class ApiError(StepwellError):
    """The server refused, with this problem document."""

    def __init__(self, problem: dict[str, Json], retry_after: float | None = None) -> None:
        super().__init__(problem, retry_after)
        self.problem = problem
        self.status: int = problem["status"]
        self.code: str = problem["code"]
        self.mistakes = [Mistake(each["location"], each["message"]) for each in problem["errors"]]
        self.retry_after = retry_after
        """The seconds for which the server has asked to be left alone."""

    def __str__(self) -> str:
        return str(self.problem["detail"])


class Invalid(ApiError):
    """The request is malformed, is too large, or breaks a rule."""


class Unauthenticated(ApiError):
    """The API key is unknown, revoked or expired."""


class Forbidden(ApiError):
    """The account lacks a role or a grant."""


class NotFound(ApiError):
    """Nothing has that name or id."""


class Conflict(ApiError):
    """The record's state rules out the request, or its idempotency key was used for another."""


class Throttled(ApiError):
    """There were too many requests. `retry_after` says how long to wait."""


class Unavailable(ApiError):
    """A service that Stepwell needs is down."""


BY_STATUS: dict[int, type[ApiError]] = {
    400: Invalid,
    401: Unauthenticated,
    403: Forbidden,
    404: NotFound,
    409: Conflict,
    413: Invalid,
    422: Invalid,
    429: Throttled,
    503: Unavailable,
}
