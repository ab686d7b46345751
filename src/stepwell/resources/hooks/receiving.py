"""Takes a provider's delivery from the check of its signature to the start of its runs."""

import asyncio
from dataclasses import replace
from datetime import UTC, datetime
from uuid import UUID

from stepwell.core.cause import Cause
from stepwell.core.errors import Failure, Unavailable
from stepwell.core.incidents import IncidentCause
from stepwell.core.jsonvalue import Json
from stepwell.core.masking import Masker
from stepwell.core.together import off_the_loop
from stepwell.core.triggers import pipeline
from stepwell.core.triggers.app import AppSource
from stepwell.core.triggers.examining import Examined, examine
from stepwell.core.triggers.pipeline import Dropped, Match
from stepwell.core.triggers.provider import Provider, Signature
from stepwell.resources.accounts import service as accounts
from stepwell.resources.change import Followup, changing, follow_up
from stepwell.resources.definitions.providers import provider_named
from stepwell.resources.drops import keeping
from stepwell.resources.drops.arrivals import Delivery
from stepwell.resources.drops.store import Entry
from stepwell.resources.hooks import store
from stepwell.resources.hooks.filters import fits, watch_filter
from stepwell.resources.hooks.inbox import Inbox
from stepwell.resources.incidents import reporting
from stepwell.resources.secrets import service as secrets

_NO_RUNS: Json = {"runs": []}
_ITEMS_IN_A_TURN = 200


async def receive_from_app(
    inbox: Inbox, trigger: AppSource, headers: dict[str, str], raw: bytes, cause: Cause
) -> Json:
    """Store a delivery's runs and drops, and then return the answer for the provider.

    Raises Unavailable if the signature cannot be checked, so that the provider tries again.
    """
    delivery = Delivery(datetime.now(UTC), headers, raw)
    async with inbox.backend.db.connection() as sql:
        provider = await provider_named(sql, trigger.provider)
    if trigger.poll or (provider and provider.poll):
        await inbox.note(Dropped("signature", "This trigger polls, and takes no deliveries."))
        return _NO_RUNS
    try:
        signature, secret = await signing_secret(inbox, trigger, provider)
    except Failure as failure:
        await _report_unverifiable(inbox, provider, delivery, failure)
        raise Unavailable("This address cannot check signatures now. Try again later.") from None
    assert provider
    if inbox.hook.lacks_signing_secret:
        async with changing(inbox.backend) as change:
            await reporting.resolve(change, inbox.stored.id, IncidentCause.SIGNING_SECRET)
    if not await _is_genuine(inbox, provider, signature, secret, delivery):
        return _NO_RUNS
    try:
        examined = await examine_apart(inbox, trigger, provider, delivery)
    except Dropped as dropped:
        entry = _entry_for_whole_delivery(dropped, provider, delivery)
        await keeping.record_delivery(inbox.backend, inbox.stored, [entry], delivery)
        return _NO_RUNS
    if examined.challenge_answer is not None:
        return examined.challenge_answer
    later: list[Followup] = []
    run_ids, newest, watched = [], keeping.Newest(), list[Match | Dropped]()
    for position, result in enumerate(examined.results):
        if not (watched and fits(watched[-1])):
            watched.append(result)
        if isinstance(outcome := await _start(inbox, result, cause, later), UUID):
            run_ids.append(str(outcome))
        else:
            newest.add(Entry(outcome, position, provider_id=examined.ids[position]))
        if position % _ITEMS_IN_A_TURN == _ITEMS_IN_A_TURN - 1:
            await asyncio.sleep(0)
    if entries := newest.entries:
        counted = replace(delivery, items_path=provider.items)
        await keeping.record_delivery(inbox.backend, inbox.stored, entries, counted, later)
    await watch_filter(inbox, trigger, watched)
    await follow_up(later)
    return {"runs": run_ids}


async def examine_apart(
    inbox: Inbox, trigger: AppSource, provider: Provider, delivery: Delivery
) -> Examined:
    """Decide on a delivery's items, in a subprocess if it is large. Raises Dropped."""
    raw = delivery.raw
    # An item costs much more than parsing it does, so a subprocess pays off sooner.
    return await inbox.backend.subprocesses.call(
        examine, trigger, provider, delivery.headers, raw, key=inbox.stored.id, size=4 * len(raw)
    )


async def verify(signature: Signature, secret: str, delivery: Delivery) -> None:
    """Check a delivery's signature. Hashing lets go of the GIL, so a thread will do."""
    headers, raw, now = delivery.headers, delivery.raw, delivery.arrived_at.timestamp()
    await off_the_loop(lambda: pipeline.verify(signature, secret, headers, raw, now), len(raw))


async def signing_secret(
    inbox: Inbox, trigger: AppSource, provider: Provider | None
) -> tuple[Signature, str]:
    """Return how deliveries are signed, and with what. Raises Failure."""
    if not provider or not provider.signature:
        message = f'The provider "{trigger.provider}" is deleted, or has no "signature".'
        raise Failure("no_provider", message)
    async with inbox.backend.db.connection() as sql:
        owner = await accounts.executor(sql, inbox.stored.owner_id)
    keys = store.keys_of(inbox.hook, inbox.backend.keyring)
    if trigger.subscribe and keys.provider_secret:
        return provider.signature, keys.provider_secret
    if trigger.secret:
        return provider.signature, await secrets.reveal(inbox.backend, owner, trigger.secret)
    return provider.signature, keys.key


async def _report_unverifiable(
    inbox: Inbox, provider: Provider | None, delivery: Delivery, failure: Failure
) -> None:
    """Report that a delivery's signature cannot be checked, and keep the delivery.

    Not every provider tries again. But a delivery with no id is not kept, since a replay could not
    be told from the provider's next try.
    """
    signature = provider and provider.signature
    is_kept = (not signature or signature.values_in(delivery.headers)) and (
        not provider or provider.id
    )
    message = (
        f"Deliveries are answered with 503. {failure} Mend that, and then run those that were "
        f"kept with `stepwell hook replay {inbox.stored.name} --all`."
    )
    async with changing(inbox.backend) as change:
        entry = _entry_for_whole_delivery(
            Dropped("signature", str(failure), is_held=True), provider, delivery
        )
        await keeping.record(change, inbox.stored, [entry], delivery if is_kept else None)
        await reporting.report(
            change, inbox.stored.id, IncidentCause.SIGNING_SECRET, failure.code, message
        )


async def _is_genuine(
    inbox: Inbox, provider: Provider, signature: Signature, secret: str, delivery: Delivery
) -> bool:
    """Tell whether the delivery's signature holds, and store the drop if it does not."""
    headers, stored = delivery.headers, inbox.stored
    try:
        await verify(signature, secret, delivery)
    except Dropped as dropped:
        if not signature.values_in(headers):
            await inbox.note(dropped)
            return False
        async with changing(inbox.backend) as change:
            await keeping.record(
                change, stored, [_entry_for_whole_delivery(dropped, provider, delivery)], delivery
            )
            if await store.count_signature_failure(change.sql, stored.id):
                message = (
                    f"Several deliveries in a row were dropped. {dropped} If they are the "
                    f"provider's, mend that and run `stepwell hook replay {stored.name} --all`."
                )
                await reporting.report(
                    change, stored.id, IncidentCause.SIGNATURE, "bad_signature", message
                )
        return False
    if inbox.hook.signature_failures:
        async with inbox.backend.db.connection() as sql:
            await store.forget_signature_failures(sql, stored.id)
    return True


def _entry_for_whole_delivery(
    dropped: Dropped, provider: Provider | None, delivery: Delivery
) -> Entry:
    """Return the entry for a delivery that was dropped before it was split into items."""
    id_ = pipeline.claimed_id(provider, delivery.headers, delivery.raw) if provider else ""
    return Entry(dropped, provider_id=id_)


async def _start(
    inbox: Inbox, result: Match | Dropped, cause: Cause, later: list[Followup]
) -> UUID | Dropped:
    """Give an item a transaction of its own, so that one which is refused holds up no other."""
    if isinstance(result, Dropped):
        return result
    return await inbox.start_item_alone(result, cause, Masker(), later=later)
