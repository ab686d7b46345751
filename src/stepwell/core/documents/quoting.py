"""Recognising values that YAML would misread for want of quotes."""

import re

_QUOTED_OR_VARIABLE = re.compile(r"""(?<![\w.])(?:"(?:[^"\\]|\\.)*"|'[^']*')|(\{\{.*?\}\})""")
_VALUE = re.compile(r"^(\s*(?:-\s+)*(?:[\w.-]+:\s+|-\s+))([^\s\"'\[{|>].*?)\s*$")
_INDICATORS = "*@`%"


def repair_line(line: str) -> tuple[str, str] | None:
    """Return advice on a line that does not parse, and a stand-in for it that does."""
    if "\xa0" in line:
        return "a no-break space is not a space to YAML. Type an ordinary one.", line.replace(
            "\xa0", " "
        )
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


def swallowed_by_comment(value: str, rest_of_line: str, is_text: bool) -> tuple[str, bool] | None:
    """Return advice where `#` seems to be meant as text, and whether that is certain."""
    comment = rest_of_line.strip()
    is_close = not rest_of_line.startswith("  ")
    if re.match(r"#\S*\{\{", comment) or (is_close and re.match(r"#\s*\{\{", comment)):
        is_certain = True
    elif is_text and re.match(r"#[0-9]" if not is_close else r"#\S", comment):
        is_certain = not value or comment[1].isdigit()
    elif is_close and comment.startswith("#") and "{{" in comment:
        is_certain = False
    else:
        return None
    whole = f"{value} {comment}".strip()
    return f'YAML reads "{comment}" as a comment. If it is text, quote it: "{whole}".', is_certain
