"""What tokens cost. A credit is a millionth of a US dollar."""

import math
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal

from pydantic import Field

from stepwell.core.agents.transcript import Tokens
from stepwell.core.model import Model

_PER_DOLLAR = 1_000_000
ANY_OTHER = "*"


class Price(Model):
    """A model's price in dollars for a million tokens, which is also credits for one token."""

    input: float = Field(ge=0, le=100_000)
    output: float = Field(ge=0, le=100_000)


_UNLISTED = Price(input=1, output=1)
"""The price of a model that no table lists. It is not zero, or no budget would stop that model."""


def credits_for(model: str, tokens: Tokens, own_prices: Mapping[str, Price]) -> int:
    """Return the cost in credits, rounded up.

    The instance's own price comes first, and then the provider's list price.
    """
    if model not in own_prices:
        import genai_prices

        provider, _, name = model.partition(":")
        usage = genai_prices.Usage(
            input_tokens=tokens.input,
            output_tokens=tokens.output,
            cache_read_tokens=tokens.cache_read,
            cache_write_tokens=tokens.cache_write,
        )
        with suppress(LookupError, ValueError):
            listed = genai_prices.calc_price(usage, name, provider_id=provider.partition("-")[0])
            return math.ceil(listed.total_price * _PER_DOLLAR)
    price = own_prices.get(model) or own_prices.get(ANY_OTHER) or _UNLISTED
    return math.ceil(
        tokens.input * Decimal(str(price.input)) + tokens.output * Decimal(str(price.output))
    )


def in_dollars(credits: int) -> str:
    return f"{Decimal(credits) / _PER_DOLLAR:f}"
