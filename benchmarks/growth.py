"""What grows, and what must not: python -m benchmarks.growth [MEASUREMENT…]"""

import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.history import LOAD
from tests.support.api import unique
from tests.support.stack import Stack, stepwell
from tests.support.steps import for_each, main, set_, wait
from tests.support.waiting import until

MB = 1_000_000


def milliseconds(call, times=41):
    def once():
        began = time.perf_counter()
        call()
        return 1000 * (time.perf_counter() - began)

    return statistics.median(once() for _ in range(times))


def compare(label, before, after):
    print(f"{label}: {before:.3g} ms, then {after:.3g} ms ({after / before:.2f} times)")


def idle(stack):
    """Shared pages are counted once, and PostgreSQL is left out."""
    stack.api.run(set_("a"))
    time.sleep(5)
    processes = [stack.process, *stack.process.children(recursive=True)]
    memory = sum(each.memory_full_info().pss for each in processes if each.name() != "postgres")
    print(f"Idle stack: {memory / MB:.0f} MB")
    print(f"stepwell --help: {milliseconds(lambda: stepwell('--help'), 11):.0f} ms")


def items(stack):
    api = stack.api
    name = api.automation(for_each("each", set_("a", {"n": "{{item.n}}"})))

    def each(number, times):
        def run():
            record = api.start(name, [{"n": n} for n in range(number)], wait=120)
            assert record["status"] == "FINISHED"

        return milliseconds(run, times) / number

    compare("An item, of 1,000 and of 100,000", each(1000, 11), each(100_000, 1))
    status = Path(f"/proc/{stack.process.pid}/status").read_text()
    print(f"Peak of the worker and API: {int(status.split('VmHWM:')[1].split()[0]) / 977:.0f} MB")


def history(stack):
    api = stack.api
    names = [api.template(main("pass")) for _ in range(10)]
    for _ in range(50):  # A full page.
        api.start_job(names[1], wait=60)

    def figures():
        page = milliseconds(lambda: api.get("/v1/jobs", limit=50))
        return page, milliseconds(lambda: api.start_job(names[1], wait=60))

    before = figures()
    stack.sql(LOAD, [api.get(f"/v1/job-templates/{each}")["id"] for each in names])
    stack.sql("VACUUM ANALYZE jobs")
    stack.sql("CHECKPOINT")
    for label, *pair in zip(("A page of jobs", "A job"), before, figures(), strict=True):
        compare(f"{label}, before and after a million", *pair)


def subscriptions(stack):
    api = stack.api
    target = {"automation": api.automation(set_("a"))}
    before = milliseconds(lambda: api.publish("CUSTOM_ALONE"), 201)
    for _ in range(20):
        types = [unique("CUSTOM_OTHER") for _ in range(500)]
        api.apply(*({"kind": "Event", "name": t, "type": t, "target": target} for t in types))
    after = milliseconds(lambda: api.publish("CUSTOM_ALONE"), 201)
    compare("Publishing, before and after 10,000 other subscriptions", before, after)


def waiting(stack):
    name = stack.api.automation(wait("a", seconds=86_400))
    before = stack.process.cpu_percent(20)
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda _: stack.api.start(name), range(10_000)))
    asleep = "SELECT count(*) FROM run_steps WHERE status = 'WAITING'"
    until(lambda: stack.sql(asleep)[0][0] == 10_000 or time.sleep(1), 1800)
    time.sleep(5)
    after = stack.process.cpu_percent(20)
    print(f"CPU of the worker and API, before and with 10,000 waiting runs: {before}%, {after}%")


@contextmanager
def new_stack():
    with TemporaryDirectory() as folder:
        stack = Stack.at_the_defaults(Path(folder, "data")).start()
        try:
            yield stack
        finally:
            stack.stop()


MEASUREMENTS = {each.__name__: each for each in (idle, items, history, subscriptions, waiting)}

if __name__ == "__main__":
    for measurement in sys.argv[1:] or MEASUREMENTS:
        with new_stack() as stack:
            MEASUREMENTS[measurement](stack)
