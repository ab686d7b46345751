"""The quick form of `make fuzz`."""

import re

from tests.faults import fuzzing


def test_no_request_that_schemathesis_makes_up_is_answered_with_a_server_error(own_stack):
    with fuzzing.target(own_stack.folder) as fuzz:
        done = fuzz("--seed=1", "--phases=fuzzing", "--max-examples=3", capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert int(re.search(r"Tested: (\d+)", done.stdout)[1]) > 150
