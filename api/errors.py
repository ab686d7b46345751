"""Answering every error with an RFC 9457 problem document."""

from collections.abc import Sequence
from dataclasses import replace
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from stepwell.api.responses import answer
from stepwell.core import errors
from stepwell.core.errors import Problem, Refusal
from stepwell.core.model import explain
from stepwell.core.view import ProblemView, View

_STATUSES: dict[type[Refusal], int] = {
    errors.Malformed: 400,
    errors.Unauthenticated: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.TooLarge: 413,
    errors.OutOfRange: 416,
    errors.Invalid: 422,
    errors.Throttled: 429,
    errors.Unavailable: 503,
}


class ProblemDocument(View):
    type: str = "about:blank"
    title: str
    status: int
    code: str
    detail: str
    errors: list[ProblemView]


def _problem(status: int, code: str, detail: str, problems: Sequence[Problem] = ()) -> Response:
    document = ProblemDocument(
        title=HTTPStatus(status).phrase,
        status=status,
        code=code,
        detail=detail,
        errors=[ProblemView.at(problem) for problem in problems],
    )
    return answer(document, status, "application/problem+json")


def refusal_response(refusal: Refusal) -> Response:
    status = next(status for kind, status in _STATUSES.items() if isinstance(refusal, kind))
    response = _problem(status, refusal.code, str(refusal), refusal.problems)
    if isinstance(refusal, errors.Unauthenticated):
        response.headers["WWW-Authenticate"] = "Bearer"
    if isinstance(refusal, errors.Throttled):
        response.headers["Retry-After"] = str(refusal.seconds)
    return response


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(Refusal)
    async def refused(_request: Request, refusal: Refusal) -> Response:
        return refusal_response(refusal)

    @app.exception_handler(RequestValidationError)
    async def invalid(_request: Request, error: RequestValidationError) -> Response:
        problems = [
            replace(each, location=each.location[1:]) if each.location[0] == "body" else each
            for each in map(explain, error.errors())
        ]
        return refusal_response(
            errors.Invalid(" ".join(each.message for each in problems), problems)
        )

    @app.exception_handler(HTTPException)
    async def unroutable(_request: Request, error: HTTPException) -> Response:
        code = HTTPStatus(error.status_code).name.lower()
        response = _problem(
            error.status_code, code, f"{error.detail}. The routes are in /openapi.json."
        )
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(Exception)
    async def broken(_request: Request, _error: Exception) -> Response:
        return _problem(500, "internal_error", "Stepwell failed. See the API's log.")
