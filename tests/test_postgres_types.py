"""Every value of Postgres's types arrives exactly, or the node fails."""

import random
from decimal import Decimal

import pytest
from postgres_cases import (
    column_types,
    connect,
    printed,
    read,
    rows_read,
    source,
    types_read,
    write,
)

USER_TYPES = """
CREATE SCHEMA "Other";
CREATE TYPE "Other".mood AS ENUM ('sad', 'so, so', 'NULL');
CREATE TYPE pair AS (a int, b text);
CREATE DOMAIN cents AS numeric(8,2) CHECK (VALUE >= 0);
CREATE DOMAIN price AS cents;
CREATE DOMAIN code AS varchar(3);
CREATE DOMAIN numbers AS int[];
CREATE DOMAIN address AS inet;
CREATE EXTENSION hstore;
CREATE EXTENSION citext;
"""

# The server's type: DuckDB's type, and values.
TYPES = {
    "boolean": ("BOOLEAN", "t", "f"),
    "smallint": ("SMALLINT", "-32768", "32767"),
    "integer": ("INTEGER", "-2147483648", "2147483647"),
    "bigint": ("BIGINT", "-9223372036854775808", "9223372036854775807"),
    "real": ("FLOAT", "-0", "NaN", "1e-45", "3.4028235e38", "-Infinity"),
    "double precision": ("DOUBLE", "-0", "NaN", "5e-324", "0.30000000000000004", "Infinity"),
    "numeric(4,1)": ("DECIMAL(4,1)", "-999.9", "0", "0.1"),
    "numeric(38,0)": ("DECIMAL(38,0)", "9" * 38, "-" + "9" * 38, "1e36"),
    "numeric(38,38)": ("DECIMAL(38,38)", "0." + "9" * 38, "-1e-38"),
    "numeric(5,-3)": ("DECIMAL(8,0)", "99999000", "-1000"),
    "numeric(2,5)": ("DECIMAL(5,5)", "0.00099"),
    "numeric(60,10)": ("VARCHAR", "1" * 50 + ".0000000001", "NaN", "0"),
    "numeric": ("VARCHAR", "1.50", "1e-50", "-1e60", "NaN", "Infinity", "-Infinity", "0.000"),
    "text": ("VARCHAR", "", "NULL", "Zoë \\ ' \" \t\n 🙂", "x" * 200_000),
    "varchar(3)": ("VARCHAR", "ééé", "a "),
    "char(4)": ("VARCHAR", "a", ""),
    "name": ("VARCHAR", "n"),
    '"char"': ("VARCHAR", "c", "", "\\303"),
    '"char"[]': ("VARCHAR", "{c,NULL}"),
    "bytea": ("BLOB", "\\x", "\\x00ff5c"),
    "date": ("DATE", "4714-11-24 BC", "5874897-12-31", "infinity", "-infinity", "1999-12-31"),
    "time": ("TIME", "00:00", "24:00", "23:59:59.999999"),
    "timetz": ("VARCHAR", "12:00:00.5+05:45"),
    "timestamp": ("TIMESTAMP", "4714-11-24 00:00 BC", "294246-12-31 23:59:59.999999", "infinity"),
    "timestamptz(3)": ("TIMESTAMP WITH TIME ZONE", "1969-12-31 23:59:59.999+02", "-infinity"),
    "interval": ("INTERVAL", "-1 year 2 days -00:00:00.000001", "178000000 years", "36 hours"),
    "interval day to minute": ("INTERVAL", "3 days 04:05"),
    "uuid": ("UUID", "00000000-0000-0000-0000-000000000001", "f" * 32),
    "json": ("JSON", '{"b": 1.0,  "b": [1e400]}', "null", '"\\u0000"'),
    "jsonb": ("JSON", '{"n": 12345678901234567890.10}', "null"),
    '"Other".mood': ("VARCHAR", "so, so", "NULL"),
    '"Other".mood[]': ("VARCHAR[]", '{sad,NULL,"NULL"}'),
    "price": ("DECIMAL(8,2)", "1.25"),
    "code[]": ("VARCHAR[]", "{abc}"),
    "numbers": ("INTEGER[]", "{1,NULL}"),
    "numbers[]": ("VARCHAR", '{"{1}","{2,3}"}'),
    "address": ("VARCHAR", "10.0.0.1"),
    "text[]": ("VARCHAR[]", "{}", "{NULL}", '{"a,b","NULL",""}'),
    "bigint[]": ("BIGINT[]", "{" + ",".join(map(str, range(5000))) + "}", "{}"),
    "integer[]": ("VARCHAR", "{{1,2},{3,4}}", "{5}"),
    "smallint[]": ("VARCHAR", "[0:1]={7,8}"),
    "numeric[]": ("DECIMAL(38,2)[]", "{1.25,NULL}", "{}"),
    "numeric(6,2)[]": ("DECIMAL(6,2)[]", "{-0.01}"),
    "jsonb[]": ("JSON[]", '{"{}",1}'),
    "timestamptz[]": ("TIMESTAMP WITH TIME ZONE[]", "{infinity,2020-01-01}"),
    "bytea[]": ("BLOB[]", '{"\\\\x00"}'),
    "inet": ("VARCHAR", "192.168.0.1", "::1/64"),
    "inet[]": ("VARCHAR", "{10.0.0.1,NULL}"),
    "macaddr": ("VARCHAR", "08:00:2b:01:02:03"),
    "tstzrange": ("VARCHAR", "[2020-01-01,)", "empty"),
    "int4multirange": ("VARCHAR", "{[1,3),[7,9)}"),
    "money": ("VARCHAR", "-92233720368547758.08"),
    "bit(3)": ("VARCHAR", "101"),
    "varbit": ("VARCHAR", "", "1"),
    "pair": ("VARCHAR", '(1,"a b")', "(,)"),
    "point": ("VARCHAR", "(0.1,0.30000000000000004)"),
    "xml": ("VARCHAR", "<a>b</a>text"),
    "tsvector": ("VARCHAR", "a:1 b:2"),
    "oid": ("VARCHAR", "4294967295"),
    "hstore": ("VARCHAR", "a=>NULL"),
    "citext": ("VARCHAR", "MiXed"),
}


@pytest.fixture
def every_type(postgres):
    """The table `source`, with a column for each of TYPES, and a row of NULLs."""
    postgres.run(USER_TYPES)
    columns = ", ".join(f"c{i} {name}" for i, name in enumerate(TYPES))
    postgres.run(f"CREATE TABLE source (id int PRIMARY KEY, {columns})")
    for row in range(1, max(map(len, TYPES.values())) + 1):
        values = [row, *(each[row] if row < len(each) else None for each in TYPES.values())]
        postgres.run(f"INSERT INTO source VALUES ({', '.join(['%s'] * len(values))})", values)
    return postgres


def test_each_type_is_read_as_its_counterpart(project, every_type):
    connect(project, every_type)
    read(project, select=", ".join(f"typeof(c{i}) AS c{i}" for i in range(len(TYPES))))
    found = dict(zip(TYPES, rows_read(project)[0], strict=True))
    assert found == {name: each[0] for name, each in TYPES.items()}


@pytest.mark.parametrize("strategy", ["'append'", "'replace'", "'merge', keys: ['id']"])
def test_every_type_goes_back_into_its_own_column(both_ways, every_type, strategy):
    every_type.run("CREATE TABLE target (LIKE source INCLUDING ALL)")
    connect(both_ways, every_type)
    write(both_ways, f"SELECT * FROM {source()}", options=f"strategy: {strategy}")
    both_ways.run()
    assert printed(every_type, "target") == printed(every_type, "source")


def test_a_new_table_prints_the_same_values_whatever_the_servers_defaults(project, every_type):
    for setting in (
        "DateStyle = 'German, DMY'",
        "IntervalStyle = sql_standard",
        "extra_float_digits = -10",
        "client_encoding = LATIN1",
        "standard_conforming_strings = off",
        "array_nulls = off",
        "xmloption = document",
        "default_transaction_isolation = serializable",
    ):
        every_type.run(f"ALTER DATABASE {every_type.name} SET {setting}")
    connect(project, every_type)
    write(project, f"SELECT * FROM {source()}", options="strategy: 'merge', keys: ['id']")
    project.run()
    assert printed(every_type, "target") == printed(every_type, "source")

    versions = every_type.rows("SELECT id, xmin::text FROM target ORDER BY id")
    project.run()
    assert every_type.rows("SELECT id, xmin::text FROM target ORDER BY id") == versions


def test_a_read_outlasts_the_servers_statement_timeout(project, postgres):
    postgres.run("CREATE VIEW source AS SELECT 1 AS id FROM pg_sleep(1)")
    postgres.run(f"ALTER DATABASE {postgres.name} SET statement_timeout = 500")
    connect(project, postgres)
    write(project, f"SELECT * FROM {source()}")
    project.run()
    assert postgres.rows("SELECT id FROM target") == [(1,)]


def test_duckdb_sees_the_values_that_the_server_holds(project, postgres):
    """A mistake that reading and writing share would cancel out in a copy."""
    values = [
        ("uuid", "80000000-0000-0000-0000-0000000000ff"),
        ("date", "1999-12-31"),
        ("date", "-infinity"),
        ("timestamp", "1969-07-20 20:17:40.000001"),
        ("timestamptz", "infinity"),
        ("timestamptz", "-infinity"),
        ("time", "01:02:03.000004"),
        ("interval", "1 year 3 days 00:00:04"),
        ("numeric(9,3)", "-10000.020"),
        ("float8", "nan"),
        ("inet", "10.0.0.1"),
    ]
    columns = ", ".join(f"'{text}'::{kind} AS c{i}" for i, (kind, text) in enumerate(values))
    postgres.run(f"CREATE TABLE source AS SELECT {columns}")
    connect(project, postgres)
    read(project, select="COLUMNS(*)::VARCHAR")
    assert rows_read(project) == [tuple(text for _, text in values)]


def test_decimals_of_every_scale_and_size(project, postgres):
    chance = random.Random(1)
    shapes = [(4, 3), (9, 0), (18, 5), (19, 2), *((38, scale) for scale in range(0, 39, 3))]

    def number(precision, scale):
        digits = "".join(chance.choices("0000123456789", k=chance.randint(1, precision)))
        return Decimal(f"{chance.choice('+-')}{digits}e-{scale}")

    rows = [tuple(number(*shape) for shape in shapes) for _ in range(200)]
    columns = ", ".join(f"c{i} numeric({p},{s})" for i, (p, s) in enumerate(shapes))
    postgres.run(f"CREATE TABLE source ({columns})")
    insert = f"INSERT INTO source VALUES ({', '.join(['%s'] * len(shapes))})"
    postgres.client.cursor().executemany(insert, rows)
    connect(project, postgres)
    read(project)
    assert rows_read(project) == rows
    write(project, f"SELECT * FROM {source()}")
    project.run()
    assert printed(postgres, "target") == printed(postgres, "source")
    assert column_types(postgres, "target") == column_types(postgres, "source")


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (["5", "0.000000000000000000017", "123456789012345678901.25"], "VARCHAR"),
        (["5", "0.000000000000000000017", "-12345678901234567.25"], "DECIMAL(38,21)"),
        (["9" * 38], "DECIMAL(38,0)"),
        (["1" + "0" * 38], "VARCHAR"),
        (["1", "-Infinity"], "VARCHAR"),
        ([], "DECIMAL(38,9)"),
    ],
)
def test_a_numeric_with_no_precision_keeps_every_digit(project, postgres, values, kind):
    postgres.run("CREATE TABLE source AS SELECT unnest(%s::numeric[]) AS n", [values])
    connect(project, postgres)
    read(project)
    assert types_read(project) == {"n": kind}
    assert [Decimal(n) for (n,) in rows_read(project)] == [Decimal(n) for n in values]


@pytest.mark.parametrize(
    ("value", "declared"),
    [
        ("'NaN'::numeric(8,2)", None),
        ("'294276-01-01'::timestamp", None),
        ("1.005::numeric", "decimal(6,2)"),
        ("10000::numeric", "decimal(6,2)"),
        ("1.5::numeric", "bigint"),
        ("'{{1},{2}}'::int[]", "int[]"),
    ],
)
def test_a_value_that_duckdb_cannot_hold_fails_unless_read_as_text(
    project, postgres, value, declared
):
    postgres.run(f"CREATE TABLE source AS SELECT {value} AS odd")
    contract = "source: {{read: {{columns: {{odd: '{}'}}}}}}"
    connect(project, postgres, contract.format(declared) if declared else "")
    failure = read(project, expect=1).text
    assert "PZ0702" in failure
    assert 'column "odd"' in failure

    connect(project, postgres, contract.format("varchar"))
    read(project)
    assert rows_read(project) == postgres.rows("SELECT odd::text FROM source")


def test_new_columns_have_the_nearest_type(project, postgres):
    columns = {
        "(-128)::TINYINT": ("smallint", "-128"),
        "4294967295::UINTEGER": ("bigint", "4294967295"),
        "18446744073709551615::UBIGINT": ("numeric(20,0)", "18446744073709551615"),
        f"{2**127 - 1}::HUGEINT": ("numeric", str(2**127 - 1)),
        f"[{2**127 - 1}::HUGEINT]": ("numeric[]", f"{{{2**127 - 1}}}"),
        "[255::UTINYINT, NULL]": ("smallint[]", "{255,NULL}"),
        "[]::DATE[]": ("date[]", "{}"),
        "TIMESTAMP '2025-03-30 02:30'": ("timestamp without time zone", "2025-03-30 02:30:00"),
        "'[1,  2]'::JSON": ("json", "[1,  2]"),
        "{'a': 1.25}": ("jsonb", '{"a": 1.25}'),
        "[[1], [2, 3]]": ("jsonb", "[[1], [2, 3]]"),
        "MAP {'k': 1}": ("jsonb", '{"k": 1}'),
    }
    connect(project, postgres)
    write(project, "SELECT " + ", ".join(f"{value} AS c{i}" for i, value in enumerate(columns)))
    project.run()
    project.run()
    types = column_types(postgres, "target")
    for i, expected in enumerate(columns.values()):
        found = postgres.rows(f"SELECT c{i}::text FROM target")
        assert [(types[f"c{i}"], text) for (text,) in found] == [expected] * 2


def test_existing_columns_take_what_they_hold_exactly(project, postgres):
    columns = [
        ("numeric", "1.50", "1.50"),
        ("numeric", "0.1::DOUBLE", "0.1"),
        ("numeric", "9223372036854775807", "9223372036854775807"),
        ("numeric(38,9)", "1.5", "1.500000000"),
        ("numeric(50,2)", "1.250", "1.25"),
        ("numeric(8,2)", "'NaN'", "NaN"),
        ("numeric(3,-2)", "1200", "1200"),
        ("money", "12.50", "$12.50"),
        ("timestamptz", "TIMESTAMP '2025-01-01 10:00'", "2025-01-01 10:00:00+00"),
        ("jsonb", "'{\"a\":1}'", '{"a": 1}'),
        ("uuid", "'00000000-0000-0000-0000-00000000000a'", "00000000-0000-0000-0000-00000000000a"),
        ("inet[]", "['10.0.0.0/8', NULL]", "{10.0.0.0/8,NULL}"),
        ("bigint[]", "[1, 2]", "{1,2}"),
        ("int[]", "NULL", None),
    ]
    definitions = ", ".join(f"c{i} {column[0]}" for i, column in enumerate(columns))
    postgres.run(f"CREATE TABLE target ({definitions})")
    connect(project, postgres)
    write(project, "SELECT " + ", ".join(f"{c[1]} AS c{i}" for i, c in enumerate(columns)))
    project.run()
    texts = ", ".join(f"c{i}::text" for i in range(len(columns)))
    assert postgres.rows(f"SELECT {texts} FROM target") == [tuple(c[2] for c in columns)]


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("numeric(8,2)", "1.005"),
        ("numeric(8,2)", "'1.005'"),
        ("numeric(50,2)", "1.005"),
        ("numeric(3,-2)", "1250"),
        ("numeric(6,2)[]", "'{1.005}'"),
        ("money", "1.005"),
        ("varchar(2)", "'ab '"),
        ("varchar(2)[]", "['ab ']"),
        ("char(2)", "'abc'"),
        ("name", "repeat('n', 64)"),
        ("name[]", "'{' || repeat('n', 64) || '}'"),
        ('"char"', "'ab'"),
        ('"char"', "'é'"),
        ('"char"[]', "['ab']"),
        ('"char"[]', "'{ab}'"),
        ("oid", "-1"),
        ("bit(2)", "'101'"),
        ("timestamp(0)", "TIMESTAMP '2020-01-01 00:00:00.5'"),
        ("timestamp(0)[]", "[TIMESTAMP '2020-01-01 00:00:00.5']"),
        ("timetz(0)", "'10:00:00.5+02'"),
        ("interval year", "INTERVAL 13 MONTH"),
        ("interval(1)", "INTERVAL 1 MILLISECOND"),
        ("date", "DATE '5000-01-01 (BC)'"),
        ("inet", "'nowhere'"),
        ("jsonb", "'\"\\u0000\"'::JSON"),
    ],
)
def test_a_value_that_the_column_would_change_fails(project, postgres, column, value):
    postgres.run(f"CREATE TABLE target (tight {column})")
    connect(project, postgres)
    write(project, f"SELECT {value} AS tight")
    failure = project.run(expect=1).text
    assert "tight" in failure
    assert printed(postgres, "target") == []


def test_text_with_a_nul_fails_and_shows_the_remedy(project, postgres):
    project.write("data/notes.json", '{"id":1,"s":"x\\u0000y"}\n')
    postgres.run("CREATE TABLE target (id bigint, s text)")
    connect(project, postgres)
    notes = "{{ source('raw', 'notes', format: 'json') }}"
    write(project, f"SELECT * FROM {notes}")
    remedy = """replace("s", chr(0), '')"""
    assert remedy in project.run(expect=1).text
    write(project, f"SELECT id, {remedy} AS s FROM {notes}")
    project.run()
    assert postgres.rows("TABLE target") == [(1, "xy")]
