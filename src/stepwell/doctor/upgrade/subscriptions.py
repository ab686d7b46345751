"""Checks for subscriptions that may rely on hearing the events that come of their own work."""

from collections.abc import Iterator

from stepwell.core.base_definition import BaseDefinition
from stepwell.core.definitions.event import Event

_WRITTEN_BY_WORK = ("STORAGE_", "PROJECT_FILE_")


def may_feed_itself(definition: BaseDefinition) -> Iterator[str]:
    """Find a subscription whose own work may publish the event that it listens for.

    Handlers of failures are left out, since nobody wants those to hear their own.
    """
    if not isinstance(definition, Event) or "recursive" in definition.model_fields_set:
        return
    target = definition.target
    follows_jobs = definition.type == "JOB_FINISHED" and target.job_template
    follows_files = definition.type.startswith(_WRITTEN_BY_WORK) and not target.operation
    if follows_jobs or follows_files:
        yield (
            f"It does not hear a {definition.type} that comes of work which it started. Write "
            '"recursive: true" if it should, or else "recursive: false".'
        )


CHECKS = (may_feed_itself,)
