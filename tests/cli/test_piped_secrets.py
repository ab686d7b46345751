"""Secrets and passwords from files as editors save them."""

import httpx
import pytest

from tests.support.api import unique
from tests.support.browser import PASSWORD, user_with_password
from tests.support.stack import stepwell
from tests.support.steps import http


@pytest.mark.parametrize(
    ("saved", "value"),
    [("\ufeffkéy-1\r\n\r\n", "kéy-1"), (" line 1\n\nline 2 \n \n\n", " line 1\n\nline 2 ")],
)
def test_a_byte_order_mark_and_blank_last_lines_are_no_part_of_a_secret(
    stack, api, receiver, saved, value
):
    name = unique("secret")
    stored = stack.cli("secret", "set", name, input=saved, encoding="utf-8")
    assert (stored.returncode, "ends in a space" in stored.stderr) == (0, value.endswith(" "))
    assert ("only as a whole word" in stored.stderr) == (len(value) < 8)
    api.run(http("send", receiver.url, method="POST", body=[f"{{{{secrets.{name}}}}}"]))
    assert receiver.requests[0].json == [value]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le"])
def test_a_secret_in_another_encoding_is_refused_with_the_cure(stack, tmp_path, encoding):
    (file := tmp_path / "key.txt").write_text("key-1\n", encoding)
    with file.open() as stdin:
        refused = stack.cli("secret", "set", unique("secret"), stdin=stdin)
    assert refused.returncode == 1
    assert "as UTF-8" in refused.stderr


def test_both_passwords_are_read_from_a_file_that_windows_saved(api):
    user, new = user_with_password(api), "another long password"
    env = {"STEPWELL_URL": api.url, "STEPWELL_API_KEY": user.key}
    saved = f"\ufeff{PASSWORD}\r\n{new}\r\n\r\n"
    changed = stepwell("password", env=env, input=saved, encoding="utf-8")
    assert changed.returncode == 0, changed.stderr
    body = {"name": user.name, "password": new}
    assert httpx.post(f"{api.url}/v1/session", json=body, trust_env=False).is_success
