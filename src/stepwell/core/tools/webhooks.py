"""An outbound webhook: what is asked for, and what of it may be shown."""

import copy
import json
import re
from collections.abc import Iterator, Sequence
from typing import Annotated, Self
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from pydantic import AfterValidator, Field, model_validator

from stepwell.core import limits
from stepwell.core.base_definition import Name
from stepwell.core.events import Metadata
from stepwell.core.jsonvalue import Json, RawJson, decoded, encode, raw_if_large
from stepwell.core.masking import MASK, Masker
from stepwell.core.model import Model, invalid, may_be_raw
from stepwell.core.tools.http import Method
from stepwell.core.variables.syntax import Every, Mention, Segment, mentions_in, parse_path
from stepwell.core.variables.templates import scope_problems, secrets_named

_CREDENTIAL = re.compile("auth|cookie|credential|key|pass|secret|session|sig|token", re.IGNORECASE)
_MASKABLE = ("body", "headers", "query", "url")


def is_credential(name: str) -> bool:
    """Say whether a header or query parameter is named like a credential."""
    return bool(_CREDENTIAL.search(name))


def _check_url(url: str) -> str:
    parts = urlsplit(url)
    has_host = parts.hostname and parts.port != 0
    if parts.scheme not in ("http", "https") or not has_host or not url.isprintable():
        raise ValueError('"url" must begin with http:// or https:// and a host.')
    if "{{secrets." in url:
        raise ValueError('"url" takes no variables. To end it with a secret, use "urlSecret".')
    return url


def _check_mask(path: str) -> str:
    if parse_path(path).root not in _MASKABLE:
        raise ValueError(f'"{path[:80]}" must begin with {", ".join(_MASKABLE)}, as in body.iban.')
    return path


class WebhookRequest(Model):
    url: Annotated[str, Field(max_length=8192), AfterValidator(_check_url)]
    method: Method = "POST"
    headers: dict[str, Json] = {}
    """The headers to send. A value may hold `{{secrets.NAME}}`."""
    body: Annotated[Json, may_be_raw] = None
    metadata: Metadata = {}
    max_retries: int = Field(15, ge=-1, le=10_000)
    """The most tries after the first.

    With -1, they go on for as long as the delivery is retained.
    """
    timeout: float = Field(30, gt=0, le=300)
    keep_request: bool = True
    """Whether history keeps the path, headers and body."""
    mask_details: list[Annotated[str, AfterValidator(_check_mask)]] = Field([], max_length=100)
    """Paths such as `body.iban`, which are sent as given and stored readable nowhere."""
    signing_secret: Name | None = None
    """The name of a secret, to sign with as Standard Webhooks describes."""
    url_secret: Name | None = None
    """The name of a secret whose value goes at the end of `url`."""
    proxy: Name | None = None
    """One of the operator's named proxies, for a fixed source address."""

    @model_validator(mode="after")
    def _check_headers(self) -> Self:
        if problems := list(scope_problems(self._mentions(), ["secrets"])):
            raise invalid(*problems)
        if self.url_secret and not urlsplit(self.url).path:
            raise ValueError('with "urlSecret", the host in "url" must be followed by "/".')
        return self

    def _mentions(self) -> Iterator[Mention]:
        return mentions_in(self.headers, "headers")

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def host_problem(self) -> str | None:
        if len(self.host.rstrip(".")) <= limits.HOST_CHARACTERS:
            return None
        return f'the host in "url" is over the limit of {limits.HOST_CHARACTERS} characters.'

    @property
    def secret_names(self) -> set[str]:
        return secrets_named(self._mentions()) | set(
            filter(None, [self.signing_secret, self.url_secret])
        )

    @property
    def spells_out_what_it_masks(self) -> bool:
        return any(map(_is_spelt_out, self.masked()[1]))

    def masked(self) -> tuple[dict[str, Json], list[Json]]:
        """Return the request as it may be shown, and the values that were taken out of it."""
        url = urlsplit(self.url)
        query: dict[str, list[str]] = {}
        for name, value in parse_qsl(url.query, keep_blank_values=True):
            query.setdefault(name, []).append(value)
        parts = {
            "url": url.path,
            "query": query,
            "headers": dict(self.headers),
            "body": copy.deepcopy(self.body),
        }
        removed: list[Json] = [url.username, url.password]
        for part in ("query", "headers"):
            for name in filter(is_credential, parts[part]):
                removed += _mask_at(parts[part], [name])
        for path in map(parse_path, self.mask_details):
            spellings = [list(path.segments)]
            if path.root == "headers" and path.segments:
                wanted = str(path.segments[0]).lower()
                spellings = [[name] for name in self.headers if name.lower() == wanted]
            found = [value for each in spellings for value in _mask_at(parts, [path.root, *each])]
            # A path that finds nothing may be a slip, so then all that it could have meant goes.
            removed += found or _mask_at(parts, [path.root])
        if "url" in self.mask_details:
            removed += _mask_at(parts, ["query"])
            parts["url"] = f"/{MASK}"
        shown_query = parts["query"] if isinstance(parts["query"], dict) else {}
        address = url._replace(
            netloc=url.netloc.rpartition("@")[2],
            path=parts["url"],
            query=urlencode(shown_query, doseq=True, safe="*", quote_via=quote),
            fragment="",
        )
        shown = {"url": address.geturl(), "headers": parts["headers"], "body": parts["body"]}
        return shown, removed


def stored_forms(request: WebhookRequest, masker: Masker) -> tuple[RawJson, list[str], Json]:
    """Return the request as it is written, the secrets in that, and what may be shown of it."""
    whole = request.model_copy(update={"body": decoded(request.body)})
    data, shown = encode(whole.as_written()), masker.value(whole.masked()[0])
    if isinstance(request.body, RawJson):
        shown["body"] = raw_if_large(shown["body"])
    return RawJson(data), masker.secrets_in(data), shown


def request_in(data: bytes) -> WebhookRequest:
    """Read a request as it was written, and leave a large body as RawJson."""
    request = WebhookRequest.model_validate(json.loads(data))
    return request.model_copy(update={"body": raw_if_large(request.body)})


def _is_spelt_out(value: Json) -> bool:
    if isinstance(value, dict | list):
        return any(map(_is_spelt_out, value.values() if isinstance(value, dict) else value))
    return value not in (None, "", MASK) and not secrets_named(mentions_in(value))


def _mask_at(holder: Json, segments: Sequence[Segment]) -> list[Json]:
    """Replace what the path leads to with the mask, and return what was there."""
    first, *rest = segments
    keys: list[Json] = []
    if isinstance(holder, dict):
        keys = [first] if first in holder else []
    elif isinstance(holder, list):
        keys = [n for n in range(len(holder)) if first in (Every.ITEM, n, n - len(holder))]
    if rest:
        return [value for key in keys for value in _mask_at(holder[key], rest)]
    taken = [holder[key] for key in keys]
    for key in keys:
        holder[key] = MASK
    return taken
