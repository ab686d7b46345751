import base64
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stepwell.core import limits
from stepwell.core.jsonvalue import encode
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


def test_a_short_secret_inside_a_word_or_a_number_is_left_alone():
    masker = masker_for("prod", "100")
    value = {"product": ["new product 1001", "my_prod", "reprod", 1001, 100.5, -100, "é100"]}
    assert masker.value(value) == value
    assert masker.secrets_in(encode(value)) == []


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a b!", "***"),
        ("key=a b!, and\na b!", "key=***, and\n***"),
        ("?k=a%20b%21&l=a+b%21", "?k=***&l=***"),
        ("Bearer%20a%20b%21", "Bearer%20***"),
        (r'"one\na b!"', r'"one\n***"'),
        ("Basic YSBiIQ==", "Basic ***=="),
        ("xYSBiIQx", "xYSBiIQx"),
    ],
)
def test_a_short_secret_is_masked_as_a_whole_word_in_each_spelling(text, shown):
    log = Log(masker_for("a b!"))
    log.feed("stdout", text)
    assert log.as_streams()["stdout"] == f"{shown}\n"


def test_a_secret_of_eight_characters_is_masked_anywhere():
    masker = masker_for("12345678", "1234567", "<a&b>'key'")
    assert masker.value(["x12345678x", "x1234567x", 912345678, "&lt;a&amp;b&gt;'key'"]) == [
        "x***x",
        "x1234567x",
        "***",
        "***",
    ]


_PIECES = ["prod", "100", "n", "é", " ", "\n", "\0", "\\", '"', "%20", SECRET]
_TEXTS = st.lists(st.sampled_from(_PIECES), max_size=4).map("".join)


@given(st.dictionaries(_TEXTS, _TEXTS | st.sampled_from([100, 1001, 100.5, None]), max_size=2))
def test_a_value_holds_a_secret_exactly_when_masking_changes_it(value):
    masker = masker_for("prod", "100", SECRET)
    assert bool(masker.secrets_in(encode(value))) == (masker.value(value) != value)


@pytest.mark.parametrize("spelt", ["key%2f%3f%3e%3e%3eA", r"key\/?>>>A", "a2V5Lz8-Pj5B"])
def test_a_secret_is_masked_as_other_servers_encode_it(spelt):
    assert masker_for("key/?>>>A").text(spelt) == "***"
