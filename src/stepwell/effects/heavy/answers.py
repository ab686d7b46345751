"""Answers that arrived before their step proved heavy, and that must not be asked for again."""

import asyncio
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from stepwell.adapters.egress.messages import Reply, Request


class Answered(NamedTuple):
    request: Request
    reply: Reply
    secrets: list[list[str]]
    """What each of the call's maskers knew once the request had been sent."""


Exchanges = Mapping[str, list[Answered]]
"""The exchanges that the worker keeps, by the address of their step."""


@dataclass(frozen=True)
class KeptAnswer:
    """What a subprocess knows of an answer until it has room to fetch it."""

    address: str
    position: int
    digest: bytes
    size: int
    secrets: list[list[str]]

    async def reply_in(self, exchanges: Exchanges) -> Reply:
        return await asyncio.to_thread(exchanges[self.address][self.position].reply.in_memory)


def listed(exchanges: Exchanges) -> dict[str, list[KeptAnswer]]:
    return {
        address: [
            KeptAnswer(address, position, digest_of(each.request), each.reply.size, each.secrets)
            for position, each in enumerate(some)
        ]
        for address, some in exchanges.items()
    }


def digest_of(request: Request) -> bytes:
    return hashlib.sha256(f"{request.method} {request.url}\n".encode() + request.content).digest()
