"""Parsing YAML into events, as YAML 1.2 has them and at nearly the speed of libyaml.

What counts is how ruamel.yaml reads a text, which it does in Python. libyaml is over twenty times
as fast, but knows only YAML 1.1 and words its errors otherwise. So libyaml goes first, and
ruamel.yaml takes over where that stumbles or might disagree.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import yaml
from ruamel.yaml import YAML

from stepwell.core.documents.yaml_abridging import abridged

_READ_OTHERWISE = re.compile(
    r"[^\t\n -~\xa0-\u2027\u202a-\ud7ff\ue000-\ufefe\uff00-\ufffd\U00010000-\U0010ffff]"
    r"|^%|[|>][-+0-9]*#|[\[{,]\s*\?|<<: *(?:#|$)",
    re.MULTILINE,
)
"""Control characters, unusual line breaks, directives, and three rare turns of syntax."""


def events_in(text: str) -> Iterator[Any]:
    """Yield the events of a text. Raises the errors of ruamel.yaml."""
    given, last = 0, None
    if not _READ_OTHERWISE.search(text):
        line_of_tab = text.rfind("\n", 0, text.index("\t")) if "\t" in text else len(text) + 1
        with suppress(yaml.YAMLError):
            for event in yaml.parse(text, yaml.CBaseLoader):
                if event.end_mark.index >= line_of_tab or _is_doubtful(event, last, text):
                    break
                # Each event waits for the next, which may be the doubtful key that began a mapping.
                if last:
                    yield last
                    given += 1
                last = event
            else:
                yield last
                return
    yield from _events_after(given, text)


def _events_after(given: int, text: str) -> Iterator[Any]:
    """Yield the later events as ruamel.yaml reads them, which is spared most of the earlier."""
    shorter, events_cut = abridged(text, islice(yaml.parse(text, yaml.CBaseLoader), given))
    parser = YAML(typ="safe", pure=True)
    for number, event in enumerate(parser.parse(shorter), events_cut):
        if number == events_cut:  # All that is yielded lies behind all that was cut.
            parser.reader.index += len(text) - len(shorter)
        if number >= given:
            yield event


def _is_doubtful(event: Any, last: Any, text: str) -> bool:
    """Say whether this is a tag, an oddly named anchor, or a document that is only text."""
    if not isinstance(event, yaml.NodeEvent):
        return False
    if getattr(event, "tag", None):
        return True
    if event.anchor:
        start = event.start_mark.index
        end = start + 1 + len(event.anchor)
        return text[end : end + 1] not in " \n,]}" or isinstance(last, yaml.DocumentStartEvent)
    return isinstance(last, yaml.DocumentStartEvent) and bool(getattr(event, "style", None))


def kind_of(event: object) -> str:
    """Name an event's class, as in "ScalarEvent". Each parser has its own, of the same names."""
    return type(event).__name__
