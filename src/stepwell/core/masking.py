"""Hiding secrets and hidden payloads in whatever is shown."""

import base64
import html
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import quote, quote_plus
from uuid import UUID

from stepwell.core.hidden_values import FIELD_NAME, PIECES, HiddenValues
from stepwell.core.jsonvalue import Json, RawJson, decoded, encode
from stepwell.core.notes import Notes
from stepwell.core.variables import urls
from stepwell.core.variables.resolver import Variables
from stepwell.core.variables.syntax import Mention, Path, parse_text

MASK = "***"

SHORTEST_ANYWHERE = 8
"""A shorter secret turns up inside ordinary words, so it is masked only as a whole word."""

_WITHIN_WORDS = "\0within words\0"
"""The prefix of a short secret that is to be masked anywhere, so that this is stored with it."""
_LONE_MASK = re.compile(r"(?<![\w*])\*\*\*(?![\w*])")
_WORD_START = re.compile(r"\w*")

_ESCAPED_GAP = r"(?<=%(?i:0[9ad]|2[0-9a-f]|3[a-f]|40|5[b-e]|60|7[b-e]))|(?<=\\[nrt])"
"""Matches after a space or punctuation mark as a URL or JSON spells it, as in `Bearer%20prod`."""
_LONGEST_MESSAGE = 2000


@dataclass(frozen=True)
class _Spelling:
    """One form of a secret, and where in a text it counts."""

    text: str
    as_word: re.Pattern[str] | None = None
    """The pattern that finds the form as a whole word, or None if it counts anywhere."""

    def is_in(self, text: str) -> bool:
        return self.text in text and (not self.as_word or bool(self.as_word.search(text)))

    def masked_in(self, text: str) -> str:
        return self.as_word.sub(MASK, text) if self.as_word else text.replace(self.text, MASK)


def _masked_at(spans: list[tuple[int, int]], text: str) -> str:
    """Mask these parts of a text. Those that overlap get one mask."""
    kept, position = [], 0
    for start, end in sorted(spans):
        if start >= position:
            kept.append(text[position:start])
        position = max(position, end)
    return MASK.join([*kept, text[position:]])


class Masker:
    """Knows what one piece of work has touched that must not be shown.

    Secrets are few, and are searched for. A hidden payload may have any number of values, so text
    is split into pieces and those are looked up.
    """

    def __init__(self, account_id: UUID | None = None) -> None:
        self.account_id = account_id
        """The account whose work this is. Secrets from another account's work reach it masked.

        It is None while Stepwell itself only passes a value on, as in a retry or a replay.
        """
        self._secrets: dict[str, set[_Spelling]] = {}
        self._secret_spellings: list[_Spelling] = []
        self._hidden_spellings: list[_Spelling] = []
        self._hidden: list[HiddenValues] = []

    def learn(self, *secrets: str) -> None:
        if new := {each: _of_secret(each) for each in secrets if each not in self._secrets}:
            self._secrets = self._secrets | new  # A new dict, since a thread may be reading.
            self._secret_spellings = _longest_first(self._secrets.values())

    def learn_words_around(self, roots: Mapping[str, Json], mentions: Iterable[Mention]) -> None:
        """Learn the longer words that a definition makes of short secrets, as in `pin_7391`.

        `roots` are the variables that give secrets. Where such a word runs on into another
        variable, the secret is masked within any word.
        """
        variables = Variables(roots, Notes())
        for mention in mentions:
            parts = () if mention.is_bare else parse_text(mention.text)
            for at, part in enumerate(parts):
                if isinstance(part, Path) and part.root in roots:
                    secret = variables.look_up(part.before_filter(0), quietly=True)
                    if isinstance(secret, str) and secret and _is_short(secret):
                        self._learn_word(secret, parts[:at], parts[at + 1 :])

    def _learn_word(
        self, secret: str, before: Sequence[str | Path], after: Sequence[str | Path]
    ) -> None:
        backwards = [each[::-1] if isinstance(each, str) else each for each in reversed(before)]
        left, right = _rest_of_word(backwards), _rest_of_word(after)
        if left is None or right is None:
            self.learn(_WITHIN_WORDS + secret)
        elif right or (left and secret in self.text(f"{before[-1]}{secret}")):
            self.learn(left[::-1] + secret + right)

    def hide(self, payload: Json) -> None:
        self.hide_values(HiddenValues.of(payload))

    def hide_values(self, hidden: HiddenValues) -> None:
        whole = map(_anywhere, hidden.whole)
        self._hidden_spellings = _longest_first([self._hidden_spellings, *whole])
        self._hidden.append(hidden)

    @property
    def is_hiding(self) -> bool:
        return bool(self._hidden)

    def _is_hidden(self, piece: str) -> bool:
        return any(piece in each for each in self._hidden)

    @property
    def longest(self) -> int:
        spellings = self._secret_spellings[:1] + self._hidden_spellings[:1]
        return max((len(each.text) for each in spellings), default=0)

    @property
    def secrets(self) -> list[str]:
        return list(self._secrets)

    def secrets_in(self, encoded_json: bytes) -> list[str]:
        """Return the secrets that `value` would mask in this JSON."""
        found, undecided = [], {}
        for secret, spellings in self._secrets.items():
            present = [each for each in spellings if encode(each.text)[1:-1] in encoded_json]
            if not all(each.as_word for each in present):
                found.append(secret)
            elif present:
                undecided[secret] = present
        # Escapes and numbers blur where a word ends, so short secrets are sought in the values.
        for leaf in _leaves(json.loads(encoded_json)) if undecided else ():
            for secret, present in list(undecided.items()):
                is_text = isinstance(leaf, str)
                if any(each.is_in(leaf) if is_text else each.text == str(leaf) for each in present):
                    found.append(secret)
                    del undecided[secret]
            if not undecided:
                break
        return found

    def finds_secret_in(self, content: bytes) -> bool:
        """Say whether a file's bytes spell out a secret.

        Short secrets are passed over, since any large file would hold one by chance.
        """
        return any(
            each.text.encode(errors="replace") in content
            for each in self._secret_spellings
            if not each.as_word
        )

    def text(self, text: str) -> str:
        text = _without(self._secret_spellings, text)
        if not self.is_hiding:
            return text
        if self._is_hidden(text):
            return MASK
        if present := [each.text for each in self._hidden_spellings if each.text in text]:
            # One value may lie inside another, so both are found before either is masked.
            pieces = (each for pattern in PIECES for each in pattern.finditer(text))
            found = [each for each in pieces if self._is_hidden(each[0])]
            found += [each for value in present for each in re.finditer(re.escape(value), text)]
            text = _masked_at([each.span() for each in found], text)
        for pattern in PIECES:
            text = pattern.sub(lambda piece: MASK if self._is_hidden(piece[0]) else piece[0], text)
        return text

    def start_of(self, text: str, length: int) -> str:
        """Return the masked start of a long text, less what may be the first half of a secret."""
        if len(text) <= length + self.longest:
            return self.text(text)[:length]
        masked = self.text(text[: length + self.longest])
        return masked[: max(0, len(masked) - self.longest)][:length]

    def brief(self, text: str) -> str:
        return self.start_of(text, _LONGEST_MESSAGE) + "…" * (len(text) > _LONGEST_MESSAGE)

    def value(self, value: Json) -> Json:
        if not self._secrets and not self.is_hiding:
            return value
        match value:
            case str():
                return self.text(value)
            case list():
                return [self.value(member) for member in value]
            case dict():
                return self._object(value)
            case bool() | None:
                return value
            case RawJson():
                return self.value(decoded(value))
            case _:
                return MASK if self._masks_number(str(value)) else value

    def _masks_number(self, digits: str) -> bool:
        """Say whether to mask a number. It is one word, so the secret 100 is not found in 100.5."""
        return self._is_hidden(digits) or any(
            each.text == digits if each.as_word else each.text in digits
            for each in self._secret_spellings
        )

    def _object(self, value: dict[str, Json]) -> dict[str, Json]:
        masked: dict[str, Json] = {}
        for key, member in value.items():
            shown = (
                _without(self._secret_spellings, key)
                if FIELD_NAME.fullmatch(key)
                else self.text(key)
            )
            masked[f"{shown}#{len(masked)}" if shown in masked else shown] = self.value(member)
        return masked


def holds_mask(value: Json) -> bool:
    """Say whether a value looks masked.

    Stars that emphasise a word, or rule off a paragraph, do not count.
    """
    return any(
        isinstance(leaf, str) and MASK in leaf and "\n" not in leaf and _LONE_MASK.search(leaf)
        for leaf in _leaves(value)
    )


def _longest_first(groups: Iterable[Iterable[_Spelling]]) -> list[_Spelling]:
    """Sort spellings by falling length, so that a secret that holds another is hidden whole."""
    spellings = {each for group in groups for each in group}
    return sorted(spellings, key=lambda each: (-len(each.text), each.text))


def _without(spellings: list[_Spelling], text: str) -> str:
    for spelling in spellings:
        if spelling.text in text:
            text = spelling.masked_in(text)
    return text


def _rest_of_word(parts: Sequence[str | Path]) -> str | None:
    """Return the letters and digits that the parts begin with, or None if a variable may follow."""
    word = ""
    for part in parts:
        if isinstance(part, Path):
            return None
        word += (start := _WORD_START.findall(part)[0])
        if start != part:
            break
    return word


def _is_short(secret: str) -> bool:
    return len(secret.strip()) < SHORTEST_ANYWHERE


def _of_secret(secret: str) -> set[_Spelling]:
    if not _is_short(secret):
        return _anywhere(secret.removeprefix(_WITHIN_WORDS))
    as_words = {
        _Spelling(form, re.compile(rf"(?:(?<!\w)|{_ESCAPED_GAP}){re.escape(form)}(?!\w)"))
        for form in _forms(secret)
    }
    return as_words | set(map(_Spelling, _within_base64(secret)))


def _anywhere(secret: str) -> set[_Spelling]:
    return set(map(_Spelling, {*_forms(secret), *_within_base64(secret)}))


def _forms(secret: str) -> set[str]:
    """Return the forms that a secret takes in URLs, JSON, markup, Python and logs."""
    raw = secret.encode(errors="replace")
    in_urls = {*(quote(raw, safe=safe) for safe in urls.KEPT), quote_plus(raw)}
    forms = {
        secret,
        secret.strip(),
        *in_urls,
        *(re.sub("%[0-9A-F]{2}", lambda code: code[0].lower(), each) for each in in_urls),
        json.dumps(secret)[1:-1].replace("/", "\\/"),
        json.dumps(secret)[1:-1],
        json.dumps(secret, ensure_ascii=False)[1:-1],
        html.escape(secret),
        html.escape(secret, quote=False),
        repr(secret)[1:-1],
        repr(raw)[2:-1],
        base64.b64encode(raw).decode().rstrip("="),
        base64.urlsafe_b64encode(raw).decode().rstrip("="),
        # A log may be masked a line at a time.
        *(line.strip() for line in secret.splitlines() if len(line.strip()) >= SHORTEST_ANYWHERE),
    }
    return forms - {""}


def _within_base64(secret: str) -> Iterator[str]:
    """Yield the text that must appear in the base64 of longer data that holds the secret.

    A Basic credential is such data.
    """
    raw = secret.encode(errors="replace")
    for skipped in range(3):
        whole_groups = raw[skipped : len(raw) - (len(raw) - skipped) % 3]
        if len(whole_groups) >= 6:
            yield base64.b64encode(whole_groups).decode()
            yield base64.urlsafe_b64encode(whole_groups).decode()


def _leaves(value: Json) -> Iterator[Json]:
    """Yield every key, text and number in a value."""
    if isinstance(value, dict):
        yield from value
        value = list(value.values())
    if isinstance(value, list):
        for member in value:
            yield from _leaves(member)
    elif not isinstance(value, bool | None):
        yield value
