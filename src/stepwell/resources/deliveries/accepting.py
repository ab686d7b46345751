"""Accepts a delivery. Its request is kept encrypted, beside a masked copy to show."""

import json
from dataclasses import replace
from urllib.parse import urlsplit
from uuid import UUID, uuid4

from stepwell.adapters.keyring import Keyring
from stepwell.core.access import Action, Kind, Principal, Resource
from stepwell.core.errors import Forbidden, Invalid
from stepwell.core.jsonvalue import RawJson
from stepwell.core.masking import Masker
from stepwell.core.phrases import suggest
from stepwell.core.tools.webhooks import WebhookRequest, request_in, stored_forms
from stepwell.db.transactions import kept_alive
from stepwell.resources.change import Change
from stepwell.resources.executions import starting
from stepwell.resources.executions.rows import DeliveryRow
from stepwell.resources.executions.starting import Start, Subject
from stepwell.resources.executions.store import DELIVERIES, DeliveryColumns
from stepwell.resources.payloads.sealing import seal, unseal
from stepwell.resources.secrets import store as secrets


async def accept(
    change: Change, request: WebhookRequest, start: Start, message_id: UUID | None = None
) -> UUID:
    assert start.caller, "a delivery acts as whoever asked for it"
    caller, keyring, id_ = start.caller, change.backend.keyring, uuid4()
    destination = Resource(Kind.WEBHOOK, request.host)
    caller.require(Action.WRITE, destination)
    if problem := request.host_problem:
        raise Invalid(f"The webhook cannot be sent: {problem}")
    await _check_names(change, request, caller.as_executor())
    if start.masker.is_hiding:
        request = request.model_copy(update={"keep_request": False})
    if isinstance(request.body, RawJson):
        call = change.backend.subprocesses.call(stored_forms, request, start.masker, key=caller.id)
        written, secrets_in_it, shown = await kept_alive(change.sql, call)
    else:
        written, secrets_in_it, shown = stored_forms(request, start.masker)
    url = urlsplit(shown.pop("url"))
    columns: DeliveryColumns = {
        "executor_id": caller.id,
        "host": request.host,
        "method": request.method,
        "url": (url if request.keep_request else url._replace(path="", query="")).geturl(),
        "metadata": start.masker.value(request.metadata),
        "message_id": message_id or id_,
        "max_retries": request.max_retries,
        "keep_request": request.keep_request,
        "sealed": seal(keyring, written.data, secrets_in_it),
        "key_id": keyring.current_id,
    }
    start = replace(start, input=written)
    subject = Subject(None, destination, destination=url.netloc.rpartition("@")[2])
    kept = shown if request.keep_request else None
    return (await starting.accept(change, DELIVERIES, subject, start, id_, kept, columns)).row.id


async def _check_names(change: Change, request: WebhookRequest, sender: Principal) -> None:
    for name in sorted(request.secret_names):
        if not await secrets.find_usable(change.sql, sender, name):
            raise Forbidden(f'There is no secret "{name}" that "{sender.name}" owns or is granted.')
    proxies = change.backend.settings.proxies
    if request.proxy and request.proxy not in proxies:
        raise Invalid(
            f'The operator has named no proxy "{request.proxy}".{suggest(request.proxy, proxies)}'
        )


async def accept_again(change: Change, old: DeliveryRow, start: Start) -> UUID:
    """Accept a delivery of the same request, with the same message id."""
    data = _written(old, change.backend.keyring, start.masker)
    reading = change.backend.subprocesses.call(
        request_in, data, key=old.executor_id, size=len(data)
    )
    return await accept(change, await kept_alive(change.sql, reading), start, old.message_id)


def request_of(delivery: DeliveryRow, keyring: Keyring, masker: Masker) -> WebhookRequest:
    return WebhookRequest.model_validate(json.loads(_written(delivery, keyring, masker)))


def _written(delivery: DeliveryRow, keyring: Keyring, masker: Masker) -> bytes:
    assert delivery.sealed, "only a delivery that has ended forgets its request"
    assert delivery.key_id
    return unseal(keyring, delivery.sealed, delivery.key_id, masker)
