"""Following /v1/updates as a browser does."""

import json
from contextlib import contextmanager


class Updates:
    def __init__(self, response):
        assert response.status_code == 200
        self._lines = response.iter_lines()
        self.mark, self.heard = None, []

    def next(self):
        """The next event's name."""
        fields = dict(line.partition(": ")[::2] for line in iter(self._lines.__next__, ""))
        self.mark = fields["id"]
        if fields["event"] == "hints":
            self.heard += [(each["kind"], each["id"]) for each in json.loads(fields["data"])]
        return fields["event"]

    def hear(self, kind, id_):
        """Wait for this hint, and use it up."""
        while (kind, id_) not in self.heard:
            assert self.next() == "hints"
        self.heard = [each for each in self.heard if each != (kind, id_)]

    def until(self, name):
        while (event := self.next()) != name:
            assert event == "hints"


@contextmanager
def following(client, mark=None):
    headers = {"Last-Event-ID": mark} if mark else {}
    with client.http.stream("GET", "/v1/updates", headers=headers, timeout=60) as response:
        updates = Updates(response)
        while not (mark or updates.mark):  # A process that has just started has none yet.
            assert updates.next() == "reset"
        yield updates
