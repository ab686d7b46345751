"""Surroundings for the interpreter by itself."""

import math
from datetime import UTC, datetime


class BareWorld:
    """A world that hands up every wait. A subclass says how effects are performed."""

    longest_wait_in_place = -math.inf

    def now(self):
        return datetime.now(UTC)

    def brief(self, message):
        return message

    async def abandon(self, record):
        pass
