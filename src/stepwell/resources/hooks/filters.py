"""Notices a trigger's filter that can never pass, because it reads a field that no item has.

Many sources leave a field out of some items. So once one item has fitted a filter, by passing it or
by having all of its fields, nothing more is reported until the filter changes.
"""

from collections.abc import Sequence

from stepwell.core.incidents import IncidentCause
from stepwell.core.triggers.app import AppSource
from stepwell.core.triggers.pipeline import Dropped, Match
from stepwell.resources.change import changing
from stepwell.resources.hooks import store
from stepwell.resources.hooks.inbox import Inbox
from stepwell.resources.incidents import reporting

_MISSES_REPORTED = 3


async def watch_filter(
    inbox: Inbox, trigger: AppSource, results: Sequence[Match | Dropped]
) -> None:
    """Take note of what the trigger made of some items. Their reasons must be masked already."""
    hook, stored = inbox.hook, inbox.stored
    digest = store.digest_of(trigger.as_written()["filter"]) if trigger.filter else None
    if hook.filter_digest == digest and hook.filter_misses is None:
        return
    if any(map(fits, results)):
        async with changing(inbox.backend) as change:
            await store.mark_filter_fitting(change.sql, stored.id, digest)
            await reporting.resolve(change, stored.id, IncidentCause.FILTER)
        return
    misses = [each for each in results if isinstance(each, Dropped) and each.is_for_lack_of_a_field]
    if not misses or not digest:
        return
    async with changing(inbox.backend) as change:
        total = await store.count_filter_misses(change.sql, stored.id, digest, len(misses))
        if total >= _MISSES_REPORTED:
            message = (
                "No item so far has had the fields that the filter reads. "
                f"{misses[-1].reason[:500]} If that is a mistake, mend the filter and run "
                f"`stepwell hook replay {stored.name} --all --stage filter`."
            )
            await reporting.report(
                change, stored.id, IncidentCause.FILTER, "missing_field", message
            )


def fits(result: Match | Dropped) -> bool:
    """Say whether an item shows that the filter can pass. After one that does, none matters."""
    if isinstance(result, Match):
        return True
    return result.stage == "filter" and not result.is_held and not result.missing_fields
