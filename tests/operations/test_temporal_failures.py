"""Which of Temporal's failures are outages, and which are final."""

import asyncio

import pytest

from stepwell.adapters.temporal import Labels, StartRefused, Temporal, outages_as_unavailable
from stepwell.core.errors import Unavailable
from stepwell.core.fairness import Share
from tests.support.api import unique
from tests.support.installation import settings_of_another


@pytest.fixture
def start(stack, monkeypatch):
    def start(namespace="default", definition="Automation/a", id_="refused", argument=None):
        monkeypatch.setenv("TEMPORAL_ADDRESS", stack.client["temporalAddress"])
        monkeypatch.setenv("TEMPORAL_NAMESPACE", namespace)
        labels = Labels(definition, "api", "root")
        given = ("Never", id_, argument, labels, "nobody", "", Share("a"))
        asyncio.run(Temporal().start_once(*given, is_eager=True))

    return start


@pytest.mark.parametrize(
    ("part", "size", "reason"),
    [
        ("definition", 2_100, "exceeds size limit"),
        ("id_", 2_000, "exceeds maximum allowed length"),
        ("argument", 3_000_000, "exceeds limit"),
        ("argument", 5_000_000, "larger than max"),
    ],
)
def test_a_start_that_is_too_large_is_refused_for_good(start, part, size, reason):
    with pytest.raises(StartRefused, match=reason):
        start(**{part: "x" * size})


def test_a_missing_namespace_is_an_outage(start):
    with pytest.raises(Unavailable, match="is not found") as raised:
        start(unique("missing"))
    assert not isinstance(raised.value, StartRefused)


def test_a_search_attribute_that_is_not_registered_yet_is_an_outage(start, stack):
    with pytest.raises(Unavailable, match="no mapping defined") as raised:
        start(settings_of_another(stack)["TEMPORAL_NAMESPACE"])
    assert not isinstance(raised.value, StartRefused)


@pytest.mark.parametrize("error", [RuntimeError, RecursionError, TimeoutError])
def test_another_error_beside_a_call_to_temporal_is_not_blamed_on_it(error):
    with pytest.raises(error), outages_as_unavailable():
        raise error
