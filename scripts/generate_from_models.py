"""Writes the files that follow from the models: the JSON Schema and the console's catalogue."""

import json
from pathlib import Path

from stepwell.core.definitions.catalogue import catalogue
from stepwell.core.definitions.schema import definition_schema

ROOT = Path(__file__).parents[1]
FILES = {
    "docs/definition.schema.json": definition_schema,
    "console/src/graph/catalogue.generated.json": catalogue,
}

if __name__ == "__main__":
    for name, content in FILES.items():
        text = json.dumps(content(), indent=2, ensure_ascii=False)
        (ROOT / name).write_text(f"{text}\n", "utf-8")
