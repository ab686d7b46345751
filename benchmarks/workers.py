"""How throughput grows with workers, for runs that wait on a slow service.

Each worker gets few slots, so that they are the limit and the machine's cores are not.
"""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.faults.cluster import Cluster
from tests.support.receiver import Receiver, Reply
from tests.support.steps import http
from tests.support.waiting import until

LEAST_OF_LINEAR = 0.9
HEADINGS = ["Workers", "Runs a second", "In flight", "Of linear", "Target", ""]


def runs_a_second(workers, options):
    """Queue more runs than the rounds will take, and count those that the service works through.

    A request that is partly in the period counts for that part, so runs that move in step with one
    another add no error.
    """
    seconds, began, is_slow = options.seconds, [], True

    def answer(_request):
        began.append(time.monotonic())
        time.sleep(seconds if is_slow else 0)
        return Reply()

    settings = {"STEPWELL_EGRESS_ALLOW": "127.0.0.1", "STEPWELL_RUN_SLOTS": str(options.slots)}
    number = workers * options.slots * (options.rounds + 3)
    with (
        TemporaryDirectory() as folder,
        closing(Receiver()) as receiver,
        Cluster.running(Path(folder, "data"), apis=1, workers=workers, **settings) as cluster,
    ):
        receiver.routes["/slow"] = answer
        api = cluster.api
        name = api.automation(http("ask", f"{receiver.url}/slow", method="POST"))
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda _: api.start(name), range(number)))
        start = time.monotonic() + seconds
        end = start + options.rounds * seconds
        time.sleep(end - time.monotonic())
        assert len(began) < number, "The queue ran dry. Give the service more --seconds."
        served = sum(max(0, min(each + seconds, end) - max(each, start)) for each in began)
        is_slow = False
        finished = "SELECT count(*) AS runs FROM runs WHERE status = 'FINISHED'"
        until(lambda: cluster.sql(finished)[0]["runs"] == number, 600)
        assert len(began) == number, f"The service heard {len(began)} requests, not {number}."
    return served / seconds / (end - start)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=8, help="that the service takes")
    parser.add_argument("--slots", type=int, default=20, help="for runs, on each worker")
    parser.add_argument("--rounds", type=int, default=5, help="of the service's seconds to count")
    options = parser.parse_args()
    print(f"Runs that wait {options.seconds:g} s for a POST, with {options.slots} slots a worker\n")
    for cells in (HEADINGS, ["---"] * len(HEADINGS)):
        print(f"| {' | '.join(cells)} |", flush=True)
    rates = {}
    for workers in (1, 2, 4):
        rate = rates[workers] = runs_a_second(workers, options)
        part = rate / (workers * rates[1])
        verdict = [f"{LEAST_OF_LINEAR:.0%}", "Met" if part >= LEAST_OF_LINEAR else "MISSED"]
        cells = [str(workers), f"{rate:.3g}", f"{rate * options.seconds:.1f}", f"{part:.0%}"]
        print(f"| {' | '.join(cells + (verdict if workers > 1 else ['', '']))} |", flush=True)


if __name__ == "__main__":
    main()
