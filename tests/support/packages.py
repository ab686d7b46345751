"""Python packages that add to Stepwell, and the service that the manual's example talks to."""

import json
import subprocess
import sys
import threading
import tomllib
from pathlib import Path
from socketserver import StreamRequestHandler, ThreadingTCPServer
from zipfile import ZipFile

from tests.manual.pages import BLOCKS


def install(folder, name, files, entry_points):
    """Build a wheel and really install it. Returns the folder to put on PYTHONPATH."""
    info = f"{name}-1.0.dist-info"
    groups = (
        f"[{group}]\n" + "".join(f"{key} = {target}\n" for key, target in entries.items())
        for group, entries in entry_points.items()
    )
    metadata = {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": "",
        f"{info}/entry_points.txt": "".join(groups),
    }
    with ZipFile(wheel := folder / f"{name}-1.0-py3-none-any.whl", "w") as archive:
        for path, text in (files | metadata).items():
            archive.writestr(path, text)
    uv, target = Path(sys.executable).with_name("uv"), folder / "site"
    options = ["--offline", "--no-cache", "--python", sys.executable, "--target", target]
    subprocess.run([uv, "pip", "install", *options, wheel], check=True, capture_output=True)
    return str(target)


def install_board(folder):
    """Install the integration that docs/plugins.md shows."""
    files = {each.file: each.text for each in BLOCKS if each.page == "plugins.md" and each.file}
    project = tomllib.loads(files.pop("pyproject.toml"))["project"]
    return install(folder, project["name"], files, project["entry-points"])


class Board(ThreadingTCPServer):
    """The notice board's server. It repeats the key in its refusal of a notice for no days."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _BoardHandler)
        self.port, self.messages = self.server_address[1], []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class _BoardHandler(StreamRequestHandler):
    def handle(self):
        self.server.messages.append(message := json.loads(self.rfile.readline()))
        answer = {"id": 1} if message["days"] else {"error": f"no days, for {message['key']}"}
        self.wfile.write(json.dumps(answer).encode() + b"\n")
