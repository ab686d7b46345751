"""`stepwell validate`, on files as people save them."""

import json

import jsonschema
import pytest

from stepwell.cli.files import DefinitionFiles
from stepwell.core.definitions.schema import definition_schema
from tests.support.stack import ROOT, stepwell

CLEAN = """\
kind: Automation
name: flow
steps:
  - type: code
    source: |
      def main(api):
          return "é"
"""


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        f"---\n---\n{CLEAN}---\n# nothing more\n",
        CLEAN.replace("steps:\n", "steps:  \n\n"),
    ],
    ids=["BOM", "CRLF", "empty documents", "spaces"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, saved):
    (tmp_path / "clean.yaml").write_bytes(CLEAN.encode())
    (tmp_path / "saved.yml").write_bytes(saved.encode())
    files = DefinitionFiles([tmp_path])
    assert (files.findings, files.documents[1:]) == ([], files.documents[:1])


def test_every_mistake_is_reported_with_its_file_and_line(tmp_path):
    (tmp_path / "a.yaml").write_text("""\
kind: Automation
name: orders
steps:
  - id: each
    type: set
    values: {n: 1}
    perItme: true
  - id: tell
    type: set
    after:
      - eahc
    values:
      text: {{trigger.n}}
      text: again
""")
    (tmp_path / "b.json").write_text(
        '[\n{"kind": "Component", "name": "c",\n"sourceFile": "absent.py"}\n]'
    )
    (tmp_path / "c.yaml").write_text(CLEAN, encoding="utf-16")
    result = stepwell("validate", ".", "absent.yaml", cwd=tmp_path)
    assert result.returncode == 1
    assert result.stderr.splitlines() == [
        'a.yaml:7: unknown key "perItme". Did you mean "perItem"?',
        'a.yaml:11: step "tell" follows "eahc", which does not exist. Did you mean "each"?',
        'a.yaml:13: YAML misreads {{trigger.n}} without quotes. Quote the whole value: "…{{trigger.n}}…".',  # noqa: E501
        'a.yaml:14: duplicate key "text", also on line 13. Remove one of them.',
        "absent.yaml: it cannot be read: No such file or directory.",
        'b.json:3: "absent.py": it cannot be read: No such file or directory.',
        "c.yaml: it is not UTF-8 text. Save it as UTF-8.",
        "7 mistakes.",
    ]


def test_a_warning_does_not_fail_validation(tmp_path):
    (tmp_path / "a.yaml").write_text(f"{CLEAN}description: Post to #general\n")
    result = stepwell("validate", tmp_path)
    assert (result.returncode, "a.yaml:8: warning:" in result.stderr) == (0, True)


def test_a_file_past_the_limit_is_refused(tmp_path):
    (tmp_path / "a.yaml").write_text("#" * (6 << 20))
    assert "limit of 5 MB" in str(DefinitionFiles([tmp_path]).findings[0])


def test_the_published_schema_is_current_takes_the_examples_and_refuses_unknown_keys():
    schema = json.loads((ROOT / "docs" / "definition.schema.json").read_text())
    assert schema == definition_schema(), "Run: stepwell schema > docs/definition.schema.json"
    validator = jsonschema.Draft202012Validator(schema)
    documents = DefinitionFiles([ROOT / "examples"]).documents
    for document in [*documents, {"kind": "Component", "name": "c", "sourceFile": "c.py"}]:
        validator.validate(document)
        assert not validator.is_valid(document | {"colour": "red"})
