"""Records as a table, or as JSON."""

import sys
from collections.abc import Iterable, Sequence
from itertools import islice

from stepwell.cli import output
from stepwell.core.jsonvalue import Json


def show_one(record: Json, columns: Sequence[str], as_json: bool) -> None:
    output.show_json(record) if as_json else output.show_table([record], columns)


def show_list(
    records: Iterable[Json], columns: Sequence[str], as_json: bool, limit: int | None = None
) -> None:
    """Print records as a table or as JSON, and say so if `limit` has left some out."""
    rest = iter(records)
    rows = list(islice(rest, limit))
    output.show_json(rows) if as_json else output.show_table(rows, columns)
    if next(rest, None) is not None:
        print(f"These are the first {limit}. For more, raise --limit.", file=sys.stderr)
