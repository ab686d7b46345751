"""The JSON Schema of a definition file, for editors."""

from stepwell.core.definitions.validation import DEFINITION
from stepwell.core.jsonvalue import Json


def definition_schema() -> dict[str, Json]:
    schema = DEFINITION.json_schema()
    for model in schema["$defs"].values():
        if "source" in model.get("required", ()):
            model["required"].remove("source")
            model["oneOf"] = [{"required": ["source"]}, {"required": ["sourceFile"]}]
            _allow_file(model, "source")
    _allow_file(schema["$defs"]["OpenApi"], "document")
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Stepwell definition",
        **schema,
    }


def _allow_file(model: dict[str, Json], key: str) -> None:
    """Let a file stand for a key, as `sourceFile` does. It is read before validation."""
    model["properties"][f"{key}File"] = {
        "type": "string",
        "description": f"A file that holds the {key}, relative to this one.",
    }
