"""Checks on users' Python that need no interpreter."""

import ast
import builtins
from collections.abc import Iterator

from stepwell.core.dependencies import dependencies_of

LIGHT_MODULES = frozenset({
    "asyncio", "base64", "binascii", "bisect", "collections", "colorsys", "copy", "csv",
    "dataclasses", "datetime", "decimal", "fnmatch", "functools", "hashlib", "itertools", "json",
    "keyword", "math", "os", "pathlib", "posixpath", "random", "re", "stat", "statistics", "sys",
    "time", "tomllib", "typing", "unicodedata",
})  # fmt: skip
USE_CPYTHON = 'Set "runtime: cpython" for full Python.'


def source_mistakes(source: str, *, is_light: bool) -> Iterator[str]:
    try:
        tree = ast.parse(source)
    except SyntaxError as error:
        yield f"line {error.lineno or 1} of the code: {error.msg}."
        return
    except (ValueError, RecursionError, MemoryError) as error:
        yield f"the code cannot be read as Python: {error}."
        return
    functions = (ast.FunctionDef, ast.AsyncFunctionDef)
    mains = [each for each in tree.body if isinstance(each, functions) and each.name == "main"]
    if not mains:
        yield 'the code must define "def main(api):".'
    elif not (mains[-1].args.args or mains[-1].args.posonlyargs or mains[-1].args.vararg):
        yield 'main must take one argument: "def main(api):".'
    try:
        if dependencies_of(source).requirements and is_light:
            yield f"the light runtime installs no dependencies. {USE_CPYTHON}"
    except ValueError as error:
        yield f'in the code\'s "# /// script" block, {error}'
    if is_light:
        for line, lacks in _beyond_light(tree):
            yield f"line {line} of the code: the light runtime has no {lacks}. {USE_CPYTHON}"


def _beyond_light(tree: ast.Module) -> Iterator[tuple[int, str]]:
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=aliases):
                missing = [each.name for each in aliases if each.name not in LIGHT_MODULES]
                yield from ((node.lineno, f'module "{name}"') for name in missing)
            case ast.ImportFrom(module=name) if name not in LIGHT_MODULES:
                yield node.lineno, f'module "{name}"'
            case ast.Yield() | ast.YieldFrom():
                yield node.lineno, '"yield"'
            case ast.ClassDef(bases=[ast.Name(id=base), *_]) if _is_builtin_class(base):
                yield node.lineno, f'subclasses of "{base}"'


def _is_builtin_class(name: str) -> bool:
    return name != "object" and isinstance(getattr(builtins, name, None), type)
