"""Each type of step, with an expression and with a map as its config."""

import contextlib
import json
import random
import sqlite3
from decimal import Decimal

import pytest
from tasks import call, parse, read_line, step

LONG = (
    '{"id":12345678901234567890123,"odd":9007199254740993,'
    '"rate":0.12345678901234567890123,"in":{"list":[-9223372036854775809]}}'
)
A, B, C = {"k": "x", "n": 2}, {"k": "y", "n": 1}, {"k": "x", "n": 3}

CASES = [
    ("transform", "input.n", [A, {}, {"n": None}, {"n": [1, 2]}], [2, None, [1, 2]]),
    ("transform", 5, [A], [5]),
    ("filter", "input.n > 1", [A, B, C, {}], [A, C]),
    ("filter", '{"condition": input.n > 1}', [A, B, C, {}], [A, C]),
    ("filter", "input", [0, 1, "", "0", [], [0], {}, A, None, False], [1, "0", A]),
    ("filter", {"condition": "a.b"}, [{"a": {"b": 1}}, {"a.b": 0}, 3], [{"a": {"b": 1}}]),
    ("split", None, [[1, [2], None], [], 3, None], [1, [2], None, 3]),
    ("split", "input.l.v", [{"l": [{"v": 1}, {"v": 2}]}, {"l": [{"v": 3}]}, {}], [1, 2, 3]),
    ("split", '{"value": input.l}', [{"l": [1, 2]}, {}], [1, 2]),
    ("split", {"value": "l"}, [{"l": [1, 2]}, {}, {"l": None}], [1, 2]),
    ("dedupe", None, '1 1.0 10e-1 "1" 0 -0 null null [1] [1.0]', [1, "1", 0, None, [1]]),
    ("dedupe", None, [A, {"n": 2, "k": "x"}, C], [A, C]),
    ("dedupe", None, "9007199254740992 9007199254740993", [2**53, 2**53 + 1]),
    ("dedupe", None, [["a", "b"], ["ab"], ["a\0b"], [["a"], "b"], ["a", "b"]], slice(4)),
    ("dedupe", "input.k", [A, B, C, 1, 1], [A, B, 1, 1]),
    ("dedupe", '{"by": input.k}', [A, B, C, 1, 1], [A, B, 1, 1]),
    ("dedupe", '{"k": input.k, "n": input.n}', [A, C, A], [A, C]),
    ("dedupe", {"by": "k"}, [A, B, C], [A, B]),
    ("dedupe", {"key": ["k", "n"]}, [A, C, A], [A, C]),
    ("sort", "input.n", [A, B, C], [B, A, C]),
    ("sort", {"by": "k"}, [{}, B, C, {"k": None}, A], [C, A, B, {}, {"k": None}]),
    ("sort", {"by": "k", "descending": True}, [{}, C, B, A], [B, C, A, {}]),
    ("sort", {"by": "n", "descending": "true"}, [A, B, C], [C, A, B]),
    ("sort", {"by": ["k", "n"]}, [C, B, A], [A, C, B]),
    (
        "sort",
        {"by": ["k", "n"], "descending": True},
        [{}, {"k": "x"}, A, C, B],
        [B, C, A, {"k": "x"}, {}],
    ),
    ("sort", {"by": 2030}, [{"2030": 2}, {"2030": 1}], [{"2030": 1}, {"2030": 2}]),
    ("sort", '{"by": [input.k, -input.n]}', [A, B, C], [C, A, B]),
    ("sort", '{"by": input, "descending": true}', ["a", "ab", "", "b"], ["b", "ab", "a", ""]),
    (
        "sort",
        '{"by": input}',
        [None, {}, [], "é", "a", "B", 10, 9, -1, -10, True, False],
        [False, True, -10, -1, 9, 10, "B", "a", "é", [], {}, None],
    ),
    ("limit", 2, [1, 2, 3], [1, 2]),
    ("limit", {"count": 0}, [1, 2], []),
    ("limit", {"offset": 2}, [1, 2, 3], [3]),
    ("limit", '{"count": 1 + 1, "offset": 1}', [1, 2, 3, 4], [2, 3]),
    (
        "sql",
        {"query": "select k, sum(n) as n from input group by k order by k -- totals"},
        [A, B, C],
        [{"k": "x", "n": 5}, B],
    ),
    ("sql", '{"query": "from input where k = ?", "params": ["y"]}', [A, B], [B]),
    ("sql", {"query": "from input where k = :k", "params": {"k": "' or ''='"}}, [A, B], []),
    ("sql", {"query": "with t as (from input) select value + 1 as v from t"}, [1], [{"v": 2}]),
    ("sql", {"query": "select count(*) as n from input"}, [], [{"n": 0}]),
    ("sql", {"query": "select k from input"}, [], []),
    ("sql", {"query": "select k.a, upper(k) from input"}, [], []),
    (
        "sql",
        {"query": "select count(*) as n, sum(a) as a, max(input.b) as b from input where c > 1"},
        [],
        [{"n": 0, "a": None, "b": None}],
    ),
    ("sql", {"query": "select ';' as a; -- the end\n/* ; */"}, [1], [{"a": ";"}]),
    (
        "sql",
        {"query": "select a.b from input"},
        [{}, {"a": {"b": "007"}}],
        [{"b": None}, {"b": "007"}],
    ),
    ("assert", "input.n > 0", [A, B], [A, B]),
    ("assert", {"condition": "n"}, [A, B], [A, B]),
    ("delay", {"ms": 1}, [A, B], [A, B]),
    ("delay", '{"ms": input}', [0, 1, "2"], [0, 1, "2"]),
    ("aggregate", {"values": {"n": {"op": "count"}}}, [A, None], [{"key": None, "n": 2}]),
    ("aggregate", {"values": {"n": {"op": "count"}}}, [], []),
    (
        "aggregate",
        {"group_by": ["k", "z"]},
        [B, A, C],
        [{"key": ["y", None]}, {"key": ["x", None]}],
    ),
    (
        "aggregate",
        {"values": {"n": {"op": "sum", "value": 2030}}},
        [{"2030": 1}, {"2030": 2}],
        [{"key": None, "n": 3}],
    ),
    (
        "aggregate",
        '{"values": {"n": {"op": "sum"}}}',
        "0.1 0.2 12345678901234567890123 1e2",
        [{"key": None, "n": Decimal("12345678901234567890223.3")}],
    ),
]


@pytest.mark.parametrize(("kind", "config", "items", "expected"), CASES)
def test_what_a_step_emits(tasks, kind, config, items, expected):
    expected = items[expected] if isinstance(expected, slice) else expected
    assert repr(tasks.through(items, step(kind, config)).items) == repr(expected)


@pytest.mark.parametrize(
    ("kind", "config", "item", "message"),
    [
        ("transform", "$error('no')", A, "no"),
        ("assert", "input.n > 2", A, "the assertion failed"),
        ("assert", '{"condition": input.z, "message": "no z in " & input.k}', A, "no z in x"),
        ("assert", {"condition": "z", "message": "no z"}, A, "no z"),
        ("delay", "input", -1, '"ms" must be a number'),
        ("delay", "input.z", A, '"ms" must be a number'),
        ("log", '{"level": input}', "loud", 'no such "level"'),
        ("sort", "input", A, "the config has other keys"),
        ("sort", '{"by": 1, "descending": input}', "false", '"descending" must be a boolean'),
        ("aggregate", {"values": {"s": {"op": "sum", "value": "k"}}}, A, 'takes numbers, not "x"'),
        ("run_task", '{"task": input}', 5, '"task" must be the name of a task'),
    ],
)
def test_an_items_error_names_the_step_the_item_and_the_cause(tasks, kind, config, item, message):
    stderr = tasks.through([item], step(kind, config, name="s"), expect=1).stderr
    [line] = [line for line in stderr.splitlines() if line.startswith("error")]
    assert 'step "s", item 1: ' in line
    assert message in line
    assert "(tasks/job.yaml:" in line


@pytest.mark.parametrize(
    ("kind", "config", "message"),
    [
        ("limit", "-1", "at least 0"),
        ("sql", {"query": "select nope from input"}, '"nope" not found'),
        ("sql", {"query": "select error('no ' || k) from input"}, "no x"),
    ],
)
def test_a_steps_own_error_is_not_ignored(tasks, kind, config, message):
    outcome = tasks.through([A], step(kind, config, error_handling="ignore"), expect=1)
    assert message in outcome.stderr


@pytest.mark.parametrize(
    ("kind", "config", "field"),
    [
        ("sort", {"by": ["k", "nn"]}, "nn"),
        ("filter", {"condition": "n > 1"}, "n > 1"),
        ("dedupe", {"by": "id"}, "id"),
        ("split", {"value": "list"}, "list"),
        ("aggregate", {"group_by": "k", "values": {"s": {"op": "sum", "value": "N"}}}, "N"),
    ],
)
def test_a_field_that_no_item_has_draws_a_warning(tasks, kind, config, field):
    stderr = tasks.through([{}, A], step(kind, config)).stderr
    assert stderr.count("warning") == stderr.count(f'no item has the field "{field}"') == 1


@pytest.mark.parametrize(
    ("config", "line"),
    [
        (None, 'info: log: {"in":{"a":1},"level":"x"}'),
        ({"message": "hello", "level": "warn"}, "warn: log: hello"),
        ('"a is " & input.`in`.a', "info: log: a is 1"),
        ('{"message": input.`in`, "level": "error"}', 'error: log: {"a":1}'),
        ("input.`in`", 'info: log: {"a":1}'),
        ("input", 'info: log: {"in":{"a":1},"level":"x"}'),
    ],
)
def test_log(tasks, config, line):
    item = {"in": {"a": 1}, "level": "x"}
    outcome = tasks.through([item], step("log", config))
    assert (outcome.items, outcome.stderr.splitlines()[0]) == ([item], line)


def test_a_logged_item_cannot_steer_the_terminal(tasks):
    stderr = tasks.through(["a\x1b[2Jb\0c"], step("log")).stderr
    assert "[2Jb" in stderr
    assert "\x1b" not in stderr


OPS = ["sum", "count", "min", "max", "avg", "first", "last", "collect"]


@pytest.mark.parametrize(
    "config",
    [
        {"group_by": "k", "values": {op: {"op": op, "value": "n"} for op in OPS}},
        '{"group_by": input.k, "values": {'
        + ", ".join(f'"{op}": {{"op": "{op}", "value": input.n}}' for op in OPS)
        + "}}",
    ],
    ids=["map", "expression"],
)
def test_each_op_with_nulls_and_gaps(tasks, config):
    items = [{"k": "z"}, {"k": "x", "n": None}, C, {"n": 1}, A, {"k": "x"}, {"k": None, "n": 5}]
    groups = tasks.through(items, step("aggregate", config)).items
    assert [list(group) for group in groups] == [["key", *OPS]] * 3
    assert [list(group.values()) for group in groups] == [
        ["z", 0, 0, None, None, None, None, None, []],
        ["x", 5, 2, 2, 3, 2.5, None, 2, [None, 3, 2]],
        [None, 6, 2, 1, 5, 3, 1, 5, [1, 5]],
    ]


@pytest.mark.parametrize(
    "config",
    [{"table": "people", "where": {"id": 2}}, "{'table': 'people', 'where': {'id': input.n}}"],
)
def test_lookup_adds_the_matching_row(tasks, config):
    tasks.write("data/people.csv", "id,name\n1,Ada\n2,Bo\n")
    tasks.connectors(files={"type": "csv", "path": "data"})
    slots = {"connectors": {"files": {"type": "csv"}}, "lookup_connector": "files"}
    items = tasks.through([A], step("lookup", config), **slots).items
    assert items == [A | {"people": {"id": 2, "name": "Bo"}}]


def test_limit_stops_its_source(tasks):
    tasks.task(step("limit", 2))
    with tasks.start("--input", "-") as process:
        process.stdin.write(b"1\n2\n")
        assert (process.wait(60), process.stdout.read()) == (0, b"1\n2\n")


def test_long_numbers_keep_their_digits_through_every_step(tasks):
    tasks.write(
        "data/people.csv", "id,name\n12345678901234567890123,Ada\n12345678901234567890124,Bo\n"
    )
    tasks.connectors(files={"type": "csv", "path": "data"})
    tasks.task(step("transform", "arguments.n"), name="echo", arguments={"n": {"type": "number"}})
    finds = '{"connector": "files", "table": "people", "where": {"id": input.id}}'
    outcome = tasks.through(
        LONG,
        step("transform", "$merge([input, {'id': input.id}])", name="first", spool=True),
        step("filter", "input.odd > 1"),
        step("split", batch=2),
        step("dedupe"),
        step("sort", {"by": "id"}),
        step("limit", 1),
        step("assert", "true"),
        step("log"),
        step("delay", 1, concurrency=2),
        step("aggregate", {"group_by": "id", "values": {"all": {"op": "collect"}}}),
        step("split", {"value": "all"}, name="again"),
        step("sql", {"query": "from input"}),
        step("lookup", finds),
        step("run_task", '{"task": "echo", "arguments": {"n": input.rate}}', concurrency=2),
        step("transform", "[steps.lookup.output, input]"),
        connectors={"files": {"type": "csv"}},
    )
    item = parse(LONG)
    assert outcome.items == [[item | {"people": {"id": item["id"], "name": "Ada"}}, item["rate"]]]
    assert LONG in outcome.stderr


@pytest.fixture(scope="module")
def many():
    """Enough that each step spills: the rows as (id, key, cents), and their NDJSON."""
    dice = random.Random(7)
    rows = [(i, dice.randrange(300_000), dice.randrange(-999, 999)) for i in range(300_000)]
    line = '{"id":%d,"key":"%s%d","amount":%de-2}\n'
    return rows, "".join(line % (i, "k" * 40, key, cents) for i, key, cents in rows)


def ids_after(tasks, text, *steps):
    first = step("filter", "true", name="first")
    outcome = tasks.through(text, first, *steps, step("transform", "steps.first.output.id"))
    assert not list((tasks.dir / ".pz").glob("tmp/**/*.*"))
    return list(map(int, outcome.stdout.split()))


def test_a_sort_that_spills_is_stable(tasks, many):
    rows, text = many
    ids = ids_after(tasks, text, step("sort", {"by": "amount", "descending": True}))
    assert ids == [row[0] for row in sorted(rows, key=lambda row: -row[2])]


def test_a_dedupe_that_spills_keeps_the_first_of_each_in_order(tasks, many):
    rows, text = many
    first = {}
    for i, key, _ in rows:
        first.setdefault(key, i)
    assert ids_after(tasks, text, step("dedupe", "input.key")) == list(first.values())


def test_an_aggregate_that_spills(tasks, many):
    rows, text = many
    groups = {}
    for i, key, cents in rows:
        total, ids = groups.get(key, (0, []))
        groups[key] = (total + cents, [*ids, i])
    values = {"sum": {"op": "sum", "value": "amount"}, "ids": {"op": "collect", "value": "id"}}
    folds = step("aggregate", {"group_by": "key", "values": values})
    found = parse(tasks.through(text, folds, output="json").stdout)
    assert [(int(g["key"][40:]), (g["sum"] * 100, g["ids"])) for g in found] == list(groups.items())


COUNT_TO = {"n": {"type": "number", "required": True}}


@pytest.mark.parametrize("concurrency", [1, 4])
def test_run_task_emits_the_others_items_in_order(tasks, concurrency):
    counts = step("split", "[1..arguments.n]")
    tasks.task(counts, step("delay", 1), name="count", arguments=COUNT_TO, output="none")
    outcome = tasks.through(
        ["9", 0, 2, 1],
        step("log"),
        step("run_task", '{"task": "count", "arguments": {"n": input}}', concurrency=concurrency),
        step("transform", "steps.log.output & ':' & input"),
    )
    assert outcome.items == [*(f"9:{i}" for i in range(1, 10)), "2:1", "2:2", "1:1"]


@pytest.mark.parametrize("concurrency", [1, 4])
def test_the_other_tasks_failure_is_the_items(tasks, concurrency):
    tasks.task(step("assert", "arguments.n > 1"), name="check", arguments=COUNT_TO)
    config = '{"task": "check", "arguments": {"n": input}}'
    runs = step("run_task", config, concurrency=concurrency, error_handling="ignore")
    outcome = tasks.through([1, "x", 2], runs)
    assert outcome.items == [{}]
    assert 'item 1 is dropped: task "check": step "assert", item 1' in outcome.stderr
    assert 'item 2 is dropped: Argument "n" must be a number' in outcome.stderr


def test_a_cycle_is_refused_before_the_run_if_it_shows_and_else_in_it(tasks):
    tasks.task(step("run_task", {"task": "tasks/job.yaml"}), name="other")
    assert tasks.through([1], step("run_task", {"task": "other"}), expect=2).codes == ["PZ0808"]
    computed = step("run_task", "'jo' & 'b'", error_handling="ignore")
    assert tasks.through([1], computed, expect=1).codes == ["PZ0808"]


def test_a_mistake_in_the_other_task_shows_before_anything_runs(tasks):
    outcome = tasks.through([1], step("log"), step("run_task", {"task": "jbo"}), expect=2)
    assert "info:" not in outcome.stderr
    assert 'there is no task "jbo"' in outcome.stderr


@pytest.mark.parametrize("count", [2, 5])
def test_limit_ends_the_other_tasks_loop(tasks, count):
    tasks.task(step("split", "[1..5]"), name="poll", loop={"sleep_ms": 3_600_000})
    outcome = tasks.through([0], step("run_task", {"task": "poll"}), step("limit", count))
    assert outcome.items == [1, 2, 3, 4, 5][:count]


@pytest.mark.parametrize(("ms", "keys"), [(0, {"loop": {"sleep_ms": 3_600_000}}), (3_600_000, {})])
def test_items_are_printed_while_the_other_task_waits(tasks, ms, keys):
    tasks.task(step("split", f"[0, 0, {ms}]"), step("delay", "input"), name="other", **keys)
    tasks.task(step("run_task", {"task": "other"}))
    with tasks.start() as process:
        assert [read_line(process.stdout) for _ in range(2)] == [b"0\n"] * 2


def test_run_pipeline_reads_what_the_task_wrote_and_emits_its_summary(tasks, project):
    project.settings(extra="vars: {least: 0}\n")
    rows = "FROM {{ source('raw', 'orders') }} WHERE n >= {{ var('least') }}"
    project.pipeline("big", f"INSERT INTO {{{{ sink('out', 'big') }}}} {rows}")
    project.pipeline("bad", "INSERT INTO {{ sink('out', 'bad') }} SELECT error('boom') AS a")
    tasks.connectors(files={"type": "csv", "path": "data"})
    project.write("data/orders.csv", "k,n\n")
    steps = [
        call("files", "write", '{"resource": "orders", "data": input}', batch=10),
        step("run_pipeline", {"select": "big+", "vars": {"least": 2}}),
    ]
    [summary] = tasks.through([A, B, C], *steps, connectors={"files": {"type": "csv"}}).items
    assert (summary["status"], summary["failed"]) == ("success", 0)
    assert (project.dir / ".pz/runs" / summary["runId"]).is_dir()
    assert project.rows("out/big/*.parquet") == [("x", 2), ("x", 3)]
    outcome = tasks.through([1], step("run_pipeline"), expect=1)
    assert (outcome.codes, "boom" in outcome.stderr) == (["PZ0809"], True)
    assert "project.yml" in tasks.through([1], step("run_pipeline", "'data'"), expect=1).stderr


@pytest.mark.parametrize("kind", ["run_task", "run_pipeline"])
def test_an_outage_in_what_a_step_runs_is_retried_only_if_the_step_says_so(tasks, project, kind):
    db = "db: {connector: sqlite, path: a.db, busy_timeout_seconds: 1, retry: {max_attempts: 1}}"
    project.write("connections.yml", db)
    project.pipeline("one", "INSERT INTO {{ sink('db', 't') }} SELECT 1 AS n")
    inserts = call("db", "insert", {"table": "t", "data": {"n": 1}})
    tasks.task(inserts, name="other", connectors={"db": {"type": "sqlite"}})
    config = {"task": "other"} if kind == "run_task" else None
    with contextlib.closing(sqlite3.connect(tasks.dir / "a.db", isolation_level=None)) as rival:
        rival.execute("CREATE TABLE t (n integer)")
        rival.execute("BEGIN IMMEDIATE")
        failed = tasks.through([1], step(kind, config, error_handling="ignore"), expect=1)
        assert ("locked" in failed.stderr, "retry:" in failed.stderr) == (True, False)
        tasks.task(step(kind, config, retry={"max_attempts": 5, "base_delay": "10ms"}))
        with tasks.start() as process:
            assert b"retry:" in next(line for line in process.stderr if b"locked" in line)
            rival.execute("COMMIT")
            assert (len(process.communicate(timeout=60)[0].split()), process.returncode) == (1, 0)
        assert rival.execute("SELECT n FROM t").fetchall() == [(1,)]


def test_log_has_the_level_debug(tasks):
    outcome = tasks.through([1], step("log", {"message": "here", "level": "debug"}))
    assert outcome.stderr.startswith("debug: log: here\n")


WRAPPINGS = [
    "($c := @; $c)",
    "($c := @; $d := $c; $d)",
    "$merge([@])",
    "[{}, @] ~> $merge()",
    "true ? @ : true",
    "false ? [] : @",
    "job_config.other ?? @",
    "($f := function() { @ }; $f())",
]


@pytest.mark.parametrize("form", WRAPPINGS)
def test_the_one_key_of_a_config_may_be_computed(tasks, form):
    items = [{"on": 1, "l": [1, 1, 2]}, {"on": 0, "l": [3]}, {"l": [4]}, {"on": 1}]
    outcome = tasks.through(
        items,
        step("filter", form.replace("@", '{"condition": input.on}')),
        step("split", form.replace("@", '{"value": input.l}')),
        step("dedupe", form.replace("@", '{"by": input.missing}')),
    )
    assert outcome.items == [1, 1, 2]


@pytest.mark.parametrize(
    ("kind", "config", "items", "expected"),
    [
        ("filter", 'input.{"condition": n > 1}', [A, B], [A]),
        ("filter", "input", [{"condition": ""}], [{"condition": ""}]),
        (
            "split",
            'input.l ? {"value": input.l} : input',
            [{"l": [1]}, {"value": 2}],
            [1, {"value": 2}],
        ),
        ("split", 'input.{"value": $}', [[1], [2, 3]], [{"value": n} for n in (1, 2, 3)]),
        ("split", '$map(input, function($n) { {"value": $n} })', [[1]], [{"value": 1}]),
        ("split", 'input.l ?? {"value": 1, "other": input.missing}', [A], [{"value": 1}]),
        ("dedupe", '{"key": 1, "n": input.n}', [A, B, A], [A, B]),
    ],
)
def test_data_is_told_from_a_config_with_one_key(tasks, kind, config, items, expected):
    assert tasks.through(items, step(kind, config)).items == expected


@pytest.mark.parametrize(
    ("kind", "config", "message"),
    [
        ("filter", '{"conditon": false}', 'filter has no config key "conditon"'),
        ("filter", '{"condition": false, "and": input.none}', 'has no config key "and"'),
        ("split", '{"valeu": [1, 2]}', 'did you mean "value"?'),
        ("split", '{"value": [1, 2], "keep": true}', 'has no config key "keep"'),
        ("dedupe", '{"by": input.n, "keep": "last"}', 'has no config key "keep"'),
        ("sort", '{"descending": true}', 'sort needs the config key "by"'),
        ("sort", '{"by": 1, "desc": input.none}', 'has no config key "desc"'),
        ("aggregate", '{"groupby": input.n}', 'did you mean "group_by"?'),
        ("aggregate", '{"values": {"n": {"op": "count", "vaule": 1}}}', '"n" has no key "vaule"'),
        ("assert", '{"condition": true, "mesage": "no"}', 'did you mean "message"?'),
        ("delay", '{"ms": 0, "seconds": 1}', 'has no config key "seconds"'),
        ("limit", '{"cuont": 1}', 'did you mean "count"?'),
        ("run_task", '{"task": "job", "args": {}}', 'has no config key "args"'),
        ("lookup", '{"table": "t", "requierd": true}', 'did you mean "required"?'),
        ("call_method", '{"method": "read", "where": {}}', 'has no config key "where"'),
    ],
)
def test_a_wrong_key_of_a_computed_config_is_an_error(tasks, kind, config, message):
    outcome = tasks.through([A], step(kind, f"$merge([{config}])"), expect=1)
    assert (outcome.codes, outcome.items) == (["PZ0804"], [])
    assert message in outcome.stderr


def test_a_wrong_key_of_one_computed_value_is_an_error(tasks):
    config = '{"values": {"n": $merge([{"op": "collect", "vaule": 1}])}}'
    assert (
        '"n" has no key "vaule"' in tasks.through([A], step("aggregate", config), expect=1).stderr
    )


@pytest.mark.parametrize(
    "config",
    [
        '($v := @; {"values": $v})',
        '{"values": $merge([job_config.v, @])}',
        '{"values": job_config.v ~> |$|{"given": {"op": "count", "value": $$.input.n}}|}',
    ],
)
def test_the_values_of_an_aggregate_may_be_computed(tasks, config):
    plain = {"n": {"op": "count"}, "all": {"op": "collect"}}
    values = json.dumps(plain)[:-1] + ', "given": {"op": "count", "value": input.n}}'
    tasks.task(step("aggregate", config.replace("@", values)))
    outcome = tasks.run("--job-config", json.dumps({"v": plain}), items=[A, {}])
    assert outcome.items == [{"key": None, "n": 2, "all": [A, {}], "given": 1}]


def test_duckdbs_lists_are_indented_in_an_error(tasks):
    text = tasks.through([1], step("sql", {"query": "select sum([1])"}), expect=1).stderr
    assert ("\\t" in text, "\n    sum(" in text) == (False, True)


TIMES = [
    "2025-02-28",
    "2025-03-01T10:59:59+01:00",
    "2025-03-01T10:00:00Z",
    "2025-03-01T10:00:00.5Z",
    "2025-03-01 10:00:00.55",
    "2025-03-01T10:00:00.550000001Z",
    "2025-03-01T10:00:00.55000001Z",
    "2025-03-01T05:00:01-05:00",
    "2025-03-01T10:59:60Z",
    "2025-03-01T23:00:00Z",
    "2025-03-02",
    "never",
]


@pytest.mark.parametrize("descending", [False, True])
def test_times_sort_by_their_instant(tasks, descending):
    items = [{"t": time} for time in TIMES]
    config = {"by": "t", "descending": descending}
    outcome = tasks.through(items[1::2] + items[::2], step("sort", config))
    assert outcome.items == sorted(items, key=items.index, reverse=descending)


def test_the_least_and_the_greatest_time(tasks):
    values = {op: {"op": op, "value": "t"} for op in ("min", "max")}
    outcome = tasks.through([{"t": t} for t in TIMES[2:5]], step("aggregate", {"values": values}))
    assert outcome.items == [{"key": None, "min": TIMES[2], "max": TIMES[4]}]


def test_two_spellings_of_one_instant_are_two_keys(tasks):
    items = ["2025-03-01T10:00:00Z", "2025-03-01T11:00:00+01:00"]
    assert tasks.through(items * 2, step("dedupe")).items == items


def test_dedupe_passes_items_that_lack_every_field_of_the_key(tasks):
    items = [{"c": 1}, {"c": 2}, {"a": 1}, {"a": 1, "c": 3}]
    assert tasks.through(items, step("dedupe", {"by": ["a", "b"]})).items == items[:3]


def test_a_sort_has_one_direction(tasks):
    sort = step("sort", '{"by": input, "descending": input > 1}')
    assert "differs from that of the first" in tasks.through([1, 2], sort, expect=1).stderr
