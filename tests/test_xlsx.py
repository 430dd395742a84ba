"""Workbooks that pz reads from openpyxl or from plain XML, and writes for openpyxl."""

import datetime as dt
import io
import json
import zipfile

import openpyxl
import pytest
from file_cases import assert_says, load, read_back, tree, write
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900
from text_cases import loaded, refused, says

XLSX = "format: 'xlsx'"
MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
SHEET_PART = "xl/worksheets/sheet1.xml"


def saved(book):
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def workbook(rows, formats=None, epoch=CALENDAR_WINDOWS_1900):
    """`formats` maps a cell's name to its number format."""
    book = openpyxl.Workbook()
    book.epoch = epoch
    for row in rows:
        book.active.append(row)
    for cell, code in (formats or {}).items():
        book.active[cell].number_format = code
    return saved(book)


def with_parts(content, parts):
    out = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as before, zipfile.ZipFile(out, "w") as after:
        for name, data in ({n: before.read(n) for n in before.namelist()} | parts).items():
            after.writestr(name, data)
    return out.getvalue()


def by_hand(*cells, strings=""):
    """A column `v`, with a row for each cell's XML."""
    cells = ['<c t="inlineStr"><is><t>v</t></is></c>', *cells]
    rows = "".join(f"<row>{cell}</row>" for cell in cells)
    base = workbook([])
    references = zipfile.ZipFile(io.BytesIO(base)).read("xl/_rels/workbook.xml.rels").decode()
    shared = '<Relationship Id="s" Type="x/sharedStrings" Target="/xl/texts.xml"/>'
    parts = {
        SHEET_PART: f'<worksheet xmlns="{MAIN}"><sheetData>{rows}</sheetData></worksheet>',
        "xl/texts.xml": f'<x:sst xmlns:x="{MAIN}" xmlns="{MAIN}">{strings}</x:sst>',
        "xl/_rels/workbook.xml.rels": references.replace(
            "<Relationship ", shared + "<Relationship ", 1
        ),
    }
    return with_parts(base, parts)


def sheet(project, content, options=""):
    content = content if isinstance(content, bytes | None) else workbook(content)
    return loaded(project, content, options, name="t.xlsx")


def bad_sheet(project, content, options=""):
    content = content if isinstance(content, bytes) else workbook(content)
    return refused(project, content, options, name="t.xlsx")


def test_each_column_gets_the_type_that_holds_all_its_cells(both_ways):
    day, moment = dt.date(2025, 3, 1), dt.datetime(2025, 3, 1, 9, 30, 15, 250000)
    got = sheet(
        both_ways,
        [
            ["n", "x", "id", "zip", "day", "at", "ok", "text"],
            [1, 2, "9007199254740993", "00501", day, moment, True, ' a,"b"\n'],
            [-2, 0.1, 7, 10001, None, day, False, None],
        ],
    )
    assert list(got.types.values()) == [
        *("BIGINT", "DOUBLE", "BIGINT", "VARCHAR", "DATE", "TIMESTAMP", "BOOLEAN", "VARCHAR")
    ]
    assert got.rows == [
        (
            "1",
            "2.0",
            "9007199254740993",
            "00501",
            "2025-03-01",
            "2025-03-01 09:30:15.25",
            "true",
            ' a,"b"\n',
        ),
        ("-2", "0.1", "7", "10001", None, "2025-03-01 00:00:00", "false", None),
    ]


@pytest.mark.parametrize("epoch", [CALENDAR_WINDOWS_1900, CALENDAR_MAC_1904])
def test_dates_count_from_the_workbooks_epoch(project, epoch):
    days = [dt.date(1904, 1, 1), dt.date(1970, 1, 1), dt.date(2024, 2, 29), dt.date(9999, 12, 31)]
    got = sheet(project, workbook([["day"], *[[day] for day in days]], epoch=epoch))
    assert (got.types, got.column()) == ({"day": "DATE"}, list(map(str, days)))


@pytest.mark.parametrize(
    ("number", "code", "expected"),
    [
        (45717, "mm-dd-yy", "2025-03-01"),
        (45717, "[$-407]d\\.\\ mmmm\\ yyyy;@", "2025-03-01"),
        (45717.5, "yyyy-mm-dd", "2025-03-01 12:00:00"),
        (45717.3958333333, "d/m/yy h:mm", "2025-03-01 09:30:00"),
        (59, "yyyy-mm-dd", "1900-02-28"),
        (60, "yyyy-mm-dd", "1900-02-29"),
        (0.75, "h:mm AM/PM", "18:00:00"),
        (1.5, "[h]:mm", "36:00:00"),
        (501, "00000", "00501"),
        (2.75, "0", "2.75"),
        (0.125, "0%", "0.125"),
        (3, '0 "days"', "3"),
        (3, "Standard", "3"),
        (3, "[Red]#,##0_);\\(#\\)", "3"),
        (1e9, "yyyy-mm-dd", "1000000000"),
    ],
)
def test_a_format_gives_a_number_its_meaning_and_drops_nothing(project, number, code, expected):
    assert sheet(project, workbook([["v"], [number]], {"A2": code})).column() == [expected]


@pytest.mark.parametrize(
    ("stored", "kind", "expected"),
    [
        (["0.10000000000000001", "1E-3"], "DOUBLE", ["0.1", "0.001"]),
        (["1.23456789012345E+18", "5.0"], "BIGINT", ["1234567890123450000", "5"]),
        (["9007199254740993"], "BIGINT", ["9007199254740993"]),
        (["1234567890123456789.25"], "DECIMAL(38,2)", ["1234567890123456789.25"]),
        (["1E+300", "1.204"], "DOUBLE", ["1e+300", "1.204"]),
    ],
)
def test_stored_digits_are_kept(project, stored, kind, expected):
    got = sheet(project, by_hand(*[f"<c><v>{digits}</v></c>" for digits in stored]))
    assert (got.types["v"], got.column()) == (kind, expected)


def test_shared_texts_join_their_runs_and_undo_their_escapes(project):
    strings = (
        "<x:si><r><x:t>ri</x:t></r><r><rPr/><t>ch</t></r><rPh><t>guide</t></rPh></x:si>"
        "<si><t>a_x000D_b_x005F_x0041__xD83D__xDE00_ &amp; _x</t></si><si><t/></si>"
    )
    cells = [f'<c t="s"><v>{index}</v></c>' for index in (1, 0, 2, 0)]
    got = sheet(project, by_hand(*cells, strings=strings))
    assert got.column() == ["a\rb_x0041_😀 & _x", "rich", "", "rich"]


def test_a_text_that_a_cell_has_twice_is_read_once(project):
    cell = '<c t="inlineStr"><v>a</v><is><t>a</t></is></c>'
    assert sheet(project, by_hand(cell)).column() == ["a"]


def test_a_formula_is_its_saved_result(project):
    cells = ["<c><f>1+1</f><v>2</v></c>", '<c t="str"><f>""</f><v></v></c>', "<c><v>3</v></c>"]
    got = sheet(project, by_hand(*cells))
    assert (got.types["v"], got.column()) == ("BIGINT", ["2", "3"])


def test_a_formula_with_no_result_and_an_error_are_never_null(project):
    got = sheet(project, [["a", "b"], [1, 1], ["=A2+1", "#N/A"]])
    assert got.rows == [("1", "1"), ("=A2+1", "#N/A")]
    says(got.said, "PZ0771", "A3")
    assert sheet(project, None, "null_text: '#N/A'").column(1) == ["1", None]


@pytest.mark.parametrize(("odd", "kind"), [(2.75, "DOUBLE"), ("n/a", "VARCHAR")])
def test_a_late_odd_cell_changes_the_type_and_no_value(project, odd, kind):
    filler = f'<c t="inlineStr"><is><t>{"x" * 200}</t></is></c>'
    last = f"<c><v>{odd}</v></c>" if kind == "DOUBLE" else f'<c t="str"><v>{odd}</v></c>'
    got = sheet(project, by_hand(*[f"<c><v>{n}</v></c>{filler}" for n in range(12000)], last))
    assert (got.types["v"], len(got.rows), got.column()[-1]) == (kind, 12001, str(odd))


@pytest.mark.parametrize("second", [[1, 2], ["x", "y"]])
def test_titles_margins_and_empty_rows_are_skipped(project, second):
    table = [["name", "n"], ["a", second[0]], [], ["b", second[1]], []]
    got = sheet(project, [["Sales by name"], [], *[[None, *row] for row in table]])
    assert list(got.types) == ["name", "n"]
    assert got.rows == [("a", str(second[0])), ("b", str(second[1]))]
    says(got.said, 'skipped 1 title row above the header on row 3: "Sales by name"', "1 blank row")


def test_no_break_spaces_around_a_name_or_a_number_are_dropped(project):
    got = sheet(project, [["n\xa0"], [1], ["2\xa0"]])
    assert (got.types, got.column()) == ({"n": "BIGINT"}, ["1", "2"])


def test_a_value_beyond_the_header_gets_a_column(project):
    got = sheet(project, [["a", None, "a"], [1], [2, None, 3, None, "late"]])
    assert list(got.types) == ["a", "a_1", "column4"]
    assert got.rows == [("1", None, None), ("2", "3", "late")]


def test_without_a_header_columns_are_named_for_their_letters(project):
    got = sheet(project, [["two\nlines"], [None, 1, 2]], "header: false, skip_lines: 1")
    assert (list(got.types), got.rows) == (["B1", "C1"], [("1", "2")])
    assert sheet(project, None, "header: false, columns: {C1: 'int'}").column() == [None, "2"]


def test_a_sheet_is_chosen_by_name(project):
    book = openpyxl.Workbook()
    for number, tab in enumerate([book.active, book.create_sheet("Q1 & Q2")]):
        tab.append(["n"])
        tab.append([number])
    first = sheet(project, saved(book))
    assert first.column() == ["0"]
    says(first.said, "the first of 2 sheets")
    assert sheet(project, None, "sheet: 'q1 & q2'").column() == ["1"]
    (project.dir / "out/t/t.parquet").unlink()
    says(bad_sheet(project, saved(book), "sheet: 'Q1 & Q3'"), "PZ0770", 'did you mean "Q1 & Q2"')


def test_several_workbooks_unite_by_column_name(project):
    project.write("data/d/y=1/a.xlsx", workbook([["id", "v"], [1, "x"]]))
    project.write("data/d/y=2/b.xlsx", workbook([["V", "new", "id"], ["y", True, 2.5]]))
    got = loaded(project, None, name="d")
    assert got.rows == [("1.0", "x", None, "1"), ("2.5", "y", "true", "2")]


PRICES = [[" Price ", "note"], [1.5, "a\nb\r\nc"], [], [2.755, "d\ne"], [3, None]]


def test_a_contract_fails_on_the_row_that_the_sheet_shows(project):
    said = bad_sheet(project, PRICES, "columns: {price: 'decimal(9,2)'}")
    says(said, "PZ0702", "t.xlsx: row 4", "2.755")
    says(bad_sheet(project, PRICES, "columns: {prize: 'double'}"), 'did you mean "Price"')


def test_bad_rows_may_be_set_aside(project):
    got = sheet(project, PRICES, "columns: {price: 'decimal(9,2)'}, on_bad_rows: 'reject'")
    assert got.column() == ["1.50", "3.00"]
    (rejects,) = project.last_run_dir.rglob("raw.t.ndjson")
    assert json.loads(rejects.read_text())["line"] == 4


def test_marks_apply_to_texts_and_leave_numbers_alone(project):
    rows = [["v"], [1.204], ["1.204,5"]]
    assert sheet(project, rows).types == {"v": "VARCHAR"}
    assert sheet(project, rows, "decimal: ',', thousands: '.'").column() == ["1.204", "1204.5"]


def test_an_empty_sheet_needs_a_contract(project):
    says(bad_sheet(project, []), "PZ0705")
    assert sheet(project, [], "columns: {id: 'int'}").rows == []


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"id\n1\n", "not an xlsx workbook"),
        (b"", "workbook"),
        (workbook([["a"], [1]])[:-40], "not an xlsx workbook"),
        (by_hand("<c><v>7777</v></c>").replace(b"7777", b"7778"), "CRC"),
        (by_hand("<c><v>1</v>"), "mismatched tag"),
        (by_hand("<c><v>one</v></c>"), "cell A2"),
        (by_hand('<c t="s"><v>0</v></c>'), "cell A2"),
        (by_hand('<c r="B2"/><c r="A2"/>'), "out of place"),
        (with_parts(workbook([]), {SHEET_PART: '<!DOCTYPE a [<!ENTITY b "c">]><a/>'}), "DOCTYPE"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_workbook_is_refused(project, content, words):
    says(bad_sheet(project, content), "PZ0703", "t.xlsx", words)


def written(project, sql, options="", name="out/t/t.xlsx"):
    write(project, sql, ", ".join(filter(None, [XLSX, options])))
    return openpyxl.load_workbook(project.dir / name).active


KEPT = {
    "999999999999999": 999999999999999,
    "1234567890123456": "1234567890123456",
    "-0.5::DECIMAL(3,3)": -0.5,
    "12345678901234.567": "12345678901234.567",
    "0.1::DOUBLE + 0.2": 0.30000000000000004,
    "'nan'::DOUBLE": "nan",
    "5e-324": "5e-324",
    "true": True,
    "DATE '1900-03-01'": dt.datetime(1900, 3, 1),
    "DATE '1900-02-28'": "1900-02-28",
    "'infinity'::DATE": "infinity",
    "TIMESTAMP '9999-12-31 23:59:59.999'": dt.datetime(9999, 12, 31, 23, 59, 59, 999000),
    "TIMESTAMP '2025-03-01 09:30:00.000001'": "2025-03-01 09:30:00.000001",
    "TIMESTAMPTZ '2025-03-01 09:30:00+01'": "2025-03-01 08:30:00+00",
    "[1, 2]": "[1,2]",
    "NULL::INT": None,
}


def test_a_value_is_written_as_text_unless_a_cell_holds_it_exactly(both_ways):
    columns = ", ".join(f"{sql} AS c{index}" for index, sql in enumerate(KEPT))
    (row,) = written(both_ways, f"SELECT {columns}").iter_rows(min_row=2, values_only=True)
    assert [(type(v), v) for v in row] == [(type(v), v) for v in KEPT.values()]


def test_text_stays_text_and_is_never_a_formula(project):
    texts = ["=1+1", "+1", "@a", "007", "2025-03-01", "#N/A", " <a>&\"' \r\n\t😀"]
    values = ", ".join(
        "('" + text.replace("'", "''").replace("\r", "' || chr(13) || '") + "')" for text in texts
    )
    tab = written(project, f'FROM (VALUES {values}) v("=name")', "sheet: 'R&D \"1\"'")
    assert tab.title == 'R&D "1"'
    assert [(cell.data_type, cell.value) for cell in tab["A"]] == [
        ("s", t) for t in ["=name", *texts]
    ]


def test_pz_reads_back_what_it_wrote(project):
    sql = """SELECT (range * 461168601842738) % 9223372036854775807 AS id, range / 7 AS x,
        (range * 1234567890123.457)::DECIMAL(38,3) AS price,
        DATE '1800-01-01' + (range * 140)::INT AS d,
        TIMESTAMP '1890-01-01' + to_microseconds(range * 12345678901500) AS moment,
        ['', NULL, ' ', '_x0041_', '_x0041' || chr(1), chr(0) || chr(65535)][range % 6 + 1] AS t
        FROM range(20000)"""
    write(project, sql, "path: 'exact'")
    write(project, sql, XLSX)
    assert read_back(project) == read_back(project, "exact")


def test_a_partitioned_append_writes_a_workbook_in_each_folder(project):
    sql = "FROM (VALUES (1, 2, 'a'), (3, 4, 'b')) v(x, y, k)"
    write(project, sql, f"{XLSX}, partition_by: 'k', header: false", strategy="append")
    books = [openpyxl.load_workbook(io.BytesIO(content)) for content in tree(project).values()]
    assert [list(book.active.values) for book in books] == [[(1, 2)], [(3, 4)]]


def test_rows_of_nulls_draw_a_warning(project):
    assert_says(write(project, "FROM (VALUES (NULL), (' ')) v(t)", XLSX), "PZ0722", "1 row ")


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        ("SELECT NULL AS n FROM range(1048576)", "1,048,576 rows"),
        ("SELECT repeat('😀', 16384) AS note", '"note" holds a text of over 32,767'),
    ],
)
def test_what_a_sheet_cannot_hold_fails_and_leaves_the_target(project, sql, words):
    write(project, "SELECT repeat('é', 32767) AS note", XLSX)
    before = tree(project)
    assert_says(write(project, sql, XLSX, expect=1), "PZ0708", words)
    assert tree(project) == before


@pytest.mark.parametrize(
    "option", ["sheet: 'a/b'", "sheet: ''", f"sheet: '{'x' * 32}'", "compression: 'gzip'"]
)
def test_options_that_no_workbook_has_are_refused(project, option):
    load(project, "SELECT 1 AS n", f"{XLSX}, {option}")
    assert project.pz("validate", expect=None).codes == ["PZ0362"]


def test_copy_converts_both_ways(project):
    project.write("a.csv", "id,zip,day\n1,007,2025-03-01\n")
    project.pz("copy", "a.csv", "b.xlsx")
    project.pz("copy", "b.xlsx", "c.csv")
    assert (project.dir / "c.csv").read_text() == (project.dir / "a.csv").read_text()
