"""Each operation of an OpenAPI 3 document as a tool."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

from stepwell.core.errors import Problem
from stepwell.core.jsonvalue import Json
from stepwell.core.tools.base import FILE_SCHEMA, Tool
from stepwell.core.tools.documents import METHODS
from stepwell.core.tools.schemas import SchemaBuilder, is_file, pointed_at, schema_problems

FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
PLACEHOLDER = re.compile(r"\{([^{}]+)\}")

_BYTES = re.compile(r"^(image|audio|video)/|octet-stream|/(pdf|g?zip)")
_MOST_HOPS = 20
_PLACES = ("path", "query", "header", "cookie")
_IGNORED_HEADERS = ("accept", "content-type", "authorization")
"""The headers that OpenAPI says to ignore as parameters."""


@dataclass(frozen=True)
class Parameter:
    name: str
    place: str
    spec: dict[str, Json]


def is_json(media_type: str) -> bool:
    return bool(re.search(r"[/+]json\s*(;|$)", media_type.lower()))


def operation_name(text: str) -> str:
    """Respell text as a tool's name, so that `issues/create` becomes `issues_create`."""
    return re.sub(r"[^\w.-]+", "_", text, flags=re.ASCII).strip("_.-")


def _followed(document: Json, value: Json) -> dict[str, Json]:
    """Return an object, following any references to it. Anything else reads as empty."""
    for _ in range(_MOST_HOPS):
        if not isinstance(value, dict) or "$ref" not in value:
            break
        value = pointed_at(document, value["$ref"])
    return value if isinstance(value, dict) else {}


def _listed(value: Json) -> list[Json]:
    return value if isinstance(value, list) else []


class Operation(Tool):
    def __init__(self, name: str, document: dict[str, Json], path: str, method: str) -> None:
        self.name = name
        self.path = path
        self.method = method.upper()
        self._document = document
        self._item = _followed(document, document["paths"][path])
        self._spec = _followed(document, self._item[method])
        said = (self._spec.get(key) for key in ("summary", "description"))
        texts = dict.fromkeys(each.strip() for each in said if isinstance(each, str))
        self.description = "\n\n".join(filter(None, texts)) or f"{self.method} {path}"

    @property
    def server(self) -> str:
        """The first server that applies, with its variables' defaults. It may be relative."""
        holders = (self._spec, self._item, self._document)
        servers = [each for holder in holders for each in _listed(holder.get("servers"))]
        server = _followed(self._document, servers[0] if servers else None)
        variables = _followed(self._document, server.get("variables"))
        return PLACEHOLDER.sub(
            lambda match: str(_followed({}, variables.get(match[1])).get("default", "")),
            str(server.get("url", "/")),
        )

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        """The parameters by the argument that fills each: its own name, unless that is taken."""
        in_path = PLACEHOLDER.findall(self.path)
        specs: dict[tuple[str, str], dict[str, Json]] = {(name, "path"): {} for name in in_path}
        for given in _listed(self._item.get("parameters")) + _listed(self._spec.get("parameters")):
            spec = _followed(self._document, given)
            name, place = str(spec.get("name", "")), spec.get("in")
            is_ignored = place == "header" and name.lower() in _IGNORED_HEADERS
            if (
                name
                and place in _PLACES
                and not is_ignored
                and (place != "path" or name in in_path)
            ):
                specs[name, str(place)] = spec
        parameters: dict[str, Parameter] = {}
        for (name, place), spec in specs.items():
            is_taken = name in parameters or name == "body"
            parameters[f"{place}_{name}" if is_taken else name] = Parameter(name, place, spec)
        return parameters

    @cached_property
    def target_keys(self) -> Collection[str]:
        return [key for key, each in self.parameters.items() if each.place in ("path", "query")]

    def method_for(self, given: Json) -> str:
        return self.method

    def content_type_for(self, headers: Json) -> str:
        """Return the body's type, or "" for JSON, where text is encoded whole as one string."""
        return "" if is_json(self.media_type or "") else self.media_type or ""

    @cached_property
    def _request_body(self) -> dict[str, Json]:
        return _followed(self._document, self._spec.get("requestBody"))

    @cached_property
    def _content(self) -> dict[str, Json]:
        return _followed(self._document, self._request_body.get("content"))

    @property
    def takes_multipart(self) -> bool:
        """Whether a body that holds a file goes as multipart, whatever `media_type` is."""
        return any(MULTIPART in each for each in self._content)

    @cached_property
    def media_type(self) -> str | None:
        """The media type of the body, chosen among those that the operation takes."""
        return min(
            self._content,
            key=lambda each: (not is_json(each), FORM not in each, MULTIPART not in each),
            default=None,
        )

    @property
    def media(self) -> dict[str, Json]:
        return _followed(self._document, self._content.get(self.media_type or ""))

    @property
    def _body_is_file(self) -> bool:
        if "schema" in self.media:
            return is_file(_followed(self._document, self.media["schema"]))
        return bool(_BYTES.search(self.media_type or ""))

    @cached_property
    def schema(self) -> dict[str, Json]:
        builder = SchemaBuilder(self._document, takes_files=self.takes_multipart)
        properties, required = {}, []
        for key, parameter in self.parameters.items():
            spec = parameter.spec
            as_content = next(iter(_followed({}, spec.get("content")).values()), None)
            properties[key] = builder.clean(
                _followed({}, as_content).get("schema", spec.get("schema"))
            )
            if isinstance(spec.get("description"), str):
                properties[key]["description"] = spec["description"]
            if parameter.place == "path" or spec.get("required") is True:
                required.append(key)
        if self.media_type:
            properties["body"] = (
                FILE_SCHEMA if self._body_is_file else builder.clean(self.media.get("schema"))
            )
            if self._request_body.get("required") is True:
                required.append("body")
        root = {"type": "object", "properties": properties, "required": required}
        return builder.finish({**root, "additionalProperties": False})

    def problems(self, arguments: dict[str, Json], *, has_variables: bool) -> list[Problem]:
        return schema_problems(self.schema, arguments, has_variables)


def operations(toolset: str, document: dict[str, Json]) -> Iterator[Operation]:
    """Yield a document's operations, named by their operationId.

    Where that is missing or shared, the method and the path make the name.
    """
    found = []
    for path, given in document["paths"].items():
        item = _followed(document, given) if path.startswith("/") else {}
        for method in filter(item.__contains__, METHODS):
            id_ = operation_name(str(_followed(document, item[method]).get("operationId") or ""))
            found.append((id_, path, method))
    uses, taken = Counter(id_ for id_, _, _ in found), Counter[str]()
    for id_, path, method in found:
        name = id_ if id_ and uses[id_] == 1 else operation_name(f"{method}{path}")
        taken[name] += 1
        suffix = f"_{taken[name]}" if taken[name] > 1 else ""
        yield Operation(f"{toolset}.{name}{suffix}", document, path, method)
