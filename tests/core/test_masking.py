import base64
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stepwell.core import limits
from stepwell.core.logs import Log
from stepwell.core.masking import Masker

SECRET = "tok/en 9+é"


def masker_for(*secrets):
    masker = Masker()
    for secret in secrets:
        masker.learn(secret)
    return masker


def test_a_secret_is_masked_in_keys_numbers_and_encodings():
    masker = masker_for(SECRET, "123456")
    value = {SECRET: ["?k=tok%2Fen%209%2B%C3%A9", "dG9rL2VuIDkrw6k=", 123456, 1234]}
    assert masker.value(value) == {"***": ["?k=***", "***=", "***", 1234]}


@given(st.lists(st.integers(0, 30), max_size=5))
def test_a_secret_is_masked_however_the_output_is_split(cuts):
    text, log = f"one\ntoken {SECRET} end", Log(masker_for(SECRET))
    edges = [0, *sorted(cuts), None]
    for start, end in pairwise(edges):
        log.feed("stdout", text[start:end])
    log.close()
    assert [line.text for line in log.take()] == ["one", "token *** end"]


def test_a_log_is_cut_with_a_notice_and_without_half_a_secret():
    log = Log(masker_for(SECRET))
    log.feed("stdout", SECRET * limits.LOG_BYTES + SECRET[:5])
    log.feed("stdout", "more\n")
    kept, notice = log.take()
    assert set(kept.text) == {"*"}
    assert len(kept.text) <= limits.LOG_BYTES
    assert (notice.stream, "cut here" in notice.text) == ("system", True)


@pytest.mark.parametrize("prefix", [b"me:", b"me:x", b"me:xy"])
def test_a_secret_inside_longer_base64_is_masked(prefix):
    assert "***" in masker_for(SECRET).text(
        base64.b64encode(prefix + SECRET.encode() + b"!").decode()
    )
