"""The short form of `make faults`, and the proof that its checker can fail."""

from copy import deepcopy

import pytest

from tests.faults import checker, driver, load
from tests.faults.plants import PLANTS

SEED = 1


@pytest.mark.timeout(600)
def test_every_promise_holds_through_each_sort_of_fault_and_every_forged_breach_is_noticed(
    own_stack, subtests
):
    tickets, faults = load.tickets(SEED, 48), driver.plan(SEED, 8, longest=2)
    evidence = driver.run(own_stack.folder, tickets, faults)
    assert checker.breaches(evidence) == []

    for check, says, forge in PLANTS:
        with subtests.test(forge.__name__):
            forged = deepcopy(evidence)
            forge(forged)
            assert says in "\n".join(check(forged))


def test_each_check_has_a_forged_breach():
    assert {check for check, _, _ in PLANTS} == set(checker.CHECKS)


def test_the_first_eight_faults_kill_and_pause_every_role():
    assert len({(each.action, each.role) for each in driver.plan(SEED, 8, longest=2)}) == 8
