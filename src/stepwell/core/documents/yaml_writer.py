"""Writing documents that read back exactly."""

import io
import re
from collections.abc import Iterable
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.representer import SafeRepresenter

from stepwell.core.jsonvalue import Json

_SAFELY_PLAIN = re.compile(r"[A-Za-z_][\w .,:/*@()-]*")


class _Representer(SafeRepresenter):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> Any:
        if _SAFELY_PLAIN.fullmatch(text):
            style = None
        else:
            is_block = "\n" in text.strip() and text.replace("\n", "").isprintable()
            style = "|" if is_block and not text[0].isspace() else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Representer.add_representer(str, _Representer.represent_text)


def write(documents: Iterable[Json]) -> str:
    yaml = YAML(typ="safe", pure=True)
    yaml.Representer = _Representer
    yaml.default_flow_style = False
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.width = 2**31
    text = io.StringIO()
    yaml.dump_all(documents, text)
    return text.getvalue()
