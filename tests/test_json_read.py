"""JSON files: layouts, nested values, and records that do not fit."""

import json
import random
from functools import partial

import pytest
import text_cases
from text_cases import says

loaded = partial(text_cases.loaded, name="t.json")
refused = partial(text_cases.refused, name="t.json")


@pytest.mark.parametrize(
    "content",
    [
        '{"a":1}\n{"a":2}',
        '\ufeff{"a":1}\r\n\r\n{"a":2}\r\n',
        '{\n  "a": 1\n}\n{\n  "a": 2\n}\n',
        '{"a":1}{"a":2}',
        '\ufeff{"a":1}\r\n\ufeff\ufeff{"a":2}\r\n\x1a',
        '[{"a":1},{"a":2}]',
        '\n[\n  {"a": 1},\n  {"a": 2}\n]\n',
    ],
)
def test_layouts(project, content):
    assert loaded(project, content).rows == [("1",), ("2",)]


@pytest.mark.parametrize(
    ("values", "kind", "printed"),
    [
        ("1|null|1e2", "DOUBLE", ["1.0", None, "100.0"]),
        ("0.1234567890123456789", "DECIMAL(38,19)", ["0.1234567890123456789"]),
        ("1e400", "VARCHAR", ["1e400"]),
        ("true|false", "BOOLEAN", ["true", "false"]),
        ('"2025-03-01"', "DATE", ["2025-03-01"]),
        ('"2025-03-01"|""', "VARCHAR", ["2025-03-01", ""]),
        ('"31/12/2025"', "VARCHAR", ["31/12/2025"]),
        ('"x\\u0000\\ud83d\\ude00"', "VARCHAR", ["x\0\U0001f600"]),
        ("[1,null]|[]|null", "BIGINT[]", ["[1, NULL]", "[]", None]),
        (
            '{"a":[{"b":1}]}|{"c":"x"}',
            "STRUCT(a STRUCT(b BIGINT)[], c VARCHAR)",
            ["{'a': [{'b': 1}], 'c': NULL}", "{'a': NULL, 'c': x}"],
        ),
        ('1|[2]|"x"', "JSON", ["1", "[2]", '"x"']),
        ("{}", "JSON", ["{}"]),
        ("null", "VARCHAR", [None]),
    ],
)
def test_inferred_types(project, values, kind, printed):
    got = loaded(project, "".join(f'{{"v":{value}}}\n' for value in values.split("|")))
    assert (got.types["v"], got.column()) == (kind, printed)


def test_an_object_used_as_a_map_stays_json(project):
    content = "".join(f'{{"m":{{"k{i}":{i}}}}}\n' for i in range(600))
    got = loaded(project, content)
    assert (got.types, got.column()[599]) == ({"m": "JSON"}, '{"k599":599}')


@pytest.mark.parametrize("select", ["late", "*", "s.late"])
def test_a_key_past_the_sample_is_found(both_ways, select):
    content = f'{{"s":{{"a":"{"x" * 90}"}}}}\n' * 20_000 + '{"s":{"late":7},"late":7}\n'
    got = loaded(both_ways, content, sql=f"SELECT {select} FROM {{t}}")
    assert (list(got.types)[-1], got.rows[-1][-1]) == ("late", "7")


def test_keys_that_differ_in_case_are_both_kept(project):
    got = loaded(project, '{"id":1,"ID":2}')
    assert (list(got.types), got.rows) == (["id", "ID_1"], [("1", "2")])


def test_a_contract(project):
    options = "columns: {id: 'int', raw: 'varchar', gone: 'date', s: 'struct(n int)'}"
    got = loaded(project, '{"ID":"25","raw":{"a": 1.10},"other":1,"s":{"n":2,"m":3}}', options)
    assert got.rows == [("25", '{"a":1.10}', None, "{'n': 2}")]
    assert loaded(project, "[]", options).rows == []


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        ('{"a":1}\n{"a":\n{"a":3}\n', "", ["line 2", "record 2"]),
        ('{"a":1,"a":2}', "", ["twice"]),
        ('{"a":1}\n7\n', "", ["line 2", "not an object"]),
        ('[{"a":1},{"a":2}', "", ["cut short"]),
        ('[{"a":1},', "", ["cut short"]),
        ("[", "", ["ends"]),
        ('[{"a":1},]', "", ["comma"]),
        ('[{"a":1}]\n[{"a":2}]', "", ["line 2", "follows the array"]),
        ('[{"a":1}]', "layout: 'ndjson'", ["`layout: array`"]),
        ("[]", "", ["PZ0705", "`columns`"]),
        ('{\n\xa0"a":1}', "", ["no-break space"]),
        ('{"a":1},\n{"a":2},\n', "", ["found a comma"]),
        ('{"a":' + "[" * 1001 + "]" * 1001 + "}", "", ["PZ0701", "1,000"]),
        ('{"s":{"n":[1,"x"]}}', "columns: {s: 'struct(n int[])'}", ['"s.n"', '"x"']),
        ('{"a":true}', "columns: {a: 'int'}", ["PZ0702", "true"]),
        ('{"a":1}'.encode("utf-16"), "", ["`encoding`", "utf-16"]),
    ],
    ids=range(16),
)
def test_records_that_do_not_fit(project, content, options, words):
    says(refused(project, content, options), "raw.t", *words)


@pytest.mark.parametrize("layout", ["lines", "array", "indented"])
def test_parts_are_cut_only_between_records(project, layout):
    draw = random.Random(3)
    pieces = ['"', "\\", "}", "\n", "{", "],", "é", "text "]
    texts = ["".join(draw.choices(pieces, k=draw.randint(0, 50))) for _ in range(40_000)]
    records = [{"n": i, "in": [{"t": text}, None]} for i, text in enumerate(texts)]

    def file_of(items):
        if layout == "array":
            return json.dumps(items)
        return "\n".join(
            json.dumps(item, indent=1 if layout == "indented" else None) for item in items
        )

    says(refused(project, file_of([*records, {"n": 0.5}]), "columns: {n: 'int'}"), "record 40001")
    got = loaded(project, file_of(records), sql='SELECT n, "in"[1].t, "in"[2] FROM {t}')
    assert got.rows == [(str(i), text, None) for i, text in enumerate(texts)]


def test_rejecting_takes_whole_records(project):
    content = '{"a":[1]}\nnot json\n{\n "a": [\n  {"a":[9]}\n oops\n}\n{"a":[2,"x",3]}\n{"a":[4]}\n'
    got = loaded(project, content, "columns: {a: 'int[]'}, on_bad_rows: 'reject'")
    assert got.column() == ["[1]", "[4]"]
    says(got.said, "3 rows of 5")


def test_folders_become_columns(project):
    project.write("data/d/region=EU/a.json", '{"id":1}')
    project.write("data/d/region=US/a.jsonl", '{"id":2}')
    got = loaded(project, None, name="d")
    assert (list(got.types), got.rows) == (["id", "region"], [("1", "EU"), ("2", "US")])


def test_a_declared_key_that_no_record_has_is_pointed_out(project):
    said = loaded(project, '{"amount":1,"b":null}', "columns: {amuont: 'int', b: 'int'}").said
    says(said, 'has the key "amuont"')
    assert '"b"' not in said
