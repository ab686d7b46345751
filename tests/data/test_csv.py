"""CSV import and export, and the commands for rows and files."""

import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stepwell.core.databases import definition as definitions
from stepwell.core.databases.csv_reader import CsvOptions, CsvReader
from stepwell.core.databases.csv_writer import header_of, lines_of
from stepwell.core.errors import Invalid
from tests.support.data import Database, Project

TYPES = {"id": "integer", "name": "text", "total": "decimal", "day": "datetime"}
CLEAN = "id,name,total\n1,Zoë,1234.50\n2,b,-0.5\n"


def defined(types):
    columns = {name: {"type": type_} for name, type_ in types.items()}
    return definitions.Database.model_validate(
        {"kind": "Database", "name": "d", "columns": columns}
    )


def read(content, types=TYPES, **options):
    file = io.BytesIO(content.encode() if isinstance(content, str) else content)
    return [row for _, row in CsvReader(defined(types), file, CsvOptions(**options))]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), {}),
        (CLEAN.replace("\n", "\r"), {}),
        ("sep=;\nid;name;total\n1;Zoë;1.234,50\n;;\n2;b;-0,5", {}),
        ('Orders, by id\n\n ID , Name ,Total,\n1,Zoë,"1,234.50",\n\n2,b,-0.5,\n', {}),
        ("id, name, total\n1, Zoë, 1234.50\n2, b, -0.5\n", {}),
        (CLEAN.replace(",", "\t").encode("utf-16"), {"encoding": "utf-16"}),
        (CLEAN.encode("cp1252"), {"encoding": "windows-1252"}),
    ],
)
def test_a_file_as_spreadsheets_save_it_reads_like_a_clean_one(content, options):
    assert read(content, **options) == [
        {"id": "1", "name": "Zoë", "total": "1234.50"},
        {"id": "2", "name": "b", "total": "-0.5"},
    ]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("id;total\n1;1.234", 'Line 2: In column "total", "1.234" could be 1.234 or 1234'),
        ('total\n"1,234"', "could be 1234 or 1.234"),
        ('total\n1.234\n"2,5"', "Line 3"),
        ("id\n8.20252E+18", "rounded by a spreadsheet"),
        ('name,day\n"two\nlines",\nx,01/02/2027', 'Line 4: In column "day"'),
        ("id,name\n1", "Line 2: It has 1 field, and the header has 2"),
        ("id,name\n1,a,b", "It has 3 fields"),
        ('id,name\n1,"open\n2,b', "Line 2: This is not CSV"),
        ("id,nmae\n1,a", 'Did you mean "name"?'),
        ("id,ID\n1,2", '"id" twice'),
        ("1,a\n2,b", "no header"),
        ("", "no header"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
    ],
)
def test_what_is_broken_or_ambiguous_is_refused_with_the_cause(content, words):
    with pytest.raises(Invalid) as refusal:
        read(content)
    assert words in str(refusal.value)


def test_scientific_notation_is_read_where_it_has_every_digit():
    assert read("total\n1e-05\n1.2345E+03") == [{"total": "1e-05"}, {"total": "1.2345E+03"}]


def test_options_settle_what_is_ambiguous():
    rows = read("total;day\n1.234;01/02/2027", decimal_mark=",", date_format="%d/%m/%Y")
    assert rows == [{"total": "1234", "day": "2027-02-01T00:00:00"}]


@given(st.lists(st.none() | st.text("=+-@'\"\t\r\n ,;a"), min_size=1))
def test_any_text_is_exported_inert_and_imported_unchanged(texts):
    types = {"=name": "text", "n": "boolean"}
    rows = [{"=name": text, "n": True} for text in texts]
    exported = header_of(defined(types)) + lines_of(defined(types), rows)
    for fields in csv.reader(io.StringIO(exported.decode("utf-8-sig"), newline="")):
        assert not fields[0].lstrip().startswith(tuple("=+-@"))
    assert read(exported, types) == rows


def test_an_export_imported_again_gives_the_same_rows(api):
    columns = TYPES | {"paid": "boolean", "extra": "json", "scan": "file"}
    scan = Project(api).upload("a.pdf", b"%PDF")
    rows = [
        {"id": -(2**63), "name": "=1+1", "total": "-1.234", "paid": False, "extra": "=x"},
        {"name": "", "day": "2027-01-31T09:30:00.000001Z", "extra": {"b": [-1], "a": "\ud800"}},
        {"scan": scan},
    ]
    source, copy = Database(api, columns, rows), Database(api, columns)
    assert f"{-(2**63)},'=1+1,-1.234,,false,".encode() in source.export()
    assert copy.load(source.export()).json() == {"count": 3}
    assert (copy.rows()[:2], copy.column("scan")[2]["name"]) == (source.rows()[:2], "a.pdf")


def test_an_import_is_all_or_nothing_and_can_upsert(api):
    database = Database(api, {"id": "integer!", "name": "text"}, [{"id": 700, "name": "old"}])
    content = "id,name\n" + "".join(f"{n},new\n" for n in range(1000))
    assert database.load(content).json()["detail"].startswith("Line 702: Another row")
    problem = database.load(content + "1.5,x", mode="upsert").json()
    assert problem["detail"].startswith('Line 1002: Column "id" needs a whole number')
    assert database.column("name") == ["old"]
    assert database.load(content, mode="upsert").json() == {"count": 1000}
    assert database.export().count(b",new") == 1000


def test_the_commands_move_rows_and_files(stack, api, tmp_path):
    database, project = Database(api, TYPES | {"id": "integer!"}), Project(api)
    (file := tmp_path / "a b.csv").write_text(CLEAN, encoding="utf-8")
    assert (
        stack.cli("rows", "import", database.name, file, "--upsert").stdout == "Imported 2 rows.\n"
    )
    assert (
        "Zoë" in stack.cli("rows", "list", database.name, "--order-by=-total", "--limit=1").stdout
    )
    assert read(stack.cli("rows", "export", database.name).stdout)[1]["total"] == "-0.5"
    stack.cli("files", "upload", project.name, file, "in/")
    [listed] = json.loads(stack.cli("files", "list", project.name, "--json").stdout)
    assert stack.cli("files", "download", project.name, listed["path"]).stdout == CLEAN
    stack.cli("files", "delete", project.name, "in/a b.csv")
    assert project.paths() == []


@pytest.mark.parametrize("rows_before", [0, 5000])
def test_an_import_in_another_encoding_is_refused_with_advice(api, rows_before):
    database = Database(api, {"name": "text"})
    content = ("name\n" + "Smith\n" * rows_before + "Müller\n").encode("cp1252")
    refused = database.load(content)
    assert refused.status_code == 422
    assert refused.json()["detail"].startswith("The file is not UTF-8 text.")
    assert database.load(content, encoding="windows-1252").json() == {"count": rows_before + 1}
