"""Reading a database URL in libpq's form, which is how providers hand them out.

asyncpg knows only some of libpq's parameters, and sends the others to the server as settings.
"""

import re
import ssl
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlencode

from stepwell.core.errors import SetupError

# urlsplit refuses a list of hosts that has an IPv6 address in it.
_PARTS = re.compile(r"(postgres(?:ql)?://(?:[^/?]*@)?)([^/?]*)([^?]*)\??(.*)")
_UNKEPT_PROMISES = {
    "gssencmode": ("disable", "prefer"),
    "hostaddr": (),
    "require_auth": (),
    "requirepeer": (),
    "sslcertmode": ("allow",),
    "sslcrldir": (),
}
"""Parameters that guard a connection in a way that asyncpg cannot, and their harmless values."""
_WITHOUT_EFFECT = ("client_encoding", "load_balance_hosts", "sslcompression", "sslsni")
_CERTIFICATE_FILES = ("sslcert", "sslcrl", "sslkey", "sslrootcert")


@dataclass(frozen=True)
class Host:
    """A server's name or socket folder, and its port. None leaves one to PGHOST or PGPORT."""

    name: str | None
    port: int | None


@dataclass(frozen=True)
class Keepalives:
    """When the kernel probes a silent peer, and when it gives up."""

    is_on: bool
    idle_seconds: int
    interval_seconds: int
    count: int
    unacknowledged_milliseconds: int


@dataclass(frozen=True)
class DatabaseUrl:
    for_driver: str
    """The URL without its hosts, and with only the parameters that asyncpg or the server knows."""
    hosts: list[Host]
    connect_seconds: int
    """The time that each host has to answer."""
    keepalives: Keepalives
    wants_channel_binding: bool

    @classmethod
    def parse(cls, url: str) -> "DatabaseUrl":
        try:
            if not (parts := _PARTS.fullmatch(url.strip())):
                raise ValueError("It has another scheme.")
            start, authority, path, query = parts.groups()
            given = dict(parse_qsl(query, strict_parsing=True))
            hosts = _hosts(authority, given)
        except ValueError:  # Its message quotes what it could not read: often the password.
            raise SetupError(
                "STEPWELL_DATABASE_URL is not a valid URL. Write "
                "postgresql://USER:PASSWORD@HOST:PORT/DATABASE, and percent-encode the password."
            ) from None
        _drop_unsupported(given)
        wants_channel_binding = _translate_tls(given)
        given.setdefault("application_name", given.pop("fallback_application_name", "stepwell"))
        if len(hosts) > 1:
            given.setdefault("target_session_attrs", "read-write")
        connect_seconds = _take_number(given, "connect_timeout", 5)
        keepalives = Keepalives(
            is_on=given.pop("keepalives", "1") != "0",
            idle_seconds=_take_number(given, "keepalives_idle", 10),
            interval_seconds=_take_number(given, "keepalives_interval", 5),
            count=_take_number(given, "keepalives_count", 4, most=127),
            unacknowledged_milliseconds=_take_number(given, "tcp_user_timeout", 30_000, most=10**9),
        )
        for_driver = f"{start}{path}?{urlencode(given)}"
        return cls(for_driver, hosts, connect_seconds, keepalives, wants_channel_binding)


def _hosts(authority: str, given: dict[str, str]) -> list[Host]:
    """List the hosts that stand before the path, or else in the parameters `host` and `port`."""
    entries = (authority or given.get("host", "")).split(",")
    ports = given.get("port", "").split(",")
    hosts = []
    for entry, usual in zip(
        entries, ports * len(entries) if len(ports) == 1 else ports, strict=True
    ):
        name, colon, port = entry.rpartition(":")
        if not colon or entry.endswith("]") or entry.startswith("/"):
            name, port = entry, ""
        number = int(port or usual) if port or usual else None
        if number is not None and not 0 < number < 65536:
            raise ValueError("There is no such port.")
        hosts.append(Host(unquote(name).strip("[]") or None, number))
    return hosts


def _drop_unsupported(given: dict[str, str]) -> None:
    for name in _WITHOUT_EFFECT:
        given.pop(name, None)
    for name, harmless in _UNKEPT_PROMISES.items():
        if name in given and given.pop(name) not in harmless:
            raise SetupError(
                f"STEPWELL_DATABASE_URL has {name}, which Stepwell cannot keep to. "
                "Remove it, and protect the connection with sslmode=verify-full."
            )


def _translate_tls(given: dict[str, str]) -> bool:
    """Put the TLS parameters in asyncpg's terms, and tell whether channel binding is required.

    asyncpg has no channel binding. Checking the server's certificate and name keeps out the same
    attacker, who is one in the middle, so that is done instead.
    """
    binding = given.pop("channel_binding", "prefer")
    if binding not in ("disable", "prefer", "require"):
        raise SetupError(
            "STEPWELL_DATABASE_URL has a wrong channel_binding. Write disable, prefer or require."
        )
    if given.get("ssl") == "true":  # This is JDBC's spelling, which libpq takes too.
        del given["ssl"]
        given.setdefault("sslmode", "require")
    if binding == "require":
        given["sslmode"] = "verify-full"
        given.setdefault("sslrootcert", "system")
    if given.get("sslrootcert") == "system":
        # Anyone can get a certificate from a public authority, so the name must be checked too.
        paths = ssl.get_default_verify_paths()
        given.update(sslmode="verify-full", sslrootcert=paths.cafile or paths.openssl_cafile)
    for name in _CERTIFICATE_FILES:
        if name in given and not Path(given[name]).exists():
            raise SetupError(
                f"STEPWELL_DATABASE_URL needs the file {given[name]}, which does not exist. "
                f"Correct its {name}."
            )
    return binding == "require"


def _take_number(given: dict[str, str], name: str, default: int, most: int = 32_767) -> int:
    """Remove a parameter and return its value. 0 stands for the default: no wait is endless."""
    text = given.pop(name, "0")
    if not text.isdecimal() or int(text) > most:
        raise SetupError(f"STEPWELL_DATABASE_URL has a wrong {name}. Give a number up to {most}.")
    return int(text) or default
