import re

import pytest

from stepwell.adapters.settings import Settings
from tests.manual.pages import PAGES
from tests.support.stack import ROOT


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_leads_to_every_page():
    readme, *others = PAGES
    assert [page.name for page in others if f"(docs/{page.name})" not in readme.read_text()] == []


def test_every_setting_is_documented():
    manual = (ROOT / "docs" / "operations.md").read_text()
    assert [
        name for name in Settings.model_fields if f"`STEPWELL_{name.upper()}`" not in manual
    ] == []


def test_every_file_that_the_developers_pages_name_exists():
    text = "".join(
        (ROOT / "docs" / name).read_text() for name in ("architecture.md", "development.md")
    )
    named = set(re.findall(r"`([a-z_]+/[\w/-]+\.(?:py|ts|proto))`", text))
    assert len(named) > 20
    homes = (ROOT, ROOT / "src" / "stepwell")
    assert [path for path in named if not any((home / path).exists() for home in homes)] == []
