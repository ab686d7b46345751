"""Verdicts only. Nothing here opens a connection."""

import asyncio
import os
from ipaddress import ip_address

import pytest

from stepwell.adapters.egress.guard import EgressRefused, Guard
from stepwell.adapters.egress.policy import EgressPolicy, LocalServers
from stepwell.core.errors import SetupError


def permits(allowed, address, host="host.example", port=443):
    return EgressPolicy(allowed).permits(host, port, ip_address(address))


@pytest.mark.parametrize(
    "address",
    [
        "127.0.0.1",
        "0.0.0.0",
        "10.1.2.3",
        "172.16.0.1",
        "192.168.1.1",
        "169.254.1.1",
        "100.64.0.1",
        "224.0.0.1",
        "::1",
        "::",
        "fe80::1",
        "fd00::1",
        "::ffff:127.0.0.1",
        "::7f00:1",
        "64:ff9b::a00:1",
        "2002:a00:1::",
    ],
)
def test_an_address_that_is_not_public_is_refused(address):
    assert not permits("", address)


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800:220:1::1", "::ffff:93.184.216.34"])
def test_a_public_address_is_permitted(address):
    assert permits("", address)


@pytest.mark.parametrize(
    ("allowed", "expected"),
    [
        ("10.0.0.0/8", True),
        ("a.example, 10.1.2.3", True),
        ("HOST.example", True),
        ("host.example:443", True),
        ("10.1.2.3:443", True),
        ("host.example:80", False),
        ("example", False),
        ("10.2.0.0/16, [::1]:443", False),
    ],
)
def test_the_operator_can_allow_hosts_ports_and_ranges(allowed, expected):
    assert permits(allowed, "10.1.2.3") is expected


def test_an_entry_that_is_none_of_them_is_refused_at_start():
    with pytest.raises(SetupError, match="not a host"):
        EgressPolicy("http://host.example")


def test_denial_wins():
    policy, address = EgressPolicy("10.0.0.0/8", "[10.1.2.3]:5432"), ip_address("10.1.2.3")
    assert [policy.permits("db.example", port, address) for port in (5432, 443)] == [False, True]


def test_a_port_that_a_local_server_moves_to_is_denied_although_it_was_permitted(tmp_path):
    async def check():
        guard = Guard(EgressPolicy("127.0.0.1"), LocalServers(file))
        guard.check_literal("127.0.0.1", 2000)
        file.write_text("127.0.0.1:2000\n")
        guard.check_literal("127.0.0.1", 1000)
        file.unlink()
        for address in ("127.0.0.1", "::ffff:127.0.0.1"):
            with pytest.raises(EgressRefused):
                guard.check_literal(address, 2000)

    file = tmp_path / "addresses"
    file.write_text("127.0.0.1:1000\n")
    os.utime(file, (0, 0))
    asyncio.run(check())
