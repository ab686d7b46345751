"""Every example in the manual is followed on a real stack, or is listed here with the reason."""

import os
from contextlib import closing
from pathlib import Path

import pytest

from stepwell.local import installing
from tests.manual.pages import BLOCKS, PAGES, blocks_of
from tests.manual.reader import Reader, can_follow, match_output
from tests.manual.world import FILES, World
from tests.support.mailbox import Mailbox
from tests.support.packages import Board, install_board
from tests.support.stack import ROOT, STEPWELL, environment

NOT_FOLLOWED = {
    ("README.md", "make demo"): "CI is `make test`, and tests/cli/test_installed.py runs the demo",
    ("architecture.md", "console, CLI"): "A diagram",
    ("architecture.md", "PENDING ──"): "A diagram",
    ("architecture.md", "no record ──"): "A diagram",
    ("assistants.md", '{"mcpServers"'): "It configures another program",
    ("assistants.md", "GITHUB_ISSUE_PAYLOADS="): "It downloads a model",
    ("clients.md", "grpcurl"): "grpcurl is not installed. tests/clients makes the same call",
    ("concepts.md", "a request"): "A diagram",
    ("deployment.md", "cd deploy/compose"): "It needs a container engine",
    ("deployment.md", "docker build"): "It needs a container engine and a cluster",
    ("deployment.md", "docker compose exec"): "It needs a container engine",
    ("deployment.md", "sudo install"): "It changes the host's AppArmor profiles",
    ("deployment.md", "umask 077"): "tests/deploy/test_restore.py runs it",
    ("deployment.md", "export STEPWELL_ENCRYPTION_KEYS"): "tests/deploy/test_restore.py runs it",
    ("jobs.md", "SCHEDULED →"): "A diagram",
    ("observing.md", "POST /v1/"): "A diagram",
    ("operations.md", "export STEPWELL_DATABASE_URL"): (
        "It names the reader's own servers. tests/cli/test_production.py runs these commands"
    ),
}
MEANT_TO_FAIL = [
    ("definitions.md", "stepwell validate typo.yaml"),
    ("failures.md", "stepwell run automation/take-payment"),
]


def test_every_block_is_followed_or_listed():
    unknown = [each for each in BLOCKS if not (can_follow(each) or each.is_among(NOT_FOLLOWED))]
    assert list(map(str, unknown)) == []


@pytest.mark.parametrize("listed", [*NOT_FOLLOWED, *MEANT_TO_FAIL], ids=":".join)
def test_what_is_listed_is_one_block(listed):
    assert sum(each.is_among([listed]) for each in BLOCKS) == 1


@pytest.mark.parametrize(
    ("printed", "matches"),
    [
        (f"run/{'a' * 36}   FINISHED in 0.1 s\n", True),
        (f"run/{'a' * 36} ERROR in 0.1 s", False),
        (f"run/{'a' * 36} FINISHED in 0.1 s\nwarning: more", False),
        ("run/ID FINISHED in 0.1 s", False),
    ],
)
def test_output_must_be_as_shown(printed, matches):
    assert bool(match_output("run/ID FINISHED in … s\n", printed)) == matches


def shell_of(stack):
    programs = [Path(STEPWELL).parent, installing.TEMPORAL.require().parent, os.environ["PATH"]]
    return environment(
        PATH=":".join(map(str, programs)),
        NO_PROXY="127.0.0.1",
        PYTHONPATH=stack.env["PYTHONPATH"],
        STEPWELL_DATA_DIR=str(stack.folder),
        STEPWELL_URL=stack.client["url"],
        STEPWELL_API_KEY=stack.client["apiKey"],
        TEMPORAL_ADDRESS=stack.client["temporalAddress"],
        TEMPORAL_HTTP=stack.client["temporalHttp"],
    )


@pytest.mark.timeout(600)
def test_the_examples_work(own_stack, receiver, tmp_path, subtests):
    """On one stack of its own, since examples change the instance policy and leave schedules."""
    own_stack.env["PYTHONPATH"] = install_board(tmp_path)
    del own_stack.env["STEPWELL_PACKAGE_INDEX"]  # One example declares a real package.
    api = own_stack.start().api
    # As `make demo` leaves it.
    assert own_stack.cli("apply", ROOT / "examples").returncode == 0
    assert api.start("issue-triage", wait=60)["status"] == "FINISHED"
    only = os.environ.get("MANUAL_PAGES", "").split()
    with closing(Mailbox()) as mailbox, closing(Board()) as board:
        world, env = World(receiver, mailbox, board), shell_of(own_stack)
        for page in [{each.name: each for each in PAGES}[name] for name in only] or PAGES:
            (folder := tmp_path / page.stem).mkdir()
            (folder / ".venv").symlink_to(Path(STEPWELL).parents[1])
            for name, text in FILES.items():
                (folder / name).write_text(text)
            with subtests.test(page.name):
                follow(page, Reader(api, world, folder, env))


def follow(page, reader):
    for block in blocks_of(page):
        if not block.is_among(NOT_FOLLOWED):
            try:
                reader.follow(block, fails=block.is_among(MEANT_TO_FAIL))
            except Exception as error:
                error.add_note(f"In the example at {block}")
                raise
    reader.finish()
