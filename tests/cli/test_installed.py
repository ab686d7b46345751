"""Stepwell installed outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support.stack import ROOT, environment

TOOLS = Path(sys.executable).parent


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def wheel(folder):
    """By way of the sdist, so that both are tested."""
    run(TOOLS / "uv", "build", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    ignored = shutil.ignore_patterns(".*", "__pycache__", "node_modules", "dist")
    shutil.copytree(ROOT, folder, symlinks=True, ignore=ignored)
    run("git", "init", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run(
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.com",
        "commit",
        "-m",
        "All",
        cwd=folder,
    )
    return f"git+file://{folder}"


@pytest.mark.timeout(900)  # From git, the console is built from `npm ci` on.
def test_the_demo_runs_from_a_wheel_and_from_a_git_url(tmp_path):
    """They share one environment, since installing the dependencies takes longer than the demo."""
    venv, locked = tmp_path / "venv", tmp_path / "locked.txt"
    run(
        TOOLS / "uv",
        "export",
        "--frozen",
        "--no-hashes",
        "--no-emit-project",
        "-o",
        locked,
        cwd=ROOT,
    )
    run(TOOLS / "uv", "venv", "--python", sys.executable, venv)
    for source in (wheel, git_url):
        (folder := tmp_path / source.__name__).mkdir()
        package = source(folder / "source")
        run(TOOLS / "uv", "pip", "install", "--python", venv, "-c", locked, package)
        borrow_bytecode(venv)
        check_the_demo(venv, folder)
        run(TOOLS / "uv", "pip", "uninstall", "--python", venv, "stepwell")


def borrow_bytecode(venv):
    """Save compiling the dependencies again. Python ignores whatever does not fit its source."""
    [packages], own = venv.glob("lib/*/site-packages"), Path(sysconfig.get_path("purelib"))
    for package in packages.iterdir():
        for cache in (own / package.name).rglob("__pycache__"):
            copy = packages / cache.relative_to(own)
            if copy.parent.exists() and not copy.exists():
                shutil.copytree(cache, copy)


def check_the_demo(venv, folder):
    # The Temporal CLI may be one that `make` put beside this Python.
    env = environment(PATH=f"{os.environ['PATH']}:{TOOLS}")
    shown = run(venv / "bin/stepwell", "demo", "--exit", "--data-dir", "data", cwd=folder, env=env)
    assert '"north": "1300.45"' in shown
    assert '"queue": "bugs"' in shown
    assert "Temporal Web UI  http://127.0.0.1:" in shown
    [packages] = venv.glob("lib/*/site-packages")
    console = packages / "stepwell/console"
    scripts = re.findall(r'src="/(assets/[^"]+)"', (console / "index.html").read_text())
    assert {(console / each).is_file() for each in scripts} == {True}
    assert not any(
        (packages / name).exists() for name in ("api", "worker", "workflows", "activities")
    )
