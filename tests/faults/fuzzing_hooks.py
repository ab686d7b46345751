"""Loaded by Schemathesis. It aims requests at what exists, and keeps addresses on the receiver."""

import json
import os
import zlib
from contextlib import suppress
from pathlib import Path

import httpx
import schemathesis

_GIVEN = json.loads(os.environ["FUZZING"])
_KNOWN = "known"
_IN_PATHS = {"name": _KNOWN, "path": _KNOWN, "alias": _KNOWN, "which": "1", "number": 1}
_REFERENCES = (
    *("agent", "automation", "component", "connection", "database", "jobTemplate", "project"),
    *("template", "toolset"),
)
_COLUMNS = ("text", "integer", "decimal", "boolean", "datetime", "json", "file")


@schemathesis.hook
def before_load_schema(_context, document):
    """The document takes any object for a definition, and hardly any object is one."""
    if not _GIVEN["definitions"]:
        return
    text = (Path(__file__).parents[2] / "docs/definition.schema.json").read_text()
    definition = json.loads(text.replace("#/$defs/", "#/components/schemas/Definition."))
    schemas = document["components"]["schemas"]
    schemas |= {f"Definition.{name}": each for name, each in definition["$defs"].items()}
    any_kind = {"anyOf": definition["anyOf"]}
    schemas["ApplyRequest"]["properties"]["definitions"] |= {"items": any_kind, "maxItems": 1}
    schemas["Draft"]["properties"]["definition"] = any_kind


@schemathesis.hook
def before_call(_context, case, _options):
    collection = case.path.removeprefix("/v1").split("/")[1]
    for key, value in (case.path_parameters or {}).items():
        if _mostly(value):
            case.path_parameters[key] = _existing(collection, key, value)
    query = case.query or {}
    with suppress(KeyError, TypeError, ValueError):
        if 0 < float(str(query["wait"]).strip("[']")) <= 3600:
            query["wait"] = 0.01
    if collection == "tools" and "toolset" in query:  # Any other may wait to be read.
        query["toolset"] = _KNOWN
    if isinstance(case.body, dict | list):
        case.body = _pinned(case.body)


@schemathesis.hook
def after_call(_context, case, response):
    """Later requests need what this one has deleted."""
    if case.method == "DELETE" and response.status_code == 200:
        url, headers = response.request.url.partition("?")[0], response.request.headers
        key = {"Authorization": headers["Authorization"]}
        httpx.post(f"{url}/restore", headers=key, trust_env=False, timeout=60)


def _existing(collection, key, value):
    if key == "id":
        return _pick(_GIVEN["ids"].get(collection, [value]), value)
    if (collection, key) == ("service-accounts", "name"):
        return f"{_KNOWN}-service"
    return _IN_PATHS.get(key, value)


def _pinned(value, key=""):
    if isinstance(value, list):
        return [_pinned(each, key) for each in value]
    if isinstance(value, dict):
        is_row = key in ("rows", "values", "set")
        return {
            _pick(_COLUMNS, name) if is_row else name: _pinned(each, name)
            for name, each in value.items()
        }
    if not isinstance(value, str):
        return value
    if key == "url" or key.endswith("Url"):
        return f"{_GIVEN['receiver']}/{value}"
    if key in ("host", "hosts"):
        return "127.0.0.1"
    return _KNOWN if key in _REFERENCES and _mostly(value) else value


def _pick(choices, value):
    """By the value, so that a seed gives the same requests each time."""
    return choices[zlib.crc32(ascii(value).encode()) // 5 % len(choices)]


def _mostly(value):
    return zlib.crc32(ascii(value).encode()) % 5 != 0
