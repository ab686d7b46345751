"""How many requests a service may be sent in a span of time."""

from pydantic import Field

from stepwell.core import limits
from stepwell.core.model import Model
from stepwell.core.phrases import count


class RateLimit(Model):
    """No span of `per` seconds holds more than `requests`, across all runs and workers."""

    requests: int = Field(ge=1, le=limits.RATE_REQUESTS)
    """The most requests in any one span."""
    per: float = Field(ge=0.01, le=limits.RATE_SECONDS)
    """The length of the span, in seconds."""

    @property
    def in_words(self) -> str:
        return f"{count(self.requests, 'request')} in {self.per:.10g} s"


class StepRateLimit(RateLimit):
    """No span of `per` seconds holds more than `requests` from the steps that share the key."""

    key: str | None = Field(None, min_length=1, max_length=200)
    """The steps of one account that have the same key share the limit. Left out, it is this step's
    own."""
