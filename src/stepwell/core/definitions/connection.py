"""How to sign in to another service, and where that may be used."""

import hashlib
from collections.abc import Iterator
from functools import cache, cached_property
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    GetJsonSchemaHandler,
    ValidationError,
)
from pydantic_core.core_schema import CoreSchema, nullable_schema

from stepwell.core.access import Kind
from stepwell.core.base_definition import BaseDefinition
from stepwell.core.errors import Location, Problem
from stepwell.core.integrations.discovery import registry
from stepwell.core.integrations.fields import Host, SecretName
from stepwell.core.integrations.manifest import ConnectionSettings, OAuthPreset
from stepwell.core.jsonvalue import Json, describe, encode
from stepwell.core.model import Model, problems_in
from stepwell.core.phrases import either, suggest
from stepwell.core.rate_limit import RateLimit
from stepwell.core.tools.marks import FieldKind, Marks

_HTTP_KEYS = ("apiKey", "basic", "oauth2")
_PORTS = {"http": 80, "https": 443}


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


WebAddress = Annotated[str, AfterValidator(_check_address)]
BaseUrl = Annotated[WebAddress, AfterValidator(_check_base)]
Text = Annotated[str, Field(pattern=r"^[ -~]*$")]


class ApiKey(Model):
    """An API key. With neither `header` nor `query`, it is sent as `Authorization: Bearer KEY`."""

    secret: SecretName
    """The name of the secret that holds the key."""
    header: str | None = Field(None, pattern=r"^[A-Za-z0-9_-]+$")
    query: str | None = Field(None, min_length=1)
    prefix: Text | None = None
    """What goes before the key in the header, such as "Token "."""


class Basic(Model):
    username: str = Field("", pattern=r"^[^:]*$")
    username_secret: SecretName | None = None
    """The secret to send in place of `username`, for services that take a key there."""
    password_secret: SecretName | None = None


def _list_presets(schema: dict[str, Json]) -> None:
    schema["anyOf"][0]["enum"] = list(registry().presets)


class OAuth2(Model):
    """The authorization-code flow, with PKCE."""

    preset: str | None = Field(None, json_schema_extra=_list_presets)
    """A well-known service, whose addresses and scopes are then filled in."""
    client_id: str = Field(min_length=1)
    client_secret: SecretName | None = None
    """The name of the secret that holds the client secret."""
    client_auth: Literal["body", "basic"] = "body"
    """How the token endpoint wants the client's id and secret."""
    authorize_url: WebAddress | None = None
    token_url: WebAddress | None = None
    scopes: list[str] | None = None
    parameters: dict[str, str] = {}
    """More parameters for the query of `authorizeUrl`."""

    @cached_property
    def settings(self) -> OAuthPreset:
        """Return what is written here, with the preset's values for the rest."""
        preset = registry().presets.get(self.preset or "", OAuthPreset())
        return OAuthPreset(
            base_url=preset.base_url,
            authorize_url=self.authorize_url or preset.authorize_url,
            token_url=self.token_url or preset.token_url,
            scopes=list(preset.scopes if self.scopes is None else self.scopes),
            parameters={**preset.parameters, **self.parameters},
        )


@cache
def _marks_of(model: type[Model]) -> Marks:
    return Marks(model.model_json_schema())


class Connection(BaseDefinition):
    """A service's address, rate limit and credentials, which tools use and users do not see."""

    # Integrations add keys. `problems` checks them, and not the model, so that a stored
    # connection still loads after its integration has changed or been removed.
    model_config = ConfigDict(extra="allow")

    resource_kind = Kind.CONNECTION

    kind: Literal["Connection"]
    base_url: BaseUrl | None = None
    """The service's address. The credentials go only to its scheme, host and port."""
    hosts: list[Host] = []
    """Other hosts that the credentials may go to, over HTTPS."""
    api_key: ApiKey | None = None
    basic: Basic | None = None
    oauth2: OAuth2 | None = Field(None, alias="oauth2")
    rate_limit: RateLimit | None = None

    @classmethod
    def __get_pydantic_json_schema__(
        cls, core_schema: CoreSchema, handler: GetJsonSchemaHandler
    ) -> dict[str, Json]:
        reference = handler(core_schema)
        schema = handler.resolve_ref_schema(reference)
        kinds = registry().connections
        for key, model in kinds.items():
            optional = handler(nullable_schema(model.__pydantic_core_schema__))
            schema["properties"][key] = {**optional, "default": None}
        schema |= {"additionalProperties": False, "x-alternatives": [*_HTTP_KEYS, *kinds]}
        schema["x-no-alternative"] = "No credentials"
        return reference

    @property
    def _added(self) -> dict[str, Json]:
        """The keys that only an integration can make sense of."""
        return {key: each for key, each in (self.model_extra or {}).items() if each is not None}

    @property
    def protocol(self) -> str:
        """Either `http` or the key of the connection's kind, as in a tool's `connection_need`."""
        return next(iter(self._added), "http")

    @cached_property
    def settings(self) -> ConnectionSettings | None:
        """Return what is under the key of an integration's kind, if that is there and valid."""
        if not (model := registry().connections.get(self.protocol)):
            return None
        try:
            return model.model_validate(self._added[self.protocol])
        except ValidationError:
            return None

    def as_written(self) -> dict[str, Json]:
        in_order = {self.protocol: self.settings.as_written()} if self.settings else {}
        return super().as_written() | in_order

    def problems(self) -> Iterator[Problem]:
        if unreadable := list(self.integration_problems()):
            yield from unreadable
            return
        if sum(map(bool, (self.api_key, self.basic, self.oauth2))) + len(self._added) > 1:
            keys = either([*_HTTP_KEYS, *registry().connections])
            yield Problem((), f"a connection has at most one of {keys}.")
        elif self.settings:
            if self.base_url or self.hosts:
                message = f'a connection with "{self.protocol}" takes no "baseUrl" or "hosts".'
                yield Problem((self.protocol,), message)
            yield from (each.under(self.protocol) for each in self.settings.problems())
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

    def integration_problems(self) -> Iterator[Problem]:
        """Yield what the integrations that are installed here do not know, or do not accept."""
        found = registry()
        for key, given in (self.model_extra or {}).items():
            if key not in found.connections:
                known = [each.alias or name for name, each in type(self).model_fields.items()]
                advice = suggest(key, [*known, *found.connections])
                yield Problem((key,), f'unknown key "{key}".{advice}{found.caveat}')
            elif not isinstance(given, dict | None):
                yield Problem((key,), f'"{key}" must be an object, not {describe(given)}.')
            elif given is not None:
                try:
                    found.connections[key].model_validate(given)
                except ValidationError as error:
                    yield from (each.under(key) for each in problems_in(error))
        preset = self.oauth2.preset if self.oauth2 else None
        if preset is not None and preset not in found.presets:
            advice = suggest(preset, found.presets) + found.caveat
            yield Problem(("oauth2", "preset"), f'"preset" cannot be "{preset[:80]}".{advice}')

    @cached_property
    def unusable_because(self) -> str | None:
        """Say why a stored connection cannot be used with the integrations that are installed."""
        if not (problem := next(self.integration_problems(), None)):
            return None
        return (
            f'The connection "{self.name}" needs an integration that is missing here, or has '
            f"changed: {problem.message}"
        )

    @property
    def base(self) -> str:
        preset = self.oauth2.settings.base_url if self.oauth2 else ""
        return (self.base_url or preset).rstrip("/")

    @property
    def secret_names(self) -> dict[Location, str]:
        parts = {"apiKey": self.api_key, "basic": self.basic, "oauth2": self.oauth2}
        return {
            (key, *location): name
            for key, part in {**parts, self.protocol: self.settings}.items()
            if part
            for location, kind, name in _marks_of(type(part)).among(part.model_dump(by_alias=True))
            if kind is FieldKind.SECRET and name
        }

    @property
    def terms(self) -> bytes:
        """Digest what a person agrees to in connecting it. Their tokens end when that changes."""
        assert self.oauth2
        settings = self.oauth2.settings
        agreed = [self.base, self.hosts, self.oauth2.client_id, settings.token_url, settings.scopes]
        return hashlib.sha256(encode(agreed)).digest()

    def covers(self, scheme: str, host: str, port: int | None) -> bool:
        """Say whether its credentials may be sent in an HTTP request to this origin."""
        if not self.base:
            return False
        base = urlsplit(self.base)
        origins = [("https", each.lower(), 443) for each in self.hosts]
        origins.append((base.scheme, str(base.hostname), base.port or _PORTS[base.scheme]))
        return (scheme, host.lower(), port or _PORTS.get(scheme)) in origins
