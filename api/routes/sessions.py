"""Routes for signing in and out, passwords and sign-in links."""

from typing import Annotated, Self

from fastapi import Request, Response
from pydantic import Field, model_validator

from stepwell.api import cookies
from stepwell.api.bodies import router_for
from stepwell.api.parameters import Caller, Services
from stepwell.api.responses import answer
from stepwell.core.base_definition import Name
from stepwell.core.errors import Forbidden
from stepwell.core.model import Model
from stepwell.resources.sessions import passwords, service, throttle
from stepwell.resources.sessions.service import Session, SignInLink
from stepwell.resources.sessions.throttle import Visitor
from stepwell.resources.sessions.views import SessionView, session_view

router = router_for("Sessions")

_Credential = Annotated[str, Field(max_length=passwords.LONGEST)]

_MARK_SECONDS = 365 * 86400


class SignIn(Model):
    name: _Credential | None = None
    password: _Credential | None = None
    token: _Credential | None = None
    """The token of a sign-in link, instead of a name and a password."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if {key for key, value in self if value is not None} in ({"name", "password"}, {"token"}):
            return self
        raise ValueError('give "name" and "password", or else "token".')


class PasswordRequest(Model):
    password: _Credential
    current_password: _Credential | None = None
    """The password that is replaced. Only an instance administrator may leave it out."""


def _visitor(request: Request) -> Visitor:
    return Visitor(request.client.host if request.client else "", cookies.MARK.read(request))


def _session(request: Request) -> Session:
    if not isinstance(request.auth, Session):
        raise Forbidden("An API key has no session. Its account is at /v1/me.")
    return request.auth


@router.post("/session", response_model=SessionView)
async def sign_in(backend: Services, request: Request, body: SignIn) -> Response:
    """Sign in, and set the session's cookie."""
    visitor, mark = _visitor(request), None
    if body.token is not None:
        session = await service.sign_in_by_link(backend, body.token, visitor)
    else:
        session, mark = await service.sign_in(
            backend, body.name or "", body.password or "", visitor
        )
    response = answer(await session_view(backend, session))
    cookies.SESSION.write(request, response, session.token, backend.settings.session_seconds)
    if mark:
        cookies.MARK.write(request, response, mark, _MARK_SECONDS)
    return response


@router.get("/session", response_model=SessionView)
async def get_session(backend: Services, _caller: Caller, request: Request) -> Response:
    return answer(await session_view(backend, _session(request)))


@router.delete("/session", status_code=204)
async def sign_out(backend: Services, _caller: Caller, request: Request) -> Response:
    await service.sign_out(backend, _session(request))
    response = Response(status_code=204)
    cookies.SESSION.write(request, response, "", 0)
    return response


@router.put("/accounts/{name}/password", status_code=204)
async def set_password(
    backend: Services, caller: Caller, request: Request, name: Name, body: PasswordRequest
) -> Response:
    """Set a user's password, and end their other sessions."""
    token = request.auth.token if request.auth else ""
    hash_ = await passwords.put(
        backend, caller, name, body.password, body.current_password, _visitor(request), token
    )
    response = Response(status_code=204)
    if token and name == caller.name:
        cookies.MARK.write(request, response, throttle.mark_for(hash_), _MARK_SECONDS)
    return response


@router.post("/accounts/{name}/sign-in-links", response_model=SignInLink, status_code=201)
async def create_sign_in_link(backend: Services, caller: Caller, name: Name) -> Response:
    return answer(await service.create_link(backend, caller, name), 201)
