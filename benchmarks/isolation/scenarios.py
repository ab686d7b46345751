"""The loads. Each runs beside the bystanders, and yields its measures and theirs."""

import asyncio
import base64
import json
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from temporalio.client import Client

from benchmarks.isolation.bystanders import Bystanders, path_of
from benchmarks.isolation.deployments import Deployment
from benchmarks.isolation.measures import MB, Measure, none_of, seconds, unfinished
from tests.support.api import unique
from tests.support.bulk import whole
from tests.support.hooks import Hook
from tests.support.limited import Limited
from tests.support.receiver import Receiver, Reply
from tests.support.steps import for_each, http, main, set_
from tests.support.waiting import until

_PATIENCE = 900


@dataclass(frozen=True)
class Size:
    """The defaults are the full size."""

    data_bytes: int = 20 * MB
    answers: int = 8
    steps: int = 30
    queued_runs: int = 3000
    request_seconds: float = 25
    """How long a slow service takes, and how long a load that is repeated goes on."""
    expression_items: int = 50_000
    yaml_bytes: int = MB
    limited_items: int = 200
    allowed_a_second: int = 5


@dataclass(frozen=True)
class Arena:
    deployment: Deployment
    receiver: Receiver
    bystanders: Bystanders
    size: Size

    @property
    def api(self):
        return self.deployment.api

    def post(self, id_, target, **arguments):
        return http(id_, self.receiver.url + target, method="POST", **arguments)

    def finish(self, record):
        kind = "runs" if "steps" in record else "jobs"
        answer = self.api.http.get(
            f"/v1/{kind}/{record['id']}", params={"wait": _PATIENCE}, timeout=None
        )
        return answer.raise_for_status().json()

    def last_output(self, run):
        return whole(self.api, run["steps"][-1], "output")

    def off_count(self, path, expected):
        """How far the requests to a path are from `expected` different ones, each sent once."""
        heard = Counter(each.target for each in self.receiver.to(path))
        return heard.total() - len(heard) + abs(expected - len(heard))


def answers(arena):
    """A `for_each` over eight 20 MB JSON answers"""
    api, receiver, size = arena.api, arena.receiver, arena.size
    rows = _rows(size.data_bytes)
    listed = json.dumps(rows).encode()
    receiver.routes["/large"] = lambda request: Reply(
        b'{"page": %s, "rows": %s}' % (request.query["page"].encode(), listed)
    )
    receiver.routes["/pay"] = lambda _: time.sleep(size.request_seconds * 0.8) or Reply()
    fetch = http("fetch", receiver.url + "/large?page={{item}}")
    length = "{{steps.fetch.output[0].body.rows | length}}"
    count = arena.post("count", "/count?page={{item}}&rows=" + length)
    pages = list(range(size.answers))
    heavy = api.automation(for_each("each", fetch, count, items=pages, concurrency=len(pages)))
    payment = api.automation(arena.post("pay", "/pay?for={{run.id}}"))
    job = api.template(main(f"api.http.post('{receiver.url}/pay?for=' + api.input('id'))"))

    def start_payments():
        runs = [api.start(payment) for _ in range(5)]
        return [*runs, api.start_job(job, {"id": unique("job")})]

    with arena.bystanders.watching(firing_within=3), ThreadPoolExecutor() as threads:
        in_flight = start_payments()
        receiver.wait_for("/pay", len(in_flight))
        began = time.perf_counter()
        ended = threads.submit(lambda: (arena.finish(api.start(heavy)), time.perf_counter()))
        payments = list(map(arena.finish, in_flight))
        while not ended.done():
            payments += map(arena.finish, start_payments())
    run, ended_at = ended.result()
    counted = sum(each.query["rows"] == str(len(rows)) for each in receiver.to("/count"))
    yield seconds("The heavy run", ended_at - began)
    yield unfinished("Runs and jobs that did not finish", [run, *payments])
    off = arena.off_count("/pay", len(payments)) + arena.off_count("/large", len(pages))
    yield none_of("Effects repeated or lost", off + abs(len(pages) - counted))
    yield from arena.bystanders.measures(answers_within=0.5, megabytes=1200)


def flood(arena):
    """3,000 queued runs, each with a 25 s request"""
    size, is_quick = arena.size, threading.Event()
    arena.receiver.routes["/slow"] = lambda _: [is_quick.wait(size.request_seconds), Reply()][1]
    hook = Hook(arena.api, {"mode": "webhook"}, arena.post("ask", "/slow?for={{run.id}}"))
    outcomes = f"""
        SELECT status, finished_at FROM runs
        WHERE definition_id = (SELECT id FROM definitions WHERE name = '{hook.name}')
    """

    def send(_):
        headers = {"X-Stepwell-Key": hook.key}
        arena.api.http.post(path_of(hook), json={}, headers=headers).raise_for_status()

    with arena.bystanders.watching(firing_within=size.request_seconds * 2):
        with ThreadPoolExecutor(16) as senders:
            list(senders.map(send, range(size.queued_runs)))
        time.sleep(size.request_seconds * 2)
        is_quick.set()
        until(lambda: not arena.deployment.sql(f"{outcomes} AND finished_at IS NULL LIMIT 1"), 900)
    yield unfinished("Runs that did not finish", arena.deployment.sql(outcomes))
    yield none_of("Effects repeated or lost", arena.off_count("/slow", size.queued_runs))
    yield from arena.bystanders.measures(ends_within=2)


def expressions(arena):
    """Six runs of quadratic expressions, and six large YAML reads"""
    api, size, stranger = arena.api, arena.size, arena.api.account()
    items = [{"e": f"{n:06}"} for n in range(size.expression_items)]
    quadratic = api.automation(
        set_("each", {"n": "{{trigger[*].e | join('') | length}}"}, perItem=True),
        set_("last", {"n": "{{steps.each.output[-1].n}}"}),
    )
    lines = [f"- {{id: {n:06}, tags: [a, b], name: row}}\n" for n in range(size.yaml_bytes // 40)]

    def run_is_right():
        return arena.last_output(arena.finish(api.start(quadratic, items))) == [
            {"n": 6 * len(items)}
        ]

    def read_is_right():
        read = stranger.ok("POST", "/v1/read-yaml", {"text": "rows:\n" + "".join(lines)})
        return len(read["document"]["rows"]) == len(lines)

    def again_and_again(work):
        ends, results = time.monotonic() + size.request_seconds, [work()]
        while time.monotonic() < ends:
            results.append(work())
        return results

    with (
        arena.bystanders.watching(firing_within=size.request_seconds - 5, with_large_body=True),
        ThreadPoolExecutor(12) as threads,
    ):
        results = list(threads.map(again_and_again, [run_is_right] * 6 + [read_is_right] * 6))
    for name, lists in (("runs", results[:6]), ("reads", results[6:])):
        are_right = [each for results in lists for each in results]
        yield none_of(f"Of {len(are_right)} {name}, failed or wrong", are_right.count(False))
    yield from arena.bystanders.measures(ends_within=2)


def unchanging(arena):
    """20 MB of unchanging data through 30 steps"""
    api, size = arena.api, arena.size
    given = {"rows": _rows(size.data_bytes)}
    copies = (set_(f"s{n}", {"rows": "{{item.rows}}"}, perItem=True) for n in range(size.steps))
    name = api.automation(*copies, set_("last", {"row": "{{item.rows[-1]}}"}, perItem=True))
    body, before = json.dumps({"input": given}).encode(), arena.deployment.stored()
    with arena.bystanders.watching(firing_within=1):
        began = time.perf_counter()
        accepted = api.http.post(f"/v1/automations/{name}/runs", content=body).raise_for_status()
        run = arena.finish(accepted.json())
        yield seconds("The run", time.perf_counter() - began)
    is_right = arena.last_output(run) == [{"row": given["rows"][-1]}]
    yield none_of("Runs that failed or were wrong", int(not is_right))
    yield Measure("Stored", (arena.deployment.stored() - before) / MB, 3 * len(body) / MB, "MB")
    yield Measure("Its record", len(api.http.get(f"/v1/runs/{run['id']}").content) / MB, 1, "MB")
    yield from arena.bystanders.measures()


def limited(arena):
    """200 items at 5 a second with `rateLimit`, from two runs on two workers"""
    size, service = arena.size, _StrictService(arena)
    limit = {"key": unique("service"), "requests": size.allowed_a_second, "per": 1}
    name = service.automation(arena.post("ready", "/ready"), rateLimit=limit)
    least = size.limited_items / size.allowed_a_second - 1
    is_ready = arena.receiver.hold("/ready")
    with arena.bystanders.watching(firing_within=least):
        runs = _start_on_two_workers(arena, name, list(range(size.limited_items // 2)))
        began = time.perf_counter()
        is_ready.set()
        runs = list(map(arena.finish, runs))
        yield seconds("Both runs", time.perf_counter() - began, 1.1 * least)
    yield none_of("Answers of 429", service.limit.refused)
    yield from service.measures(runs)


def retrying(arena):
    """200 items at 5 a second with only `retry`"""
    size, service = arena.size, _StrictService(arena)
    name = service.automation(retry={"maxAttempts": 5})
    with arena.bystanders.watching(firing_within=size.limited_items / size.allowed_a_second - 1):
        began = time.perf_counter()
        run = arena.finish(arena.api.start(name, list(range(size.limited_items))))
        yield seconds("The run", time.perf_counter() - began)
    yield Measure("Answers of 429", service.limit.refused)
    yield from service.measures([run])


SCENARIOS = {
    each.__name__: each for each in (answers, flood, expressions, unchanging, limited, retrying)
}


def workers_for(scenario):
    return 2 if scenario is limited else 1


class _StrictService:
    """It refuses a request if it has taken as many as it allows within the last second."""

    def __init__(self, arena):
        self._arena, self._taken = arena, Counter()
        self.limit = Limited(arena.size.allowed_a_second, 1, answer=self._take)
        arena.receiver.routes["/limited"] = self.limit

    def automation(self, *before, **fields):
        send = self._arena.post("send", "/limited?run={{run.id}}&item={{item}}") | fields
        return self._arena.api.automation(for_each("each", *before, send, concurrency=10))

    def measures(self, runs):
        once = sum(number == 1 for number in self._taken.values())
        yield unfinished("Runs that did not finish", runs)
        yield none_of("Items repeated or lost", self._arena.size.limited_items - once)
        yield from self._arena.bystanders.measures()

    def _take(self, request):
        self._taken[request.target] += 1
        return Reply()


def _start_on_two_workers(arena, name, items):
    """Start two runs. Where there is a second worker, start the second again until it has that."""

    def start():
        run = arena.api.start(name, items)
        return run, until(lambda: asyncio.run(_worker_of(arena.deployment, run)))

    first, taken = start()
    for _ in range(30):
        second, worker = start()
        if worker != taken or arena.deployment.workers == 1:
            return [first, second]
        arena.api.ok("POST", f"/v1/runs/{second['id']}/cancel")
    raise AssertionError("One worker took every run.")


async def _worker_of(deployment, run):
    client = await Client.connect(deployment.temporal_address)
    described = await client.get_workflow_handle(run["workflowId"]).describe()
    pending = described.raw_description.pending_activities
    return next((each.last_worker_identity for each in pending), None)


def _rows(size):
    """Rows of 100 bytes, most of which are random, so that compressing them gains little."""
    chance = random.Random(1)
    return [
        {"id": 1_000_000 + n, "key": base64.b64encode(chance.randbytes(54)).decode()}
        for n in range(size // 100)
    ]
