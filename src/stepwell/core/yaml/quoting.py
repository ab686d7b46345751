"""Recognising values that YAML would misread for want of quotes."""

import re

_VARIABLE = re.compile(r"\{\{.*?\}\}")
_QUOTED_OR_VARIABLE = re.compile(r"""(?<![\w.])(?:"(?:[^"\\]|\\.)*"|'[^']*')|(\{\{.*?\}\})""")
_VALUE = re.compile(r"^(\s*(?:-\s+)*(?:[\w.-]+:\s+|-\s+))([^\s\"'\[{|>].*?)\s*$")
_INDICATORS = "*@`%"


def mend(line: str) -> tuple[str, str] | None:
    """For a line that does not parse: what to tell its author, and a stand-in that does parse."""
    unquoted = [match[1] for match in _QUOTED_OR_VARIABLE.finditer(line) if match[1]]
    if unquoted:
        message = (
            f'YAML misreads {unquoted[0]} without quotes. Quote the whole value: "…{unquoted[0]}…".'
        )
        return message, _QUOTED_OR_VARIABLE.sub(lambda m: "x" if m[1] else m[0], line)
    match = _VALUE.match(line)
    if match and (match[2][0] in _INDICATORS or ": " in match[2] or match[2].endswith(":")):
        cause = f'begins with "{match[2][0]}"' if match[2][0] in _INDICATORS else 'holds ": "'
        return f'YAML misreads a value that {cause}. Quote it: "{match[2]}".', f"{match[1]}x"
    if re.search(r"[:,\[]\s*\*[/ ]", line):
        return 'YAML misreads a value that begins with "*". Quote it.', line.replace("*", "x")
    return None


def swallowed_by_comment(value: str, rest_of_line: str) -> tuple[str, bool] | None:
    """Where `#` seems meant as text: what to tell the author, and whether that is certain."""
    match = re.match(r"(\s*)(#\S.*|#\s+\{\{.*)", rest_of_line)
    if not match:
        return None
    is_certain = bool(re.match(r"#\S*\{\{|#\s+\{\{[^}]*\}\}\s*$|#[0-9]", match[2]))
    if not is_certain and (len(match[1]) > 1 or match[2][1].isspace()):
        return None
    whole = f"{value} {match[2]}".strip()
    message = f'YAML reads "{match[2].strip()}" as a comment. If it is text, quote it: "{whole}".'
    return message, is_certain or not value
