"""A service that allows so many requests in a span of time, and turns away the rest."""

import threading
import time
from bisect import bisect_right

from tests.support.receiver import Reply


class Limited:
    """A route for a Receiver. Its window slides, unless it `is_fixed` to the clock."""

    def __init__(self, requests, per, *, is_fixed=False, answer=lambda request: Reply()):
        self.requests, self.per, self.is_fixed, self.answer = requests, per, is_fixed, answer
        self.accepted = []
        self.refused = 0
        self._lock = threading.Lock()

    def __call__(self, request):
        with self._lock:
            now = time.monotonic()
            since = now - (now % self.per if self.is_fixed else self.per)
            if len(self.accepted) - bisect_right(self.accepted, since) >= self.requests:
                self.refused += 1
                return Reply(status=429, headers={"Retry-After": "1"})
            self.accepted.append(now)
        return self.answer(request)
