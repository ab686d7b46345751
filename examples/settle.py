import csv
import json
import re
import unicodedata
from collections import defaultdict
from decimal import Decimal


def lines_in(file):
    """Each line's account and amount. Raises ValueError with the line and the cause."""
    header = file.readline().lower()
    delimiter = max(",;\t", key=header.count)
    columns = [name.strip() for name in next(csv.reader([header], delimiter=delimiter), [])]
    if not {"account", "amount"} <= set(columns):
        raise ValueError('The first line must name the columns "account" and "amount".')
    rows, spellings = csv.reader(file, delimiter=delimiter), {}
    for row in rows:
        cells = [unicodedata.normalize("NFC", cell).strip() for cell in row]
        if not any(cells):
            continue
        named, line = dict(zip(columns, cells, strict=False)), rows.line_num + 1
        account, amount = named.get("account", ""), named.get("amount", "")
        plain = re.sub(r"\W", "", unicodedata.normalize("NFKC", account).casefold())
        if not plain or plain in ("total", "grandtotal", "sum") or not account.isprintable():
            raise ValueError(f"Line {line} must name an account, and has {account!r}.")
        if spellings.setdefault(plain, account) != account:
            raise ValueError(
                f"Line {line} has {account!r}, and an earlier one {spellings[plain]!r}."
            )
        if not re.fullmatch(r"-?\d+(\.\d\d?)?", amount) or any(cells[len(columns) :]):
            raise ValueError(f"Line {line} must have one amount, written like 1200.50.")
        yield account, Decimal(amount)


def main(api):
    message = api.input("message")
    totals = defaultdict(Decimal)
    # The event only names the file. Reading it takes this job's own rights.
    with api.storage.open(message["storageEntryId"], version=message["version"]) as file:
        try:
            for account, amount in lines_in(file):
                totals[account] += amount
        except ValueError as error:
            raise api.PermanentError(str(error)) from None

    source = {"inputEntryId": message["storageEntryId"], "inputVersion": message["version"]}
    output = api.storage.write(
        f"settlements/out/{message['name']}.json",
        json.dumps({account: f"{total:.2f}" for account, total in totals.items()}),
        metadata={**source, "eventId": api.job.cause_id},
    )
    return {**source, "outputEntryId": output["id"]}
