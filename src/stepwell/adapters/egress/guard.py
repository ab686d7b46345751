"""Resolving a host once, so that the address that was checked is the one connected to."""

import socket
from ipaddress import ip_address

from aiohttp import ThreadedResolver
from aiohttp.abc import ResolveResult

from stepwell.adapters.egress.policy import EgressPolicy


class EgressRefused(Exception):
    def __init__(self) -> None:
        super().__init__(
            "the address is private, loopback or link-local. "
            "An operator can allow it in STEPWELL_EGRESS_ALLOW"
        )


class Guard(ThreadedResolver):
    def __init__(self, policy: EgressPolicy) -> None:
        super().__init__()
        self._policy = policy

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        """Only the permitted addresses. Raises EgressRefused if there are none."""
        found = await super().resolve(host, port, family)
        permitted = [
            each for each in found if self._policy.permits(host, port, ip_address(each["host"]))
        ]
        if not permitted:
            raise EgressRefused
        return permitted

    def check_literal(self, host: str, port: int) -> None:
        """aiohttp asks no resolver about a host that looks like an address, as 2130706433 does."""
        if ":" not in host and not host.replace(".", "").isdigit():
            return
        try:
            address = ip_address(host)
        except ValueError:
            raise EgressRefused from None
        if not self._policy.permits(host, port, address):
            raise EgressRefused
