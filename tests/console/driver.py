"""The console as a test uses it: by the names that a person or a screen reader goes by."""

import re

from playwright.sync_api import expect

from tests.support.stack import ROOT

AXE = ROOT / "console/node_modules/axe-core/axe.min.js"
_RULES_OF_COLOUR = ["color-contrast", "link-in-text-block"]
_SERIOUS = """async ([within, options]) => {
    for (const each of document.getAnimations()) if (each instanceof CSSTransition) each.finish();
    const {violations} = await axe.run(within, {...options, resultTypes: ["violations"]});
    return violations
        .filter(({impact}) => impact === "serious" || impact === "critical")
        .flatMap(({id, nodes}) => nodes.map(({html}) => `${id}: ${html}`));
}"""


class Console:
    def __init__(self, page, url):
        self.page, self.url = page, url
        self.faults = []
        """Errors in scripts, breaches of the content security policy, and other hosts."""
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("console", self._note_message)
        page.on("request", self._note_request)

    def _note_message(self, message):
        # Chromium logs every refusal by the API, and those are the console's to show.
        if message.type == "error" and not re.search(r"with a status of 4\d\d", message.text):
            self.faults.append(f"{message.text} {message.location}")

    def _note_request(self, request):
        if not request.url.startswith((self.url, "blob:", "data:")):
            self.faults.append(f"asked for {request.url}")

    def sign_in(self, api):
        token = api.ok("POST", f"/v1/accounts/{api.name}/sign-in-links")["token"]
        assert self.page.request.post(f"{self.url}/v1/session", data={"token": token}).ok
        return self

    def open(self, address):
        self.page.goto(self.url + address)
        return self

    def button(self, name, within=None):
        return (within or self.page).get_by_role("button", name=name, exact=True)

    def press(self, name):
        self.button(name).first.click()

    def confirm(self, name):
        """Presses a dialog's button, and waits until what it does has been accepted."""
        self.button(name, self.dialog).click()
        expect(self.dialog).to_have_count(0)

    def field(self, label):
        named = re.compile(rf"^{re.escape(label)}( \*)?$")
        return self.page.get_by_label(named).and_(self.page.locator("input, textarea, .cm-content"))

    def choose(self, label, option):
        self.field(label).click()
        self.page.get_by_role("option", name=option, exact=True).click()

    def name(self, label, text):
        """Fills in a field that suggests names, and leaves it so that its list closes."""
        field = self.page.get_by_role("combobox", name=label)
        field.fill(text)
        field.blur()

    def write(self, label, text):
        """Replaces what a code editor holds, as by pasting."""
        self.field(label).click()
        self.page.keyboard.press("ControlOrMeta+A")
        self.page.keyboard.insert_text(text)

    def tab(self, name):
        self.page.get_by_role("tab", name=name, exact=True).click()

    def save(self):
        self.press("Save")
        expect(self.button("Save")).to_be_disabled()
        expect(self.page.get_by_text("Unsaved", exact=True)).to_have_count(0)

    def step(self, address):
        return self.page.locator(f'[data-step="{address}"]')

    def add_step(self, after, kind, name):
        self.press(f"Add a step after {after}")
        self.field("Search steps and tools").fill(kind)
        expect(self.page.get_by_role("option").first).to_contain_text(kind)
        self.page.keyboard.press("Enter")
        expect(self.field("Step name")).to_have_value(re.sub(r"\W", "_", kind.lower()))
        self.rename(name)

    def rename(self, name):
        self.field("Step name").fill(name)
        self.page.keyboard.press("Enter")
        self.page.wait_for_url(re.compile(rf"step=[^&]*{name}"))

    @property
    def dialog(self):
        return self.page.get_by_role("dialog")

    @property
    def main(self):
        return self.page.get_by_role("main")

    @property
    def panel(self):
        return self.page.get_by_role("complementary", name="Details")

    @property
    def status(self):
        """That of the record whose page this is."""
        return self.page.locator("h1 ~ [data-status]")

    @property
    def id(self):
        return re.search(r"[0-9a-f-]{36}", self.page.url)[0]

    def serious_findings(self, within="html"):
        """What axe finds in the light theme, and of colour, which alone differs, in the dark."""
        if self.page.evaluate("typeof axe") == "undefined":
            self.page.evaluate(AXE.read_text())
        found = []
        for theme, options in (("dark", {"runOnly": _RULES_OF_COLOUR}), ("light", {})):
            self.page.emulate_media(color_scheme=theme)
            expect(self.page.locator("html")).to_have_attribute("data-mantine-color-scheme", theme)
            found += [
                f"{theme}, {each}" for each in self.page.evaluate(_SERIOUS, [within, options])
            ]
        return found
