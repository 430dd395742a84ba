"""Every type at its extremes, between pz and delta-rs, and into columns of other types."""

import datetime
import json
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltas import EVOLVE, MERGE, array, features, field, metadata, protocol, struct, values

BIG = "9" * 38
NESTED = "STRUCT(a INT, b STRUCT(c VARCHAR[]))"
# DuckDB's type, Delta's type, and values as text.
SAME = [
    ("BOOLEAN", "boolean", ["true", "false"]),
    ("TINYINT", "byte", ["-128", "127"]),
    ("SMALLINT", "short", ["-32768", "32767"]),
    ("INTEGER", "integer", ["-2147483648", "2147483647"]),
    ("BIGINT", "long", ["-9223372036854775808", "9223372036854775807"]),
    ("FLOAT", "float", ["-3.4028235e38", "1e-45", "0.1", "inf"]),
    ("DOUBLE", "double", ["1.7976931348623157e308", "5e-324", "-0.0", "nan", "-inf"]),
    ("DECIMAL(4,2)", "decimal(4,2)", ["-99.99", "0.01"]),
    ("DECIMAL(18,0)", "decimal(18,0)", ["999999999999999999", "-1"]),
    ("DECIMAL(38,0)", "decimal(38,0)", [BIG, f"-{BIG}"]),
    ("DECIMAL(38,38)", "decimal(38,38)", [f"0.{BIG}", f"-0.{'0' * 37}1"]),
    ("VARCHAR", "string", [" ", "it's \"\\\n", "\U0010ffff" * 40, "NULL"]),
    ("BLOB", "binary", ["", "\\x00\\xFF"]),
    ("DATE", "date", ["0001-01-01", "9999-12-31", "1582-10-10"]),
    ("TIMESTAMP", "timestamp_ntz", ["0001-01-01", "9999-12-31 23:59:59.999999"]),
    ("TIMESTAMPTZ", "timestamp", ["1969-12-31 23:59:59.999999Z", "9999-12-31 23:59:59.999999Z"]),
    ("INTEGER[][]", array(array("integer")), ["[]", "[NULL, [], [1, NULL]]"]),
    (
        NESTED,
        struct(field("a", "integer"), field("b", struct(field("c", array("string"))))),
        ["{a: 1, b: {c: [x, NULL]}}", "{a: NULL, b: NULL}"],
    ),
    (
        "MAP(VARCHAR, DATE)",
        {"type": "map", "keyType": "string", "valueType": "date", "valueContainsNull": True},
        ["{}", "{a=2020-01-01, b=NULL}"],
    ),
]
CONVERTED = [
    ("UTINYINT", "short", ["255"]),
    ("USMALLINT", "integer", ["65535"]),
    ("UINTEGER", "long", ["4294967295"]),
    ("UBIGINT", "decimal(20,0)", ["18446744073709551615"]),
    ("HUGEINT", "decimal(38,0)", [BIG, f"-{BIG}"]),
    ("UUID", "string", ["ffffffff-0000-4000-8000-000000000001"]),
    ("ENUM('up', 'down')", "string", ["down", "up"]),
    ("JSON", "string", ['{"a": [1]}']),
    ("TIMESTAMP_S", "timestamp_ntz", ["2020-01-02 03:04:05"]),
    ("TIMESTAMP_MS", "timestamp_ntz", ["2020-01-02 03:04:05.678"]),
    ("TIMESTAMP_NS", "timestamp_ntz", ["2020-01-02 03:04:05.678901"]),
    ("INTEGER[2]", array("integer"), ["[1, NULL]"]),
    ("UBIGINT[]", array("decimal(20,0)"), ["[18446744073709551615]"]),
    ("STRUCT(u UUID)", struct(field("u", "string")), ["{u: ffffffff-0000-4000-8000-000000000001}"]),
]
FLAT = [case for case in SAME if isinstance(case[1], str) and case[0] != "BLOB"]


def rows_of(cases, count=6):
    """A column for each case, whose values are followed by NULLs."""
    rows = [(n, *((texts + [None] * count)[n] for *_, texts in cases)) for n in range(count)]
    names = [f"c{n}" for n in range(len(cases))]
    casts = ", ".join(f"c{n}::VARCHAR::{case[0]} AS c{n}" for n, case in enumerate(cases))
    return f"SELECT id, {casts} {values(*rows, columns=', '.join(['id', *names]))}"


def ask(sql, **tables):
    with duckdb.connect() as connection:
        connection.execute("SET TimeZone = 'UTC'")
        for name, table in tables.items():
            connection.register(name, table)
        return connection.execute(sql).to_arrow_table()


def as_text(rows):
    """Of a query, or of an Arrow table."""
    source, tables = (f"({rows})", {}) if isinstance(rows, str) else ("t", {"t": rows})
    return ask(f"SELECT COLUMNS(*)::VARCHAR FROM {source} ORDER BY id", **tables).to_pylist()


def check(lake, sql):
    assert as_text(lake.read_each(["FROM <t>"])[0]) == as_text(sql)
    assert as_text(lake.peer_arrow()) == as_text(sql)


@pytest.mark.parametrize("cases", [SAME, CONVERTED], ids=["same", "converted"])
def test_what_pz_writes(lake, cases):
    sql = rows_of(cases)
    lake.write(sql)
    assert list(lake.types.values())[1:] == [case[1] for case in cases]
    check(lake, sql)
    lake.write(sql, MERGE)
    assert lake.version == 0
    shifted = f"SELECT * REPLACE ((id + 1) % 6 AS id) FROM ({sql})"
    lake.write(shifted, MERGE)
    check(lake, shifted)


def test_what_delta_rs_writes(lake):
    sql = rows_of(SAME)
    lake.peer_write(ask(sql))
    check(lake, sql)
    described = "SELECT column_name, column_type FROM (DESCRIBE %s)"
    expected = {tuple(row.values()) for row in ask(described % sql).to_pylist()}
    assert set(lake.read(described % "FROM <t>")) == expected


@pytest.mark.parametrize("case", FLAT, ids=lambda case: case[0])
def test_each_type_as_a_partition(lake, case):
    sql = rows_of(
        [(*case[:2], [text[:10] for text in case[2]])] if case[0] == "VARCHAR" else [case]
    )
    lake.write(sql, "partition_by: 'c0'")
    check(lake, sql)


def test_each_value_is_found_by_the_statistics_of_its_own_file(lake):
    sql = rows_of(FLAT)
    lake.write(sql, "partition_by: 'id'")
    wanted = [
        (f"SELECT id FROM <t> WHERE c{n} = '{text.replace(chr(39), chr(39) * 2)}'::{kind}", [row])
        for n, (kind, _, texts) in enumerate(FLAT)
        for row, text in enumerate(texts)
    ]
    found = lake.read_each([query for query, _ in wanted])
    assert [
        (q, rows["id"].to_pylist()) for (q, _), rows in zip(wanted, found, strict=True)
    ] == wanted


def test_text_keeps_a_nul(lake):
    lake.write("SELECT 1 AS id, 'x' || chr(0) || 'y' AS v")
    assert lake.rows() == lake.read("FROM <t> WHERE v > 'x'") == [(1, "x\0y")]


@pytest.mark.parametrize(
    "value",
    [
        "TIME '01:02:03'",
        "INTERVAL 1 DAY",
        "[{t: TIME '01:02:03'}]",
        "DATE 'infinity'",
        "TIMESTAMPTZ '-infinity'",
        "[TIMESTAMP 'infinity']",
    ],
)
def test_what_delta_cannot_store(lake, value):
    assert "odd" in lake.refuses("PZDL0302", f"SELECT 1 AS id, {value} AS odd")


def table_of(lake, kind):
    lake.commit(features("timestampNtz"), metadata([field("id", "long"), field("held", kind)]))


@pytest.mark.parametrize(
    ("kind", "value", "text"),
    [
        ("byte", "127::BIGINT", "127"),
        ("long", "2.00", "2"),
        ("long", "3::DOUBLE", "3"),
        ("double", "9007199254740992", "9007199254740992.0"),
        ("float", "0.5::DOUBLE", "0.5"),
        ("decimal(38,9)", "1.25", "1.250000000"),
        ("timestamp", "TIMESTAMP '2020-01-02 03:04:05'", "2020-01-02 03:04:05+00"),
        ("timestamp_ntz", "DATE '2020-01-02'", "2020-01-02 00:00:00"),
        ("date", "TIMESTAMP '2020-01-02'", "2020-01-02"),
        ("date", "NULL::INTEGER", None),
        (array("long"), "[1::TINYINT]", "[1]"),
        (struct(field("a", "long"), field("b", "string")), "{b: 'x', a: 1}", "{'a': 1, 'b': x}"),
    ],
    ids=str,
)
def test_a_column_takes_a_value_that_it_holds_exactly(lake, kind, value, text):
    table_of(lake, kind)
    lake.write(f"SELECT {value} AS held, 1 AS id")
    check(lake, values(("1", text), columns="id, held"))


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("byte", "128"),
        ("long", "2.75"),
        ("long", "'nan'::DOUBLE"),
        ("long", "'7'"),
        ("long", "true"),
        ("string", "7"),
        ("double", "9007199254740993"),
        ("float", "0.1::DOUBLE"),
        ("decimal(4,2)", "1.005"),
        ("decimal(4,2)", "100"),
        ("decimal(38,0)", "170141183460469231731687303715884105727::HUGEINT"),
        ("date", "TIMESTAMP '2020-01-02 00:00:01'"),
        ("timestamp_ntz", "TIMESTAMP_NS '2020-01-02 03:04:05.678901234'"),
        ("timestamp_ntz", "TIMESTAMPTZ '2020-01-02 00:00:00Z'"),
        (array("integer"), "[1.5]"),
        (struct(field("a", "long")), "{a: 1, b: 2}"),
        (struct(field("a", "long")), "{a: 1.5}"),
    ],
    ids=str,
)
def test_a_column_refuses_a_value_that_it_would_change(lake, kind, value):
    table_of(lake, kind)
    assert "held" in lake.refuses("PZDL0301", f"SELECT 1 AS id, {value} AS held")


def test_h32_bounds_are_true_or_left_out(lake):
    text, exact = "m" * 40 + "🙂", "123456789012345678.91"
    row = f"'{text}' AS s, {exact}::DECIMAL(20,2) AS d"
    lake.write(f"SELECT 0 AS n, {row}, 'nan'::DOUBLE AS f UNION ALL SELECT 1, 'a', 1, 1.0")
    (added,) = lake.actions("add")
    stats = json.loads(added["stats"], parse_float=str)
    assert stats["numRecords"] == 2
    assert stats["nullCount"] == {"n": 0, "s": 0, "d": 0, "f": 0}
    assert stats["maxValues"].get("s", text) >= text
    assert stats["maxValues"].get("d", exact) == exact
    assert "f" not in stats["maxValues"]
    filters = [f"s = '{text}'", f"d = {exact}", "f = 'nan'::DOUBLE", "f > 5"]
    found = lake.read_each([f"SELECT n FROM <t> WHERE {where}" for where in filters])
    assert [rows["n"].to_pylist() for rows in found] == [[0]] * 4
    assert lake.peer_rows(columns=["n"], predicate=filters[0]) == [(0,)]
    for n, key in enumerate("sd", 2):
        lake.write(f"SELECT {n} AS n, {row}, 0::DOUBLE AS f", f"strategy: 'merge', keys: ['{key}']")
        assert lake.peer_rows(columns=["n"]) == [(1,), (n,)]


@pytest.mark.parametrize("is_new", [True, False])
def test_h33_a_timestamp_without_a_zone(lake, is_new):
    if not is_new:
        lake.peer_write(pa.table({"id": [0]}))
    sql = "SELECT 1::BIGINT AS id, TIMESTAMP '2025-03-30 02:30:00' AS seen"
    lake.write(sql, EVOLVE, env={"TZ": "Europe/Berlin"})
    assert lake.types["seen"] == "timestamp_ntz"
    (raised,) = lake.actions("protocol")
    assert (raised["minReaderVersion"], raised["minWriterVersion"]) == (3, 7)
    assert raised["readerFeatures"] == ["timestampNtz"]
    implied = set() if is_new else {"appendOnly", "invariants"}
    assert set(raised["writerFeatures"]) >= {"timestampNtz", *implied}
    assert str(lake.rows()[-1][1]) == "2025-03-30 02:30:00"


@pytest.mark.parametrize("partition", ["", "partition_by: 'p'"])
def test_statistics_span_the_row_groups_of_a_file(lake, partition):
    """Each column has its extremes, its NULLs or its NaN in another row group."""
    lake.project.settings("duckdb: {threads: 1}")
    columns = {
        "falling": "100000 - i",
        "price": "((i - 150000) / 100)::DECIMAL(12,2)",
        "wide": "(i - 150000)::DECIMAL(30,4) * 1000000000000",
        "ratio": "(i - 150000) / 7",
        "word": "if(i = 290000, repeat('é', 300), i::VARCHAR)",
        "late": "if(i > 200000, i, NULL)",
        "day": "DATE '1900-01-01' + (i // 5)::INT",
        "seen": "make_timestamp((i - 150000) * 1000003)",
        "odd": "if(i = 290000, 'nan'::DOUBLE, i)",
        "early": "if(i = 1, 'nan'::DOUBLE, i)",
        "hollow": "if(i < 130000, 'nan'::DOUBLE, i)",
    }
    listed = ", ".join(f"{value} AS {name}" for name, value in columns.items())
    listed += ", if(i % 3 = 0, NULL, {a: i}) AS s"
    lake.write(
        f"SELECT {listed}, 'a/[b]%' AS p FROM range(300000) t(i)",
        partition,
    )
    ((path, added),) = lake.live.items()
    stats = json.loads(added["stats"], parse_float=str)
    assert pq.read_metadata(path).num_row_groups > 1
    stats["nullCount"].pop("p", None)
    assert stats["nullCount"] == dict.fromkeys(columns, 0) | {"late": 200001, "s": {"a": 100000}}
    assert set(stats["minValues"]) >= {"falling", "price", "wide", "day", "seen"}
    for which, sign in (("minValues", "<"), ("maxValues", ">")):
        bounds = {name: bound for name, bound in stats[which].items() if name != "s"}
        beyond = ", ".join(f"count(*) FILTER ({n} {sign} '{b}') AS {n}" for n, b in bounds.items())
        assert ask(f"SELECT {beyond} FROM t", t=pq.ParquetFile(path).read()).to_pylist() == [
            dict.fromkeys(bounds, 0)
        ]


def test_dates_beyond_four_digits(lake):
    days = ["10000-01-01", "0001-12-31 (BC)", "2020-01-01"]
    sql = f"SELECT id, v::DATE AS day, v::DATE::TIMESTAMP AS seen {values(*enumerate(days))}"
    lake.write(sql)
    check(lake, sql)
    filters = [f"{column} = DATE '{day}'" for column in ("day", "seen") for day in days]
    found = lake.read_each([f"SELECT id FROM <t> WHERE {where}" for where in filters])
    assert [rows["id"].to_pylist() for rows in found] == [[0], [1], [2]] * 2


@pytest.mark.parametrize("how", ["", MERGE])
def test_a_full_decimal_gains_places_only_if_the_old_values_fit(lake, how):
    def row(key, text, scale):
        return f"SELECT {key} AS id, '{text}'::DECIMAL(38,{scale}) AS v"

    long = "9" * 35 + ".9"
    lake.write(row(1, long, 1))
    lake.write(row(2, "1.123", 3), EVOLVE, how)
    assert lake.rows() == [(1, Decimal(long)), (2, Decimal("1.123"))]
    assert "DECIMAL(38,4)" in lake.refuses("PZDL0301", row(3, "1.1234", 4), EVOLVE, how)


def test_a_float_partition_is_not_widened_to_another_number(lake):
    lake.write("SELECT 1 AS id, 0.1::FLOAT AS v", "partition_by: ['v']")
    before = lake.rows()
    lake.refuses("PZDL0301", "SELECT 2 AS id, 0.1::DOUBLE AS v", EVOLVE)
    lake.write("SELECT 2 AS id, 0.5::DOUBLE AS v", EVOLVE)
    assert lake.rows() == [*before, (2, 0.5)]


OLD_DAY, OLD_TIME = datetime.date(1500, 1, 1), datetime.datetime(1850, 1, 1, tzinfo=datetime.UTC)


@pytest.mark.parametrize(
    ("marks", "value", "is_refused"),
    [
        ({"version": "3.5.0", "legacyDateTime": ""}, OLD_DAY, True),
        ({"version": "2.4.8"}, [OLD_DAY], True),
        ({"version": "3.5.0", "legacyINT96": ""}, OLD_TIME, True),
        ({"version": "3.0.1"}, OLD_TIME, True),
        ({"version": "3.0.1"}, OLD_DAY, False),
        ({"version": "3.5.0"}, OLD_TIME, False),
        ({"version": "2.4.8"}, datetime.date(1582, 10, 15), False),
    ],
)
def test_old_dates_in_the_legacy_calendar_are_refused(lake, marks, value, is_refused):
    kind = {datetime.date: "date", datetime.datetime: "timestamp"}.get(type(value), array("date"))
    rows = pa.table({"id": [1], "v": [value]})
    path = lake.dir / "old [1].parquet"
    added = lake.file(rows, path.name, stats={"minValues": {"v": str(value)[:10]}})
    with pq.ParquetWriter(path, rows.schema) as writer:
        writer.write_table(rows)
        writer.add_key_value_metadata({f"org.apache.spark.{k}": v for k, v in marks.items()})
    lake.commit(protocol(), metadata([field("id", "long"), field("v", kind)]), added)
    if not is_refused:
        assert lake.read() == [(1, value)]
        return
    assert "legacy calendar" in lake.unreadable()
    lake.refuses("legacy calendar", "SELECT 1::BIGINT AS id, NULL AS v", MERGE)
