"""Running `stepwell test` in this process, on files that a test writes."""

from stepwell.cli.verdicts import run_tests
from stepwell.core.documents.yaml_writer import write


def write_suite(folder, steps, *tests, **fields):
    automation = {"kind": "Automation", "name": "flow", "steps": steps, **fields}
    named = [{"name": f"test {n}", **test} for n, test in enumerate(tests)]
    (folder / "flow.yaml").write_text(write([automation]))
    (folder / "flow.test.yaml").write_text(write([{"automation": "flow", "tests": named}]))


def complaints(folder, steps, **test):
    """What is said against one test. It is empty only if the test ran and passed."""
    write_suite(folder, steps, test)
    return "\n".join(each.text for each in run_tests([folder]) if each.outcome != "passed")
