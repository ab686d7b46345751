"""Save tokens, which keep a save from overwriting a change that its author has not seen."""

from collections.abc import Iterable

from stepwell.core.access import Action, Principal, Resource
from stepwell.core.base_definition import BaseDefinition
from stepwell.core.errors import Conflict
from stepwell.db.database import Sql
from stepwell.resources.definitions import store
from stepwell.resources.definitions.store import Stored


async def check_tokens(
    sql: Sql, caller: Principal, definitions: Iterable[BaseDefinition], *, required: bool = False
) -> None:
    """Raise Conflict if a definition's save token is stale.

    With `required`, only a new definition may come without a token. The caller holds the lock on
    definitions.
    """
    for each in definitions:
        if each.version is None and not required:
            continue
        stored = await store.find(sql, each.resource_kind, each.name)
        caller.require(Action.WRITE, (stored or each).resource)
        require_fresh(each.resource, stored, each.version)
        if each.version is None and stored and not stored.deleted_at:
            raise Conflict(
                f'The {stored.kind.noun} "{stored.name}" exists already. To change it, read it '
                'and send its "version" back.'
            )


def require_fresh(resource: Resource, stored: Stored | None, token: int | None) -> None:
    subject = f'The {resource.kind.noun} "{resource.name}"'
    if token is None:
        return
    if not stored or stored.deleted_at:
        raise Conflict(
            f'{subject} is deleted, or never existed. To create it, leave out "version".'
        )
    if token != stored.version:
        raise Conflict(
            f'{subject} has changed since you read it: its "version" is {stored.version}, '
            f"not {token}. Nothing was saved. Read it again, and make your change there."
        )
