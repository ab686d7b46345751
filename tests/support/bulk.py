"""Data that is too large to be inline, and the ways to read it back."""

import base64
import random

from tests.support.steps import set_


def rows(number, width=1000, seed=0):
    """Rows of random text, which compresses by only a quarter."""
    source = random.Random(seed)
    return [
        {"n": n, "text": base64.b64encode(source.randbytes(width * 3 // 4)).decode()}
        for n in range(number)
    ]


def handing_on(number):
    """Steps that each give the input's `rows` under another key."""
    return [set_(f"s{n}", {"data": "{{trigger.rows}}"}) for n in range(number)]


def whole(api, holder, name):
    """A field of a record or a step, whether it is inline or omitted."""
    if omitted := holder.get("omitted", {}).get(name):
        return api.http.get(f"{omitted['url']}&whole=true").raise_for_status().json()
    return holder[name]


def pages(api, url):
    offset = 0
    while offset is not None:
        yield (page := api.http.get(f"{url}&offset={offset}").raise_for_status().json())
        offset = page["nextOffset"]
