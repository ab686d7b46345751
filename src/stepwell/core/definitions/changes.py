"""What a save changed in a definition, in words that are safe to keep in the audit log."""

from collections.abc import Iterator, Mapping

from stepwell.core.jsonvalue import Json, to_text

_MOST_CHANGES = 50
_LISTS_OF_NAMES = ("roles", "grants")
_NAMES = ("owner", "email", "budget.per", "principal.mode", "principal.name")
"""The only texts that are quoted. Someone may have typed a credential into any other."""
_SETTINGS = ("budget", "principal", "options", "trigger", "concurrency")
"""Objects whose keys are Stepwell's own, and so can be named."""
_NUMBERS = ("budget.credits", "activeVersion", "componentVersion")


def changes_between(old: Mapping[str, Json], new: Mapping[str, Json]) -> list[str]:
    """Describe each change, as in `grants: added secret:crm:read` or `disabled: unset to true`."""
    changes = list(_changes("", old, new))
    if (more := len(changes) - _MOST_CHANGES) > 0:
        return [*changes[:_MOST_CHANGES], f"and {more} more"]
    return changes


def _changes(within: str, old: Mapping[str, Json], new: Mapping[str, Json]) -> Iterator[str]:
    for key in {**new, **old}:
        path, before, after = within + key, old.get(key), new.get(key)
        if before == after or path in ("kind", "name", "version"):
            continue
        if path in _LISTS_OF_NAMES:
            yield from _members(path, dict.fromkeys(before or ()), dict.fromkeys(after or ()))
        elif path == "steps":
            yield from _members(path, _by_id(before), _by_id(after))
        elif path in _SETTINGS and all(isinstance(each, dict | None) for each in (before, after)):
            yield from _changes(f"{path}.", before or {}, after or {})
        elif path in _NAMES + _NUMBERS or all(
            isinstance(each, bool | None) for each in (before, after)
        ):
            yield f"{path}: {_shown(before)} to {_shown(after)}"
        elif before is None:
            yield f"{path}: set"
        else:
            yield f"{path}: {'removed' if after is None else 'changed'}"


def _members(path: str, old: Mapping[str, Json], new: Mapping[str, Json]) -> Iterator[str]:
    groups = {
        "added": [name for name in new if name not in old],
        "removed": [name for name in old if name not in new],
        "changed": [name for name in new if name in old and new[name] != old[name]],
    }
    yield from (f"{path}: {verb} {', '.join(names)}" for verb, names in groups.items() if names)
    if not any(groups.values()) and list(old) != list(new):
        yield f"{path}: reordered"


def _by_id(steps: Json) -> dict[str, Json]:
    return {str(step.get("id", number)): step for number, step in enumerate(steps or (), 1)}


def _shown(value: Json) -> str:
    return "unset" if value is None else value if isinstance(value, str) else to_text(value)
