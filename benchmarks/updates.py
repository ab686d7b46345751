"""What announcing changes costs, and how soon a hint arrives: python -m benchmarks.updates"""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.stack import Stack
from tests.support.steps import for_each, set_
from tests.support.updates import following

RUNS, ITEMS, ROUNDS = 200, 10_000, 5


def switch(stack, verb):
    triggers = "SELECT tgrelid::regclass::text, tgname FROM pg_trigger WHERE tgname ^@ 'announce'"
    for table, name in stack.sql(triggers):
        stack.sql(f"ALTER TABLE {table} {verb} TRIGGER {name}")


def runs_a_second(api, name):
    began = time.perf_counter()
    with ThreadPoolExecutor(16) as pool:
        statuses = set(pool.map(lambda _: api.start(name, wait=120)["status"], range(RUNS)))
    assert statuses == {"FINISHED"}
    return RUNS / (time.perf_counter() - began)


def items_a_second(api, name):
    began = time.perf_counter()
    assert api.start(name, [{"n": n} for n in range(ITEMS)], wait=120)["status"] == "FINISHED"
    return ITEMS / (time.perf_counter() - began)


def seconds_to_a_hint(api, updates):
    began = time.perf_counter()
    updates.hear("event", api.publish("CUSTOM_PING")["id"])
    return time.perf_counter() - began


def measure(stack):
    api = stack.api
    chain = api.automation(set_("a"), set_("b"), set_("c"))
    each = api.automation(for_each("each", set_("a")))
    for rate, name in ((runs_a_second, chain), (items_a_second, each)):
        rates = {"DISABLE": [], "ENABLE": []}
        for verb in list(rates) * ROUNDS:
            switch(stack, verb)
            rates[verb].append(round(rate(api, name)))
        for verb, values in rates.items():
            print(f"{rate.__name__}, triggers {verb}D: {statistics.median(values)} of {values}")
    with following(stack.add_api()) as updates:
        delays = [seconds_to_a_hint(api, updates) for _ in range(20)]
    print(f"From a request to its hint on another process: at most {max(delays):.2f} s")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        stack = Stack(Path(folder, "data")).start()
        try:
            measure(stack)
        finally:
            stack.stop()
