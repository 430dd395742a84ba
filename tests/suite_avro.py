"""Avro files that fastavro has written."""

import datetime as dt
import io
import zlib
from decimal import Decimal

import fastavro
import pyarrow as pa
import pytest
from file_cases import source, write
from text_cases import loaded, refused, says


def avro(fields, rows, **options):
    schema = {
        "type": "record",
        "name": "row",
        "fields": [{"name": name, "type": kind} for name, kind in fields.items()],
    }
    return container(schema, [dict(zip(fields, row, strict=True)) for row in rows], **options)


def container(schema, items, **options):
    content = io.BytesIO()
    fastavro.writer(content, schema, items, **options)
    return content.getvalue()


def logical(kind, name, /, **more):
    return {"type": kind, "logicalType": name, **more}


def decimal(precision, scale):
    return logical("bytes", "decimal", precision=precision, scale=scale)


def record(name, **fields):
    return {
        "type": "record",
        "name": name,
        "fields": [{"name": k, "type": v} for k, v in fields.items()],
    }


def read(project, content, options=""):
    return loaded(project, content, options, name="t.avro")


INSTANT = dt.datetime(1969, 3, 1, 9, 30, 0, 123456, dt.UTC)
NINES = "9" * 29 + "." + "9" * 9
VALUES = [
    ("long", 2**63 - 1, "BIGINT", "9223372036854775807"),
    (["null", "string"], "", "VARCHAR", ""),
    (["string", "null"], None, "VARCHAR", None),
    ("bytes", b"\0\xff", "BLOB", "\\x00\\xFF"),
    (logical("int", "date"), dt.date(1, 1, 1), "DATE", "0001-01-01"),
    (
        logical("long", "timestamp-micros"),
        INSTANT,
        "TIMESTAMP WITH TIME ZONE",
        "1969-03-01 09:30:00.123456+00",
    ),
    (logical("long", "local-timestamp-millis"), 1500, "TIMESTAMP", "1970-01-01 00:00:01.5"),
    (logical("long", "timestamp-nanos"), 1, "TIMESTAMP_NS", "1970-01-01 00:00:00.000000001"),
    (decimal(4, 2), Decimal("-0.01"), "DECIMAL(4,2)", "-0.01"),
    (decimal(5, 0), Decimal(128), "DECIMAL(5,0)", "128"),
    (["null", decimal(38, 9)], Decimal("-" + NINES), "DECIMAL(38,9)", "-" + NINES),
    (["null", decimal(38, 9)], None, "DECIMAL(38,9)", None),
    (
        logical("fixed", "decimal", name="f", size=9, precision=20, scale=2),
        Decimal("-1.25"),
        "DECIMAL(20,2)",
        "-1.25",
    ),
    ({"type": "array", "items": decimal(4, 2)}, [Decimal("1.25")], "DECIMAL(4,2)[]", "[1.25]"),
    (
        {"type": "map", "values": decimal(4, 2)},
        {"a": Decimal("1.25")},
        "MAP(VARCHAR, DECIMAL(4,2))",
        "{a=1.25}",
    ),
    (
        record("money", n=decimal(4, 2)),
        {"n": Decimal("2.50")},
        "STRUCT(n DECIMAL(4,2))",
        "{'n': 2.50}",
    ),
    (["null", "money"], None, "STRUCT(n DECIMAL(4,2))", None),
]


@pytest.mark.parametrize("codec", ["null", "deflate"])
def test_every_type_arrives_exactly(both_ways, codec):
    kinds, values, types, texts = zip(*VALUES, strict=True)
    fields = {f"c{index}": kind for index, kind in enumerate(kinds)}
    got = read(both_ways, avro(fields, [values], codec=codec))
    assert (tuple(got.types.values()), got.rows) == (types, [texts])


def test_types_of_one_name_are_told_apart_by_their_namespaces(project):
    cents, fine = record("money", n=decimal(6, 2)), record("money", n=decimal(6, 4))
    fields = {"a": cents, "b": fine | {"namespace": "bank"}, "c": "money", "d": "bank.money"}
    schema = record("shop.row", **fields)
    got = read(project, container(schema, [dict.fromkeys(fields, {"n": Decimal("1.25")})]))
    assert got.rows == [("{'n': 1.25}", "{'n': 1.2500}") * 2]


def test_a_file_of_optional_records_keeps_its_logical_types(project):
    schema = ["null", record("row", price=decimal(4, 2), id="int")]
    got = read(project, container(schema, [{"price": Decimal("1.25"), "id": 1}]))
    assert got.rows == [("1.25", "1")]


def test_a_file_of_plain_values_has_one_column(both_ways):
    got = read(both_ways, container(["null", decimal(4, 2)], [Decimal("1.25"), None]))
    assert got.column() == ["1.25", None]
    relation = source("format: 'avro'")
    write(both_ways, f"SELECT count(*) AS n FROM {relation}")
    assert both_ways.rows("out/t/t.parquet") == [(2,)]


def test_several_files_unite_by_column_name(project):
    project.write("data/d/k=1/a [1].avro", avro({"id": "int", "v": "string"}, [(1, "x")]))
    project.write("data/d/k=2/a.avro", avro({"id": "int", "v": "string"}, [(2, "y")]))
    project.write(
        "data/d/k=3/b.avro", avro({"file_index": "boolean", "ID": "long"}, [(True, 2**40)])
    )
    project.write("data/d/k=4/c.avro", avro({"id": "int"}, []))
    got = loaded(project, None, name="d")
    assert got.types == {"id": "BIGINT", "v": "VARCHAR", "k": "BIGINT", "file_index": "BOOLEAN"}
    assert got.rows == [
        ("1", "x", "1", None),
        ("2", "y", "2", None),
        (str(2**40), None, "3", "true"),
    ]


def test_a_contract_converts_exactly_or_fails(project):
    content = avro({"id": "long", "price": "double"}, [(1, 2.0), (2, 2.75)])
    says(refused(project, content, "columns: {price: 'int'}", name="t.avro"), "PZ0702", "2.75")
    says(
        refused(project, content, "columns: {prize: 'int'}", name="t.avro"), 'did you mean "price"'
    )
    got = read(project, content, "columns: {PRICE: 'decimal(5,2)'}")
    assert (got.types, got.column()) == ({"PRICE": "DECIMAL(5,2)"}, ["2.00", "2.75"])


def test_an_incremental_read_takes_only_new_rows(project):
    relation = source("path: 'd', sync: {mode: 'incremental', cursor: 'id'}")
    for last in 2, 4:
        project.write(f"data/d/{last}.avro", avro({"id": "long"}, [(last - 1,), (last,)]))
        write(project, f"FROM {relation}", "delivery: 'exactly_once'", strategy="append")
    assert sorted(project.rows("out/t/*.parquet")) == [(1,), (2,), (3,), (4,)]


WHOLE = avro({"id": "long"}, [(n,) for n in range(20000)])


def recoded(content, codec, compress):
    """fastavro needs a further package for each of these codecs."""
    blocks, sync, out = fastavro.block_reader(io.BytesIO(content)), b"s" * 16, io.BytesIO()
    meta = {"avro.schema": blocks.metadata["avro.schema"], "avro.codec": codec}
    out.write(b"Obj\x01")
    fastavro.schemaless_writer(out, {"type": "map", "values": "string"}, meta)
    out.write(sync)
    for block in blocks:
        fastavro.schemaless_writer(out, "long", block.num_records)
        fastavro.schemaless_writer(out, "bytes", compress(block.bytes_.getvalue()))
        out.write(sync)
    return out.getvalue()


def snappy(block):
    return pa.compress(block, "snappy", asbytes=True) + zlib.crc32(block).to_bytes(4, "big")


def test_snappy(project):
    got = read(project, recoded(WHOLE, "snappy", snappy))
    assert got.column() == [str(n) for n in range(20000)]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"id\n1\n", "does not start as Avro"),
        (WHOLE[:30], "header is damaged"),
        (WHOLE[:30000], "ends inside a block"),
        (WHOLE[:-1] + bytes([WHOLE[-1] ^ 1]), "block of rows is damaged"),
        (WHOLE[:20000] + b"\xff" * 50 + WHOLE[20050:], "of the file's 20000 rows can be read"),
        (recoded(WHOLE, "zstandard", lambda b: pa.compress(b, "zstd", True)), '"zstandard"'),
        (avro({"id": "long"}, [(1,)], codec="bzip2"), '"bzip2"'),
        (avro({"v": logical("long", "local-timestamp-micros")}, [(1,)]), "local-timestamp-micros"),
        (avro({"v": decimal(39, 0)}, [(Decimal(1),)]), "over 38 digits"),
        (avro({"v": ["int", decimal(4, 2)]}, [(1,)]), "PZ0700"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_exactly_is_refused(project, content, words):
    says(refused(project, content, name="t.avro"), "t.avro", words)


def test_a_missing_extension_says_how_to_supply_it(project, tmp_path):
    project.write("data/t.avro", WHOLE)
    write(project, f"FROM {source('''format: 'avro' ''')}")
    outcome = project.run(env={"PZ_EXTENSION_DIR": str(tmp_path)}, expect=1)
    says(outcome.text, '"avro"', "PZ_EXTENSION_DIR")
