from uuid import uuid4

from stepwell.core.file_references import file_reference
from stepwell.core.notes import Notes
from stepwell.core.variables.resolver import Variables


def test_text_gets_a_files_name_size_and_mime_and_nothing_else():
    variables = Variables({"item": file_reference(uuid4(), "a.pdf", 3, "a/b")}, Notes())
    assert (
        variables.resolve("{{item.name}} {{item.size}} {{item.mime}} [{{item}}]")
        == "a.pdf 3 a/b []"
    )
    assert ".name, .size or .mime" in variables.notes.warnings[0]
