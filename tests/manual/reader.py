"""Someone who follows a page, in a folder and a shell of their own."""

import re
import subprocess
import sys

from stepwell.core.documents.yaml_reader import read_yaml
from tests.support.waiting import until

_PLACEHOLDER = r"(?<![\w$])(ID|KEY|URL)\b"
_SHAPES = {"ID": "[0-9a-f-]{36}", "KEY": r"\S+", "URL": r"http\S+"}


def match_output(shown, printed):
    """Spacing does not count, `…` is anything, and each placeholder is one value."""
    pattern, seen = "", set()
    for part in filter(None, re.split(rf"{_PLACEHOLDER}|(…)|(\s+)", shown.strip())):
        if part in _SHAPES:
            pattern += f"(?P={part})" if part in seen else f"(?P<{part}>{_SHAPES[part]})"
            seen.add(part)
        else:
            pattern += ".*?" if part == "…" else r"\s*" if part.isspace() else re.escape(part)
    return re.fullmatch(pattern, printed.strip(), re.DOTALL)


def can_follow(block):
    return bool(block.file) or block.language in ("yaml", "sh", "python")


class Reader:
    def __init__(self, api, world, folder, env):
        self.api, self.world, self.folder, self.env = api, world, folder, env
        self.placeholders = {}
        self.definitions = []

    def follow(self, block, *, fails):
        text = self.world.localize(block.text)
        if block.file:
            (self.folder / block.file).parent.mkdir(exist_ok=True)
            (self.folder / block.file).write_text(text)
        elif block.language == "yaml":
            self.definitions += self._apply(text)
        elif block.language == "sh":
            text = re.sub(_PLACEHOLDER, lambda name: self.placeholders[name[0]], text)
            self._run(["bash", "-euo", "pipefail", "-c", text], block.output, fails=fails)
        elif "def main(api)" in text:
            url = self.world.localize("https://service.example/")
            job = self.api.job(text, {"url": url})
            assert job["status"] == "FINISHED", job["error"]
        else:
            self._run([sys.executable, "-c", text], block.output, fails=fails)

    def finish(self):
        """An automation that the page never starts is run on its demo data."""
        for name in (each["name"] for each in self.definitions if each["kind"] == "Automation"):
            if not self.api.get("/v1/runs", automation=name)["items"]:
                demo = self.api.get(f"/v1/automations/{name}/demo-data")["demoData"]
                run = self.api.start(name, demo, wait=60)
                assert run["status"] == "FINISHED", (name, run["error"])
                assert [each["warnings"] for each in run["steps"] if each["warnings"]] == [], name

    def _apply(self, text):
        nodes, remarks = read_yaml(text)
        assert remarks == []
        definitions = [self.world.stand_in(node.value) for node in nodes]
        self.api.apply(*definitions)
        return definitions

    def _run(self, command, shown, *, fails):
        printed = None

        def does_as_shown():
            nonlocal printed
            done = subprocess.run(
                command,
                cwd=self.folder,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                check=False,
            )
            printed = done.stdout
            assert bool(done.returncode) == fails, printed
            return match_output(shown or "…", printed)

        # A reader who looks too early looks again.
        only_looks = re.fullmatch(r"stepwell get .*\n", command[-1])
        try:
            match = until(does_as_shown, 30 if only_looks else 0)
        except AssertionError:
            raise AssertionError(f"The page shows:\n{shown}\nIt printed:\n{printed}") from None
        self.placeholders |= match.groupdict()
