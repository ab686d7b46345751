"""Paging through JSON by its outline gives what parsing all of it would."""

import asyncio
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stepwell.core import limits, outline
from stepwell.core.jsonvalue import as_items, encode
from stepwell.core.view import pieces_of
from stepwell.resources.payloads import paging
from stepwell.resources.payloads.documents import Document, joined

TEXT = st.text(st.sampled_from('ab"\\/~[]{},:u\0\né😀\ud800'), max_size=90)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**70), 2**70) | st.floats(-1e9, 1e9) | TEXT,
    lambda inner: st.lists(inner, max_size=8) | st.dictionaries(TEXT, inner, max_size=8),
    max_leaves=25,
)


@pytest.fixture(autouse=True, scope="module")
def _tiny_spans_and_pages():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(outline, "SPAN_BYTES", 32)
        patch.setattr(outline, "_DEEPEST_TRIED_WHOLE", 2)
        patch.setattr(limits, "PAGE_BYTES", 128)
        patch.setattr(paging, "_OMISSION_BYTES", 50)
        yield


async def paged(document, limit):
    """Put a value together from its pages, and from those of the members that they omit."""
    whole, offset = None, 0
    while offset is not None:
        page = await paging.page_of(document, "", offset, limit)
        value = json.loads(b"".join(pieces_of(page.value)))
        for key in page.omitted:
            member = await paged(await paging.selected(document, [key]), limit)
            value[int(key) - offset if page.type == "list" else key] = member
        if page.type != "scalar":
            assert len(value) == (page.next_offset or page.count) - offset <= (limit or page.count)
        whole = value if not offset else whole | value if page.type == "object" else whole + value
        offset = page.next_offset
    return whole


@given(VALUES, st.none() | st.integers(1, 7))
def test_the_pages_of_a_value_make_up_the_value(value, limit):
    assert encode(asyncio.run(paged(Document.of(encode(value)), limit))) == encode(value)


@settings(max_examples=50)
@given(st.lists(VALUES.filter(lambda each: each is not None), max_size=4))
def test_joined_payloads_are_one_list_of_their_items(values):
    items = [item for value in values for item in as_items(value)]
    document = joined([Document.of(encode(value)) for value in values])

    async def check():
        assert await document.read(0, document.size) == encode(items)
        assert encode(await paged(document, None)) == encode(items)
        for index, item in enumerate(items):
            member = await paging.selected(document, [str(index)])
            assert await member.read(0, member.size) == encode(item)

    asyncio.run(check())
