"""The keys under a connection's `smtp`."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from stepwell.integrations._mail.message import AddressText
from stepwell.plugin import Certificate, ConnectionSettings, Host, Problem, SecretName

_PORTS = {"starttls": 587, "tls": 465, "none": 25}


class Smtp(ConnectionSettings):
    """An SMTP server, and how to sign in to it."""

    host: Host
    port: int | None = Field(None, ge=1, le=65535)
    """The port. Left out, it is 587, 465 or 25, by `security`."""
    security: Literal["starttls", "tls", "none"] = "starttls"
    """With `starttls`, nothing is sent to a server that does not offer it."""
    ca_certificate: Certificate | None = None
    """A CA certificate in PEM form, for a server that no public authority vouches for."""
    sender: AddressText = Field(alias="from")
    username: str | None = None
    password_secret: SecretName | None = None

    @property
    def port_number(self) -> int:
        return self.port or _PORTS[self.security]

    def problems(self) -> Iterator[Problem]:
        if bool(self.username) != bool(self.password_secret):
            yield Problem((), 'give both "username" and "passwordSecret", or neither.')
