"""How a saved version of an automation is named."""

import re
from typing import Annotated, Any

from pydantic import PlainValidator

DRAFT = "draft"

_ALIAS = re.compile(r"[A-Za-z][A-Za-z0-9_.-]{0,99}")
_ALIAS_FORM = 'up to 100 letters, digits, "_", "-" and ".", beginning with a letter'


def _alias(value: Any) -> str:
    if not isinstance(value, str) or not _ALIAS.fullmatch(value):
        raise ValueError(f"an alias is {_ALIAS_FORM}, such as live or v1.2.")
    if value.lower() == DRAFT:
        raise ValueError(f'"{DRAFT}" always means the definition as it stands. Pick another alias.')
    return value


def _version_name(value: Any) -> int | str:
    """Read the name of a version.

    No alias begins with a digit, so a number means the same in quotes or in a URL.
    """
    if isinstance(value, str) and _ALIAS.fullmatch(value):
        return value
    if re.fullmatch("[1-9][0-9]{0,8}", str(value)):
        return int(value)
    raise ValueError(f'a version is named by its number, "{DRAFT}", or an alias: {_ALIAS_FORM}.')


Alias = Annotated[Any, PlainValidator(_alias, json_schema_input_type=str)]
VersionName = Annotated[Any, PlainValidator(_version_name, json_schema_input_type=int | str)]
