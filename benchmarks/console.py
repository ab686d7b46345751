"""Times the canvas at 200 steps, and how soon a change shows: python -m benchmarks.console"""

import shutil
import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.console.driver import Console
from tests.support.stack import Stack
from tests.support.steps import set_
from tests.support.waiting import later

_RECORD_FRAMES = """() => {
    const times = (window.frames_ = []);
    const note = (at) => window.frames_ === times && (times.push(at), requestAnimationFrame(note));
    requestAnimationFrame(note);
}"""
_FRAME_LENGTHS = "window.frames_.slice(1).map((at, index) => at - window.frames_[index])"


def diamonds(count):
    """Decisions whose branches join again, of four steps each."""
    for n in range(count):
        yield {"id": f"if{n}", "type": "condition", "where": {"field": "run.id", "op": "exists"}}
        yield set_(f"yes{n}", after=[f"if{n}.true"])
        yield set_(f"no{n}", after=[f"if{n}.false"])
        yield set_(f"join{n}", after=[f"yes{n}", f"no{n}"])


def report(what, milliseconds):
    slow = statistics.quantiles(milliseconds, n=20, method="inclusive")[-1]
    print(f"{what}: median {statistics.median(milliseconds):.0f} ms, 95% {slow:.0f} ms")


def timed(wait):
    began = time.perf_counter()
    wait()
    return (time.perf_counter() - began) * 1000


def measure(console, api):
    page, name = console.page, api.automation(*diamonds(50))

    def frames_while(what, act):
        page.evaluate(_RECORD_FRAMES)
        act()
        report(f"A frame while {what}", page.evaluate(_FRAME_LENGTHS))

    def drag(x, y):
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x + 120, y - 240, steps=60)
        page.mouse.up()

    def load():
        console.open(f"/automations/{name}?step=yes1").step("join49").wait_for(state="attached")

    report("Opening 200 steps", [timed(load) for _ in range(5)])
    field = console.field("Values value 1")
    frames_while("typing", lambda: field.press_sequentially("a quick brown fox " * 3, delay=60))
    box = console.step("yes1").bounding_box()
    frames_while("dragging a step", lambda: drag(box["x"] + 80, box["y"] + 15))
    frames_while("panning", lambda: drag(260, 600))
    console.press("Fit View")
    frames_while("panning with all 200 in view", lambda: drag(260, 600))
    console.save()
    assert "layout" in api.get(f"/v1/automations/{name}"), "the drag moved nothing"

    template = api.template("def main(api): pass")
    console.open(f"/jobs?template={template}").main.get_by_text("Nothing matches").wait_for()

    def appear():
        job = api.start_job(template, scheduledFor=later(3600))
        page.wait_for_function("id => document.body.innerText.includes(id)", arg=job["id"][-8:])

    report("From starting a job to its row in a list", [timed(appear) for _ in range(20)])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        stack = Stack.at_the_defaults(Path(folder) / "data").start()
        try:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            measure(Console(page, stack.api.url).sign_in(stack.api), stack.api)
        finally:
            stack.stop()
