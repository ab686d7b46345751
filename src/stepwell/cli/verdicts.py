"""Running test files, and showing what came of each test."""

import sys
import time
from collections.abc import Sequence
from pathlib import Path
from textwrap import indent

import uvloop

from stepwell.adapters.sandbox.light import LightRuntime
from stepwell.cli.output import plain, say
from stepwell.cli.suites import SuiteFile, SuiteFiles
from stepwell.core.errors import SetupError
from stepwell.core.phrases import count
from stepwell.testing.junit import Report, junit_xml
from stepwell.testing.running import run_case

_NO_TESTS = "There are no tests here. A test file is named like orders.test.yaml."


def run_tests(paths: Sequence[Path]) -> list[Report]:
    """Run the tests under `paths`, and return a report on each.

    If any file has a mistake, no test runs. Finding no tests is a mistake too.
    """
    files = SuiteFiles(paths)
    findings = {str(each): each for each in sorted(files.findings)}
    for text in findings:
        print(plain(text), file=sys.stderr)
    mistakes = [
        Report(str(each.path), f"line {each.line}", "error", text)
        for text, each in findings.items()
        if not each.is_warning
    ]
    if mistakes:
        print(f"{count(len(mistakes), 'mistake')}, so no test was run.", file=sys.stderr)
        return mistakes
    if not files.suites:
        print(_NO_TESTS, file=sys.stderr)
        return [Report(str(paths[0]), "finding tests", "error", _NO_TESTS)]
    # Waking asyncio's own loop gives up the GIL. A thread of the light runtime that takes it back
    # while Python shuts down aborts the process.
    reports = uvloop.run(_run_all(files.suites))
    failed = sum(each.outcome != "passed" for each in reports)
    say(f"{len(reports) - failed} passed, {failed} failed.")
    return reports


async def _run_all(suites: Sequence[SuiteFile]) -> list[Report]:
    reports = []
    async with LightRuntime.open() as light:
        for file in suites:
            say(str(file.source.path))
            for index in range(len(file.suite.tests)):
                reports.append(await _run_one(file, index, light))
    return reports


async def _run_one(file: SuiteFile, index: int, light: LightRuntime) -> Report:
    case, path, began = file.suite.tests[index], str(file.source.path), time.monotonic()
    verdict = await run_case(case, file.automation, light, file.defined)
    seconds = time.monotonic() - began
    if not verdict.failures:
        say(plain("  passed", "green"), case.name)
        return Report(path, case.name, "passed", seconds=seconds)
    failures = (str(file.source.locate(each.under("tests", index))) for each in verdict.failures)
    text = "\n".join([*failures, *verdict.notes])
    say(plain("  FAILED", "red"), case.name)
    say(indent(text, "    "))
    return Report(path, case.name, "failure", text, seconds)


def write_junit(path: Path, reports: Sequence[Report]) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(junit_xml(reports))
    except OSError as error:
        raise SetupError(f"{path} cannot be written: {error.strerror}.") from None
