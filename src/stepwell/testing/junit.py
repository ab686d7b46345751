"""Writing test results as JUnit XML, which CI systems show."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal
from xml.etree.ElementTree import Element, SubElement, indent, tostring

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Report:
    file: str
    name: str
    outcome: Literal["passed", "failure", "error"]
    """An error is a mistake that kept tests from running."""
    text: str = ""
    seconds: float = 0


def junit_xml(reports: Sequence[Report]) -> bytes:
    root = Element("testsuites", _totals(reports), name="stepwell")
    for file, group in groupby(reports, key=lambda each: _xml_safe(each.file)):
        some = list(group)
        suite = SubElement(root, "testsuite", _totals(some), name=file)
        for report in some:
            name, time = _xml_safe(report.name), f"{report.seconds:.3f}"
            case = SubElement(suite, "testcase", name=name, classname=file, file=file, time=time)
            if report.outcome != "passed":
                text = _xml_safe(report.text)
                SubElement(case, report.outcome, message=text.partition("\n")[0]).text = text
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True))


def _totals(reports: Sequence[Report]) -> dict[str, str]:
    outcomes = [each.outcome for each in reports]
    return {
        "tests": str(len(reports)),
        "failures": str(outcomes.count("failure")),
        "errors": str(outcomes.count("error")),
        "time": f"{sum(each.seconds for each in reports):.3f}",
    }


def _xml_safe(text: str) -> str:
    """Spell out as escapes the characters that XML has no way to hold."""
    return _NOT_XML.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
