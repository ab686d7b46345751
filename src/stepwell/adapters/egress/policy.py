"""The policy on which addresses outbound requests may reach."""

import re
from contextlib import suppress
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_network
from pathlib import Path

from stepwell.core.errors import SetupError

_NAT64 = IPv6Network("64:ff9b::/96")
_GLOBAL_UNICAST = IPv6Network("2000::/3")
_HOST_AND_PORT = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::([0-9]{1,5}))?")


def _unwrapped(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    """Return the IPv4 address that an IPv6 one merely carries, or else the address itself."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address) and address not in _GLOBAL_UNICAST:
        return False
    return address.is_global and not address.is_multicast


class _Destinations:
    def __init__(self, listed: str, setting: str) -> None:
        self._networks: list[IPv4Network | IPv6Network] = []
        self._hosts: set[tuple[str, int | None]] = set()
        for entry in filter(None, map(str.strip, listed.lower().split(","))):
            with suppress(ValueError):
                self._networks.append(ip_network(entry, strict=False))
                continue
            if not (match := _HOST_AND_PORT.fullmatch(entry)):
                raise SetupError(f'{setting}: "{entry}" is not a host, host:port or CIDR range.')
            self._hosts.add((match[1] or match[2], int(match[3]) if match[3] else None))

    def cover(self, host: str, port: int, address: IPv4Address | IPv6Address) -> bool:
        names = (host.lower().rstrip("."), str(address))
        return any(address in network for network in self._networks) or any(
            (name, listed) in self._hosts for name in names for listed in (port, None)
        )


class EgressPolicy:
    def __init__(self, allowed: str, denied: str = "") -> None:
        """Take two comma lists of hosts, host:port pairs and CIDR ranges. Denial wins."""
        self._allowed = _Destinations(allowed, "STEPWELL_EGRESS_ALLOW")
        self._denied = _Destinations(denied, "STEPWELL_EGRESS_DENY")

    def permits(self, host: str, port: int, address: IPv4Address | IPv6Address) -> bool:
        """Tell whether a connection may be made to `address`, which `host` resolved to."""
        address = _unwrapped(address)
        # The unspecified address is another way to say "this machine".
        if address.is_unspecified or self._denied.cover(host, port, address):
            return False
        return _is_public(address) or self._allowed.cover(host, port, address)


class LocalServers:
    """The addresses of the local stack's servers, read again whenever the stack rewrites them.

    Temporal picks new ports for its inner services each time that it starts.
    """

    def __init__(self, file: Path) -> None:
        self._file = file
        self._written_at: int | None = None
        try:
            self._refresh()
        except OSError as error:
            raise SetupError(f"Cannot read STEPWELL_LOCAL_SERVERS_FILE: {error}") from None

    def include(self, port: int, address: IPv4Address | IPv6Address) -> bool:
        with suppress(OSError):  # What was last read stays denied.
            self._refresh()
        return self._listed.cover("", port, _unwrapped(address))

    def _refresh(self) -> None:
        if (written_at := self._file.stat().st_mtime_ns) != self._written_at:
            self._listed = _Destinations(self._file.read_text(), str(self._file))
            self._written_at = written_at
