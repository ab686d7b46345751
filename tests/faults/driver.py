"""Sends the load in rounds, and breaks something in the middle of each.

The seed fixes the load and the faults. What each fault finds in flight is up to the machine.
"""

import random
import time
from contextlib import closing
from dataclasses import dataclass

from tests.faults import evidence, load
from tests.faults.cluster import PATIENCE, Cluster
from tests.support.receiver import Receiver

LEASE_SECONDS = 4
_BACKLOG = 120
"""The next round waits until no more than this is open, so faults keep pace with the work."""
_ROLES = ("worker", "postgres", "api", "temporal")
_SORTS = [(action, role) for action in ("kill", "pause") for role in _ROLES]
_AIMS = {
    "guarded": load.GUARDED,
    "each": "each/1/second",
    "asking": "model",
    "queued": "begin",
    "taken": "delivery",
}
_AIMING_SECONDS = 20


@dataclass
class Fault:
    action: str
    role: str
    victims: slice
    """Of the members that have the role."""
    aim: str
    """The sort of ticket whose effect is to be in flight, if the round has one."""
    seconds: float
    began: float = 0
    ended: float = 0


def plan(seed, count, longest):
    """Each sort comes once before any repeats. After that, workers are hit most."""
    chance = random.Random(seed)
    sorts = chance.sample(_SORTS, len(_SORTS))
    while len(sorts) < count:
        more = _SORTS + [("kill", "worker"), ("pause", "worker")] * 2
        sorts += chance.sample(more, len(more))
    faults = []
    for action, role in sorts[:count]:
        one_or_all = [slice(0, 1), slice(-1, None), slice(0, 1), slice(-1, None), slice(None)]
        # A pause tells little unless a worker's lasts until its leases have run out.
        shortest = LEASE_SECONDS + 1 if (action, role) == ("pause", "worker") else 0
        seconds = max(shortest, chance.uniform(0, longest if action == "pause" else longest / 4))
        aim = chance.choice([*_AIMS, *["guarded"] * 3 * (role == "worker")])
        faults.append(Fault(action, role, chance.choice(one_or_all), aim, seconds))
    return faults


def run(folder, tickets, faults, say=print):
    """The evidence, once everything has ended or nothing moves any more."""
    with closing(Receiver()) as receiver, _cluster(folder, receiver) as cluster:
        world = load.World(receiver)
        world.define(cluster.api)
        with closing(load.Client(cluster, world)) as client:
            for number, fault in enumerate(faults):
                first, last = (len(tickets) * n // len(faults) for n in (number, number + 1))
                _play(cluster, world, client, tickets[first:last], fault)
                say(f"{number + 1}/{len(faults)}: {_described(cluster, fault)}, {last} sent")
            cluster.wait_until_ready()
            _while_moving(world, lambda: client.is_done() and evidence.is_at_rest(cluster))
        return evidence.gather(cluster, tickets, faults, world.arrivals)


def _cluster(folder, receiver):
    return Cluster.running(
        folder,
        apis=2,
        workers=2,
        STEPWELL_EGRESS_ALLOW=receiver.url.removeprefix("http://"),
        STEPWELL_LEASE_SECONDS=str(LEASE_SECONDS),
        STEPWELL_WEBHOOK_BACKOFF_SECONDS="0.2",
    )


def _play(cluster, world, client, batch, fault):
    """What earlier faults left behind may still be recovering, and is hit again."""
    victims = cluster.having(fault.role)[fault.victims]
    # An API or a worker that finds no PostgreSQL as it starts gives up, and nothing here retries.
    needed = cluster.members if fault.role == "postgres" else cluster.having("postgres") + victims
    for member in needed:
        member.wait_until_ready()
    _while_moving(world, lambda: client.is_done() and evidence.count_open(cluster) <= _BACKLOG)
    early = len(batch) * 3 // 4
    for ticket in batch[:early]:
        client.send(ticket)
    _await_effect(world, _AIMS[fault.aim] if fault.aim in {t.name for t in batch[:early]} else "")
    for ticket in batch[early:]:  # These are on their way when it strikes.
        client.send(ticket)
    time.sleep(0.02)

    fault.began = time.time()
    for member in victims:
        member.kill() if fault.action == "kill" else member.pause()
    time.sleep(fault.seconds)
    fault.ended = time.time()
    for member in victims:
        member.start() if fault.action == "kill" else member.resume()


def _await_effect(world, prefix):
    seen, deadline = len(world.arrivals), time.monotonic() + _AIMING_SECONDS
    while time.monotonic() < deadline:
        if any(each.effect.startswith(prefix) for each in world.arrivals[seen:]):
            return
        time.sleep(0.01)


def _while_moving(world, is_done):
    """Gives up quietly once the receiver hears nothing more: the checker says what is stuck."""
    began = time.time()
    while not is_done():
        heard = world.arrivals[-1].at if world.arrivals else 0
        if time.time() - max(began, heard) > PATIENCE:
            return
        time.sleep(0.25)


def _described(cluster, fault):
    names = " and ".join(member.name for member in cluster.having(fault.role)[fault.victims])
    return f"{fault.action} {names} for {fault.seconds:.1f} s"
