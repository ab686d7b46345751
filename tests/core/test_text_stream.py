"""How `api.storage.open` and `api.files.open` fetch a file."""

import base64

import pytest

from stepwell.adapters.sandbox.guest.api import text_stream

TEXT = "zwölf Boxkämpfer\r\n" * 150_000


class Host:
    calls = 0
    content = TEXT.encode("utf-8-sig")

    def call(self, _name, piece):
        self.calls += 1
        return base64.b64encode(self.content[piece["offset"] :][: piece["length"]])


@pytest.mark.parametrize("read", ["".join, lambda stream: stream.read()], ids=["lines", "whole"])
def test_a_file_is_fetched_a_megabyte_at_a_time(read):
    host = Host()
    is_whole = read(text_stream(host, "storage.read", {})) == TEXT
    assert is_whole
    assert host.calls <= 5  # Three pieces, and then to see that the file has ended.
