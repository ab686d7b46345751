from hypothesis import strategies as st

_TRICKY = [
    "",
    "5",
    "true",
    "1e3",
    "2027-01-01",
    "01234",
    "{{item.f}}",
    "a\0b",
    "null",
    " x",
    "a: b #c\n",
]

texts = st.text(max_size=8) | st.sampled_from(_TRICKY)
json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=6,
)
