"""How to sign in to another service, and where that may be used."""

import hashlib
import ssl
from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Literal, NamedTuple
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from stepwell.core.access import Kind
from stepwell.core.base_definition import BaseDefinition, Name
from stepwell.core.errors import Location, Problem
from stepwell.core.jsonvalue import encode
from stepwell.core.model import Model
from stepwell.core.phrases import either
from stepwell.core.tools.base import ConnectionSort
from stepwell.core.tools.mail import AddressText

_TYPES = ("apiKey", "basic", "oauth2", "smtp")
_PORTS = {"http": 80, "https": 443, "starttls": 587, "tls": 465, "none": 25}


def _check_address(url: str) -> str:
    parts = urlsplit(url)
    is_sound = url.isascii() and url.isprintable() and not set(url) & set(" \\{#")
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("this must begin with http:// or https:// and a host.")
    if "@" in parts.netloc or not is_sound:
        raise ValueError("this must be a plain ASCII URL, with no password, variable or space.")
    return url


def _check_base(url: str) -> str:
    if "?" in url:
        raise ValueError("a base URL has no query.")
    return url


def _check_certificate(pem: str) -> str:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem)
    except (ssl.SSLError, TypeError):
        raise ValueError("this must be a certificate in PEM form.") from None
    return pem


WebAddress = Annotated[str, AfterValidator(_check_address)]
BaseUrl = Annotated[WebAddress, AfterValidator(_check_base)]
Host = Annotated[str, Field(pattern=r"^[A-Za-z0-9.-]+$|^[0-9a-fA-F:]+$", max_length=253)]
Text = Annotated[str, Field(pattern=r"^[ -~]*$")]


class ApiKey(Model):
    """With neither `header` nor `query`, it is sent as `Authorization: Bearer KEY`."""

    secret: Name
    """The name of the secret that holds the key."""
    header: str | None = Field(None, pattern=r"^[A-Za-z0-9_-]+$")
    query: str | None = Field(None, min_length=1)
    prefix: Text | None = None
    """What goes before the key in the header, such as "Token "."""


class Basic(Model):
    username: str = Field("", pattern=r"^[^:]*$")
    username_secret: Name | None = None
    """In place of `username`, for services that take a key there."""
    password_secret: Name | None = None


class Preset(NamedTuple):
    base_url: str
    authorize_url: str
    token_url: str
    scopes: list[str]
    parameters: dict[str, str]


_PRESETS = {
    "google": Preset(
        "https://gmail.googleapis.com",
        "https://accounts.google.com/o/oauth2/v2/auth",
        "https://oauth2.googleapis.com/token",
        ["https://www.googleapis.com/auth/gmail.send"],
        {"access_type": "offline", "prompt": "consent"},  # Or there is no refresh token.
    ),
    "microsoft": Preset(
        "https://graph.microsoft.com/v1.0",
        "https://login.microsoftonline.com/common/oauth2/v2.0/authorize",
        "https://login.microsoftonline.com/common/oauth2/v2.0/token",
        ["https://graph.microsoft.com/Mail.Send", "offline_access"],
        {},
    ),
}


class OAuth2(Model):
    """The authorization-code flow, with PKCE."""

    preset: Literal["google", "microsoft"] | None = None
    """It gives the addresses, and the scopes for sending mail."""
    client_id: str = Field(min_length=1)
    client_secret: Name | None = None
    """The name of the secret that holds it."""
    client_auth: Literal["body", "basic"] = "body"
    """How the token endpoint wants the client's id and secret."""
    authorize_url: WebAddress | None = None
    token_url: WebAddress | None = None
    scopes: list[str] | None = None
    parameters: dict[str, str] = {}
    """More for the query of `authorizeUrl`."""

    @cached_property
    def settings(self) -> Preset:
        """What is written here, over the preset."""
        preset = _PRESETS.get(self.preset or "", Preset("", "", "", [], {}))
        return Preset(
            preset.base_url,
            self.authorize_url or preset.authorize_url,
            self.token_url or preset.token_url,
            preset.scopes if self.scopes is None else self.scopes,
            preset.parameters | self.parameters,
        )


class Smtp(Model):
    host: Host
    port: int | None = Field(None, ge=1, le=65535)
    """Left out, it is 587, 465 or 25, by `security`."""
    security: Literal["starttls", "tls", "none"] = "starttls"
    """With `starttls`, nothing is sent to a server that does not offer it."""
    ca_certificate: (
        Annotated[str, Field(min_length=1), AfterValidator(_check_certificate)] | None
    ) = None
    """In PEM form, for a server whose certificate no public authority signed."""
    sender: AddressText = Field(alias="from")
    username: str | None = None
    password_secret: Name | None = None

    @property
    def port_number(self) -> int:
        return self.port or _PORTS[self.security]


class Connection(BaseDefinition):
    """Credentials that tools use without their users seeing them. They are its owner's secrets."""

    resource_kind = Kind.CONNECTION

    kind: Literal["Connection"]
    base_url: BaseUrl | None = None
    """The credentials go only to its scheme, host and port."""
    hosts: list[Host] = []
    """Other hosts that they may go to, over HTTPS."""
    api_key: ApiKey | None = None
    basic: Basic | None = None
    oauth2: OAuth2 | None = Field(None, alias="oauth2")
    smtp: Smtp | None = None

    def problems(self) -> Iterator[Problem]:
        if sum(map(bool, (self.api_key, self.basic, self.oauth2, self.smtp))) != 1:
            yield Problem((), f"a connection has exactly one of {either(_TYPES)}.")
        elif self.smtp:
            if self.base_url or self.hosts:
                yield Problem(("smtp",), 'an SMTP connection takes no "baseUrl" or "hosts".')
            if bool(self.smtp.username) != bool(self.smtp.password_secret):
                yield Problem(("smtp",), 'give both "username" and "passwordSecret", or neither.')
        elif not self.base:
            yield Problem((), '"baseUrl" is required: the credentials go nowhere else.')
        if self.api_key and self.api_key.query and (self.api_key.header or self.api_key.prefix):
            yield Problem(("apiKey",), 'a key in the "query" has no "header" or "prefix".')
        if self.basic and not self.secret_names:
            yield Problem(("basic",), '"passwordSecret" or "usernameSecret" is required.')
        if (oauth := self.oauth2) and not (
            oauth.settings.authorize_url and oauth.settings.token_url
        ):
            yield Problem(("oauth2",), 'give "authorizeUrl" and "tokenUrl", or a "preset".')

    @property
    def sort(self) -> ConnectionSort:
        return "smtp" if self.smtp else "http"

    @property
    def base(self) -> str:
        preset = self.oauth2.settings.base_url if self.oauth2 else ""
        return (self.base_url or preset).rstrip("/")

    @property
    def secret_names(self) -> dict[Location, str]:
        named: dict[Location, str | None] = {
            ("apiKey", "secret"): self.api_key.secret if self.api_key else None,
            ("basic", "usernameSecret"): self.basic.username_secret if self.basic else None,
            ("basic", "passwordSecret"): self.basic.password_secret if self.basic else None,
            ("oauth2", "clientSecret"): self.oauth2.client_secret if self.oauth2 else None,
            ("smtp", "passwordSecret"): self.smtp.password_secret if self.smtp else None,
        }
        return {location: name for location, name in named.items() if name}

    @property
    def terms(self) -> bytes:
        """What a person agreed to in connecting it. Their tokens do not outlive a change to it."""
        assert self.oauth2
        settings = self.oauth2.settings
        agreed = [self.base, self.hosts, self.oauth2.client_id, settings.token_url, settings.scopes]
        return hashlib.sha256(encode(agreed)).digest()

    def covers(self, scheme: str, host: str, port: int | None) -> bool:
        if self.smtp:
            return False
        base = urlsplit(self.base)
        origins = [("https", each.lower(), 443) for each in self.hosts]
        origins.append((base.scheme, str(base.hostname), base.port or _PORTS[base.scheme]))
        return (scheme, host.lower(), port or _PORTS.get(scheme)) in origins
