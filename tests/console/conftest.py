import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console.driver import Console

_PATIENCE_MS = 30_000

expect.set_options(timeout=_PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    """For a module only: while Playwright is open, no other test can run an event loop."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "Chromium is not on PATH. `make test` installs it where it can."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture
def visitor(browser, api):
    """A browser that nobody is signed in to. A fault in it fails the test."""
    context = browser.new_context(viewport={"width": 1440, "height": 900}, reduced_motion="reduce")
    context.set_default_timeout(_PATIENCE_MS)
    console = Console(context.new_page(), api.url)
    yield console
    context.close()
    assert not console.faults, "\n".join(console.faults)


@pytest.fixture
def console(visitor, api):
    return visitor.sign_in(api)
