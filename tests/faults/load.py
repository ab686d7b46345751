"""The mixed load: its definitions, the world that it talks to, and the client that sends it."""

import itertools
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

_TICKETS_IN_A_LANE = 250
"""Each lane has its own buckets, or their few slots would set the pace of a long run."""
_JOBS = {"plain": None, "queued": "for-jobs", "sharing": "for-both"}
_RUNS = {"in-turn": "for-runs", "sharing": "for-both"}
_MIX = [
    *(("jobs", name) for name in _JOBS),
    *(("runs", name) for name in (*_RUNS, "each", "guarded", "napping", "waiting")),
    *(("runs", name) for name in ("calling", "asking")),
    *[("events", "CUSTOM_PLACED"), ("deliveries", "taken"), ("deliveries", "refused-at-first")],
]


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


class World:
    """The receiver's log. Its answers are slow, so that faults find effects in flight."""

    def __init__(self, receiver):
        self.url, self.arrivals, self._seen = receiver.url, [], Counter()
        tool = calls(("http", {"url": f"{self.url}/effect?at=ask/tool"}))
        self._model = Model(receiver, tool, says("Done"))
        receiver.routes[PATH] = self._asked(receiver.routes[PATH])
        receiver.routes["/effect"] = self._effect

    def _effect(self, request):
        sender = Cause.from_header(request.headers[HEADER]).id
        key = request.headers["webhook-id"] or request.headers["Idempotency-Key"]
        self._seen[sender] += 1
        is_refused = request.query.get("is") == "refused-at-first" and self._seen[sender] == 1
        status = 503 if is_refused else 200
        self.arrivals.append(Arrival(time.time(), sender, request.query["at"], key, status))
        time.sleep(0.1)
        return Reply(status=status)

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
        }
        for name, middle in middles.items():
            bucket = {"concurrency": _bucket(_RUNS[name], "trigger")} if name in _RUNS else {}
            api.automation(self._send("begin"), *middle, self._send("end"), name=name, **bucket)
        for target in ({"automation": "child"}, {"jobTemplate": "plain"}):
            api.subscribe(target, type="CUSTOM_PLACED")

    def _send(self, id_, path=""):
        return http(id_, f"{self.url}/effect?at={path}{id_}", method="POST", timeout=PATIENCE)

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

    def __init__(self, cluster, world):
        self._apis, self._world = cluster.having("api"), world
        headers = {"Authorization": f"Bearer {cluster.key}"}
        self._http = httpx.Client(headers=headers, timeout=5, trust_env=False)
        self._senders, self._sent = ThreadPoolExecutor(8), {}
        self._is_closed = False

    def send(self, ticket):
        self._sent[ticket.number] = self._senders.submit(self._insist, ticket)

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
