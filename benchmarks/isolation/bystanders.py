"""The work that a load must not harm: a small automation, a schedule and `/healthz`."""

import json
import math
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial

import httpx

from benchmarks.isolation.measures import MB, Measure, none_of, p99, seconds
from tests.support.hooks import Hook
from tests.support.receiver import Reply
from tests.support.steps import filter_, http, set_, where
from tests.support.waiting import until

_PATIENCE = 120


class Bystanders:
    def __init__(self, deployment, receiver, pause, waits_for_firing):
        """`pause` is the seconds between two calls of the small automation."""
        self._deployment, self._receiver, self._api = deployment, receiver, deployment.api
        self._pause, self._waits_for_firing = pause, waits_for_firing
        self._hook = Hook(
            self._api,
            {"mode": "webhook"},
            filter_("paid", where("item.status", "eq", "paid")),
            set_("order", {"total": "{{trigger.total}}"}),
            http("tell", f"{receiver.url}/bystander?run={{{{run.id}}}}", method="POST"),
        )
        self._api.automation(
            http("tick", f"{receiver.url}/tick?for={{{{run.nominalTime}}}}", method="POST"),
            trigger={"mode": "schedule", "cron": "* * * * *"},
        )
        self._lateness = {}
        """The seconds after which each firing's request came, by the firing's time."""
        receiver.routes["/tick"] = self._note_tick
        self._calls = []
        self._samples, self._minutes = {}, []
        self._call(_order(0))  # The first run of a worker loads what later ones share.
        assert all(self._calls), "The bystander fails with no load beside it."

    @contextmanager
    def watching(self, firing_within, with_large_body=False):
        """Go on with their work while a load runs, which should last `firing_within` seconds."""
        if self._waits_for_firing:
            time.sleep(max(0, -time.time() % 60 - firing_within))
        probes = {
            "small": (partial(self._call, _order(0)), self._pause),
            "health": (self._ask_health, self._pause / 2),
            "memory": (self._deployment.memory, self._pause / 2),
        }
        if with_large_body:
            probes["large"] = partial(self._call, _order(MB)), self._pause * 4
        began, is_over = time.time(), threading.Event()
        with ThreadPoolExecutor(len(probes)) as threads:
            futures = {name: threads.submit(_sample, *probes[name], is_over) for name in probes}
            try:
                yield
                if self._waits_for_firing:
                    time.sleep(max(0, math.ceil(began / 60) * 60 - time.time()))
                ended = time.time()
            finally:
                is_over.set()
        self._samples = {name: future.result() for name, future in futures.items()}
        self._minutes = range(math.ceil(began / 60) * 60, math.ceil(ended), 60)

    def measures(self, *, ends_within=None, answers_within=None, megabytes=None):
        """Yield what was seen, against the targets that the scenario has."""
        samples = self._samples
        yield seconds("The bystander, p99", p99(samples["small"]), ends_within)
        if "large" in samples:
            yield seconds("The bystander with 1 MB, p99", p99(samples["large"]), ends_within)
        heard = Counter(each.query["run"] for each in self._receiver.to("/bystander"))
        harmed = sum(not id_ or heard[id_] != 1 for id_ in self._calls)
        yield none_of(f"Of {len(self._calls)} bystanders, failed or repeated", harmed)
        yield from self._firing_measures()
        yield seconds("`/healthz`, slowest", max(samples["health"]), answers_within)
        peak = max(samples["memory"]) / MB
        yield Measure("Memory, at its peak", peak, megabytes, "MB", depends_on_machine=True)

    def _firing_measures(self):
        with suppress(AssertionError):  # Those that never come are counted below.
            until(lambda: self._lateness.keys() >= set(self._minutes), _PATIENCE)
        heard = Counter(map(_time_of, self._receiver.to("/tick")))
        missed = sum(heard[minute] != 1 for minute in self._minutes)
        yield none_of(f"Of {len(self._minutes)} firings, missed or repeated", missed)
        if delays := [self._lateness[each] for each in self._minutes if each in self._lateness]:
            yield seconds("A firing's request, latest", max(delays))

    def _call(self, body):
        """Return the seconds until the run has ended, and note its id if it has finished."""
        began, id_ = time.perf_counter(), None
        headers = {"X-Stepwell-Key": self._hook.key, "Content-Type": "application/json"}
        with suppress(httpx.TransportError):
            answer = self._api.http.post(
                path_of(self._hook), content=body, headers=headers, params={"wait": _PATIENCE}
            )
            if answer.is_success and (run := answer.json())["status"] == "FINISHED":
                id_ = run["id"]
        self._calls.append(id_)
        return time.perf_counter() - began

    def _ask_health(self):
        began = time.perf_counter()
        self._api.http.get("/healthz").raise_for_status()
        return time.perf_counter() - began

    def _note_tick(self, request):
        self._lateness.setdefault(_time_of(request), time.time() - _time_of(request))
        return Reply()


def path_of(hook):
    """A hook's address begins with `STEPWELL_PUBLIC_URL`, which at its default is not this API."""
    return httpx.URL(hook.url).path


def _sample(probe, pause, is_over):
    """Probe at a steady pace, however long each takes, so that a stall counts in full."""
    with ThreadPoolExecutor(64) as threads:
        futures = [threads.submit(probe)]
        while not is_over.wait(pause):
            futures.append(threads.submit(probe))
    return [future.result() for future in futures]


def _order(size):
    lines = [{"sku": f"sku-{n:06}", "note": "x" * 65} for n in range(size // 100)]
    return json.dumps({"status": "paid", "total": 12, "lines": lines}).encode()


def _time_of(tick):
    return datetime.fromisoformat(tick.query["for"]).timestamp()
