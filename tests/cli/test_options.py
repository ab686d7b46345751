import pytest
from typer.testing import CliRunner

from stepwell.cli.main import app


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("run triage", "say what it is, as in automation/triage."),
        ("run automation/triage --at 2027-01-31T09:30:00Z", "--at: it is only for jobs."),
        ("run job-template/export --version 2", "--version: it is only for automations."),
        ("retry job/1 --from save", "--from: it is only for runs."),
        ("get secret/token", "these are only listed."),
    ],
)
def test_a_slip_is_named_in_the_commands_own_words(api, words, expected):
    env = {"STEPWELL_URL": api.url, "STEPWELL_API_KEY": api.key}
    result = CliRunner().invoke(app, words.split(), env=env)
    assert (result.exit_code, expected in result.stderr) == (2, True), result.stderr
