import re

import pytest

from stepwell.adapters.settings import Settings
from stepwell.core.definitions.validation import check
from stepwell.core.documents.yaml_reader import read_yaml
from tests.support.stack import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "yaml")], ids=lambda page: page.name
)
def test_every_definition_in_the_manual_is_valid(page):
    nodes, remarks = read_yaml("---\n".join(blocks(page, "yaml")))
    assert (remarks, check([node.value for node in nodes]).problems) == ([], [])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        headings = re.findall(
            r"^#+ (.*)", (page.parent / (path or page.name)).read_text(), re.MULTILINE
        )
        assert anchor in ["", *(each.lower().replace(" ", "-") for each in headings)]


def test_every_setting_is_documented():
    manual = (ROOT / "docs" / "operations.md").read_text()
    assert [
        name for name in Settings.model_fields if f"`STEPWELL_{name.upper()}`" not in manual
    ] == []
