"""The sorts of fault, how each is inflicted, and a seed's choice of them."""

import random
import time
from dataclasses import dataclass

from tests.faults.load import GUARDED

LEASE_SECONDS = 4
AIMS = {
    "guarded": GUARDED,
    "each": "each/1/second",
    "asking": "model",
    "queued": "begin",
    "taken": "delivery",
}
"""The effect to wait for, by the sort of ticket."""
_LINKS = ("link to postgres", "link to temporal")
SORTS = [
    *(
        (act, role)
        for act in ("kill", "pause")
        for role in ("worker", "postgres", "api", "temporal")
    ),
    *((act, role) for act in ("silence", "reset", "fray") for role in _LINKS),
    *[("starve", "worker"), ("heavy", "load"), ("flood", "load")],
]
_OUTLASTING_LEASES = [("pause", "worker"), ("silence", "link to postgres")]
"""These tell little unless they last until the worker's leases have run out."""
_SHARE_OF_ANSWERS_LOST = 0.1
_HEADROOM = 60_000_000
_SECONDS_TO_NO_HEADROOM = 4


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

    def inflict(self, victims, client):
        """Break the victims, put them back in the end, and return a line that says so."""
        self.began = time.time()
        if self.action == "flood":
            client.send_flood()
        elif self.action in ("heavy", "starve"):
            client.send_heavy()
        if self.action == "starve":
            victims = [_first_out_of_memory(victims)]
        for member in victims:
            _BREAKING[self.action](member)
        time.sleep(self.seconds)
        self.ended = time.time()
        for member in victims:
            member.mend()
        names = " and ".join(member.name for member in victims)
        return f"{self.action} {names} for {self.seconds:.1f} s" if victims else self.action


_BREAKING = {
    "kill": lambda member: member.kill(),
    "pause": lambda member: member.pause(),
    "starve": lambda worker: worker.kill_with_children(),
    "silence": lambda link: link.silence(),
    "reset": lambda link: link.reset(),
    "fray": lambda link: link.lose_answers(_SHARE_OF_ANSWERS_LOST),
}


def _first_out_of_memory(workers):
    """Watch the workers' resident size as the kernel would, and return the first past its limit.

    Each has some room above its present size. That shrinks, so one does pass its limit.
    """
    began, sizes = time.monotonic(), [worker.resident_size() for worker in workers]
    while True:
        room = _HEADROOM * (1 - (time.monotonic() - began) / _SECONDS_TO_NO_HEADROOM)
        for worker, size in zip(workers, sizes, strict=True):
            if worker.resident_size() > size + room:
                return worker
        time.sleep(0.05)


def plan(seed, count, longest):
    """Each sort comes once before any repeats. After that, workers are hit most."""
    chance = random.Random(seed)
    sorts = chance.sample(SORTS, len(SORTS))
    while len(sorts) < count:
        more = SORTS + [("kill", "worker"), ("pause", "worker")] * 2
        sorts += chance.sample(more, len(more))
    faults = []
    for action, role in sorts[:count]:
        victims = chance.choice([slice(0, 1), slice(-1, None)] * 2 + [slice(None)])
        # A killed process is away for as long again as it takes to start.
        seconds = chance.uniform(0, longest / 4 if action in ("kill", "starve") else longest)
        if (action, role) in _OUTLASTING_LEASES:
            seconds = max(seconds, LEASE_SECONDS + 1)
        aim = chance.choice([*AIMS, *["guarded"] * 3 * (role in ("worker", *_LINKS))])
        if action == "starve":
            victims = slice(None)
        faults.append(Fault(action, role, victims, aim, 0 if role == "load" else seconds))
    return faults
