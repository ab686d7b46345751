"""The cookies of a browser that has signed in."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from fastapi import Request, Response

from stepwell.adapters.settings import Settings


@dataclass(frozen=True)
class Cookie:
    purpose: str

    def read(self, request: Request) -> str:
        return request.cookies.get(self._name(_settings(request)), "")

    def write(self, request: Request, response: Response, value: str, seconds: float) -> None:
        settings = _settings(request)
        response.set_cookie(
            self._name(settings),
            value,
            max_age=int(seconds),
            secure=_has_tls(settings),
            httponly=True,
            samesite="strict",
        )

    def _name(self, settings: Settings) -> str:
        """Return the cookie's name, which holds the port.

        Browsers share cookies among a host's ports, where two local stacks would clash.
        """
        port = urlsplit(settings.public_url).port
        prefix = "__Host-" if _has_tls(settings) else ""
        return f"{prefix}stepwell-{self.purpose}{f'-{port}' if port else ''}"


def _settings(request: Request) -> Settings:
    settings: Settings = request.app.state.backend.settings
    return settings


def _has_tls(settings: Settings) -> bool:
    return urlsplit(settings.public_url).scheme == "https"


SESSION = Cookie("session")
MARK = Cookie("mark")
"""This cookie outlives the session, and tells a user's own browser from a stranger's."""
