"""The short form of `make faults`, and the proof that its checker can fail."""

from copy import deepcopy

import pytest

from tests.faults import checker, driver, faults, load
from tests.faults.plants import PLANTS

SEED = 1


def one_of_each_sort():
    return faults.plan(SEED, len(faults.SORTS), longest=2)


@pytest.mark.timeout(600)
def test_every_promise_holds_through_each_sort_of_fault_and_every_forged_breach_is_noticed(
    own_stack, subtests
):
    sizes = load.Sizes(rows=25_000, flood=20)
    evidence = driver.run(own_stack.folder, load.tickets(SEED, 51), one_of_each_sort(), sizes)
    assert checker.breaches(evidence) == [], f"The logs are in {own_stack.folder}."

    for check, says, forge in PLANTS:
        with subtests.test(forge.__name__):
            forged = deepcopy(evidence)
            forge(forged)
            assert says in "\n".join(check(forged))


def test_each_check_has_a_forged_breach():
    assert {check for check, _, _ in PLANTS} == set(checker.CHECKS)


def test_the_first_faults_are_one_of_each_sort():
    assert {(each.action, each.role) for each in one_of_each_sort()} == set(faults.SORTS)
