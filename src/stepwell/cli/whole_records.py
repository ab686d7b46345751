"""Printing records as JSON in full, since a script would take an omitted value for null."""

import json
import re
import sys
from uuid import uuid4

from stepwell.client.http import Client
from stepwell.core.jsonvalue import Json


def show_whole(client: Client, records: Json) -> None:
    """Print a record, or a list of records or steps. Omitted values are copied, never decoded."""
    marker, urls = uuid4().hex, list[str]()

    def marked(holder: Json) -> Json:
        if isinstance(holder, list):
            return list(map(marked, holder))
        if not isinstance(holder, dict):
            return holder
        fields = {name: value for name, value in holder.items() if name != "omitted"}
        for name, omitted in holder.get("omitted", {}).items():
            fields[name] = f"{marker}{len(urls)}"
            urls.append(omitted["url"])
        if "messageOmitted" in fields:
            fields["messageOmitted"] = False
        return fields | ({"steps": marked(fields["steps"])} if "steps" in fields else {})

    text = json.dumps(marked(records), indent=2, ensure_ascii=False)
    *parts, end = re.split(rf'"{marker}(\d+)"', text)
    for inline, number in zip(parts[::2], parts[1::2], strict=True):
        print(inline, end="", flush=True)
        client.download_whole(urls[int(number)], sys.stdout.buffer)
    print(end)
