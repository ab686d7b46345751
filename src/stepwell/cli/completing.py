"""Shell completion of kinds, names and ids. A server that does not answer completes nothing."""

from collections.abc import Callable, Iterable

from stepwell.core.phrases import plural

Completer = Callable[[str], list[str]]

_SECONDS = 2
_MOST_NAMES = 500
_MOST_IDS = 20
_BY_ID = ("run", "job", "webhook", "approval", "incident", "storage", "event-history", "message")
_UNNAMED = ("audit", "event-type")


def targets(kinds: Iterable[str], *, lists: bool = False) -> Completer:
    """Return a completer of KIND/NAME. With `lists`, it offers each kind's plural too."""
    kinds = list(map(str, kinds))

    def complete(incomplete: str) -> list[str]:
        typed, slash, _ = incomplete.partition("/")
        if lists and not slash:
            return [
                each if each in ("audit", "storage", "event-history") else plural(each)
                for each in kinds
            ]
        fitting = [each for each in kinds if f"{each}/".startswith(typed + slash)]
        # Given only "kind/", the shell would end the word with a space.
        if len(fitting) == 1 and fitting[0] not in _UNNAMED:
            return [f"{fitting[0]}/{name}" for name in _names_of(fitting[0])]
        return [f"{each}/" for each in fitting]

    return complete


def names(kind: str) -> Completer:
    return lambda incomplete: _names_of(kind)


def _names_of(kind: str) -> list[str]:
    from stepwell.cli.targets import Target
    from stepwell.client.errors import StepwellError
    from stepwell.client.http import Client
    from stepwell.client.location import url_and_key
    from stepwell.core.errors import SetupError

    key, limit = ("id", _MOST_IDS) if kind in _BY_ID else ("name", _MOST_NAMES)
    try:
        client = Client(*url_and_key(), retries=0, timeout=_SECONDS)
        return [each[key] for each in client.get(Target(kind, "").path, limit=limit)["items"]]
    except (StepwellError, SetupError):
        return []
