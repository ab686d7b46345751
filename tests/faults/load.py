"""The mixed load: its definitions, the world that it talks to, and the client that sends it."""

import itertools
import json
import math
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from uuid import UUID

import httpx

from stepwell.core.cause import HEADER, Cause
from tests.faults.cluster import PATIENCE
from tests.support.model import PATH, Model, ask, calls, says
from tests.support.receiver import Reply
from tests.support.steps import call, for_each, http, job_step, main, wait

LIMITS = {"for-jobs": 3, "for-runs": 2, "for-both": 2}
ANSWERS_IN_A_TURN = 2
SUBSCRIPTIONS = {"CUSTOM_PLACED": 2, "CUSTOM_PAID": 0}
GUARDED = "pay"
"""The step with `onInterrupt: fail`."""
SCHEDULE = "every-minute"
HEAVY_ITEMS = 3

_TICKETS_IN_A_LANE = 150
"""Each lane has its own buckets, or their few slots would set the pace of a long run."""
_JOBS = {"plain": None, "queued": "for-jobs", "sharing": "for-both"}
_RUNS = {"in-turn": "for-runs", "sharing": "for-both"}
_MIX = [
    *(("jobs", name) for name in _JOBS),
    *(("runs", name) for name in (*_RUNS, "each", "guarded", "napping", "waiting")),
    *(("runs", name) for name in ("calling", "asking")),
    *[("events", "CUSTOM_PLACED"), ("deliveries", "taken"), ("deliveries", "refused-at-first")],
]


@dataclass(frozen=True)
class Sizes:
    rows: int
    """In each answer to a heavy run, at about 100 bytes each."""
    flood: int
    """The runs in one flood."""


@dataclass
class Ticket:
    """One thing that the client wants done once. Its number is its idempotency key."""

    number: int
    table: str
    name: str
    lane: int
    id: UUID | None = None
    tries: int = 0


@dataclass
class Arrival:
    at: float
    sender: UUID | None
    """The run, job or delivery."""
    effect: str
    """A step's address, `begin` or `end` of a job, `delivery`, or `model`."""
    key: str | None
    status: int = 200
    body: object = None
    """What a heavy run says that it has read."""


def tickets(seed, count):
    """Every sort comes once in each stretch, in an order of the seed's choosing."""
    chance = random.Random(seed)

    def sorts():
        while True:
            for sort in chance.sample(_MIX, len(_MIX)):
                yield sort
                if sort == ("runs", "waiting"):
                    yield "events", "CUSTOM_PAID"

    chosen = list(itertools.islice(sorts(), count))
    if chosen[-1] == ("runs", "waiting"):
        chosen[-1] = ("runs", "napping")
    lanes = max(1, count // _TICKETS_IN_A_LANE)
    return [Ticket(number, *sort, chance.randrange(lanes)) for number, sort in enumerate(chosen)]


def minutes_between(began, ended):
    """The schedule's times, in seconds since 1970."""
    return list(range(math.ceil(began / 60) * 60, int(ended), 60))


class World:
    """The receiver's log. Its answers are slow, so that faults find effects in flight."""

    def __init__(self, receiver, sizes):
        self.url, self.sizes, self.arrivals, self._seen = receiver.url, sizes, [], Counter()
        self._rows = json.dumps([{"n": n, "text": f"{n:080}"} for n in range(sizes.rows)])
        tool = calls(("http", {"url": f"{self.url}/effect?at=ask/tool"}))
        self._model = Model(receiver, tool, says("Done"))
        receiver.routes[PATH] = self._asked(receiver.routes[PATH])
        receiver.routes["/effect"] = self._effect
        receiver.routes["/large"] = self._large

    def last_heard(self):
        """When a request last came, except from the schedule, which goes on whatever is stuck."""
        return next((each.at for each in self.arrivals[::-1] if each.effect != "tick"), 0)

    def _effect(self, request):
        sender = Cause.from_header(request.headers[HEADER]).id
        key = request.headers["webhook-id"] or request.headers["Idempotency-Key"]
        self._seen[sender] += 1
        is_refused = request.query.get("is") == "refused-at-first" and self._seen[sender] == 1
        status = 503 if is_refused else 200
        effect = request.query["at"]
        body = request.json if effect.endswith("/report") else None
        self.arrivals.append(Arrival(time.time(), sender, effect, key, status, body))
        time.sleep(0.1)
        return Reply(status=status)

    def _large(self, request):
        """Each answer ends in a mark of its own, so that no other can pass for it."""
        self._effect(request)
        mark = f"{Cause.from_header(request.headers[HEADER]).id}/{request.query['at']}"
        return Reply(f'{{"rows": {self._rows}, "mark": "{mark}"}}'.encode())

    def _asked(self, answer):
        def note(request):
            self.arrivals.append(Arrival(time.time(), None, "model", None))
            time.sleep(0.1)
            return answer(request)

        return note

    def define(self, api):
        api.apply(*self._jobs(), {"kind": "Database", "name": "rows", "columns": _COLUMNS})
        agent = self._model.agent(api, tools=["http"])
        item = (self._send(id_, "each/{{item}}/") for id_ in ("first", "second"))
        write = {"id": "write", "type": "database", "database": "rows", "operation": "insert"}
        middles = {
            "child": [],
            "in-turn": [],
            "sharing": [],
            "each": [for_each("each", *item, items=[0, 1, 2, 3], concurrency=2)],
            "guarded": [
                write | {"values": {"ticket": "{{trigger.ticket}}"}},
                self._send(GUARDED) | {"onInterrupt": "fail"},
            ],
            "napping": [wait("nap", seconds=2)],
            "waiting": [wait("paid", event=_PAID)],
            "calling": [call("child", "child"), job_step("job", "plain")],
            "asking": [ask("ask", agent, prompt="Go")],
            "heavy": [self._heavy_step()],
        }
        for name, middle in middles.items():
            bucket = {"concurrency": _bucket(_RUNS[name], "trigger")} if name in _RUNS else {}
            api.automation(self._send("begin"), *middle, self._send("end"), name=name, **bucket)
        for target in ({"automation": "child"}, {"jobTemplate": "plain"}):
            api.subscribe(target, type="CUSTOM_PLACED")
        api.automation(self._send("end"), name="flood")
        api.automation(self._send("tick"), name="scheduled")
        timing = {"cron": "* * * * *", "missed": "all", "target": {"automation": "scheduled"}}
        api.apply({"kind": "Schedule", "name": SCHEDULE, **timing})

    def _send(self, id_, path="", **arguments):
        url = f"{self.url}/effect?at={path}{id_}"
        return http(id_, url, method="POST", timeout=PATIENCE, **arguments)

    def _heavy_step(self):
        path = "heavy/{{item}}/"
        read = {
            "rows": "{{steps.fetch.output[0].body.rows | length}}",
            "mark": "{{steps.fetch.output[0].body.mark}}",
        }
        return for_each(
            "heavy",
            http("fetch", f"{self.url}/large?at={path}fetch", timeout=PATIENCE),
            self._send("report", path, body=read),
            items=list(range(HEAVY_ITEMS)),
        )

    def _jobs(self):
        source = f"""
            for at in ("begin", "end"):
                api.http.post("{self.url}/effect?at=" + at, timeout={PATIENCE})
        """
        yield {"kind": "Component", "name": "task", "source": main(source)}
        for name, key in _JOBS.items():
            options = {"retry": {"maxAttempts": 20, "minBackoff": 1, "maxBackoff": 1}}
            options |= {"concurrency": _bucket(key, "input") | {"ttl": 5}} if key else {}
            yield {"kind": "JobTemplate", "name": name, "component": "task", "options": options}


_COLUMNS = {"ticket": {"type": "integer"}}
_PAID = {"type": "CUSTOM_PAID", "match": {"message.pays": "{{trigger.ticket}}"}}


def _bucket(key, source):
    return {"key": key + "/{{" + source + ".lane}}", "limit": LIMITS[key]}


class Client:
    """It sends a ticket to one API after the other, under one key, until it is accepted."""

    def __init__(self, cluster, world, planned):
        self.tickets = list(planned)
        """Those that were planned, and then those that faults have added."""
        self._numbers = itertools.count(len(planned))
        self._apis, self._world = cluster.having("api"), world
        headers = {"Authorization": f"Bearer {cluster.key}"}
        self._http = httpx.Client(headers=headers, timeout=5, trust_env=False)
        self._senders, self._sent = ThreadPoolExecutor(8), {}
        self._is_closed = False

    def send(self, ticket):
        self._sent[ticket.number] = self._senders.submit(self._insist, ticket)

    def send_heavy(self):
        self._add("heavy")

    def send_flood(self):
        for _ in range(self._world.sizes.flood):
            self._add("flood")

    def _add(self, automation):
        self.tickets.append(ticket := Ticket(next(self._numbers), "runs", automation, 0))
        self.send(ticket)

    def count_unaccepted(self):
        """Floods are left out, since they are there to be a backlog."""
        sent = (each for each in self.tickets if each.number in self._sent)
        return sum(each.id is None and each.name != "flood" for each in sent)

    def is_done(self):
        """Raises whatever made a sender give up."""
        return all(each.done() and each.result() for each in self._sent.values())

    def close(self):
        self._is_closed = True
        self._senders.shutdown(cancel_futures=True)
        self._http.close()

    def _insist(self, ticket):
        if ticket.name == "CUSTOM_PAID":  # Only a run that has been accepted hears an event.
            self._sent[ticket.number - 1].result()
        path, body = self._request(ticket)
        headers = {"Idempotency-Key": str(ticket.number)}
        while not self._is_closed:
            ticket.tries += 1
            url = self._apis[(ticket.number + ticket.tries) % len(self._apis)].url
            with suppress(httpx.TransportError):
                answer = url and self._http.post(url + path, json=body, headers=headers)
                if answer and answer.status_code != 503:
                    assert answer.is_success, f"{ticket} was answered {answer.text}"
                    ticket.id = UUID(answer.json()["id"])
                    return ticket
            time.sleep(0.2)
        return None

    def _request(self, ticket):
        name, given = ticket.name, {"input": {"ticket": ticket.number, "lane": ticket.lane}}
        return {
            "jobs": (f"/v1/job-templates/{name}/jobs", given),
            "runs": (f"/v1/automations/{name}/runs", given),
            "events": ("/v1/events", {"type": name, "message": {"pays": ticket.number - 1}}),
            "deliveries": (
                "/v1/webhooks",
                {"url": f"{self._world.url}/effect?at=delivery&is={name}", "body": given},
            ),
        }[ticket.table]
