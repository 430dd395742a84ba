"""Cursors: each run takes what is new, and none passes an item that has not finished."""

import json
import resource

import pytest
from task_databases import ids, insert, on, on_four, on_two, query, read, upsert, with_ids
from tasks import call, step

STORES = pytest.mark.parametrize("store", [{}, {"cursor_store": "db"}], ids=["state", "table"])


def following(field="n", args=None, **cursor):
    return read(keys={"cursor": {"field": field} | cursor}, **args or {})


def source(shop, values, kind="integer"):
    shop.run(f"CREATE TABLE t (id integer, n {kind})")
    add(shop, values, 1)


def add(shop, values, first):
    shop.fill("t", list(enumerate(values, first)))


def again(shop, *flags, **options):
    return ids(shop.tasks.run(*flags, **options).items)


def failing_at(number, **keys):
    return step("assert", f"input.id != {number}", **keys)


@STORES
def test_each_run_takes_what_is_new(shop, store):
    source(shop, [5, 20, 10, 20])
    shop.task(following(initial=5), **store)
    assert again(shop) == [2, 3, 4]
    assert again(shop) == []
    add(shop, [20, 21], 5)
    assert again(shop) == [6]
    assert again(shop, "--full-refresh") == [2, 3, 4, 5, 6]
    assert again(shop) == []
    if store:
        assert shop.rows("_pz_cursors", "task, step, value") == [("job", "read", "21")]
        assert not (shop.tasks.dir / ".pz/state/cursors.json").exists()


@on_two
@STORES
def test_a_full_refresh_may_move_the_cursor_back(shop, store):
    source(shop, [1, 99])
    shop.once(following(), **store)
    shop.run("DELETE FROM t WHERE n = 99")
    assert again(shop, "--full-refresh") == [1]
    add(shop, [2], 3)
    assert again(shop) == [3]


@on_two
@STORES
def test_a_full_refresh_that_finds_nothing_still_starts_afresh(shop, store):
    source(shop, [99])
    shop.once(following(), **store)
    shop.run("DELETE FROM t")
    assert again(shop, "--full-refresh") == []
    add(shop, [1], 2)
    assert again(shop) == [2]


LONG = 2**53
GROWING = {
    "bigint": [LONG, LONG + 1, LONG + 2],
    "decimal(12,2)": [-0.5, 9.99, 10],
    "double precision": [0.1, 0.30000000000000004, 1e300],
    "date": ["2030-01-09", "2030-01-10", "2031-01-01"],
    "<stamp>": ["2030-01-01 00:00:00", "2030-01-01 00:00:00.000001", "2030-01-01 00:00:00.5"],
    "<instant>": ["2030-01-01 00:00:00", "2030-01-01 00:00:00.25", "2030-01-01 00:00:01"],
    "<text>": ["B", "a", "é"],
}


@on_two
@pytest.mark.parametrize("kind", GROWING)
def test_a_cursor_of_each_type_tells_neighbours_apart(shop, kind):
    first, *later = GROWING[kind]
    source(shop, [first], kind)
    assert ids(shop.once(following()).items) == [1]
    for number, value in enumerate(later, 2):
        add(shop, [value], number)
        assert again(shop) == [number]


# Each is in order, and its bytes are not.
TEXTS = {
    "zones": (
        None,
        ["2030-01-01T10:00:00+05:00", "2030-01-01 09:00:00Z", "2030-01-01T08:00:00-05:00"],
    ),
    "nanoseconds": (None, [f"2030-01-01T00:00:00.123456{end}Z" for end in ("", "7", "78")]),
    "numbers": (0, ["9", "10", "100"]),
}


@on_two
@pytest.mark.parametrize("texts", TEXTS)
@pytest.mark.parametrize("args", [{}, {"limit": 1}], ids=["whole", "paged"])
def test_texts_that_are_times_or_numbers_go_by_their_value(shop, texts, args):
    initial, values = TEXTS[texts]
    source(shop, values[:2], "<text>")
    shop.task(following(args=args, initial=initial))
    assert sorted(again(shop) + again(shop)) == [1, 2]
    add(shop, values[2:], 3)
    assert again(shop) == [3]


@on_four
def test_a_date_starts_a_cursor_of_times(shop):
    source(shop, ["2029-12-31 23:00:00", "2030-01-01 00:00:00", "2030-01-01 00:00:01"], "<stamp>")
    assert ids(shop.once(following(initial="2030-01-01")).items) == [3]


@on_two
def test_a_query_uses_the_cursor_itself(shop):
    source(shop, [1, 2, 3])
    sql = "SELECT * FROM t WHERE n > ? ORDER BY n LIMIT 2"
    shop.task(query(sql, "[$cursor]", cursor={"field": "n", "initial": 0}))
    assert [again(shop) for _ in range(3)] == [[1, 2], [3], []]


def test_a_run_may_hold_more_cursors_than_its_soft_limit_of_open_files(tasks):
    one = step("transform", "arguments", cursor={"field": "n"})
    tasks.task(one, name="one", arguments={"n": {"type": "number"}})
    runs = step("run_task", '{"task": "one", "arguments": {"n": input}}')
    tasks.task(step("split", "[1..70]"), runs)
    few = (64, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    with tasks.start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, few)) as process:
        assert (len(process.communicate(timeout=60)[0].split()), process.returncode) == (70, 0)


def test_later_steps_see_the_cursor(tasks):
    source = step("split", '[{"n": 1}, {"n": 2}]', cursor={"field": "n", "initial": 1}, spool=True)
    tasks.task(source, step("filter", "input.n > $cursor"))
    assert [tasks.run().items for _ in range(2)] == [[{"n": 2}], []]


@on("sqlite")
def test_a_cursor_belongs_to_its_task_step_connection_and_key(shop):
    source(shop, [1, 2])
    taking = {"arguments": {name: {"type": "number", "default": 0} for name in "ab"}}
    shop.task(following(initial="arguments.b"), **taking)
    given = [{}, {"a": 0}, {"a": 1}, {"b": 1}, {"a": "1"}]
    assert [again(shop, arguments=a) for a in given] == [[1, 2], [], [1, 2], [2], []]
    shop.task(following(key="arguments.a"), **taking)
    assert [again(shop, arguments=a) for a in given[:4]] == [[1, 2], [], [1, 2], []]
    shop.tasks.connectors(shop.database.block() + shop.database.block("twin"))
    assert again(shop, "--connector", "db=twin") == [1, 2]
    shop.task(following(key="arguments.a") | {"name": "renamed"}, **taking)
    assert again(shop) == [1, 2]
    shop.task(following(key="arguments.a"), name="other", **taking)
    assert again(shop, name="other") == [1, 2]


@on_two
def test_nulls_come_once_with_a_warning(shop):
    source(shop, [None, 1])
    done = shop.once(following())
    assert ids(done.items) == [1, 2]
    assert 'null "n"' in done.stderr
    assert again(shop) == []


@on_two
@pytest.mark.parametrize(
    ("values", "pages"),
    [
        ([3, 1, 2, 2, 4, 5], [[2, 3, 4], [1, 5], [6], []]),
        ([1, None, 2, 3], [[1, 3, 2], [4], []]),
        ([None, 1, None], [[2, 1, 3], []]),
    ],
    ids=["ties", "a null", "mostly nulls"],
)
def test_a_read_with_a_limit_takes_a_page_each_run(shop, values, pages):
    source(shop, values)
    shop.task(following(args={"limit": 2}))
    assert [again(shop) for _ in pages] == pages


@on("sqlite")
def test_a_limit_in_another_order_leaves_the_cursor(shop):
    source(shop, [1, 2, 3])
    shop.task(following(args={"limit": 2, "order_by": "n desc"}))
    assert again(shop) == again(shop) == [3, 2]


@on_two
@STORES
@pytest.mark.parametrize(
    ("stop", "status"),
    [
        (step("limit", "3"), 0),
        (failing_at(4), 1),
        (failing_at(4, error_handling="ignore_rest"), 0),
    ],
    ids=["limit", "fail", "ignore_rest"],
)
@pytest.mark.parametrize("ordered", [False, True])
def test_a_read_that_is_cut_short_passes_no_item(shop, store, stop, status, ordered):
    source(shop, [1, 2, 3, 3, 4])
    reader = following(ordered=ordered)
    assert ids(shop.once(reader, stop, expect=status, **store).items) == [1, 2, 3]
    assert ids(shop.once(reader, **store).items) == ([3, 4, 5] if ordered else [1, 2, 3, 4, 5])


@on("sqlite")
def test_a_dropped_item_counts_as_finished(shop):
    source(shop, [1, 2])
    assert ids(shop.once(following(), failing_at(2, error_handling="ignore")).items) == [1]
    assert ids(shop.once(following()).items) == []


@on("sqlite")
@STORES
def test_items_out_of_order_put_the_cursor_back(shop, store):
    source(shop, [5, 6, 7, 1, 2])
    reader = following(args={"order_by": "id"}, ordered=True)
    done = shop.once(reader, step("delay", "150"), failing_at(5), expect=1, **store)
    assert 'not in the order of "n"' in done.stderr
    assert ids(shop.once(reader, **store).items) == [1, 2, 3, 4, 5]
    assert again(shop) == []


WAYS = {
    "batch": [step("split", batch=3)],
    "spool": [step("transform", "input", spool=True)],
    "sort": [step("sort", {"by": "id", "descending": True})],
    "aggregate": [
        step("aggregate", {"group_by": "id", "values": {"c": {"op": "count"}}}),
        step("transform", '{"id": input.key}'),
    ],
    "sql": [step("sql", {"query": "FROM input ORDER BY id DESC"})],
    "concurrency": [step("delay", "10 - input.id", concurrency=4)],
    "file": [
        call("files", "write", '{"resource": "o", "data": input, "strategy": "append"}'),
        step("transform", "steps.read.output"),
    ],
    "run_task": [step("run_task", '{"task": "echo", "arguments": {"id": input.id}}')],
}


@on("sqlite")
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("where", ["before", "after", "write"])
def test_a_cursor_waits_for_its_items_in_every_kind_of_step(shop, way, where):
    source(shop, range(1, 9))
    shop.run("CREATE TABLE u (id integer PRIMARY KEY, CHECK (id <> 5))")
    shop.task(step("transform", "arguments"), name="echo", arguments={"id": {"type": "number"}})
    reader, save = following(ordered=True), upsert("u", '{"id": input.id}')
    before, after = ([failing_at(5)] if where == place else [] for place in ("before", "after"))
    shop.once(reader, *before, *WAYS[way], *after, save, expect=1)
    saved = shop.ids("u")
    shop.run("DELETE FROM u; ALTER TABLE u RENAME TO old")
    shop.once(reader, *WAYS[way], save)
    assert {*saved, *shop.ids("u")} == set(range(1, 9))
    assert shop.tasks.run().items == []


@on("sqlite")
def test_a_file_that_is_not_written_leaves_the_cursor(shop):
    source(shop, [1, 2, 3])
    steps = following(ordered=True), call("files", "write", '{"resource": "o", "data": input}')
    shop.once(steps[0], failing_at(3), steps[1], expect=1)
    shop.once(*steps)
    assert ids(shop.once(call("files", "read", {"resource": "o"})).items) == [1, 2, 3]


@on("sqlite")
@STORES
@pytest.mark.parametrize("concurrency", [1, 3])
def test_the_cursor_of_a_task_that_is_run_waits_for_the_caller(shop, store, concurrency):
    source(shop, [1, 2, 3])
    shop.task(following(), name="feed", **store)
    feed = step("run_task", {"task": "feed"}, concurrency=concurrency)
    assert ids(shop.once(feed, failing_at(3), expect=1).items) == [1, 2]
    assert ids(shop.once(feed, step("limit", "1")).items) == [1]
    assert ids(shop.once(feed).items) == [1, 2, 3]
    assert again(shop) == again(shop, name="feed") == []


@on("sqlite")
def test_each_read_of_a_pass_starts_from_the_same_value(shop):
    source(shop, [5, 1, 3])
    each = call("db", "read", '{"table": "t", "where": input}', cursor={"field": "n"})
    assert ids(shop.through(with_ids([1, 2, 3]), each).items) == [1, 2, 3]
    assert again(shop, items=with_ids([1, 2, 3])) == []


@on("sqlite")
def test_a_read_that_is_dropped_holds_the_cursor(shop):
    source(shop, [1, 2])
    each = call("db", "read", "input", cursor={"field": "n"}, error_handling="ignore")
    items = [{"table": "missing"}, {"table": "t"}]
    assert ids(shop.through(items, each).items) == again(shop, items=items) == [1, 2]


@on("sqlite")
def test_a_file_is_followed_too(shop):
    shop.task(call("files", "read", {"resource": "in"}, cursor={"field": "meta.n"}))
    for count, new in (2, [0, 1]), (2, []), (3, [2]):
        shop.file("in", [{"id": n, "meta": {"n": n}} for n in range(count)])
        assert again(shop) == new


@on("sqlite")
@pytest.mark.parametrize(
    ("cursor", "words"),
    [({"field": "nn"}, 'did you mean "n"'), ({"initial": "abc"}, "has no order")],
)
def test_a_field_that_cannot_be_followed_fails_under_any_policy(shop, cursor, words):
    source(shop, [1])
    done = shop.once(following(**cursor) | {"error_handling": "ignore"}, expect=1)
    assert (done.codes, words in done.stderr) == (["PZ0807"], True)


@on("sqlite")
@STORES
def test_one_run_at_a_time_holds_a_cursor(shop, store):
    source(shop, [1])
    shop.task(following(), **store)
    with shop.tasks.start("--input", "-") as first:
        first.stdin.write(b"{}\n")
        assert json.loads(first.stdout.readline())["id"] == 1
        second = shop.tasks.run(expect=1)
        assert (second.codes, second.items) == (["PZ0520"], [])
        first.stdin.close()
        assert first.wait() == 0
    assert again(shop) == []


@on_two
@pytest.mark.parametrize("damage", ["value = '{'", "value = '[1]'", "value = NULL", "version = 2"])
def test_a_damaged_row_is_an_error_that_a_full_refresh_mends(shop, damage):
    source(shop, [1])
    shop.once(following(), cursor_store="db")
    shop.run(f"UPDATE _pz_cursors SET {damage}")
    done = shop.tasks.run(expect=1)
    assert done.items == []
    assert "the stored cursor" in done.stderr
    assert again(shop, "--full-refresh") == [1]
    assert again(shop) == []


@on("sqlite")
def test_a_damaged_file_is_an_error(shop):
    source(shop, [1])
    shop.once(following())
    path = shop.tasks.dir / ".pz/state/cursors.json"
    path.write_bytes(path.read_bytes()[:-20])
    done = shop.tasks.run(expect=1)
    assert done.items == []
    assert "cursors.json" in done.stderr


@on_two
def test_writes_elsewhere_draw_a_warning_about_exactly_once(shop):
    source(shop, [1])
    other = call("side", "insert", '{"table": "u", "data": steps.read.output}', "other")
    done = shop.once(following(), insert("u"), other, cursor_store="db")
    assert "a crash may repeat some" in done.stderr
    assert shop.tasks.run().items == []


def test_delta_lake_can_keep_the_cursors(tasks):
    tasks.write("data/users.csv", "id\n1\n2\n3\n")
    tasks.connectors(
        files={"type": "csv", "path": "data"}, lake={"type": "deltalake", "root": "lake"}
    )
    tasks.task(
        call("files", "read", {"resource": "users"}, cursor={"field": "id"}),
        connectors={"files": {"type": "csv"}, "lake": {"type": "deltalake"}},
        cursor_store="lake",
    )
    assert [len(tasks.run().items) for _ in range(2)] == [3, 0]
    assert (tasks.dir / "lake/_pz_cursors").is_dir()


@on("duckdb")
@pytest.mark.parametrize("initial", ["March 1, 2025", "31/12/2024", "20250101", "2025-31-01"])
def test_a_start_that_is_no_iso_time_does_not_hide_the_rows(shop, initial):
    source(shop, ["2025-03-02"], "date")
    assert "as in 2025-03-01" in shop.once(following(initial=initial), expect=1).stderr
    assert ids(shop.once(following(initial="2025-03")).items) == [1]


@on("duckdb")
@pytest.mark.parametrize("initial", ["2025-03-01T12", "2025-03-01 12"])
def test_a_start_may_be_the_start_of_a_time(shop, initial):
    source(shop, [f"2025-03-01T{hour}:00:00Z" for hour in (11, 12, 15)], "varchar")
    assert ids(shop.once(following(initial=initial)).items) == [2, 3]
