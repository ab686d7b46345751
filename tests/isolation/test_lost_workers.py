"""Counting the workers that a step has lost. Ending its lease in its row stands for one's death."""

import pytest

from tests.support.steps import for_each, http, wait

HELD = "run_id::text = $1 AND path = '' AND status = 'PROCESSING'"


def lose_worker(stack, run, losses_before=None):
    stack.sql(
        f"""
        UPDATE run_steps
        SET token = gen_random_uuid(), lease_until = now(), losses = coalesce($2, losses)
        WHERE {HELD}
        """,
        run["id"],
        losses_before,
    )


def losses_of(stack, run):
    query = "SELECT losses FROM run_steps WHERE run_id::text = $1 AND path = ''"
    return [row["losses"] for row in stack.sql(query, run["id"])]


def test_a_step_that_was_only_beside_the_cause_finishes_when_it_is_run_alone(stack, api, receiver):
    gate = receiver.hold("/pay")
    run = api.start(api.automation(http("pay", f"{receiver.url}/pay", method="POST")))
    receiver.wait_for("/pay")
    lose_worker(stack, run, losses_before=2)
    receiver.wait_for("/pay", 2)
    gate.set()
    assert (api.finish(run)["status"], losses_of(stack, run)) == ("FINISHED", [3])
    [line] = [
        each for each in stack.log.read_text().splitlines() if run["id"] in each and "alone" in each
    ]
    assert "has lost its worker three times" in line
    assert len({each.headers["Idempotency-Key"] for each in receiver.requests}) == 1


@pytest.mark.parametrize(("held_from", "status"), [(0, "ERROR"), (1, "FINISHED")])
def test_a_fourth_loss_fails_a_loop_unless_an_item_has_ended_since_the_third(
    stack, api, receiver, held_from, status
):
    gate = receiver.hold("/", when=lambda request: int(request.query["n"]) >= held_from)
    each = for_each("each", http("get", receiver.url + "/?n={{item}}"), items=[0, 1], concurrency=1)
    run = api.start(api.automation(each))
    receiver.wait_for("/", held_from + 1)
    lose_worker(stack, run, losses_before=3)
    gate.set()
    assert api.finish(run)["status"] == status


def test_a_wait_ends_a_row_of_losses(stack, api):
    run = api.waiting(api.start(api.automation(wait("pause", seconds=2))))
    stack.sql("UPDATE run_steps SET losses = 3 WHERE run_id::text = $1", run["id"])
    assert (api.finish(run)["status"], losses_of(stack, run)) == ("FINISHED", [0])
