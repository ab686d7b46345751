import json
import re

from hypothesis import given, settings
from hypothesis import strategies as st

from stepwell.api.mcp.fitting import ANSWER_CHARACTERS, fitted
from stepwell.core.jsonvalue import measure, to_text

TEXT = st.builds(str.__mul__, st.text(max_size=3), st.sampled_from([1, 100, 30_000]))
COUNT = st.sampled_from([1, 3, 300])
VALUES = st.recursive(
    st.none() | st.integers() | TEXT,
    lambda inner: (
        st.builds(lambda member, count: [member] * count, inner, COUNT)
        | st.builds(
            lambda member, count: dict.fromkeys(map(str, range(count)), member), inner, COUNT
        )
        | st.dictionaries(TEXT, inner, max_size=4)
    ),
    max_leaves=4,
)


@settings(max_examples=100)
@given(VALUES.filter(lambda value: measure(value, 2_000_000)[0] < 2_000_000))
def test_an_answer_is_whole_if_it_fits_and_else_is_json_that_fits_and_says_so(value):
    text, _, notice = fitted(lambda whole: whole, value).partition("\n\n")
    if len(to_text(value)) <= ANSWER_CHARACTERS:
        assert (json.loads(text), notice) == (value, "")
    else:
        assert len(to_text(json.loads(text))) <= ANSWER_CHARACTERS
        assert re.search(r"\[cut: [\d,]+ more", text)
        assert "select" in notice
