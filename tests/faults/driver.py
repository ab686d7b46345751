"""Sends the load in rounds, and breaks something in the middle of each.

A round does not wait for the last one's fault to end, so faults overlap. The seed fixes the load
and the faults. What each fault finds in flight is up to the machine.
"""

import time
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import closing

from tests.faults import evidence, load
from tests.faults.cluster import PATIENCE, Cluster
from tests.faults.faults import AIMS, LEASE_SECONDS
from tests.support.receiver import Receiver

_BACKLOG = 120
"""The next round waits until no more than this is open, so faults keep pace with the work."""
_FAULTS_AT_ONCE = 3
_AIMING_SECONDS = 3


def run(folder, tickets, faults, sizes, say=print):
    """The evidence, once everything has ended or nothing moves any more."""
    with closing(Receiver()) as receiver, _cluster(folder, receiver) as cluster:
        world = load.World(receiver, sizes)
        world.define(cluster.api)
        began = time.time()
        with closing(load.Client(cluster, world, tickets)) as client:
            _Rounds(cluster, world, client, say).play(tickets, faults)
            scheduled = load.minutes_between(began, time.time())
            cluster.wait_until_ready()
            _while_moving(
                world, lambda: client.is_done() and evidence.is_at_rest(cluster, scheduled)
            )
        cluster.api.ok("POST", f"/v1/schedules/{load.SCHEDULE}/pause")
        _while_moving(world, lambda: evidence.is_at_rest(cluster, scheduled))
        return evidence.gather(cluster, client.tickets, faults, world, scheduled)


def _cluster(folder, receiver):
    return Cluster.running(
        folder,
        apis=2,
        workers=2,
        has_links=True,
        STEPWELL_EGRESS_ALLOW=receiver.url.removeprefix("http://"),
        STEPWELL_LEASE_SECONDS=str(LEASE_SECONDS),
        STEPWELL_WEBHOOK_BACKOFF_SECONDS="0.2",
    )


class _Rounds:
    def __init__(self, cluster, world, client, say):
        self._cluster, self._world, self._client, self._say = cluster, world, client, say
        self._ongoing = {}
        """The victims of each fault that has not ended, by its future."""

    def play(self, tickets, faults):
        with ThreadPoolExecutor(_FAULTS_AT_ONCE) as threads:
            for number, fault in enumerate(faults):
                first, last = (len(tickets) * n // len(faults) for n in (number, number + 1))
                victims = self._cluster.having(fault.role)[fault.victims]
                self._wait_for_turn(victims)
                self._send(tickets[first:last], fault.aim)
                label = f"{number + 1}/{len(faults)}"
                self._ongoing[threads.submit(self._inflict, fault, victims, label)] = victims
        for future in self._ongoing:
            future.result()

    def _wait_for_turn(self, victims):
        """What earlier faults left behind may still be recovering, and is hit again."""
        ongoing = self._ongoing
        while len(ongoing) == _FAULTS_AT_ONCE or set(victims) & set().union(*ongoing.values()):
            for future in wait(ongoing, return_when=FIRST_COMPLETED).done:
                future.result()
                del ongoing[future]
        for member in victims:
            member.wait_until_ready()
        _while_moving(self._world, lambda: self._backlog() <= _BACKLOG)

    def _backlog(self):
        broken = (victims for future, victims in self._ongoing.items() if not future.done())
        (postgres,) = self._cluster.having("postgres")
        if any(postgres in victims for victims in broken):
            return 0
        postgres.wait_until_ready()
        return self._client.count_unaccepted() + evidence.count_backlog(self._cluster)

    def _send(self, batch, aim):
        early = len(batch) * 3 // 4
        for ticket in batch[:early]:
            self._client.send(ticket)
        self._await_effect(AIMS[aim] if aim in {each.name for each in batch[:early]} else "")
        for ticket in batch[early:]:  # These are on their way when it strikes.
            self._client.send(ticket)
        time.sleep(0.02)

    def _await_effect(self, prefix):
        arrivals = self._world.arrivals
        seen, deadline = len(arrivals), time.monotonic() + _AIMING_SECONDS
        while time.monotonic() < deadline:
            if any(each.effect.startswith(prefix) for each in arrivals[seen:]):
                return
            time.sleep(0.01)

    def _inflict(self, fault, victims, label):
        self._say(f"{label}: {fault.inflict(victims, self._client)}")


def _while_moving(world, is_done):
    """Gives up quietly once the receiver hears nothing more: the checker says what is stuck."""
    began = time.time()
    while not is_done():
        if time.time() - max(began, world.last_heard()) > PATIENCE:
            return
        time.sleep(0.5)
