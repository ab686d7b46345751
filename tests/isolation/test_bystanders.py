"""The counts of `benchmarks/isolation`, on small loads: nothing is repeated, lost or missed."""

import pytest

from benchmarks.isolation.bystanders import Bystanders
from benchmarks.isolation.deployments import Deployment
from benchmarks.isolation.measures import MB
from benchmarks.isolation.scenarios import SCENARIOS, Arena, Size, flood

SMALL = Size(
    data_bytes=2 * MB,
    answers=2,
    steps=6,
    queued_runs=40,
    request_seconds=0.5,
    expression_items=1000,
    yaml_bytes=40_000,
    limited_items=20,
)


@pytest.mark.parametrize("scenario", SCENARIOS.values())
def test_a_load_and_its_bystanders_all_do_their_work_once(stack, receiver, scenario):
    deployment = Deployment.of(stack)
    bystanders = Bystanders(deployment, receiver, pause=1, waits_for_firing=scenario is flood)
    measures = scenario(Arena(deployment, receiver, bystanders, SMALL))
    assert [each for each in measures if each.is_missed and not each.depends_on_machine] == []
