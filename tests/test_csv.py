"""CSV files as people save them: delimiters, line ends, quotes, headers, several files."""

import csv
import gzip
import io
import json
import random

import pytest
from harness import query
from text_cases import loaded, refused, says

ROWS = [("1", "Ann"), ("2", "Bo")]


@pytest.mark.parametrize(
    "content",
    [
        "id;name\n1;Ann\n2;Bo",
        "id\tname\n1\tAnn\n2\tBo\n",
        "id|name\n1|Ann\n2|Bo\n",
        "id,name\r\n1,Ann\r\n2,Bo\r\n",
        "id,name\r1,Ann\r2,Bo\r",
        "id,name\r\n1,Ann\n2,Bo\r",
        "id,name\r\r\n1,Ann\r\r\n2,Bo\r\r\n",
        '\ufeff"id","name"\n"1","Ann"\n"2","Bo"\n',
        "\n\nid,name\n\n1,Ann\n  \n,\n2,Bo\n,\n\n",
        "id,name\n1,Ann\n2,Bo\n\x1a",
        "id,name\r\n1,Ann\r\n2,Bo\x1a",
        "id\xa0,\u200bname\n1\xa0,Ann\n\u202f2,Bo\n",
        '\ufeff"\ufeffid",name\n1,Ann\n\ufeff2,Bo\n',
        "sep=;\nid;name\n1;Ann\n2;Bo\n",
        " id ,name \n1,Ann\n2,Bo\n",
        "id, name\n1, Ann\n2, Bo\n",
        '"id", "name"\n"1", "Ann"\n"2", "Bo"\n',
        "id,name,\n1,Ann,\n2,Bo,\n",
        "id,name\n1,Ann,\n2,Bo,\n",
        "id,name,,\n1,Ann\n2,Bo\n",
        "People\n\nid;name\n1;Ann\n2;Bo\n",
        "People,\n,\nid,name\n1,Ann\n2,Bo\n",
        "People, March 2025\nid,name\n1,Ann\n2,Bo\n",
        "People, March 2025\nid;name\n1;Ann\n2;Bo\n",
        "# exported by a tool\n# at night\nid,name\n1,Ann\n2,Bo\n",
        "Account:,12345\nPeriod:,March\n\nid,name\n1,Ann\n2,Bo\n",
        '"Top" people\nid,name\n1,Ann\n2,Bo\n',
    ],
)
def test_one_table_in_many_forms(project, content):
    got = loaded(project, content)
    assert (got.types, got.rows) == ({"id": "BIGINT", "name": "VARCHAR"}, ROWS)


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ("Staff list\nname,city\nAnn,Rome\n", ["name", "city"], [("Ann", "Rome")]),
        ("Exported,2025-03-01\n\na,b,c\n1,2,3\n", ["a", "b", "c"], [("1", "2", "3")]),
        ("Account:,7\nPeriod:,May\na,b,c\n1,2,3\n", ["a", "b", "c"], [("1", "2", "3")]),
        ("Name:,Age:\n\nAnn,n/a\nBo,5\n", ["Name:", "Age:"], [("Ann", "n/a"), ("Bo", "5")]),
        (",Sales,,\nid,q1,q2,q3\n7,1,2,3\n", ["id", "q1", "q2", "q3"], [("7", "1", "2", "3")]),
        ("Sales\nregion,2024,2025\nN,5,6\n", ["region", "2024", "2025"], [("N", "5", "6")]),
        ("full name\nSmith, John\nDoe, Jane\n", ["full name"], [("Smith, John",), ("Doe, Jane",)]),
        ("price\n3,5\n4,25\n", ["price"], [("3.5",), ("4.25",)]),
        (",a\nx,n/a\ny,1\n", ["column0", "a"], [("x", "n/a"), ("y", "1")]),
        ("a,A,\n1,2,3\n", ["a", "A_1", "column2"], [("1", "2", "3")]),
        ("name;net, eur\nAnn;5\nBo;6\n", ["name", "net, eur"], [("Ann", "5"), ("Bo", "6")]),
        ('"a\nb","c""d"\n1,2\n', ["a\nb", 'c"d'], [("1", "2")]),
        ('a,b\n5" pipe,"x,""y""\r\nz"\n', ["a", "b"], [('5" pipe', 'x,"y"\r\nz')]),
        ('a\tb\n"Hi" she said\tx\n', ["a", "b"], [('"Hi" she said', "x")]),
        ("a,b\n x ,y\x00z\n", ["a", "b"], [(" x ", "y\x00z")]),
        ("a\xa0b,c\n\xa0x\xa0,\xa0\n", ["a\xa0b", "c"], [("\xa0x\xa0", "\xa0")]),
        ("a,b\n", ["a", "b"], []),
        ("a,b", ["a", "b"], []),
    ],
)
def test_headers_and_cells(project, content, names, rows):
    got = loaded(project, content)
    assert (list(got.types), got.rows) == (names, rows)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("id,qty\n1,5,x\n2,6,y\n", ["line 2", "3 cells"]),
        ("id,name,note\n1,Ann,x\n2,Smith,John,\n", ["line 3", "4 cells"]),
        ('id,t\n1,"two\r\nlines"\n2\n', ["line 4", "1 cell"]),
        ("id,qty\n1,5\nTotal: 1 row\n", ["line 3", "on_bad_rows"]),
        ('id,t\n1,"open\n2,b\n', ["line 2", "never closed"]),
        ('id,t\n1,"say \\"hi\\""\n', ["line 2", "quote"]),
        ("```csv\na,b\n1,2\n```\n", ["code fence"]),
        ('id,"name\n1,Ann\n2,Bo\n', ["line 1", "quotes"]),
        ("\n<!DOCTYPE html>\n<title>Sign in</title>\n", ["web page"]),
        ('<?xml version="1.0"?>\n<Error/>\n', ["is XML"]),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:4d\nsize 9\n", ["git lfs pull"]),
        ("", ["PZ0705", "empty"]),
    ],
)
def test_rows_that_do_not_fit(project, content, words):
    says(refused(project, content), "raw.t", "t.csv", *words)


def test_a_wrong_delimiter_does_not_pass_in_silence(project):
    assert loaded(project, "id;name\n1;Ann\n2;Bo\n", name="t.tsv").rows == ROWS
    says(loaded(project, None, "format: 'tsv'", name="t.tsv").said, '";" is the delimiter')


def test_a_row_of_units_is_pointed_out(project):
    says(loaded(project, "id,weight\n,kg\n1,5\n2,6\n").said, '"weight" is text', '"kg"')


def test_lines_that_a_spreadsheet_put_in_quotes_are_pointed_out(project):
    says(loaded(project, '"id,name"\n"1,Ann"\n').said, "each line is in quotes")


def test_markup_may_be_the_first_value(project):
    assert loaded(project, "<html/>\n", "header: false").rows == [("<html/>",)]


def test_a_contract_prefers_the_name_as_it_is_declared(project):
    assert loaded(project, "a  b,a b\n1,2\n", "columns: {'a b': 'int'}").rows == [("2",)]


def test_cells_of_every_length_keep_their_ends(project):
    rows = [("a" * n, "b," * (n % 70), "c" * (141 - n)) for n in range(1, 141)]
    content = "x,y,z\r\n" + "\r\n".join(f'{a},"{b}",{c}' for a, b, c in rows)
    assert loaded(project, content).rows == rows


def test_a_header_may_start_like_a_page(project):
    assert loaded(project, "<html_id>,b\n1,2\n").rows == [("1", "2")]


def test_a_contract_finds_names_that_only_look_the_same(project):
    content = 'unit\xa0price,"sold \r\non"\n2\xa0,\xa02025-03-01\n\xa0,\n'
    got = loaded(project, content, "columns: {'unit price': 'int', 'sold on': 'date'}")
    assert got.rows == [("2", "2025-03-01"), (None, None)]


def test_no_header(project):
    says(loaded(project, "1,Ann\n2,Bo\n").said, "PZ0721", "`header: false`")
    got = loaded(project, None, "header: false")
    assert (list(got.types), got.rows) == (["column0", "column1"], ROWS)
    named = loaded(project, None, "header: false, columns: {id: 'int', name: 'varchar'}")
    assert (named.types, named.rows) == ({"id": "INTEGER", "name": "VARCHAR"}, ROWS)


def test_a_contract_binds_by_name(project):
    contract = "columns: {id: 'int', name: 'varchar'}"
    says(refused(project, "id,nmae\n1,Ann\n", contract), "PZ0331", 'did you mean "nmae"')
    says(refused(project, "id,name,NAME\n1,a,b\n", contract), "two columns")
    got = loaded(project, "a,b,c\n NAME ,extra,Id\nAnn,x,1\nBo,y,2\n", contract)
    assert (list(got.types), got.rows) == (["id", "name"], ROWS)
    assert loaded(project, "", contract).rows == []


def test_files_unite_by_name_and_folders_become_columns(project):
    project.write("data/d/year=2024/a.csv", "id,name\n1,Ann\n")
    project.write("data/d/year=2025/b.csv.gz", gzip.compress(b"Size;ID\n3,5;2\n"))
    project.write("data/d/year=2025/c.csv", "")
    got = loaded(project, None, name="d")
    assert got.types == {"id": "BIGINT", "name": "VARCHAR", "Size": "DOUBLE", "year": "BIGINT"}
    assert got.rows == [("1", "Ann", None, "2024"), ("2", None, "3.5", "2025")]
    assert loaded(project, None, name="d", sql="SELECT year FROM {t}").column() == ["2024", "2025"]
    declared = loaded(project, None, "columns: {year: 'int', id: 'int'}", name="d")
    assert declared.rows == [("2024", "1"), ("2025", "2")]


@pytest.mark.parametrize("extension", ["gz", "zst"])
def test_compression(project, extension):
    path = project.write(f"data/t.csv.{extension}", b"")
    query(f"COPY (SELECT i, md5(i::VARCHAR) FROM range(60000) t(i)) TO '{path}'")
    whole = path.read_bytes()
    says(refused(project, whole[:-20], name=path.name), "PZ0704", "ends too early")
    assert loaded(project, whole, name=path.name).column() == [str(i) for i in range(60000)]


def test_bytes_outside_a_declared_encoding_fail(project):
    says(refused(project, b"a\nx\n\x81\n", "encoding: 'windows-1252'"), "line 3", "windows-1252")


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_parts_are_cut_only_between_rows(project, line_end):
    """Several megabytes in which most line breaks and delimiters stand inside quotes."""
    draw = random.Random(7)
    pieces = ['"', ",", "\n", "\r\n", '""', "é", "1,x\n", "text "]
    rows = [
        (str(i), "." + "".join(draw.choices(pieces, k=draw.randint(0, 60)))) for i in range(50_000)
    ]
    rows[20_000] = ("20000", "long\n" * 600_000)
    text = io.StringIO()
    csv.writer(text, lineterminator=line_end).writerows([("id", "t"), *rows])
    last_line = text.getvalue().count("\n") + 1
    says(refused(project, text.getvalue() + "short"), f"line {last_line}:")
    assert loaded(project, text.getvalue()).rows == rows


def test_rejected_rows_are_kept_in_order(both_ways):
    lines = [f"{i},{'x' * 60}" for i in range(40_000)]
    lines[1], lines[20_000], lines[39_999] = "oops,a", "short", "2.5,b"
    options = "columns: {id: 'int', t: 'varchar'}, on_bad_rows: 'reject'"
    got = loaded(both_ways, "id,t\n" + "\n".join(lines), options)
    assert got.column() == [str(i) for i in range(40_000) if i not in (1, 20_000, 39_999)]
    says(got.said, "PZ0707", "3 rows of 40000")
    (path,) = both_ways.last_run_dir.rglob("raw.t.ndjson")
    kept = [json.loads(line) for line in path.read_text().splitlines()]
    assert [(r["line"], r["record"]) for r in kept] == [
        (3, "oops,a"),
        (20_002, "short"),
        (40_001, "2.5,b"),
    ]
    assert "rounded" in kept[2]["reason"]


def test_a_rejected_row_leaves_no_null_behind(project):
    options = "columns: {a: 'int', b: 'int'}, on_bad_rows: 'reject'"
    assert loaded(project, "a,b\n,x\n1,2\n", options).rows == [("1", "2")]


def test_a_project_folder_may_look_like_a_pattern(project):
    project.dir = project.dir.rename(project.dir.with_name("a=b [old] *'s"))
    project.write("data/t.csv", b"a\n" + b"1234567\n" * 300_000)
    project.pipeline(
        "p",
        "INSERT INTO {{ sink('out', 'n', strategy: 'replace', format: 'csv') }} "
        "SELECT count(a) AS n FROM {{ source('raw', 't') }}",
    )
    project.run()
    assert (project.dir / "out/n/n.csv").read_text() == "n\n300000\n"


@pytest.mark.parametrize("declared", ["windows-1252", "utf-16be", "utf-16le"])
@pytest.mark.parametrize("saved", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
def test_a_byte_order_mark_overrules_the_declared_encoding(project, declared, saved):
    got = loaded(project, "\ufeffid,t\n1,Zoë\n".encode(saved), f"encoding: '{declared}'")
    assert (list(got.types), got.rows) == (["id", "t"], [("1", "Zoë")])


def test_the_wrong_byte_order_fails(project):
    content = "id,t\n1,x\n".encode("utf-16-be")
    says(refused(project, content, "encoding: 'utf-16le'"), "PZ0704", "byte order")


def test_skipping_every_line_is_pointed_out(project):
    says(refused(project, "a\n1\n", "skip_lines: 5"), "`skip_lines`")


@pytest.mark.parametrize(
    ("rows", "remark"),
    [
        ('"Hi\ta\nthere\tb\n5"\tc\n', "line 30002 opens a quoted cell"),
        ("name\tnote\n", "line 30002 repeats the header"),
        ("\ufeffname\tnote\n", "line 30002 repeats the header"),
        ("\ufeffb\tc\n", "line 30002 starts with a byte-order mark"),
        ("Total\t1\nb\tc\nTOTAL:\t5\n\n", "line 30004 looks like a row of totals"),
    ],
)
def test_odd_rows_are_pointed_out(project, rows, remark):
    content = "name\tnote\n" + f"a\t{'x' * 60}\n" * 30_000 + rows
    says(loaded(project, content).said, remark)


def test_a_cell_of_two_lines_is_no_oddity(project):
    assert "note:" not in loaded(project, 'id,t\n1,"two\nlines"\n').said


@pytest.mark.parametrize("before", [0, 150, 200_000])
@pytest.mark.parametrize("row", ["1,2,\n", "1,2\n"])
def test_an_unnamed_last_column_is_kept_wherever_its_first_value_is(both_ways, row, before):
    got = loaded(both_ways, "a,b,\n" + row * before + "3,4,x\n" + row)
    assert list(got.types) == ["a", "b", "column2"]
    assert got.column(2) == [None] * before + ["x", None]


def test_a_late_unnamed_column_can_be_selected_or_left_out(project):
    content = "a,b,\n" + "1,2,\n" * 200_000 + "3,4,5\n"
    assert loaded(project, content, sql="SELECT column2 FROM {t}").rows[-1] == ("5",)
    assert loaded(project, content, sql="SELECT b FROM {t}").rows[-1] == ("4",)
    assert loaded(project, content, "columns: {b: 'int'}").rows[-1] == ("4",)


@pytest.mark.parametrize(("width", "height"), [(33, 40_000), (65, 3), (4000, 2)])
def test_every_cell_of_a_wide_file_lands_in_its_column(project, width, height):
    names = ["r", "g0", "packed", *(f"c{i}" for i in range(3, width))]
    rows = [
        tuple(
            None if (x + y) % 7 == 0 else f"{x}-{y}" if x % 2 else str(x + y) for x in range(width)
        )
        for y in range(height)
    ]
    lines = [names, *([cell or "" for cell in row] for row in rows)]
    got = loaded(project, "".join(",".join(line) + "\n" for line in lines))
    assert (list(got.types), got.rows) == (names, rows)
