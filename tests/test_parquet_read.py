"""Parquet files as one relation: united by name, with hive columns, under strict contracts."""

from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from file_cases import assert_says, parquet, read, source, write

FOLDER = "path: 't'"


def failure(project, options, rest=""):
    outcome = write(project, f"FROM {source(options)} {rest}", expect=1)
    assert not (project.dir / "out").exists()
    return outcome


def contract(kind):
    return f"format: 'parquet', columns: {{v: '{kind}'}}"


def test_a_file_keeps_its_types_and_values(both_ways):
    parquet(
        both_ways,
        "t.parquet",
        "SELECT 1::TINYINT AS file_index, '' AS c0, 'x' || chr(0) AS \"a \"\"b\", 1.10 AS d, "
        "TIMESTAMP_NS '2025-01-01 00:00:00.123456789' AS ns, [{'k, (': map([1], [[2]])}] AS deep",
    )
    types, _ = read(both_ways, "format: 'parquet'")
    as_text = "COLUMNS(*)::VARCHAR"
    assert types == both_ways.types("data/t.parquet")
    assert both_ways.rows("out/t/t.parquet", as_text) == both_ways.rows("data/t.parquet", as_text)


def test_a_filter_finds_the_nan_that_a_footer_leaves_out(both_ways):
    (both_ways.dir / "data").mkdir(exist_ok=True)
    pq.write_table(
        pa.table({"id": [1, 2], "f": [1.0, float("nan")]}), both_ways.dir / "data/t.parquet"
    )
    write(both_ways, "SELECT id FROM " + source("format: 'parquet'") + " WHERE f > 2")
    assert both_ways.rows("out/t/t.parquet") == [(2,)]


def test_files_unite_by_name_in_the_order_of_their_names(both_ways):
    parquet(both_ways, "t/1.parquet", "SELECT 1 AS id, 'a' AS x")
    parquet(both_ways, "t/2.parquet", "SELECT true AS y, 2 AS ID")
    parquet(both_ways, "t/3.parquet", "SELECT 3 AS id, 'c' AS x")
    types, rows = read(both_ways, FOLDER)
    assert types == {"id": "INTEGER", "x": "VARCHAR", "y": "BOOLEAN"}
    assert rows == [(1, "a", None), (2, None, True), (3, "c", None)]


@pytest.mark.parametrize(
    ("first", "second", "kind", "values"),
    [
        ("1::INT", "5000000000", "BIGINT", [1, 5000000000]),
        ("-1::BIGINT", "18446744073709551615::UBIGINT", "DECIMAL(38,0)", [-1, 2**64 - 1]),
        ("100", "2.75", "DECIMAL(12,2)", [100, Decimal("2.75")]),
        ("3", "0.1::DOUBLE", "DOUBLE", [3, 0.1]),
        ("9007199254740993", "0.5::DOUBLE", "VARCHAR", ["9007199254740993", "0.5"]),
        ("42", "'0042'", "VARCHAR", ["42", "0042"]),
        ("4", "true", "VARCHAR", ["4", "true"]),
        (
            "DATE '2025-01-02'",
            "TIMESTAMP '2025-01-02 03:00:00'",
            "TIMESTAMP",
            [datetime(2025, 1, 2), datetime(2025, 1, 2, 3)],
        ),
        ("[1]", "[0.5]", "DECIMAL(11,1)[]", [[1], [Decimal("0.5")]]),
        (
            "{'a': 1}",
            "{'b': 'x', 'a': 2}",
            "STRUCT(a INTEGER, b VARCHAR)",
            [{"a": 1, "b": None}, {"a": 2, "b": "x"}],
        ),
    ],
)
def test_differing_types_widen_without_loss(project, first, second, kind, values):
    parquet(project, "t/1.parquet", f"SELECT {first} AS v")
    parquet(project, "t/2.parquet", f"SELECT {second} AS v")
    outcome = write(project, f"FROM {source(FOLDER)}")
    assert project.types("out/t/t.parquet") == {"v": kind}
    assert project.rows("out/t/t.parquet") == [(value,) for value in values]
    assert ("is read as VARCHAR" in outcome.text) == (kind == "VARCHAR")


def test_types_with_nothing_in_common_need_a_contract(project):
    parquet(project, "t/1.parquet", "SELECT 1 AS v")
    parquet(project, "t/2.parquet", "SELECT [1] AS v")
    assert_says(failure(project, FOLDER), "PZ0702", '"v"', "t/1.parquet", "t/2.parquet")
    assert read(project, FOLDER + ", columns: {v: 'json'}")[1] == [("1",), ("[1]",)]


def test_hive_folders_become_columns(both_ways):
    parquet(both_ways, "t/n=1/day=2025-03-01/zip=00731/a.parquet", "SELECT 1 AS id")
    parquet(both_ways, "t/n=2/day=__HIVE_DEFAULT_PARTITION__/zip=48210/a.parquet", "SELECT 2 AS id")
    parquet(both_ways, "t/z.parquet", "SELECT 3 AS id")
    types, rows = read(both_ways, FOLDER)
    assert types == {"id": "INTEGER", "n": "BIGINT", "day": "DATE", "zip": "VARCHAR"}
    assert rows == [(1, 1, date(2025, 3, 1), "00731"), (2, 2, None, "48210"), (3, None, None, None)]


def test_a_filter_does_not_mix_up_the_folders(both_ways):
    for n in range(4):
        parquet(both_ways, f"t/n={n}/a.parquet", f"SELECT {n}0 AS id")
    for condition in ("n >= 2", "id >= 20"):
        write(both_ways, f"FROM {source(FOLDER)} WHERE {condition}")
        assert both_ways.rows("out/t/t.parquet") == [(20, 2), (30, 3)]
    write(both_ways, f"FROM {source(FOLDER)} ORDER BY id DESC LIMIT 1")
    assert both_ways.rows("out/t/t.parquet") == [(30, 3)]


def test_a_column_in_the_file_wins_over_its_folder(project):
    parquet(project, "t/k=1/a.parquet", "SELECT '01' AS k")
    assert read(project, FOLDER)[1] == [("01",)]


def test_a_contract_binds_by_name_and_drops_the_rest(both_ways):
    parquet(both_ways, "t/zip=007/a.parquet", "SELECT 'x' AS other, 5 AS \" Qty \"")
    types, rows = read(both_ways, FOLDER + ", columns: {zip: 'int', qty: 'bigint'}")
    assert list(types.items()) == [("zip", "INTEGER"), ("qty", "BIGINT")]
    assert rows == [(7, 5)]


def test_a_contract_column_that_no_file_has_fails(project):
    parquet(project, "t/a.parquet", "SELECT 1 AS amount")
    outcome = failure(project, FOLDER + ", columns: {amuont: 'int'}")
    assert_says(outcome, "PZ0331", 'did you mean "amount"')


@pytest.mark.parametrize(
    ("value", "kind", "expected"),
    [
        ("3.0::DOUBLE", "bigint", 3),
        ("'00731'", "bigint", 731),
        ("0.1::DOUBLE", "decimal(38,30)", Decimal("0.1")),
        ("1.50", "double", 1.5),
        ("0.5", "varchar", "0.5"),
        ("0.5::DECIMAL(3,3)", "varchar", "0.500"),
        ("TIMESTAMP '2025-03-01'", "date", date(2025, 3, 1)),
        ("'2025-03-01T01:02:03'", "timestamp", datetime(2025, 3, 1, 1, 2, 3)),
        ("encode('é')", "varchar", "é"),
        ("[1.0, NULL]", "int[]", [1, None]),
        ("{'b': 1, 'a': 2}", "struct(a bigint)", {"a": 2}),
        ("map(['k'], [2.0])", "map(varchar, int)", {"k": 2}),
        ("NULL::INT", "date[]", None),
    ],
)
def test_a_contract_converts_what_fits(project, value, kind, expected):
    parquet(project, "t.parquet", f"SELECT {value} AS v")
    assert read(project, contract(kind))[1] == [(expected,)]


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        ("2.75::DOUBLE", "bigint"),
        ("2.75", "decimal(9,1)"),
        ("'2.75'", "bigint"),
        ("'-'", "bigint"),
        ("'.'", "decimal(9,1)"),
        ("'0x10'", "bigint"),
        ("'nan'::DOUBLE", "decimal(9,1)"),
        ("9007199254740993", "double"),
        ("'9007199254740993'", "double"),
        ("'1e-400'", "double"),
        ("'1e-60'", "float"),
        ("0.1::DOUBLE", "float"),
        ("300", "tinyint"),
        ("5", "boolean"),
        ("TIMESTAMP '2025-03-01 10:00:00'", "date"),
        ("TIMESTAMP_NS '2025-03-01 10:00:00.000000001'", "timestamp"),
        ("'2025-03-01 10:00:00+02'", "timestamp"),
        ("'03/04/2025'", "date"),
        ("'\\xFF'::BLOB", "varchar"),
        ("'{oops'", "json"),
        ("[{'a': 0.5}]", "struct(a int)[]"),
        ("[1]", "int"),
    ],
)
def test_a_contract_refuses_what_would_change(project, value, kind):
    parquet(project, "t.parquet", f"SELECT {value} AS v")
    assert_says(failure(project, contract(kind)), "PZ0702", "raw.t", "t.parquet", 'column "v"')


def test_a_bad_value_fails_even_where_a_filter_would_drop_it(both_ways):
    parquet(both_ways, "t/a.parquet", "SELECT 1.0::DOUBLE AS v")
    parquet(both_ways, "t/b.parquet", "SELECT 2.75::DOUBLE AS v")
    outcome = failure(both_ways, FOLDER + ", columns: {v: 'int'}", "WHERE v = 1 LIMIT 1")
    assert_says(outcome, "t/b.parquet", "2.75")


def test_a_redacted_value_is_not_shown(project):
    parquet(project, "t.parquet", "SELECT 'private' AS v")
    outcome = failure(project, "format: 'parquet', columns: {v: {type: 'int', redact: true}}")
    assert_says(outcome, "PZ0702")
    assert "private" not in outcome.text


@pytest.mark.parametrize("kept_bytes", [0, 3, 100])
def test_a_cut_file_is_named(project, kept_bytes):
    parquet(project, "t/a.parquet", "SELECT 1 AS v")
    path = parquet(project, "t/b.parquet", "SELECT 2 AS v")
    path.write_bytes(path.read_bytes()[:kept_bytes])
    assert_says(failure(project, FOLDER), "PZ0703", "b.parquet", "hint")


def retype(project, value, old, new):
    """Writes t.parquet and edits the type in its footer to one that DuckDB cannot write."""
    path = parquet(project, "t.parquet", f"SELECT {{'deep': 1}} AS s, {value} AS v")
    content = path.read_bytes()
    assert old in content
    path.write_bytes(content.replace(old, new))


def test_a_decimal_of_over_38_digits_is_not_read_as_a_double(project):
    retype(project, "1::DECIMAL(38,0)", old=b"\x15\x00\x15\x4c", new=b"\x15\x00\x15\x4e")
    assert_says(failure(project, "format: 'parquet'"), "PZ0702", '"v"', "38 digits")
    assert read(project, "format: 'parquet'", select="s")[1] == [({"deep": 1},)]


@pytest.mark.parametrize(
    ("marks", "value", "is_refused"),
    [
        ({"version": "2.4.8"}, [date(1500, 1, 1)], True),
        ({"version": "3.5.0", "legacyINT96": ""}, datetime(1850, 1, 1), True),
        ({"version": "3.0.1"}, date(1500, 1, 1), False),
        ({"version": "3.5.0"}, datetime(1850, 1, 1), False),
        ({"version": "2.4.8"}, datetime(1899, 12, 31, 23, 59, 59), True),
        ({"version": "2.4.8"}, datetime(1900, 1, 1), False),
        ({"version": "2.4.8"}, date(1582, 10, 15), False),
    ],
)
def test_old_dates_in_sparks_legacy_calendar_are_refused(project, marks, value, is_refused):
    rows = pa.table({"id": [1], "v": [value]})
    for name, its_marks in (("a", {}), ("b", marks)):
        path = project.write(f"data/t/{name}.parquet", b"")
        with pq.ParquetWriter(path, rows.schema, use_deprecated_int96_timestamps=True) as writer:
            writer.write_table(rows)
            writer.add_key_value_metadata(
                {f"org.apache.spark.{k}": v for k, v in its_marks.items()}
            )
    if is_refused:
        assert_says(failure(project, FOLDER), "PZ0702", "t/b.parquet", '"v"', "legacy calendar")
        assert read(project, FOLDER, select="id")[1] == [(1,), (1,)]
    else:
        assert read(project, FOLDER)[1] == [(1, value), (1, value)]


def test_zoned_nanoseconds_draw_a_notice(project):
    retype(project, "TIMESTAMP_NS '2025-03-01'", old=b"\x8c\x12\x1c\x3c", new=b"\x8c\x11\x1c\x3c")
    outcome = write(project, f"""FROM {source("path: 't.parquet'")}""")
    assert_says(outcome, 'column "v" is stored in nanoseconds')


@pytest.mark.parametrize(
    ("coarse", "fine"),
    [
        ("DATE '9999-01-01'", "TIMESTAMP_NS '2025-01-01'"),
        ("TIMESTAMP '9999-01-01'", "TIMESTAMP_NS '2025-01-01'"),
        ("[DATE '9999-01-01']", "[TIMESTAMP_NS '2025-01-01']"),
        ("DATE '999999-01-01'", "TIMESTAMP '2025-01-01'"),
    ],
)
def test_a_moment_past_the_range_of_the_finest_type_is_named(project, coarse, fine):
    parquet(project, "t/1.parquet", f"SELECT {fine} AS v")
    parquet(project, "t/2.parquet", f"SELECT {coarse} AS v")
    assert_says(failure(project, FOLDER), "PZ0702", 't/2.parquet: column "v"', "9999-01", "varchar")
    assert "9999-01-01" in read(project, f"{FOLDER}, columns: {{v: 'varchar'}}")[1][1][0]
