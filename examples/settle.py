import csv
import json
import re
import unicodedata
from collections import defaultdict
from decimal import Decimal

COLUMNS = ["account", "amount"]


def tidy(row):
    """Without the spaces and the empty last cells that spreadsheets leave."""
    cells = [unicodedata.normalize("NFC", cell).strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def main(api):
    message = api.input("message")
    totals = defaultdict(Decimal)
    # The event only names the file. Reading it takes this job's own rights.
    with api.storage.open(message["storageEntryId"], version=message["version"]) as file:
        rows = csv.reader(file)
        if [name.lower() for name in tidy(next(rows, []))] != COLUMNS:
            raise api.PermanentError(f"The first line must be {','.join(COLUMNS)}, with a comma.")
        for row in filter(None, map(tidy, rows)):
            if row[0].lower().rstrip(":") in ("total", "grand total", "sum"):
                raise api.PermanentError(f"Line {rows.line_num} looks like a total. Remove it.")
            if len(row) != 2 or not row[0] or not re.fullmatch(r"-?\d+(\.\d\d?)?", row[1]):
                raise api.PermanentError(f"Line {rows.line_num} must look like acme,1200.50.")
            totals[row[0]] += Decimal(row[1])

    source = {"inputEntryId": message["storageEntryId"], "inputVersion": message["version"]}
    output = api.storage.write(
        f"settlements/out/{message['name']}.json",
        json.dumps({account: f"{total:.2f}" for account, total in totals.items()}),
        metadata={**source, "eventId": api.job.cause_id},
    )
    return {**source, "outputEntryId": output["id"]}
