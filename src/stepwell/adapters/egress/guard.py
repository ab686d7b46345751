"""Resolving a host once, so that the address that was checked is the one connected to."""

import asyncio
import socket
from contextlib import ExitStack, suppress
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from aiohttp import ThreadedResolver
from aiohttp.abc import ResolveResult

from stepwell.adapters.egress.policy import EgressPolicy, LocalServers


class EgressRefused(Exception):
    def __init__(self) -> None:
        super().__init__(
            "the address is private or denied. "
            "An operator can allow a private one in STEPWELL_EGRESS_ALLOW"
        )


class Guard(ThreadedResolver):
    """A DNS resolver that gives only the addresses which the egress policy permits."""

    def __init__(self, policy: EgressPolicy, local_servers: LocalServers | None = None) -> None:
        super().__init__()
        self._policy = policy
        self._local_servers = local_servers
        self._cached_verdict = lru_cache(maxsize=1024)(self._verdict)

    def _permits(self, host: str, port: int, address: str) -> bool:
        if not self._cached_verdict(host, port, address):
            return False
        return not (self._local_servers and self._local_servers.include(port, ip_address(address)))

    def _verdict(self, host: str, port: int, address: str) -> bool:
        try:
            return self._policy.permits(host, port, ip_address(address))
        except ValueError:
            return False

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        """Return the host's permitted addresses. Raises EgressRefused if there are none."""
        found = await super().resolve(host, port, family)
        permitted = [each for each in found if self._permits(host, port, each["host"])]
        if not permitted:
            raise EgressRefused
        return permitted

    async def connect(
        self, host: str, port: int
    ) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        """Open streams to a permitted address of the host. Raises EgressRefused or OSError."""
        return await asyncio.open_connection(sock=await self.open_socket(host, port))

    async def open_socket(self, host: str, port: int) -> socket.socket:
        """Open a socket to a permitted address of the host. Raises EgressRefused or OSError."""
        *others, last = await self.resolve(host, port)
        for address in others:
            with suppress(OSError):
                return await asyncio.wait_for(_connected(address), 5)
        return await _connected(last)

    def check_literal(self, host: str, port: int) -> None:
        """Raise EgressRefused if the host is itself an address that is not permitted.

        aiohttp asks no resolver about a host that looks like an address, as 2130706433 does.
        """
        is_literal = ":" in host or host.replace(".", "").isdigit()
        if is_literal and not self._permits(host, port, host):
            raise EgressRefused


async def _connected(address: ResolveResult) -> socket.socket:
    with ExitStack() as unless_connected:
        opened = unless_connected.enter_context(socket.socket(address["family"]))
        opened.setblocking(False)
        await asyncio.get_running_loop().sock_connect(opened, (address["host"], address["port"]))
        unless_connected.pop_all()
    return opened


async def every_address_of(server: str, usual_port: int) -> list[str]:
    """Resolve `host[:port]` to all its present addresses, in the form that EgressPolicy takes."""
    with suppress(OSError, ValueError):
        url = urlsplit(f"//{server.rpartition('/')[2]}")
        found = await asyncio.get_running_loop().getaddrinfo(
            url.hostname or "localhost", url.port or usual_port
        )
        return [f"[{address!s}]:{port!s}" for *_, (address, port, *_) in found]
    return []
