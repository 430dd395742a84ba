"""The types that a contract can declare only where values come with types of their own."""

import pytest
from conformance import on, source
from harness import query

# The declared type: a value of it, and how it prints.
OWN = {
    "blob": ("'\\xFF\\x00a'", "\\xFF\\x00a"),
    "interval": ("'1 month 2 days 00:00:00.003'", "1 month 2 days 00:00:00.003"),
    "timestamp_s": ("'2030-01-02 03:04:05'", "2030-01-02 03:04:05"),
    "timestamp_ms": ("'2030-01-02 03:04:05.678'", "2030-01-02 03:04:05.678"),
    "timestamp_ns": ("'2030-01-02 03:04:05.123456789'", "2030-01-02 03:04:05.123456789"),
    "timetz": ("'03:04:05+00'", "03:04:05+00"),
    "bit": ("'0101'", "0101"),
    "enum('a', 'it''s')": ("'it''s'", "it's"),
    "integer[2]": ("[1, NULL]", "[1, NULL]"),
    "struct(b blob, ms timestamp_ms[])": ("{b: 'x', ms: []}", "{'b': x, 'ms': []}"),
}


def read(project, entity, types, expect=0):
    """Each column's type and text. The columns are c0, c1 and so on."""
    columns = ", ".join(f'c{i}: "{name}"' for i, name in enumerate(types))
    shown = ", ".join(f"typeof(c{i}) AS t{i}, c{i}::VARCHAR AS v{i}" for i in range(len(types)))
    project.pipeline(
        "p",
        f"INSERT INTO {{{{ sink('out', 'seen', strategy: 'replace') }}}} SELECT {shown} "
        f"FROM {{{{ source({entity}, columns: {{{columns}}}) }}}}",
    )
    outcome = project.run(expect=expect)
    if expect:
        return outcome.text
    (row,) = project.rows("out/seen/seen.parquet")
    assert list(row[::2]) == [query(f"SELECT typeof(NULL::{name})")[0][0] for name in types]
    return list(row[1::2])


def from_parquet(project, values, types, **run):
    path = project.write("data/t.parquet", "")
    columns = ", ".join(f"{value} AS c{i}" for i, value in enumerate(values))
    query(f"COPY (SELECT {columns}) TO '{path}'")
    return read(project, "'raw', 't', format: 'parquet'", types, **run)


def test_parquet_gives_each_type(both_ways):
    values = [f"({value})::{name}" for name, (value, _) in OWN.items()]
    assert from_parquet(both_ways, values, OWN) == [text for _, text in OWN.values()]


@on("duckdb")
def test_a_duckdb_file_gives_each_type(db):
    own = OWN | {name: (f"'{2**127}'", str(2**127)) for name in ("uhugeint", "bignum")}
    values = ", ".join(f"({v})::{name} AS c{i}" for i, (name, (v, _)) in enumerate(own.items()))
    db.run(f"CREATE TABLE t AS SELECT {values}")
    assert read(db.project, "'db', 't'", own) == [text for _, text in own.values()]


@pytest.mark.parametrize(
    ("value", "declared"),
    [
        ("TIMESTAMP '2030-01-02 03:04:05.5'", "timestamp_s"),
        ("TIMESTAMP_NS '2030-01-02 03:04:05.000000001'", "timestamp_ms"),
        ("TIMESTAMP '9999-01-01'", "timestamp_ns"),
        ("'00:00:00.0000001'", "interval"),
        ("'c'", "enum('a', 'b')"),
        ("'012'", "bit"),
        ("'1.5'", "bignum"),
        ("-1", "uhugeint"),
        ("[1, 2, 3]", "integer[2]"),
        ("[1.5, 2]", "integer[2]"),
    ],
)
def test_a_value_that_would_change_fails(project, value, declared):
    said = from_parquet(project, [value], [declared], expect=1)
    assert "PZ0702" in said
    assert '"c0"' in said


@on("postgres", "mysql", "sqlite", "sqlserver")
def test_a_database_gives_them(db):
    stamp = "2030-01-02 03:04:05"
    columns = (
        f"'\\xFF\\x00'::BLOB AS c0, TIMESTAMP '{stamp}' AS c1, c1 AS c2, INTERVAL 25 HOUR AS c3"
    )
    db.write(f"SELECT {columns}, 'b' AS c4, TIMESTAMPTZ '{stamp}+02' AS c5")
    types = ["blob", "timestamp_s", "timestamp_ns", "interval", "enum('a', 'b')"]
    assert read(db.project, "'db', 't'", types) == ["\\xFF\\x00", stamp, stamp, "25:00:00", "b"]


def test_a_delta_table_gives_them(lake):
    lake.write("SELECT 'a'::BLOB AS c0, TIMESTAMP '2030-01-02 03:04:05' AS c1, [1.5] AS c2")
    lake.clear()
    seen = read(lake.project, "'lake', 't'", ["blob", "timestamp_s", "double[1]"])
    assert seen == ["a", "2030-01-02 03:04:05", "[1.5]"]


@on("postgres")
def test_an_instant_is_taken_in_utc(db):
    db.run("CREATE TABLE t AS SELECT timestamptz '2030-01-02 03:04:05.5+02' AS c0")
    assert read(db.project, "'db', 't'", ["timestamp_ms"]) == ["2030-01-02 01:04:05.5"]


@on("mysql")
def test_a_long_time_is_an_interval(db):
    db.run("CREATE TABLE t (c0 time)", "INSERT INTO t VALUES ('-100:00:01')")
    assert read(db.project, "'db', 't'", ["interval"]) == ["-100:00:01"]


@on("sqlserver")
def test_nanoseconds_keep_the_seventh_digit(db):
    db.run(
        "CREATE TABLE t (c0 datetime2(7))", "INSERT INTO t VALUES ('2030-01-02 03:04:05.1234567')"
    )
    assert read(db.project, "'db', 't'", ["timestamp_ns"]) == ["2030-01-02 03:04:05.1234567"]


@on("postgres", "sqlite", "duckdb")
def test_such_a_timestamp_can_be_the_cursor(db):
    keywords = "columns: {at: 'timestamp_ms'}, sync: {mode: 'incremental', cursor: 'at'}"
    db.run('CREATE TABLE t ("at" <stamp>)')
    for fraction in (1, 2):
        db.run(f"INSERT INTO t VALUES ('2030-01-02 03:04:05.00{fraction}')")
        sink = "{{ sink('out', 'o', duplicates: 'accept') }}"
        db.project.pipeline("p", f"INSERT INTO {sink} FROM {source(keywords=keywords)}")
        db.project.run()
    assert sorted(db.project.rows("out/o/*.parquet", 'epoch_ms("at") % 1000')) == [(1,), (2,)]


@pytest.mark.parametrize(
    ("entity", "declared", "words"),
    [
        ("'raw', 't'", "blob", "as varchar, and cast"),
        ("'raw', 't', format: 'json'", "interval[]", "as json, and cast"),
        ("'raw', 't', path: 'in/*'", "timestamp_ns", "set `format`"),
        ("'api', 't', path: '/t'", "bit", "is not read from text"),
        ("'raw', 't'", "enum('a', 'a')", "each label once"),
        ("'raw', 't'", "integer[0]", "unknown type"),
    ],
)
def test_text_gives_none_of_them(project, entity, declared, words):
    with (project.dir / "connections.yml").open("a") as connections:
        connections.write("api: {connector: http, base_url: 'http://127.0.0.1:9'}")
    said = read(project, entity, [declared], expect=2)
    assert "PZ0368" in said
    assert words in said
