"""Each method of a database, through `pz task run`."""

import random
from decimal import Decimal

import pytest
from task_databases import (
    KEEP_REJECTS,
    counts,
    delete,
    execute,
    ids,
    insert,
    on,
    on_four,
    on_two,
    query,
    read,
    update,
    upsert,
    with_ids,
)
from tasks import call, step

ODD_TEXTS = [
    "it's",
    "'); DELETE FROM t; --",
    "back\\slash\\",
    "\\'",
    '"; --',
    "? $1 :v @v",
    "/* open",
    "$$ {} %s",
    "two\nlines\r\n\t",
    "é😀",
    "",
    "NULL",
    "\\N",
]


def people(shop):
    shop.run("CREATE TABLE t (id integer PRIMARY KEY, name <text>, age integer)")
    shop.fill("t", [(1, "ann", 30), (2, "bob", None), (3, "cy", 30), (4, "di", 20)])


def test_read_takes_columns_conditions_an_order_and_a_limit(shop):
    people(shop)
    asked = [
        {"columns": ["name", "id"], "where": {"id": 1}},
        {"columns": "id", "where": {"age": 30}, "order_by": "name desc"},
        {"columns": ["id"], "where": {"age": None}},
        {"columns": ["id"], "where": {"age": [20, None], "id": [2, 3, 4]}, "order_by": "id"},
        {"columns": ["id"], "where": {"id": []}},
        {"columns": ["id"], "order_by": ["age", "id DESC"], "limit": 3},
        {"columns": ["id"], "limit": 0},
        {"columns": ["id"], "where": {"id": "3", "name": "cy"}},
        {"columns": ["id"], "where": {"id": [1.5, "x", "1.5"]}},
        {"columns": ["id"], "where": {"name": "ANN"}},
    ]
    got = shop.through([{"table": "t"} | args for args in asked], call("db", "read", "input")).items
    assert list(got[0].items()) == [("name", "ann"), ("id", 1)]
    assert got[1:] == with_ids([3, 1, 2, 2, 4, 4, 3, 1, 3])


@on_two
def test_a_bad_read_says_what_is_wrong(shop):
    people(shop)
    asked = {
        'did you mean "t"': {"table": "tt"},
        'no column "nmae"': {"columns": ["nmae"]},
        'no column "aeg"': {"where": {"aeg": 1}},
        'no column "idd"': {"order_by": "idd desc"},
        '"limit" must be': {"limit": -1},
        '"where" must map': {"where": "id > 1"},
        '"where" cannot compare "id"': {"where": {"id": {"gt": 1}}},
        '"limt"': {"limt": 1},
    }
    items = [{"table": "t"} | args for args in asked.values()]
    done = shop.through(items, call("db", "read", "input", error_handling="ignore"))
    assert done.items == []
    for words in asked:
        assert words in done.stderr


@on_two
def test_a_read_whose_condition_is_undefined_does_not_give_every_row(shop):
    people(shop)
    reader = call("db", "read", '{"table": "t", "where": {"id": input.key}}')
    done = shop.through([{"key": 2}, {}], reader, expect=1)
    assert ids(done.items) == [2]
    assert 'item 2: "id" in "where" is undefined' in done.stderr
    reader = call("db", "read", '{"table": "t", "where": input.wehre}')
    assert '"where" is undefined' in shop.through([{}], reader, expect=1).stderr


@on("sqlite")
def test_resource_and_table_are_the_same(shop):
    people(shop)
    finds = step("lookup", {"connector": "db", "resource": "t", "where": {"id": 2}})
    assert shop.once(finds).items[0]["t"]["name"] == "bob"
    both = call("db", "read", {"resource": "t", "table": "u"})
    assert '"resource" and "table" differ' in shop.once(both, expect=1).stderr


@on_two
def test_read_passes_on_the_connectors_options(shop):
    people(shop)
    own = read("any", query="SELECT id, age FROM t WHERE id > 1", where={"age": 30})
    assert shop.once(own).items == [{"id": 3, "age": 30}]
    typed = read(columns={"id": "varchar"}, order_by="id", limit=1)
    assert shop.once(typed).items == [{"id": "1"}]


def test_query_takes_each_style_of_parameter(shop):
    people(shop)
    select = "SELECT id FROM t WHERE"
    asked = [
        {"sql": f"{select} age = ? AND name = ?", "params": [30, "cy"]},
        {"sql": f"{select} name = $2 AND age = $1 AND age >= $1", "params": [30, "ann"]},
        {"sql": f"{select} name = :n OR name = :n;", "params": {"n": "di", "unused": 1}},
        {"sql": f"{select} id = 1-?; /* ; */ ; -- it's done", "params": -1},
        {"sql": f"{select} id = coalesce(?, 4)", "params": [None]},
    ]
    assert ids(shop.through(asked, call("db", "query", "input")).items) == [3, 1, 4, 2, 4]


@on_four
def test_a_placeholder_in_quotes_or_a_comment_is_left_alone(shop):
    people(shop)
    sql = """SELECT '?''$1:v' AS "a?", /* it's ? :v */ {} AS v -- don't ? $2 :w\n"""
    asked = [
        {"sql": sql.format("?"), "params": ["x"]},
        {"sql": sql.format("$1"), "params": ["x"]},
        {"sql": sql.format(":v"), "params": {"v": "x"}},
    ]
    got = shop.through(asked, call("db", "query", "input")).items
    assert got == [{"a?": "?'$1:v", "v": "x"}] * 3


@on("postgres")
def test_the_syntax_of_postgres_is_no_placeholder(shop):
    sql = r"""SELECT $q$ $1 ' $q$ AS a, E'\'$1' AS b, '{"k": 1}'::jsonb ? $1 AS c, $2::int AS d"""
    got = shop.once(query(sql, '["k", "7"]')).items
    assert got == [{"a": " $1 ' ", "b": "'$1", "c": True, "d": 7}]


@on_two
def test_a_placeholder_with_no_value_is_never_null(shop):
    shop.run("CREATE TABLE t (a <text>, b <text>)")
    sql = "INSERT INTO t VALUES ({}, {})"
    asked = [
        {"sql": sql.format("?", "?"), "params": ["x"]},
        {"sql": sql.format("?", "?"), "params": ["x", "y", "z"]},
        {"sql": sql.format("?", "?")},
        {"sql": sql.format("$1", "$2")},
        {"sql": sql.format("$1", "?"), "params": ["x"]},
        {"sql": sql.format("?", "?"), "params": {"a": "x"}},
        {"sql": sql.format(":a", ":b"), "params": {"a": "x"}},
        {"sql": sql.format(":a", ":_b"), "params": {"a": "x"}},
        {"sql": sql.format(":a", "$b"), "params": {"a": "x"}},
        {"sql": sql.format("?", ":b"), "params": ["x"]},
        {"sql": sql.format(":a", ":b")},
    ]
    each = call("db", "execute", "input", error_handling="ignore")
    shop.through(asked, each, flags=KEEP_REJECTS)
    assert shop.rows() == []
    assert len(shop.rejects()) == len(asked)


def test_values_stay_values_in_every_method(shop):
    shop.run("CREATE TABLE t (id integer PRIMARY KEY, v <text>, w <text>)")
    items = [{"id": i, "v": text} for i, text in enumerate(ODD_TEXTS)]
    item = "steps.item.output"
    done = shop.through(
        items,
        step("transform", "input", "item"),
        execute("INSERT INTO t (id, v) VALUES (?, ?)", "[input.id, input.v]"),
        update(data=f'{{"w": {item}.v}}', where=f'{{"v": {item}.v}}'),
    )
    assert counts(done) == [1] * len(items)
    assert shop.rows() == [(i, text, text) for i, text in enumerate(ODD_TEXTS)]
    assert shop.through(items, query("SELECT id, v FROM t WHERE w = :v", "input")).items == items
    reader = call("db", "read", '{"table": "t", "columns": "id, v", "where": {"v": input.v}}')
    assert shop.through(items, reader).items == items
    assert counts(shop.through(items[1:], delete())) == [1] * len(items[1:])
    shop.through(items, upsert())
    assert shop.rows(columns="id, v") == list(enumerate(ODD_TEXTS))


@on_four
def test_names_stay_names(shop):
    names = ["order", "a b", "it's", 'q"x', "b`t", "x; --", "é?", "s\\"]
    items = [{"table": name, "row": {"id": 1, name: "a"}} for name in names]
    args = '"table": steps.item.output.table'
    where = '"where": {steps.item.output.table: "%s"}'
    done = shop.through(
        items,
        step("transform", "input", "item"),
        call("db", "upsert", f'{{{args}, "data": input.row, "conflict_columns": "id"}}'),
        call(
            "db", "update", f'{{{args}, "data": {{steps.item.output.table: "b"}}, {where % "a"}}}'
        ),
        call("db", "read", f"{{{args}, {where % 'b'}}}"),
    )
    assert done.items == [{"id": 1, name: "b"} for name in names]
    assert shop.tables() == sorted(names)


def test_each_write_does_its_work_and_counts_its_rows(shop):
    people(shop)
    asked = [
        ("insert", {"data": {"id": 5, "name": "ed"}}, 1),
        ("insert", {"data": with_ids([6, 7])}, 2),
        ("insert", {"data": []}, 0),
        ("upsert", {"data": [{"id": 1, "age": 31}, {"id": 8}], "conflict_columns": ["id"]}, 2),
        ("update", {"data": {"name": "x", "age": 1}, "where": {"id": [6, 7, 9]}}, 2),
        ("update", {"data": {"name": None}, "where": {"age": None, "id": 2}}, 1),
        ("update", {"data": {"age": 5}, "where": {"id": 99}}, 0),
        ("delete", {"where": {"id": [3, 4], "age": 30}}, 1),
        ("delete", {"where": {"id": []}}, 0),
    ]
    items = [{"connector": "db", "method": m, "args": {"table": "t"} | a} for m, a, _ in asked]
    assert counts(shop.through(items, step("call_method", "input"), description="db")) == [
        rows for _, _, rows in asked
    ]
    assert shop.rows() == [
        (1, "ann", 31),
        (2, None, None),
        (4, "di", 20),
        (5, "ed", None),
        (6, "x", 1),
        (7, "x", 1),
        (8, None, None),
    ]


@on_four
def test_execute_runs_any_statement(shop):
    statements = [
        "CREATE TABLE t (id integer)",
        "INSERT INTO t VALUES (1), (2), (3)",
        "CREATE INDEX by_id ON t (id)",
        "/* first */ update t SET id = id + 10 WHERE id > 1;",
        "DELETE FROM t WHERE id = 1",
        "CREATE TABLE u (id integer)",
    ]
    done = shop.through([{"sql": sql} for sql in statements], call("db", "execute", "input"))
    assert counts(done) == [0, 3, 0, 2, 1, 0]
    assert shop.ids() == [12, 13]


@on_four
def test_execute_drops_a_result_and_skips_no_statement_in_silence(shop):
    shop.run("CREATE TABLE t (id integer)")
    statements = ["SELECT 1", "INSERT INTO t VALUES (1) RETURNING id"]
    each = call("db", "execute", '{"sql": input}')
    assert counts(shop.through(statements, each)) == [0, 1]
    done = shop.through(["INSERT INTO t VALUES (2); INSERT INTO t VALUES (3)"], each, expect=None)
    assert shop.ids() == ([1] if done.status else [1, 2, 3])


@on_four
def test_a_change_with_returning_counts_its_rows(shop):
    shop.run("CREATE TABLE t (id integer, note <text>)")
    statements = [
        {
            "sql": "INSERT INTO t VALUES (1, 'returning'), (2, ?), (3, '') RETURNING *",
            "params": "x",
        },
        {"sql": "DELETE FROM t /* returning */ WHERE id > ? returning id + ?;", "params": [1, 1]},
    ]
    assert counts(shop.through(statements, call("db", "execute", "input"))) == [3, 2]
    assert shop.rows() == [(1, "returning")]


@on("duckdb")
def test_a_long_fraction_is_exact_as_a_double_and_as_a_decimal(shop):
    shop.run("CREATE TABLE t (id integer, x double, y double, d decimal(38, 24))")
    draw = random.Random(1)
    numbers = [draw.uniform(0.001, 1) for _ in range(60)]
    shop.through(enumerate(numbers), execute("INSERT INTO t VALUES ($1, $2, 0, $2)", "input"))
    sets = "UPDATE t SET y = $2 WHERE id = $1 AND x = $2::double AND x = CAST($2 AS double)"
    shop.through(enumerate(numbers), execute(sets, "input"))
    assert shop.rows() == [(id, x, x, Decimal(repr(x))) for id, x in enumerate(numbers)]


@on_four
def test_a_number_as_a_parameter_keeps_every_digit(shop):
    shop.run("CREATE TABLE t (id bigint, x double precision)")
    draw = random.Random(1)
    rows = [(2**62 + n, draw.random() * 10 ** draw.randint(-3, 9)) for n in range(40)]
    shop.through(rows, execute("INSERT INTO t VALUES (?, ?)", "input"))
    assert shop.rows() == rows
    changes = [{"data": {"x": -x}, "where": {"id": n, "x": x}} for n, x in rows]
    shop.through(changes, update())
    assert shop.rows() == [(n, -x) for n, x in rows]


@on("postgres")
def test_a_backslash_stays_a_value_whatever_the_servers_setting(shop):
    shop.run(f"ALTER DATABASE {shop.database.name} SET standard_conforming_strings = off")
    items = [{"v": text} for text in ODD_TEXTS]
    assert shop.through(items, query("SELECT :v AS v", "input")).items == items


@on_four
def test_a_condition_may_list_thousands_of_values(shop):
    people(shop)
    where = {"id": list(range(3, 3000))}
    assert ids(shop.once(read(where=where, order_by="id")).items) == [3, 4]
    assert counts(shop.through([where], delete())) == [2]


@on_two
def test_execute_runs_what_no_transaction_may_hold(shop):
    shop.through(with_ids([1, 2]), insert(), execute("VACUUM"))
    assert shop.ids() == [1, 2]


@on_two
def test_a_query_cannot_write_unnoticed(shop):
    shop.run("CREATE TABLE t (id integer)")
    done = shop.once(query("INSERT INTO t VALUES (1) RETURNING id"), expect=1)
    assert done.items == []
    assert shop.ids() == []


@on_two
@pytest.mark.parametrize(
    "where", ["{}", '{"id": input.none}', '{"age": 30, "id": input.none}', "input.none", "[]"]
)
def test_a_condition_that_is_missing_changes_no_row(shop, where):
    people(shop)
    before = shop.rows()
    for change in delete(where=where), update(data='{"age": 1}', where=where):
        assert '"where"' in shop.through([{}], change, expect=1).stderr
    assert shop.rows() == before


@on_four
def test_a_condition_on_a_missing_column_changes_no_row(shop):
    people(shop)
    done = shop.through([{"nmae": "nmae"}], delete(), expect=1)
    assert "nmae" in done.stderr
    assert len(shop.rows()) == 4


@on_four
def test_a_condition_matches_only_an_equal_value(shop):
    shop.run("CREATE TABLE t (id integer, code <text>, day date, seen <stamp>)")
    shop.fill("t", [(n, f"0{n}", f"2030-01-0{n + 1}", f"2030-01-01 0{n}:00:00") for n in range(4)])
    near = [
        {"id": "abc"},
        {"id": "1x"},
        {"id": "1.6"},
        {"id": 1.6},
        {"id": ""},
        {"code": 1},
        {"code": False},
        {"day": "2030-01-02T10:00:00"},
        {"day": "2030-01-02x"},
        {"seen": "2030-01-01T01:00:00+05:00"},
    ]
    shop.through(near, delete(error_handling="ignore"))
    assert shop.ids() == [0, 1, 2, 3]
    equal = [{"id": "0"}, {"day": "2030-01-02"}, {"seen": "2030-01-01T02:00:00"}, {"id": 3.0}]
    assert counts(shop.through(equal, delete())) == [1] * 4


def test_a_missing_table_is_created_and_grows_with_the_items(shop):
    items = [{"id": 1, "a": "x"}, {"b": 2, "id": 2}, {"id": 3, "b": 2.5, "c": True}]
    done = shop.through(items, upsert(), read(columns="id", where={"id": 3}))
    assert done.items[-1] == {"id": 3}
    assert shop.rows(columns="id, a, b") == [(1, "x", None), (2, None, 2), (3, None, 2.5)]
    later = [{"id": 4, "d": "new"}]
    assert "schema_policy" in shop.through(later, upsert(), expect=1).stderr
    shop.through(
        later, call("db", "insert", '{"table": "t", "data": input, "schema_policy": "evolve"}')
    )
    assert shop.rows(columns="id, d")[-1] == (4, "new")


def test_a_table_that_the_pass_made_gains_columns_and_wider_types(shop):
    items = [{"id": 1, "n": 1}, {"id": 2, "n": 2.5}, {"id": 3, "late": "x"}]
    shop.through(
        items, step("transform", "input", "item"), insert(), execute("DELETE FROM t WHERE id = 0")
    )
    assert shop.rows(columns="id, n, late") == [(1, 1, None), (2, 2.5, None), (3, None, "x")]


@on_four
def test_only_an_update_needs_its_table(shop):
    assert counts(shop.through([{"id": 1}], delete())) == [0]
    done = shop.through([{"data": {"a": 1}, "where": {"id": 1}}], update(), expect=1)
    assert "no such table" in done.stderr
    assert shop.tables() == []


def test_a_member_that_is_absent_is_not_null(shop):
    shop.run("CREATE TABLE t (id integer PRIMARY KEY, a integer DEFAULT 7, b integer)")
    shop.through([{"id": 1}, {"id": 2, "a": None}, {"B": 3, "id": 3}, {"id": 4, "a": 4}], insert())
    assert shop.rows() == [(1, 7, None), (2, None, None), (3, 7, 3), (4, 4, None)]
    changes = [
        {"id": 1, "b": 1},
        {"id": 3, "a": None},
        {"id": 1, "a": 2},
        {"id": 5},
        {"id": 1, "b": 9},
        {"id": 4},
        {"id": 1, "b": 8},
    ]
    shop.through(changes, upsert())
    assert shop.rows() == [(1, 2, 8), (2, None, None), (3, None, 3), (4, 4, None), (5, 7, None)]


@on("sqlite", "duckdb")
def test_an_upsert_of_some_columns_leaves_those_that_may_not_be_null(shop):
    shop.run("CREATE TABLE t (id integer PRIMARY KEY, a integer NOT NULL, b integer)")
    shop.fill("t", [(1, 1, 1)])
    shop.through([{"id": 1, "b": 2}], upsert())
    assert shop.rows() == [(1, 1, 2)]


@on_four
def test_the_last_upsert_of_a_key_wins(shop):
    shop.run("CREATE TABLE t (a integer, b varchar(9), v integer, UNIQUE (a, b))")
    items = [{"a": n % 2, "b": "xy"[n % 4 // 2], "v": n} for n in range(8)]
    for _ in range(2):
        assert counts(shop.through(items, upsert(by=["a", "b"]))) == [1] * 8
    assert shop.rows() == [(0, "x", 4), (0, "y", 6), (1, "x", 5), (1, "y", 7)]


@on_two
def test_data_that_is_no_row_is_refused(shop):
    shop.run("CREATE TABLE t (id integer PRIMARY KEY, a integer)")
    bad = [5, [[{"id": 9}]], {}, {"id": 9, "ID": 9}, {"id": 9, "": 1}, {"a": 1}, {"id": None}]
    items = [{"id": 1}, *bad, {"id": 2}]
    shop.through(items, upsert(error_handling="ignore"), flags=KEEP_REJECTS)
    assert shop.ids() == [1, 2]
    assert sorted(r["position"] for r in shop.rejects()) == list(range(2, 2 + len(bad)))


@on_two
def test_an_empty_object_is_refused_wherever_it_comes(shop):
    shop.run("CREATE TABLE t (id integer)")
    shop.through([{"id": 1}, {}, {"id": 2}], insert(error_handling="ignore"))
    assert shop.ids() == [1, 2]


@on_four
def test_a_task_rewrites_the_table_that_it_reads(shop):
    count = 5000
    shop.through([with_ids(range(count))], insert())
    shop.once(read(), insert(data=f'{{"id": input.id + {count}}}'), output="none")
    assert shop.ids() == list(range(2 * count))


@on("sqlite", "duckdb")
def test_two_connections_share_one_file(shop):
    shop.through([with_ids(range(5000))], insert())
    shop.tasks.connectors(shop.database.block() + shop.database.block("twin"))
    slots = {name: {"type": shop.kind} for name in ("db", "twin")}
    copy = call("twin", "insert", '{"table": "u", "data": input}')
    shop.tasks.through(None, read(), copy, connectors=slots, output="none")
    assert shop.ids("u") == list(range(5000))


def lookup(where='{"id": input.key}', more="", **keys):
    return step("lookup", f'{{"connector": "db", "table": "t", "where": {where}{more}}}', **keys)


@on_four
def test_lookup_answers_alike_before_and_after_it_loads_the_table(shop):
    people(shop)
    keys = [1, "2", 3.0, 9, None, "x", 1.5, "03", [9, 4], True]
    items = [*({"key": key} for key in keys), {}]
    found = [1, 2, 3, None, None, None, None, 3, 4, 1, None]
    misses = [{"key": key} for key in range(100, 110)]
    for first in [], misses:
        got = shop.through(first + items, lookup()).items[len(first) :]
        assert [item["t"] and item["t"]["id"] for item in got] == found
    assert got[0] == {"key": 1, "t": {"id": 1, "name": "ann", "age": 30}}


@on("postgres")
def test_lookup_reads_once_for_a_key_and_then_once_for_all(shop):
    shop.run("CREATE VIEW t AS SELECT id, now() AS began FROM generate_series(1, 50) id")
    items = [{"key": 1}] * 20 + [{"key": key} for key in range(1, 51)]
    got = shop.through(items, lookup()).items
    assert [item["t"]["id"] for item in got] == [item["key"] for item in items]
    assert len({item["t"]["began"] for item in got}) == 9


@on_two
def test_a_required_lookup_fails_its_item(shop):
    people(shop)
    wanted = lookup(more=', "required": true, "into": "who"')
    done = shop.through([{"key": 1}, {"key": 9}, {"key": 2}], wanted, expect=1)
    assert [item["who"]["name"] for item in done.items] == ["ann"]
    assert done.codes == ["PZ0806"]
    assert 'step "lookup", item 2: no row of t matches {"id":9}' in done.stderr


@on_two
@pytest.mark.parametrize(
    "write",
    [
        insert(data='{"id": input.key}', run_if="input.t = null"),
        execute("INSERT INTO t (id) VALUES (?)", "[input.key]", run_if="input.t = null"),
    ],
    ids=["insert", "execute"],
)
def test_lookup_sees_the_writes_to_its_table(shop, write):
    people(shop)
    keys = [1, 2, 3, 4] * 2 + [5, 5, 6, 5, 6, 7, 7]
    shop.through([{"key": key} for key in keys], lookup(), write)
    assert shop.ids() == [1, 2, 3, 4, 5, 6, 7]


@on("sqlite")
@pytest.mark.parametrize(
    "where",
    [
        '($w := {"a": input.a, "b": 1}; $w)',
        '$merge([{"a": input.a}, {"b": 1}])',
        '$merge([{"b": 1}, $merge({"a": input.a})])',
        'input.other ? {"b": 2} : {"a": input.a, "b": 1}',
        '($f := function($a) { {"a": $a, "b": 1} }; $f(input.a))',
        '{$lowercase("A"): input.a, "b": 1}',
        'input.{"a": a, "b": 1}',
        '{"b": 1} ~> |$|{"a": $$.input.a}|',
        '{"a": input.a, "b": 1, "c": 1} ~> |$|{}, "c"|',
    ],
)
def test_an_undefined_value_never_widens_a_computed_where(shop, where):
    shop.run("CREATE TABLE t (a integer, b integer)")
    shop.fill("t", [(1, 1), (2, 1), (3, 2)])
    reads = call("db", "read", f'{{"resource": "t", "where": {where}}}')
    for method in (reads, update(data='{"b": 9}', where=where), delete(where=where)):
        assert '"a" in "where" is undefined' in shop.through([{}], method, expect=1).stderr
    finds = step("lookup", f'{{"connector": "db", "table": "t", "where": {where}}}')
    assert [item["t"] for item in shop.through([{}, {"a": 2}], finds).items] == [
        None,
        {"a": 2, "b": 1},
    ]
    shop.through([{"a": 2}], delete(where=where))
    assert shop.rows() == [(1, 1), (3, 2)]


BUILDS = step("transform", '{"w": {"a": input.a, "b": 1}, "other": {"b": input.none}}', "builds")


@on("sqlite")
@pytest.mark.parametrize(
    ("between", "where"),
    [
        ([], "input.w"),
        ([], '$merge([input.w, {"b": 1}])'),
        ([step("transform", "1"), query("SELECT 1 AS n")], "steps.builds.output.w"),
        ([step("transform", "[1]"), step("sort", "input")], "steps.builds.output.w"),
        ([step("sort", "1"), step("delay", 1, concurrency=2), step("log", spool=True)], "input.w"),
        ([step("transform", '{"l": [input.w]}'), step("split", {"value": "l"})], "input"),
        ([step("log", batch=2), step("split", '{"value": input.w}')], "input"),
        ([step("lookup", {"connector": "db", "table": "t", "where": {"b": 2}})], "input.w"),
    ],
)
def test_a_where_from_an_earlier_step_loses_no_key_unseen(shop, between, where):
    shop.run("CREATE TABLE t (a integer, b integer)")
    shop.fill("t", [(1, 1), (2, 1), (3, 2)])
    done = shop.through([{"a": 2}, {}], BUILDS, *between, delete(where=where), expect=1)
    assert 'item 2: "a" in "where" is undefined' in done.stderr.replace(' (item 2 of "query")', "")
    assert shop.rows() == [(1, 1), (3, 2)]


@on("sqlite")
def test_what_an_earlier_step_lost_stops_no_other_where(shop):
    shop.run("CREATE TABLE t (a integer, b integer)")
    shop.fill("t", [(1, 1), (2, 1), (3, 2)])
    finds = step("lookup", '{"connector": "db", "table": "t", "where": input.w}')
    assert shop.through([{}], BUILDS, finds).items[0]["t"] is None
    for where in '$merge([input.w, {"a": 2}])', 'input.w ~> |$|{}, "a"|':
        assert counts(shop.through([{}], BUILDS, delete(where=where))) == [1]


@on("sqlite")
@pytest.mark.parametrize(
    "where",
    [
        '$merge([{"b": 1}, $exists(input.a) ? {"a": input.a}])',
        '$merge([{"b": 1}, {"b": input.b}])',
        '{"a": input.a, "b": 1} ~> |$|{}, "a"|',
    ],
)
def test_a_condition_may_be_left_out_on_purpose(shop, where):
    shop.run("CREATE TABLE t (a integer, b integer)")
    shop.fill("t", [(1, 1), (2, 1), (3, 2)])
    assert shop.through([{}], delete(where=where)).items == [{"rows": 2}]


@on("sqlite")
@pytest.mark.parametrize(
    ("method", "args", "hint"),
    [
        ("read", {"wehre": {}}, 'did you mean "where"'),
        ("read", {"zzzzzz": {}}, "table, where, order_by"),
        ("delete", {"wehre": {}}, 'did you mean "where"'),
    ],
)
def test_the_hint_for_an_unknown_argument_knows_the_methods_own(shop, method, args, hint):
    assert (
        hint in shop.through([{"table": "t"} | args], call("db", method, "input"), expect=1).stderr
    )


@on("sqlite")
@pytest.mark.parametrize("key", ["resource", "table"])
def test_a_write_takes_either_name_for_its_target(shop, key):
    args = {key: "copy", "data": {"id": 7}}
    writes = call("db", "insert", args), call("files", "write", args)
    assert shop.once(*writes, call("db", "read", {key: "copy"})).items == [{"id": 7}]
    assert (shop.tasks.dir / "data/copy.json").read_text() == '{"id":7}\n'
