"""SQL is written in the stores and in `db`, and nowhere else."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SOURCE_FOLDERS = ("src/stepwell", "api", "activities", "workflows", "worker")
RESOURCES = ROOT / "src/stepwell/resources"

# Neither adapters nor integrations can import `db`. Their queries are for Temporal's lists, or
# for a user's own database.
FREE_TO_USE_SQL = [ROOT / "src/stepwell" / each for each in ("db", "adapters", "integrations")]

SQL = re.compile(
    r"""
    \bSELECT\b | \bINSERT\ INTO\b | \bUPDATE\b.*\bSET\b | \bDELETE\ FROM\b
    | \b(CREATE|ALTER|DROP)\ (UNIQUE\ |TEMPORARY\ )?(TABLE|INDEX)\b
    | \b(WHERE|JOIN|ORDER\ BY|GROUP\ BY|RETURNING)\ | \bIS\ (NOT\ )?NULL\b
    | (?:[=<>@]\ |ANY\()\$(\d+\b|\)|$)  # A condition with its argument.
    """,
    re.VERBOSE | re.DOTALL,
)
STATEMENT_METHODS = {"execute", "executemany", "fetch", "fetchmany", "fetchrow", "fetchval"}


def may_hold_sql(path):
    is_store = path.name == "store.py" or path.name.endswith("_store.py")
    return (is_store and path.is_relative_to(RESOURCES)) or any(
        map(path.is_relative_to, FREE_TO_USE_SQL)
    )


def lines_with_sql(source):
    """Find text that reads as SQL, docstrings aside, and statements sent on a connection."""
    nodes = list(ast.walk(ast.parse(source)))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    lines = set()
    for node in nodes:
        match node:
            case ast.Constant(str(text)) if node not in docstrings and SQL.search(text):
                lines.add(node.lineno)
            case ast.JoinedStr() if SQL.search(ast.unparse(node)):
                lines.add(node.lineno)
            case ast.Attribute(ast.Name("sql") | ast.Attribute(attr="sql"), method):
                if method in STATEMENT_METHODS:
                    lines.add(node.lineno)
    return sorted(lines)


def test_no_module_but_a_store_or_db_holds_sql():
    paths = [path for folder in SOURCE_FOLDERS for path in (ROOT / folder).rglob("*.py")]
    assert RESOURCES / "audit/service.py" in paths
    assert [
        f"{path.relative_to(ROOT)}:{line}"
        for path in paths
        if not may_hold_sql(path)
        for line in lines_with_sql(path.read_text())
    ] == []


@pytest.mark.parametrize(
    "source",
    [
        'query = "SELECT now()"',
        'query = f"UPDATE {table} SET {changes}"',
        'where = {"account_id = $": account_id}',
        'where = {"e.id = ANY($)": ids}',
        'condition = "finished_at IS NULL"',
        "change.sql.execute(query)",
    ],
)
def test_a_statement_or_a_fragment_of_one_is_noticed(source):
    assert lines_with_sql(source) == [1]


def test_prose_is_not_taken_for_sql():
    assert lines_with_sql('"""It runs a SELECT."""\nhint = "Select where it costs $5."') == []


def test_only_a_store_among_the_resources_may_hold_sql():
    assert may_hold_sql(RESOURCES / "runs/step_store.py")
    assert not may_hold_sql(RESOURCES / "runs/service.py")
    assert not may_hold_sql(RESOURCES / "runs/restore.py")
    assert not may_hold_sql(ROOT / "src/stepwell/effects/store.py")
