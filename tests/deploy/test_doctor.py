"""`stepwell doctor`, on installations that are really broken."""

import json
import os
import shutil
import socket

import pytest

from stepwell.adapters.keyring import new_key
from stepwell.adapters.programs import find_program
from tests.support.mailbox import Mailbox
from tests.support.stack import stepwell
from tests.support.steps import set_


def faults(findings):
    found = {name: each for name, each in findings.items() if each["status"] == "fault"}
    assert all(each["remedy"] for each in found.values())
    return {name: each["message"] for name, each in found.items()}


@pytest.fixture
def silent():
    """An address that takes connections, and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"127.0.0.1:{server.getsockname()[1]}"


def test_it_finds_the_local_stack_or_says_why_not(stack, tmp_path):
    said = stack.cli("doctor").stdout
    assert f"They come from {stack.folder}/server.env" in said
    for check in ("postgres", "temporal", "workers", "reconciler", "sandbox", "public url"):
        assert f"\nok       {check} " in said

    assert "holds no local stack" in stepwell("doctor", "--data-dir", tmp_path).stdout
    shutil.copy(stack.folder / "server.env", tmp_path)
    stopped = stepwell("doctor", "--data-dir", tmp_path)
    assert (stopped.returncode, "is not running" in stopped.stdout) == (1, True)


def test_from_another_shell_it_checks_the_settings_that_the_stack_runs_with(own_stack):
    mailbox = Mailbox()
    own_stack.env |= {"STEPWELL_SMTP_URL": mailbox.url, "STEPWELL_SMTP_FROM": "Jo's <jo@mail.test>"}
    own_stack.start()
    shell = {"STEPWELL_SANDBOX": "misspelt", "TEMPORAL_NAMESPACE": "another"}
    done = stepwell("doctor", "--json", "--data-dir", own_stack.folder, env=shell)
    findings = json.loads(done.stdout)["findings"]
    mailbox.close()
    said = {each["check"]: each["message"] for each in findings}
    assert said["smtp"] == "The server lets Stepwell in. No mail was sent."
    assert faults({each["check"]: each for each in findings}) == {}
    settings = {name: each for name, each in own_stack.env.items() if name.startswith("STEPWELL_")}
    assert settings.items() <= own_stack.server_env.items()
    assert (own_stack.folder / "server.env").stat().st_mode == 0o100600


def test_it_answers_when_everything_hangs_and_shows_no_secret(install, silent):
    findings = install().doctor(
        STEPWELL_DATABASE_URL=f"postgresql://stepwell:hunter2@{silent}/stepwell",
        STEPWELL_SMTP_URL=f"smtp://mailer:hunter2@{silent}",
        STEPWELL_PUBLIC_URL=f"http://{silent}",
        TEMPORAL_ADDRESS=silent,
    )
    assert set(faults(findings)) == {"postgres", "temporal", "smtp", "public url"}
    assert findings["keys"]["status"] == findings["workers"]["status"] == "skipped"
    assert "hunter2" not in json.dumps(findings)


def test_it_names_wrong_settings(install, receiver):
    new = install()
    assert "keygen" in faults(new.doctor(STEPWELL_ENCRYPTION_KEYS="hunter2"))["settings"]
    url = new.env["STEPWELL_DATABASE_URL"]
    server = url.partition("@")[2]
    findings = new.doctor(
        STEPWELL_DATABASE_URL=f"postgresql://stepwell:hunter2/x@{server}",
        STEPWELL_PUBLIC_URL=receiver.url,
        STEPWELL_STORAGE=f"{__file__}/storage",
        TEMPORAL_NAMESPACE="misspelt",
    )
    assert "hunter2" not in json.dumps(findings)
    assert faults(findings) == {
        "postgres": "STEPWELL_DATABASE_URL is not a valid URL.",
        "temporal": 'Temporal has no namespace "misspelt".',
        "storage": faults(findings)["storage"],
        "public url": f"{receiver.url} answers 200, but not as Stepwell.",
    }
    wrong = new.doctor(STEPWELL_DATABASE_URL=f"postgresql://stepwell:hunter2@{server}")
    assert "password authentication failed" in faults(wrong)["postgres"]


def test_it_follows_an_installation_from_new_to_sound_to_broken(install, receiver, tmp_path):
    new = install(STEPWELL_SMTP_URL=(mailbox := Mailbox()).url)
    findings = new.doctor(STEPWELL_PUBLIC_URL=receiver.url)
    assert set(faults(findings)) == {
        *("migrations", "search attributes", "workers", "reconciler", "public url")
    }
    assert findings["migrations"]["remedy"] == "Run `stepwell migrate` first."

    api = new.start().api
    api.secret("hunter2")
    api.upload("a.txt", b"a")
    run = api.run(set_("a"))
    assert faults(new.doctor()) == {}

    new.kill()
    new.sql(
        """UPDATE runs SET status = 'PENDING', finished_at = NULL, is_dispatched = false,
           created_at = now() - interval '1 hour'"""
    )
    # A server whose clock is ahead, as far as the doctor can tell.
    new.sql("CREATE FUNCTION clock_timestamp() RETURNS timestamptz RETURN now() + interval '1 min'")
    skewed = f"{new.env['STEPWELL_DATABASE_URL']}?search_path=public,pg_catalog"
    # bubblewrap where user namespaces are forbidden, as they are in a stock container.
    real, denied = find_program("bwrap", "bubblewrap"), tmp_path / "bwrap"
    options = "--dev-bind / / --unshare-user --disable-userns"
    denied.write_text(f'#!/bin/sh\nexec {real} {options} {real} "$@"\n')
    denied.chmod(0o755)
    found = faults(
        new.doctor(
            PATH=f"{tmp_path}:{os.environ['PATH']}",
            STEPWELL_DATABASE_URL=skewed,
            STEPWELL_ENCRYPTION_KEYS=new_key(),
            STEPWELL_PUBLIC_URL=receiver.url,
            STEPWELL_SMTP_URL=mailbox.url.replace("//", "//mailer:hunter2@"),
            STEPWELL_STORAGE=str(tmp_path / "elsewhere"),
        )
    )
    mailbox.close()
    assert set(found) == {"clock", "keys", "work", "files", "sandbox", "smtp", "public url"}
    assert found["work"] == f"There are runs that never started: 1, such as {run['id']}."
    assert "namespace" in found["sandbox"]
    assert "STARTTLS" in found["smtp"]
