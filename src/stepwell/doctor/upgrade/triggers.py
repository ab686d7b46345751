"""Checks for inbound triggers that behave differently after an upgrade."""

from collections.abc import Iterator

from stepwell.core.base_definition import BaseDefinition
from stepwell.core.definitions.automation import Automation
from stepwell.core.triggers.modes import WebhookTrigger


def callers_that_wait(definition: BaseDefinition) -> Iterator[str]:
    """Find a webhook trigger with a `response`, which only callers that wait can get."""
    trigger = definition.trigger if isinstance(definition, Automation) else None
    if isinstance(trigger, WebhookTrigger) and trigger.response is not None:
        yield (
            "A caller that waits for its run is answered with 500 if the run fails. Have callers "
            "that try again on a 500 send an Idempotency-Key, so that they start no second run."
        )


CHECKS = (callers_that_wait,)
