"""The rows of a large write, which are decoded a batch at a time."""

import json

from pydantic import ValidationError

from stepwell.core.databases.requests import Insert
from stepwell.core.errors import Invalid
from stepwell.core.jsonvalue import encode
from stepwell.core.model import problems_in

BATCH = 500
_BATCH_BYTES = 256 * 1024


def batches_in(data: bytes) -> list[bytes]:
    """Split the JSON of some rows into that of their batches. Raises Invalid if it is not rows."""
    try:
        rows = Insert.model_validate({"rows": json.loads(data)}).rows
    except ValidationError as error:
        problems = problems_in(error)
        raise Invalid(" ".join(each.message for each in problems), problems) from None
    batches: list[list[bytes]] = [[]]
    size = 0
    for row in map(encode, rows):
        if len(batches[-1]) == BATCH or size >= _BATCH_BYTES:
            batches.append([])
            size = 0
        batches[-1].append(row)
        size += len(row)
    return [b"[%b]" % b",".join(batch) for batch in batches if batch]
