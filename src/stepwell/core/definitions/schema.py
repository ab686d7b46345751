"""The JSON Schema of a definition file, for editors."""

from stepwell.core.definitions.validation import DEFINITION
from stepwell.core.jsonvalue import Json


def definition_schema() -> dict[str, Json]:
    schema = DEFINITION.json_schema()
    # In a file, `sourceFile` may stand for `source`. It is read before validation.
    for model in schema["$defs"].values():
        if "source" in model.get("required", ()):
            model["required"].remove("source")
            model["properties"]["sourceFile"] = {
                "type": "string",
                "description": "A file that holds the source, relative to this one.",
            }
            model["oneOf"] = [{"required": ["source"]}, {"required": ["sourceFile"]}]
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Stepwell definition",
        **schema,
    }
