"""The examples of docs/clients.md, as they are written there."""

import os
import re
import subprocess
import sys

import pytest

from stepwell.local import installing
from tests.support.stack import ROOT, environment

EXAMPLES = re.findall(
    r"```(python|sh)\n(.*?)```", (ROOT / "docs/clients.md").read_text(), re.DOTALL
)


@pytest.fixture(scope="module")
def env(stack):
    assert stack.cli("apply", ROOT / "examples").returncode == 0
    return environment(
        PATH=f"{installing.TEMPORAL.require().parent}:{os.environ['PATH']}",
        NO_PROXY="127.0.0.1",
        STEPWELL_DATA_DIR=str(stack.folder),
        TEMPORAL_ADDRESS=stack.client["temporalAddress"],
        TEMPORAL_HTTP=stack.client["temporalHttp"],
    )


@pytest.mark.parametrize(
    ("language", "text"),
    [each for each in EXAMPLES if not each[1].startswith("grpcurl")],
    ids=lambda text: text[:12],
)
def test_an_example_works(env, language, text):
    program = sys.executable if language == "python" else "sh"
    done = subprocess.run(
        [program, "-c", text], env=env, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    assert re.search(r'FINISHED|"started": ?true|^Adding up', done.stdout), done.stdout
