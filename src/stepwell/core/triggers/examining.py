"""Working out all that a delivery leads to at once, so that a subprocess can do it."""

import pickle
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from stepwell.core.jsonvalue import Json, RawJson, raw_if_large
from stepwell.core.triggers import pipeline
from stepwell.core.triggers.app import AppSource
from stepwell.core.triggers.pipeline import Dropped, Match
from stepwell.core.triggers.provider import Provider


@dataclass(frozen=True)
class Examined:
    challenge_answer: Json = None
    """The answer to the provider's check of the address, or None for any other delivery."""
    results: Sequence[Match | Dropped] = ()
    ids: Sequence[str] = ()
    """The provider's id for each item."""


def examine(
    trigger: AppSource, provider: Provider, headers: dict[str, str], raw: bytes
) -> Examined:
    """Read a delivery, and decide on each of its items. Raises Dropped for the whole of it."""
    body = pipeline.parse_body(provider, headers, raw)
    if (answer := pipeline.challenge_answer(provider, headers, body)) is not None:
        return Examined(raw_if_large(answer))
    results = pipeline.matches(trigger, provider, headers, body)
    ids = pipeline.ids_in(provider, headers, body)
    return Examined(None, _Pickled(results) if len(raw) > RawJson.FROM_BYTES else results, ids)


class _Pickled(Sequence[Match | Dropped]):
    """Results that are each unpickled when they are needed, since all at once would take long."""

    def __init__(self, results: Iterable[Match | Dropped]) -> None:
        light = (
            replace(each, item=raw_if_large(each.item)) if isinstance(each, Match) else each
            for each in results
        )
        self._results = [pickle.dumps((isinstance(each, Match), vars(each))) for each in light]

    def __len__(self) -> int:
        return len(self._results)

    def __getitem__(self, position: Any) -> Any:
        is_match, fields = pickle.loads(self._results[position])
        return (Match if is_match else Dropped)(**fields)
