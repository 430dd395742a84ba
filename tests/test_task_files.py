"""Tasks that read and write files: csv, json, parquet and localfiles slots."""

import gzip
from decimal import Decimal

import pytest
from harness import query
from tasks import call, parse, step

ROWS = [{"id": 1, "name": 'a,"b"\nc', "zip": "007"}, {"id": 12345678901234567890123, "name": ""}]
FILLED = [ROWS[0], ROWS[1] | {"zip": None}]


def write(resource='"t"', options="", **keys):
    return call("out", "write", f'{{"resource": {resource}, "data": input{options}}}', **keys)


def slot(tasks, kind):
    tasks.connectors(out={"type": kind, "root" if kind == "localfiles" else "path": "out"})
    return {"connectors": {"out": {"type": kind}}}


def files(tasks):
    return sorted(path.name for path in (tasks.dir / "out").rglob("*") if path.is_file())


@pytest.mark.parametrize("kind", ["csv", "json", "parquet"])
def test_a_write_replaces_the_file_and_a_read_gives_it_back(tasks, kind):
    keys = slot(tasks, kind)
    assert tasks.through([{"old": 1}], write(), **keys).items == [{"rows": 1}]
    assert tasks.run(items=[ROWS, []]).items == [{"rows": 2}, {"rows": 0}]
    assert tasks.run(items=[]).items == []
    assert files(tasks) == [f"t.{kind}"]
    assert tasks.through([0], call("out", "read", {"resource": "t"}), **keys).items == FILLED


def test_csv_has_each_value_as_the_item_spells_it(tasks):
    items = '{"a": 19.90, "b": true, "c": {"d": [1]}, "t": "2030-01-01T10:00+02:00"} {"e": 1e3}'
    tasks.through(items, write(), **slot(tasks, "csv"))
    assert (tasks.dir / "out/t.csv").read_text().splitlines() == [
        "a,b,c,t,e",
        '19.90,true,"{""d"":[1]}",2030-01-01T10:00+02:00,',
        ",,,,1e3",
    ]


def test_json_keeps_each_values_kind(tasks):
    items = [{"a": 1}, {"a": "1"}, {"a": [None]}, {"a": "2030-01-01 10:00"}, {"a": "null"}]
    tasks.through(items, write(options=', "layout": "array"'), **slot(tasks, "json"))
    assert parse((tasks.dir / "out/t.json").read_text()) == items


def test_parquet_gets_types(tasks):
    item = '{"n": 1, "x": 0.12345678901234567890123, "l": [{"a": true}]}'
    tasks.through(item, write(), **slot(tasks, "parquet"))
    rows = query(f"FROM '{tasks.dir}/out/t.parquet'")
    assert rows == [(1, Decimal("0.12345678901234567890123"), [{"a": True}])]


@pytest.mark.parametrize("kind", ["csv", "json", "parquet"])
def test_names_are_kept_as_they_are(tasks, kind):
    item = {"a b": 1, 'q"; --': 2, "é.x": 3, "2030": 4, "select": 5, "a/b~": 6, "$": 7, "*": 8}
    keys = slot(tasks, kind)
    tasks.through([item], write(), **keys)
    assert tasks.through([0], call("out", "read", {"resource": "t"}), **keys).items == [item]


@pytest.mark.parametrize("kind", ["csv", "json", "parquet"])
def test_a_name_with_outer_spaces_keeps_its_value(tasks, kind):
    tasks.through([{" a ": 1, "b": 2}], write(), **slot(tasks, kind))
    assert query(f"FROM '{tasks.dir}/out/t.{kind}'") == [(1, 2)]


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_an_item_that_cannot_be_a_row_is_dropped_alone(tasks, kind):
    items = [
        {"a": 1},
        {"A": 2},
        {"b": 3, "b ": 3},
        {"a": 3, " a": 3},
        {"": 4},
        5,
        [{"c": 1}, {"C": 1}],
        {"a": 6},
    ]
    outcome = tasks.through(items, write(error_handling="ignore"), **slot(tasks, kind))
    assert '"a" and "A" would be one column' in outcome.stderr
    assert query(f"FROM '{tasks.dir}/out/t.{kind}'") == [(1,), (6,)]


def test_rows_with_no_members_make_no_file(tasks):
    outcome = tasks.through([{}], write(), expect=1, **slot(tasks, "csv"))
    assert "would have no columns" in outcome.stderr
    assert files(tasks) == []


def test_a_failure_leaves_the_old_file(tasks):
    tasks.through([{"a": 1}], step("assert", "input.a"), write(), **slot(tasks, "csv"))
    assert tasks.run(items=[{"a": 2}, {"a": 0}], expect=1).items == []
    assert (tasks.dir / "out/t.csv").read_text() == "a\n1\n"


def test_a_limit_after_the_write_does_not_cut_the_file(tasks):
    tasks.through([{"a": 1}, {"a": 2}], write(), step("limit", 1), **slot(tasks, "csv"))
    assert (tasks.dir / "out/t.csv").read_text() == "a\n1\n2\n"


def test_the_resource_may_depend_on_the_item_but_stays_in_the_folder(tasks):
    items = [{"k": k} for k in ("a", "b", "../up", "a")]
    outcome = tasks.through(items, write("input.k", error_handling="ignore"), **slot(tasks, "csv"))
    assert "item 3 is dropped" in outcome.stderr
    written = {path.name: path.read_text() for path in tasks.dir.rglob("*.csv")}
    assert written == {"a.csv": "k\na\na\n", "b.csv": "k\nb\n"}


def test_a_file_can_be_rewritten_from_itself(tasks):
    tasks.write("out/t.csv", "n\n1\n2\n")
    steps = call("out", "read", {"resource": "t"}), step("transform", "{'n': input.n * 2}"), write()
    tasks.through([0], *steps, **slot(tasks, "csv"))
    assert (tasks.dir / "out/t.csv").read_text() == "n\n2\n4\n"


@pytest.mark.parametrize("kind", ["csv", "localfiles"])
def test_append_adds_a_file_for_each_run(tasks, kind):
    keys = slot(tasks, kind)
    tasks.through([{"a": 1}, {"a": 2}], write(options=', "strategy": "append"'), **keys)
    tasks.run(items=[{"a": 3}])
    assert len(files(tasks)) == 2
    assert sorted(query(f"FROM '{tasks.dir}/out/**/*.{files(tasks)[0].split('.')[-1]}'")) == [
        (1,),
        (2,),
        (3,),
    ]


def test_localfiles_takes_a_projects_write_options(tasks):
    options = ', "format": "csv", "partition_by": ["k"]'
    tasks.through(
        [{"k": "a", "n": 1}, {"k": "b", "n": 2}],
        write(options=options),
        **slot(tasks, "localfiles"),
    )
    assert query(f"SELECT k, n FROM '{tasks.dir}/out/t/*/*.csv' ORDER BY n") == [("a", 1), ("b", 2)]


@pytest.mark.parametrize(
    "content",
    [
        '\ufeffid;name;zip\r\n1;"Zoë";007\r\n\r\n2;;010\r\n'.encode(),
        "id\tname\tzip\n1\tZoë\t007\n2\t\t010".encode(),
        "Export of users\n\nid,name,zip\n1,Zoë,007\n2,,010\n,,\n".encode(),
        b"id,name,zip\n1,a,007\n2,b,010,extra\n",
    ],
    ids=["excel", "tabs", "title", "ragged"],
)
def test_a_csv_slot_reads_as_a_project_does(tasks, project, content):
    project.write("data/users.csv", content)
    sink = "{{ sink('out', 'users') }}"
    project.pipeline("copy", f"INSERT INTO {sink} FROM {{{{ source('raw', 'users') }}}}")
    tasks.connectors(source={"type": "csv", "path": "data"})
    tasks.task(
        call("source", "read", {"resource": "users"}), connectors={"source": {"type": "csv"}}
    )
    theirs, ours = project.run(expect=None), tasks.run(expect=None)
    assert ours.status == theirs.status
    assert all(code in theirs.text for code in ours.codes)
    if not ours.status:
        rows = project.rows("out/users/*.parquet")
        assert [tuple(item.values()) for item in ours.items] == rows
        assert list(ours.items[0]) == list(project.types("out/users/*.parquet"))


@pytest.mark.parametrize(
    ("options", "path", "status", "ids"),
    [
        ('"strategy": "append"', "t[-.]*csv*", 0, [1, 2]),
        ('"compression": "gzip"', "t.csv.gz", 1, [2]),
        ('"partition_by": "k"', "t", 1, [2]),
    ],
)
def test_a_read_names_the_path_of_the_files_that_it_leaves_out(tasks, options, path, status, ids):
    keys = slot(tasks, "csv")
    reads = call("out", "read", {"resource": "t"})
    if not status:
        tasks.write("out/t.csv", "id,k\n1,a\n")
        tasks.write("out/t-old.json", "{}")
        assert "warning" not in tasks.through([0], reads, **keys).stderr
    tasks.through([{"id": 2, "k": "a"}], write(options=f", {options}"), **keys)
    assert f'give "path": "{path}"' in tasks.through([0], reads, expect=status, **keys).stderr
    whole = tasks.through([0], call("out", "read", {"resource": "t", "path": path}), **keys)
    assert (sorted(row["id"] for row in whole.items), "warning" in whole.stderr) == (ids, False)


@pytest.mark.parametrize(
    ("saves", "warns"),
    [
        (write(), True),
        (write(options=', "strategy": "append"'), False),
        (write(options=', "strategy": "replace"'), False),
        (write('"t" & $millis()'), False),
    ],
)
def test_replacing_a_file_after_a_cursor_draws_a_warning(tasks, saves, warns):
    tasks.write("out/users.csv", "id\n1\n")
    reads = call("out", "read", {"resource": "users"}, cursor={"field": "id"})
    outcome = tasks.through(None, reads, saves, **slot(tasks, "csv"))
    assert ("each run replaces the earlier rows of out.t" in outcome.stderr) == warns


def test_a_read_sets_its_bad_rows_aside(tasks):
    tasks.write("out/users.csv", "id\n1\nx\n3\n")
    args = {"resource": "users", "columns": {"id": "bigint"}, "on_bad_rows": "reject"}
    outcome = tasks.through(None, call("out", "read", args), **slot(tasks, "csv"))
    assert outcome.items == [{"id": 1}, {"id": 3}]
    [kept] = tasks.dir.glob(".pz/runs/*/rejects/*.ndjson")
    assert '"line":3' in kept.read_text()


def test_a_name_that_ends_in_gz_is_compressed(tasks):
    tasks.through([{"id": 1}], write('"t.csv.gz"'), **slot(tasks, "csv"))
    assert gzip.decompress((tasks.dir / "out/t.csv.gz").read_bytes()) == b"id\n1\n"


def test_a_file_is_not_written_in_another_format_than_its_name_says(tasks):
    other = write(options=', "format": "json"')
    assert "says csv" in tasks.through([{"id": 1}], other, expect=1, **slot(tasks, "csv")).stderr
