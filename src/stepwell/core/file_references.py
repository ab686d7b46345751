"""What steps pass on instead of a file's content."""

from stepwell.core.jsonvalue import Json


def is_file_reference(value: Json) -> bool:
    return isinstance(value, dict) and {"name", "size", "mime"} <= value.keys()
