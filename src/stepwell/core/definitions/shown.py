"""A definition as the API shows it, with the fields of its record beside its own keys."""

import re

from stepwell.core.jsonvalue import Json

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def has_own_id(shown: dict[str, Json]) -> bool:
    """Say whether `id`, in a definition as the API shows it, is a provider's own key.

    It is otherwise the id of the definition's record: a UUID, which no path can be mistaken for.
    """
    id_ = shown.get("id")
    return shown.get("kind") == "Provider" and bool(id_) and not _UUID.fullmatch(str(id_))
