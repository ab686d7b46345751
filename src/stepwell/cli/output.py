"""Showing records in a terminal. Users' text is never markup, and never an escape sequence."""

import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import islice
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from stepwell.core.jsonvalue import Json, as_text, to_text
from stepwell.core.phrases import count

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_STYLES = {
    "FINISHED": "green", "ERROR": "red", "EXPIRED": "red", "CANCELLED": "yellow", "SKIPPED": "dim",
    "created": "green", "updated": "yellow", "restored": "yellow", "unchanged": "dim",
    "+": "green", "-": "red", "@": "dim",
}  # fmt: skip
_EXCERPT = 100

_KIND_TO_GET = {"delivery": "webhook", "event": "event-history"}

console = Console(
    highlight=False, markup=False, emoji=False, width=None if sys.stdout.isatty() else 10_000
)


def plain(text: str, style: str = "") -> Text:
    """Return text that is safe to print, with its control characters spelt out as escapes."""
    return Text(_CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text), style)


def say(*parts: str | Text) -> None:
    console.print(
        *(plain(part) if isinstance(part, str) else part for part in parts), soft_wrap=True
    )


def styled(word: str) -> Text:
    return plain(word, _STYLES.get(word, ""))


def show_json(value: Json) -> None:
    print(json.dumps(value, indent=2, ensure_ascii=False))


def show_table(rows: Iterable[Mapping[str, Json]], columns: Sequence[str]) -> None:
    table = Table(box=None, pad_edge=False)
    for column in columns:
        table.add_column(
            re.sub("(?=[A-Z])", " ", column).upper(), no_wrap=column == "id", overflow="fold"
        )
    for row in rows:
        table.add_row(*(_cell(column, row[column]) for column in columns))
    console.print(table if table.rows else "There are none.")


def _cell(column: str, value: Json) -> Text:
    if value and (column == "at" or column.endswith(("At", "Time"))):
        return Text(f"{value[:19]}Z")
    if value and column == "error":
        return plain(value["message"])
    if value and column == "started":
        return Text(f"{_KIND_TO_GET.get(value['type'], value['type'])}/{value['id']}")
    return styled(as_text(value))


def show_addresses(addresses: Mapping[str, str | None], data_dir: Path | None) -> None:
    say("Stepwell is up.")
    say(f"  Console          {addresses['signInLink']}")
    say("                   It signs you in once. `stepwell sign-in-link` prints another.")
    say(f"  API              {addresses['url']}")
    say(f"  gRPC             {addresses['grpcAddress']}")
    say(f"  Temporal Web UI  {addresses['temporalUi']}")
    if data_dir:
        say(f"For other commands to find it: export STEPWELL_DATA_DIR={data_dir.resolve()}")


def show_changes(applied: Json, *, with_diffs: bool) -> None:
    for change in applied["changes"]:
        is_new = change["componentVersion"] and change["action"] != "unchanged"
        version = [f"as version {change['componentVersion']}"] if is_new else []
        say(f"{change['kind']}/{change['name']}", styled(change["action"]), *version)
        for line in change["diff"].splitlines() if with_diffs else ():
            say(plain(f"  {line}", _STYLES.get(line[:1], "")))
    if applied["dryRun"]:
        say("This was a dry run. Nothing was changed.")


def show_step(step: Json, width: int) -> None:
    if step["error"] or step["skipReason"]:
        summary = step["skipReason"] or step["error"]["message"]
    elif step["status"] == "WAITING":
        summary = ", ".join(filter(None, [_awaited(step["detail"]), _counts(step)]))
    elif step["status"] in ("PROCESSING", "CANCELLED"):
        summary = _counts(step)
    elif step["branch"]:
        summary = f"→ {step['branch']}"
    elif omitted := step.get("omitted", {}).get("output"):
        summary = f"{omitted['preview'][:_EXCERPT]}… ({omitted['size']:,} bytes)"
    else:
        summary = "" if step["output"] is None else _excerpt(step["output"])
    status = plain(f"{step['status']:<10}", _STYLES.get(step["status"], ""))
    say(
        f"  {step['id']:<{width}}  {step['type']:<10}",
        status,
        "(reused) " * step["reused"] + summary,
    )
    for warning in step["warnings"]:
        say(plain(f"    warning: {warning}", "yellow"))


def _counts(step: Json) -> str:
    """Say how far a for_each or a loop has got."""
    detail = step["detail"]
    if {"items", "finished", "failed"} <= detail.keys():
        failed = f", {detail['failed']:,} failed" * bool(detail["failed"])
        return f"{detail['finished']:,} of {count(detail['items'], 'item')} finished{failed}"
    if "passes" in detail:
        return f"in pass {detail['passes'] + 1:,}"
    return ""


def _awaited(detail: Json) -> str:
    nouns = [noun for noun in ("approval", "run", "job") if f"{noun}Id" in detail]
    parts = [f"for {noun}/{detail[f'{noun}Id']}" for noun in nouns]
    if cause := detail.get("waitsFor"):
        parts.append(f"for {cause}")
    return " ".join(parts + [f"until {detail['waitsUntil']}"] * bool(detail.get("waitsUntil")))


def show_log_line(line: Json) -> None:
    say(plain(line["text"], "" if line["stream"] == "stdout" else "yellow"))


def show_status(kind: str, record: Json, *more: str) -> None:
    waits = "" if record.get("waitReason") in (None, "dispatch") else f"({record['waitReason']})"
    retry = record.get("childId") and f"and retried as job/{record['childId']}"
    say(f"{kind}/{record['id']}", styled(record["status"]), *filter(None, [*more, waits, retry]))


def show_ending(kind: str, record: Json) -> None:
    """Print the last lines for a run or a job: its status, and its result or error."""
    took = ""
    if record["startedAt"] and record["finishedAt"]:
        started, finished = (
            datetime.fromisoformat(record[key]) for key in ("startedAt", "finishedAt")
        )
        took = f"in {(finished - started).total_seconds():.2f} s"
    warned = record.get("warningCount") and f"with {count(record['warningCount'], 'warning')}"
    show_status(kind, record, took, warned or "")
    if record["error"]:
        say(plain(f"{record['error']['code']}: {record['error']['message']}", "red"))
    elif record.get("resultHidden"):
        say("The result is hidden.")
    elif record["status"] == "FINISHED":
        finished_steps = [each for each in record.get("steps", ()) if each["status"] == "FINISHED"]
        holder, name = (finished_steps[-1], "output") if finished_steps else (record, "result")
        if omitted := holder.get("omitted", {}).get(name):
            select = f"steps/{holder['id']}/output" if finished_steps else name
            say(f"{omitted['preview']}…")
            say(f"The {name} has {omitted['size']:,} bytes. For a page of it, or with --whole all:")
            say(f"  stepwell payload {kind}/{record['id']} {select}")
        else:
            say(json.dumps(holder.get(name), indent=2, ensure_ascii=False))


def _excerpt(value: Json) -> str:
    text = to_text(value)
    return text if len(text) <= _EXCERPT else f"{text[: _EXCERPT - 1]}…"


def show_one(record: Json, columns: Sequence[str], as_json: bool) -> None:
    show_json(record) if as_json else show_table([record], columns)


def show_list(
    records: Iterable[Json], columns: Sequence[str], as_json: bool, limit: int | None = None
) -> None:
    """Print records as a table or as JSON, and say so if `limit` has left some out."""
    rest = iter(records)
    rows = list(islice(rest, limit))
    show_json(rows) if as_json else show_table(rows, columns)
    if next(rest, None) is not None:
        print(f"These are the first {limit}. For more, raise --limit.", file=sys.stderr)
