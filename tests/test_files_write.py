"""What a file sink leaves on disk: names, exact values, partitions, and nothing when it fails."""

import csv
import gzip
import io
import json
import os
import re
import resource
import signal
import subprocess
import time
from datetime import date
from decimal import Decimal

import pytest
from file_cases import CSV, JSON, assert_says, load, read_back, source, tree, write
from harness import PZ, environment, query

TWO_ROWS = "FROM (VALUES (1, 'a'), (2, 'b')) v(id, name)"
FAILS_LATE = "SELECT i % 3 AS k, if(i < 299999, i, error('boom')) AS v FROM range(300000) r(i)"


def text(project, name):
    return (project.dir / "out/t" / name).read_bytes().decode()


def records(project):
    return [json.loads(line, parse_float=Decimal) for line in text(project, "t.json").splitlines()]


def cells(project):
    return list(csv.reader(io.StringIO(text(project, "t.csv"), newline="")))


# Names and strategies


@pytest.mark.parametrize(
    "options",
    [
        "file_name: 'x.csv', " + CSV,
        "file_name: 'x.dat', " + CSV,
        "file_name: 'x.tsv', delimiter: '\\t', " + CSV,
        "file_name: 'x.csv.gz', compression: 'gzip', " + CSV,
        "file_name: 'x.parquet', compression: 'gzip'",
    ],
)
def test_a_replace_may_name_its_file(project, options):
    write(project, TWO_ROWS, options)
    assert list(tree(project)) == ["t/" + options.split("'")[1]]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("file_name: 'x.csv'", "says csv, but its format is parquet"),
        ("file_name: 'x.csv.gz', " + CSV, "as gzip, but it is none"),
        ("file_name: 'x.csv', compression: 'zstd', " + CSV, "as none, but it is zstd"),
    ],
)
def test_a_name_may_not_contradict_the_content(project, options, words):
    assert_says(write(project, TWO_ROWS, options, expect=2), words)


@pytest.mark.parametrize(("rest", "is_bounded"), [("", True), ("ORDER BY -range", False)])
def test_a_write_that_only_streams_has_a_bounded_queue(project, rest, is_bounded):
    """`make bench` measures the memory."""
    write(project, f"SELECT current_setting('debug_force_external') FROM range(2) {rest}")
    assert project.rows("out/t/t.parquet") == [(is_bounded,)] * 2


@pytest.mark.parametrize("order", ["", "ORDER BY -range DESC"])
def test_many_rows_keep_their_order(both_ways, order):
    both_ways.pipeline("many", "SELECT range FROM range(500000)")
    write(both_ways, f"FROM {{{{ ref('many') }}}} WHERE range % 2 = 0 {order}", CSV)
    assert text(both_ways, "t.csv").split()[1:] == [str(n) for n in range(0, 500000, 2)]


def test_by_default_each_run_appends_a_parquet_file(both_ways):
    both_ways.pipeline("p", "INSERT INTO {{ sink('out', 't') }} " + TWO_ROWS)
    both_ways.run()
    both_ways.run()
    assert len(tree(both_ways)) == 2
    assert all(re.fullmatch(r"t/t-[0-9a-f]{32}\.parquet", name) for name in tree(both_ways))
    assert both_ways.rows("out/t/*.parquet") == [(1, "a"), (2, "b")] * 2


def test_replace_swaps_its_own_file_and_no_other(project):
    project.write("out/t/notes.txt", "mine")
    write(project, "SELECT 1 AS n", CSV)
    with (project.dir / "out/t/t.csv").open() as early_reader:
        write(project, "SELECT 2 AS n", CSV)
        assert early_reader.read() == "n\n1\n"
    assert tree(project) == {"t/notes.txt": b"mine", "t/t.csv": b"n\n2\n"}


@pytest.mark.parametrize(
    ("options", "name", "content"),
    [
        (CSV, "t.csv", "id,name\n1,a\n2,b\n"),
        (CSV + ", delimiter: ';', header: false", "t.csv", "1;a\n2;b\n"),
        ("format: 'tsv'", "t.tsv", "id\tname\n1\ta\n2\tb\n"),
        (JSON, "t.json", '{"id":1,"name":"a"}\n{"id":2,"name":"b"}\n'),
        (
            JSON + ", layout: 'array'",
            "t.json",
            '[\n\t{"id":1,"name":"a"},\n\t{"id":2,"name":"b"}\n]\n',
        ),
    ],
)
def test_text_formats(project, options, name, content):
    write(project, TWO_ROWS, options)
    assert tree(project) == {f"t/{name}": content.encode()}


def test_no_rows_still_replace_the_old_ones(project):
    nothing = TWO_ROWS + " WHERE id > 2"
    for options in ("", CSV, JSON + ", layout: 'array'"):
        write(project, nothing, options)
    assert project.types("out/t/t.parquet") == {"id": "INTEGER", "name": "VARCHAR"}
    assert text(project, "t.csv") == "id,name\n"
    assert json.loads(text(project, "t.json")) == []


def test_a_large_result_keeps_its_order(both_ways):
    sql = "SELECT i FROM range(300000) r(i) ORDER BY i DESC"
    write(both_ways, sql, CSV + ", header: false")
    write(both_ways, sql, JSON + ", layout: 'array'")
    expected = list(reversed(range(300000)))
    assert list(map(int, text(both_ways, "t.csv").split())) == expected
    assert [record["i"] for record in json.loads(text(both_ways, "t.json"))] == expected


@pytest.mark.parametrize("codec", ["none", "gzip", "zstd", "snappy", "lz4", "brotli"])
def test_parquet_compression(project, codec):
    write(project, TWO_ROWS, f"compression: '{codec}'")
    [(used,)] = query(
        f"SELECT DISTINCT compression FROM parquet_metadata('{project.dir}/out/t/t.parquet')"
    )
    assert used.startswith(codec.upper().replace("NONE", "UNCOMPRESSED"))


def test_text_compression_shows_in_the_name(project):
    write(project, TWO_ROWS, CSV + ", compression: 'gzip'")
    write(project, TWO_ROWS, JSON + ", compression: 'zstd'")
    files = tree(project)
    assert gzip.decompress(files["t/t.csv.gz"]) == b"id,name\n1,a\n2,b\n"
    assert files["t/t.json.zst"].startswith(b"\x28\xb5\x2f\xfd")
    for name in files:
        assert read_back(project, name)[1] == [(1, "a"), (2, "b")]


# Exact values


@pytest.mark.parametrize("kind", ["csv", "tsv", "json", "parquet"])
def test_text_survives_a_round_trip(both_ways, kind):
    texts = ["00731", "", None, "NULL", " x ", 'a"b', "a,b;c\td", "1\n2", "3\r\n", "\\N", "Zoë €5"]
    lines = (json.dumps({"id": i, 'say, "what"': value}) for i, value in enumerate(texts))
    both_ways.write("data/t.json", "\n".join(lines))
    write(both_ways, f"FROM {source(JSON)}", f"format: '{kind}'")
    types, rows = read_back(both_ways)
    assert types == {"id": "BIGINT", 'say, "what"': "VARCHAR"}
    assert rows == list(enumerate(texts))


def test_an_integer_sum_is_never_a_double(both_ways):
    sql = "SELECT sum(n) AS s, [sum(n)] AS l FROM (VALUES (9223372036854775807), (2)) v(n)"
    total = 2**63 + 1
    for options in ("", CSV, JSON):
        write(both_ways, sql, options)
    assert both_ways.types("out/t/t.parquet") == {"s": "DECIMAL(38,0)", "l": "DECIMAL(38,0)[]"}
    assert both_ways.rows("out/t/t.parquet") == [(total, [total])]
    assert cells(both_ways)[1] == [str(total), f"[{total}]"]
    assert records(both_ways) == [{"s": total, "l": [total]}]


NUMBERS = {
    "DECIMAL(38,10)": "1234567890123456789012345678.0123456789",
    "DECIMAL(18,2)": "9007199254740993.01",
    "DECIMAL(15,7)": "99999999.9999999",
    "DECIMAL(3,3)": "-0.125",
    "UBIGINT": "18446744073709551615",
    "HUGEINT": "-170141183460469231731687303715884105727",
    "UHUGEINT": "340282366920938463463374607431768211455",
    "BIGNUM": "1" + "0" * 50 + "1",
    "DOUBLE": "0.30000000000000004",
    "FLOAT": "0.1",
}


def test_text_formats_keep_every_digit(project):
    casts = (f"'{value}'::{kind}" for kind, value in NUMBERS.items())
    sql = "SELECT " + ", ".join(f"{c} AS c{i}, [{c}] AS l{i}" for i, c in enumerate(casts))
    write(project, sql, JSON)
    write(project, sql, CSV)
    expected = [x for value in map(Decimal, NUMBERS.values()) for x in (value, [value])]
    assert list(records(project)[0].values()) == expected
    assert [json.loads(cell, parse_float=Decimal) for cell in cells(project)[1]] == expected


def test_moments_do_not_depend_on_the_machines_zone(project):
    sql = (
        "SELECT TIMESTAMP '2025-03-30 02:30:00.000001' AS t, TIMESTAMPTZ '2025-01-01 9:00:00+09' z"
    )
    load(project, sql, CSV)
    project.run(env={"TZ": "Europe/Berlin"})
    assert cells(project)[1] == ["2025-03-30 02:30:00.000001", "2025-01-01 00:00:00+00"]


NESTED = {
    "['a,b', NULL, 'NULL', '']": ["a,b", None, "NULL", ""],
    "{'k': 'it''s', 'n': [0.5::FLOAT, NULL]}": {"k": "it's", "n": [Decimal("0.5"), None]},
    "map([1], [0.1::FLOAT])": {"1": Decimal("0.1")},
    "[]::FLOAT[]": [],
    "map([]::INT[], []::FLOAT[])": {},
    "union_value(f := 0.1::FLOAT)": {"f": Decimal("0.1")},
    "['{\"n\":\n18446744073709551617.5}'::JSON]": [{"n": Decimal("18446744073709551617.5")}],
}


def test_nested_values_are_json_in_csv_too(project):
    sql = "SELECT " + ", ".join(f"{value} AS c{i}" for i, value in enumerate(NESTED))
    write(project, sql, JSON)
    write(project, sql, CSV)
    expected = list(NESTED.values())
    assert list(records(project)[0].values()) == expected
    assert [json.loads(cell, parse_float=Decimal) for cell in cells(project)[1]] == expected


def test_parquet_keeps_what_duckdb_would_change(project):
    write(
        project,
        "SELECT '10:00:00+02'::TIMETZ AS t, INTERVAL '1 month 2 days 3.004 seconds' AS i, "
        "{'a': map(['k'], [9007199254740993::HUGEINT])} AS s",
    )
    assert project.rows("out/t/t.parquet", "t, i::VARCHAR, s") == [
        ("10:00:00+02", "1 month 2 days 00:00:03.004", {"a": {"k": 9007199254740993}})
    ]


@pytest.mark.parametrize(
    "value",
    [
        "170141183460469231731687303715884105727::HUGEINT",
        "[{'deep': repeat('9', 39)::BIGNUM}]",
        "INTERVAL '1 microsecond'",
        "INTERVAL '-1 day'",
        "INTERVAL '2000 hours'",
        "union_value(a := 1)",
    ],
)
def test_what_parquet_cannot_hold_is_refused(both_ways, value):
    outcome = write(both_ways, f"SELECT {value} AS odd", expect=1)
    assert_says(outcome, "PZ0708", "out.t", 'column "odd"', "hint")
    assert not (both_ways.dir / "out").exists()


def test_formulas_are_escaped_only_on_request(project):
    sql = """SELECT unnest(['=1+1', '+1', '-x', '@a', chr(9), 'a=b']) AS "=h", -5 AS n"""
    write(project, sql, CSV)
    assert [row[0] for row in cells(project)] == ["=h", "=1+1", "+1", "-x", "@a", "\t", "a=b"]
    write(project, sql, CSV + ", escape_formulas: true")
    assert [row[0] for row in cells(project)] == ["'=h", "'=1+1", "'+1", "'-x", "'@a", "'\t", "a=b"]
    assert cells(project)[1][1] == "-5"


def test_csv_rows_of_only_nulls_draw_a_warning(both_ways):
    sql = "FROM (VALUES (1, NULL), (NULL, NULL), (NULL, ''), (NULL, NULL)) v(a, b)"
    assert_says(write(both_ways, sql, CSV), "PZ0722", "2 rows")
    assert text(both_ways, "t.csv") == 'a,b\n1,\n,\n,""\n,\n'
    assert "PZ0722" not in write(both_ways, sql + " WHERE a = 1", CSV).text


def test_csv_rows_of_only_spaces_draw_a_warning(project):
    sql = "FROM (VALUES (' ', NULL), (' x', NULL), ('', ' '), (chr(9), '  ')) v(a, b)"
    assert_says(write(project, sql, CSV), "PZ0722", "2 rows")


# Failures


@pytest.mark.parametrize("strategy", ["append", "replace"])
@pytest.mark.parametrize("options", ["", CSV, "partition_by: 'k'"])
def test_a_failed_sink_leaves_its_target_as_it_was(both_ways, strategy, options):
    write(both_ways, "SELECT 9 AS k, 1 AS v", options, strategy)
    before = tree(both_ways)
    assert_says(write(both_ways, FAILS_LATE, options, strategy, expect=1), "boom")
    assert tree(both_ways) == before


def test_a_bad_row_behind_a_limit_stops_the_commit(both_ways):
    both_ways.write("data/t.csv", "n\n" + "1234567890\n" * 1_000_000 + "2.75\n")
    sql = f"""FROM {source("columns: {n: 'bigint'}")} LIMIT 1"""
    assert_says(write(both_ways, sql, expect=1), "2.75")
    assert not (both_ways.dir / "out").exists()


def test_a_file_in_place_of_the_folder_is_named(project):
    project.write("out/t", "mine")
    assert_says(write(project, TWO_ROWS, expect=1), "PZ0709", "out/t", "hint")
    assert tree(project) == {"t": b"mine"}


def test_a_write_that_runs_out_of_room_leaves_the_target(project):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    write(project, TWO_ROWS, CSV)
    before = tree(project)
    load(project, "FROM range(100000)", CSV)
    done = subprocess.run(
        [PZ, "run", "--all"],
        cwd=project.dir,
        env=environment(),
        preexec_fn=limit_file_size,
        capture_output=True,
        check=False,
    )
    assert done.returncode == 1
    assert b"File too large" in done.stdout + done.stderr
    assert tree(project) == before


def test_the_next_write_clears_what_a_killed_one_left(project):
    write(project, TWO_ROWS, CSV)
    before = tree(project)
    load(project, "SELECT md5(i::VARCHAR) FROM range(100000000) r(i)", CSV)
    folder = project.dir / "out/t"
    with subprocess.Popen([PZ, "run", "--all"], cwd=project.dir, env=environment()) as process:
        while process.poll() is None and not any(folder.glob(".pz-*/*")):
            time.sleep(0.005)
        process.kill()
    assert len(os.listdir(folder)) == 2
    assert text(project, "t.csv").encode() == before["t/t.csv"]
    write(project, TWO_ROWS, CSV)
    assert tree(project) == before


# Partitions


def test_partition_by_makes_hive_folders_in_row_order(both_ways):
    sql = "SELECT i % 2 AS k, 'x' AS r, i, -i AS j FROM range(5) t(i) ORDER BY i DESC"
    write(both_ways, sql, CSV + ", partition_by: ['k', 'R']")
    assert tree(both_ways) == {
        "t/k=0/r=x/t.csv": b"i,j\n4,-4\n2,-2\n0,0\n",
        "t/k=1/r=x/t.csv": b"i,j\n3,-3\n1,-1\n",
    }


def test_large_partitions_keep_their_rows_and_order(project):
    sql = "SELECT i % 3 AS k, i FROM range(500000) r(i) ORDER BY i DESC"
    write(project, sql, "partition_by: 'k'")
    for k in range(3):
        rows = project.rows(f"out/t/k={k}/t.parquet", "i")
        assert [i for (i,) in rows] == list(reversed(range(k, 500000, 3)))


@pytest.mark.parametrize("kind", ["parquet", "csv", "json"])
def test_any_text_can_be_a_partition(project, kind):
    keys = [
        "a/b",
        "50%",
        "x%20y",
        "k=v",
        "two words",
        "Köln",
        "..",
        "",
        "NULL",
        "*",
        None,
        "A",
        "a",
    ]
    lines = (json.dumps({"id": i, "n": 0, "k": key}) for i, key in enumerate(keys))
    project.write("data/t.json", "\n".join(lines))
    write(project, f"FROM {source(JSON)}", f"format: '{kind}', partition_by: 'k'")
    expected = [(i, 0, key) for i, key in enumerate(keys)]
    assert len(tree(project)) == len(keys)
    assert sorted(project.rows(f"out/t/*/t.{kind}", "id, n, k")) == expected
    assert sorted(read_back(project)[1]) == expected


@pytest.mark.parametrize(
    ("key", "kind", "value"),
    [
        ("'007'", "VARCHAR", "007"),
        ("'7'", "VARCHAR", "7"),
        ("7::BIGINT", "BIGINT", 7),
        ("1.50", "DECIMAL(3,2)", Decimal("1.50")),
        ("true", "BOOLEAN", True),
        ("DATE '2025-03-01'", "DATE", date(2025, 3, 1)),
    ],
)
def test_a_partition_column_keeps_its_type(project, key, kind, value):
    write(project, f"SELECT 1 AS id, {key} AS k", "partition_by: 'k'")
    assert read_back(project) == ({"id": "INTEGER", "k": kind}, [(1, value)])


def test_replace_removes_only_its_own_stale_partitions(project):
    options = CSV + ", partition_by: 'k'"
    write(project, "SELECT unnest([1, 2, 3]) AS k, 0 AS a, 0 AS b", options)
    project.write("out/t/k=2/notes.txt", "mine")
    project.write("out/t/backup/t.csv", "mine")
    write(project, "SELECT unnest([3, 4]) AS k, 1 AS a, 1 AS b", options)
    assert list(tree(project)) == [
        "t/backup/t.csv",
        "t/k=2/notes.txt",
        "t/k=3/t.csv",
        "t/k=4/t.csv",
    ]


def test_stale_partitions_stay_until_every_new_one_is_in_place(project):
    options = "partition_by: 'k'"
    write(project, "SELECT 1 AS k, 0 AS v", options)
    obstacle = project.write("out/t/k=3", "a file, not a folder")
    write(project, "SELECT unnest([2, 3]) AS k, 1 AS v", options, expect=1)
    assert "t/k=1/t.parquet" in tree(project)
    obstacle.unlink()
    project.run()
    assert list(tree(project)) == ["t/k=2/t.parquet", "t/k=3/t.parquet"]


def test_date_tokens_are_filled_in_utc(both_ways):
    sql = "SELECT unnest(['2025-03-31 23:00:00-02', '2025-03-02 00:00:00+00']::TIMESTAMPTZ[]) AS z"
    options = CSV + ", path: 'd/{yyyy}/m{MM}', partition_by: 'z'"
    load(both_ways, sql, options)
    both_ways.run(env={"TZ": "America/Denver"})
    assert tree(both_ways) == {
        "d/2025/m03/t.csv": b"z\n2025-03-02 00:00:00+00\n",
        "d/2025/m04/t.csv": b"z\n2025-04-01 01:00:00+00\n",
    }
    write(both_ways, "SELECT DATE '2024-01-01' AS z", options)
    assert list(tree(both_ways)) == ["d/2024/m01/t.csv"]


@pytest.mark.parametrize(
    ("value", "options", "words"),
    [
        ("1", "partition_by: 'dya'", ["PZ0219", 'did you mean "day"']),
        ("1", "partition_by: 'day', path: '{yyyy}'", ["PZ0219", "INTEGER"]),
        ("NULL::DATE", "partition_by: 'day', path: '{yyyy}'", ["PZ0219", "NULL"]),
        ("'infinity'::DATE", "partition_by: 'day', path: '{yyyy}'", ["PZ0219", "9999"]),
        ("repeat('x', 300)", "partition_by: 'day'", ["PZ0708", "255 bytes"]),
    ],
)
def test_a_partition_that_cannot_be_named_fails(project, value, options, words):
    assert_says(write(project, f"SELECT {value} AS day, 1 AS n", options, expect=1), *words)
    assert not (project.dir / "out").exists()
