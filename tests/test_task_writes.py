"""Groups of writes: their order, their commits, bad rows and outages."""

import random
import signal

import pytest
from deltas import Table
from servers import free_port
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

ITEM = step("transform", "input", "item")
SAME = "steps.item.output"
ANY = step("call_method", "input", "any", description="db", error_handling="ignore")


def checked(shop, *tables):
    for table in tables or ["t"]:
        shop.run(f"CREATE TABLE {table} (id integer PRIMARY KEY CHECK (id > 0))")


def change(method, table, **args):
    args |= {"conflict_columns": ["id"]} if method == "upsert" else {}
    return {"connector": "db", "method": method, "args": {"table": table} | args}


def test_the_writes_of_several_steps_go_in_item_order(shop):
    shop.run("CREATE TABLE t (id integer PRIMARY KEY, v integer)")
    items = [{"id": n % 3, "v": n} for n in range(9)]
    done = shop.through(
        items,
        ITEM,
        delete(where='{"id": input.id}'),
        insert(data=SAME),
        update(data=f'{{"v": {SAME}.v + 10}}', where=f'{{"id": {SAME}.id}}'),
    )
    assert counts(done) == [1] * 9
    assert shop.rows() == [(0, 16), (1, 17), (2, 18)]


@on_four
def test_a_read_sees_the_writes_before_it(shop):
    checked(shop)
    count = query("SELECT count(*) AS n FROM t")
    done = shop.through(with_ids(range(1, 6)), count, insert(data='{"id": input.n + 1}'))
    assert (counts(done), shop.ids()) == ([1] * 5, [1, 2, 3, 4, 5])
    own = call("db", "read", f'{{"table": "t", "where": {SAME}}}')
    assert ids(shop.through(with_ids([7, 8]), ITEM, insert(), own).items) == [7, 8]


@on_two
def test_a_later_write_can_go_by_an_earlier_ones_count(shop):
    shop.run("CREATE TABLE t (id integer, n integer)")
    bump = execute("UPDATE t SET n = n + 1 WHERE id = ?", "[input.id]")
    first = insert(data=f'{{"id": {SAME}.id, "n": 1}}', run_if="input.rows = 0")
    shop.through(with_ids([1, 2, 1, 1, 2, 3]), ITEM, bump, first)
    assert shop.rows() == [(1, 3), (2, 2), (3, 1)]


@on_two
def test_rows_commit_while_the_input_stays_open(shop):
    checked(shop)
    shop.task(insert())
    with shop.tasks.start("--input", "-") as run:
        for n in 1, 2:
            run.stdin.write(b'{"id": %d}\n' % n)
            assert run.stdout.readline() == b'{"rows":1}\n'
            assert shop.ids()[-1] == n
        run.stdin.close()
        assert run.wait() == 0


@on("sqlite")
def test_more_rows_than_one_group_holds(shop):
    checked(shop, "t", "u")
    bad = {0, 32767, 32768, 69999}
    items = with_ids(-n if n in bad else n for n in range(70000))
    steps = ITEM, insert(error_handling="ignore"), insert("u", SAME, "again")
    done = shop.through(items, *steps, step("transform", f"{SAME}.id"))
    assert done.items == shop.ids() == shop.ids("u") == [n for n in range(70000) if n not in bad]


@pytest.mark.parametrize("batch", [{}, {"batch": 4}], ids=["single", "batch"])
def test_ignore_drops_only_the_bad_rows(shop, batch):
    checked(shop)
    numbers = [-1, 2, 3, 3, -5, -6, 7, "x", 9, 10, -11]
    write = insert(error_handling="ignore", **batch)
    done = shop.through(with_ids(numbers), write, flags=KEEP_REJECTS)
    assert shop.ids() == [2, 3, 7, 9, 10]
    assert counts(done) == ([2, 1, 2] if batch else [1] * 5)
    assert [(r["step"], r["position"], r["item"]) for r in shop.rejects()] == [
        ("insert", at, {"id": numbers[at - 1]}) for at in (1, 4, 5, 6, 8, 11)
    ]


@on_two
def test_one_item_that_is_no_row_does_not_take_its_batch(shop):
    checked(shop)
    items = [{"id": 1}, {}, {"id": 3}, 4, {"id": 5}, {"id": -6}]
    shop.through(items, insert(error_handling="ignore", batch=10), flags=KEEP_REJECTS)
    assert shop.ids() == [1, 3, 5]
    assert [(r["position"], r["item"]) for r in shop.rejects()] == [(2, {}), (4, 4), (6, items[5])]


@on_two
def test_a_bad_row_of_a_batch_keeps_its_position_when_others_are_skipped(shop):
    checked(shop)
    write = insert(error_handling="ignore", batch=10, skip_if="input.id = 2")
    shop.through(with_ids([1, 2, 3, -4, 5]), write, flags=KEEP_REJECTS)
    assert shop.ids() == [1, 3, 5]
    assert [(r["position"], r["item"]) for r in shop.rejects()] == [(4, {"id": -4})]


@on_two
def test_a_bad_upsert_does_not_take_an_earlier_one_of_its_key(shop):
    shop.run("CREATE TABLE t (id integer PRIMARY KEY, v integer CHECK (v > 0))")
    items = [{"id": 1, "v": 1}, {"id": 1, "v": -1}, {"id": 2, "v": 2}]
    assert counts(shop.through(items, upsert(error_handling="ignore"))) == [1, 1]
    assert shop.rows() == [(1, 1), (2, 2)]


@pytest.mark.parametrize("bad", [-1, "x"])
def test_a_later_upsert_does_not_hide_a_bad_one_of_its_key(shop, bad):
    shop.run("CREATE TABLE t (id integer PRIMARY KEY, v integer CHECK (v > 0))")
    items = [{"id": id, "v": v} for id, v in [(1, 1), (2, 2), (1, bad), (1, 3)]]
    done = shop.through(items, upsert(error_handling="ignore"), flags=KEEP_REJECTS)
    assert (counts(done), [r["position"] for r in shop.rejects()]) == ([1, 1, 1], [3])
    assert shop.rows() == [(1, 3), (2, 2)]


def test_an_upsert_of_a_row_that_exists_needs_only_what_changes(shop):
    shop.run("CREATE TABLE t (id integer PRIMARY KEY, must integer NOT NULL, v integer)")
    shop.fill("t", [(1, 1, 1), (2, 2, 2)])
    items = [{"id": 1, "v": 5}, {"id": 3, "v": 6}, {"id": 2}]
    shop.through(items, upsert(error_handling="ignore"), flags=KEEP_REJECTS)
    assert shop.rows() == [(1, 1, 5), (2, 2, 2)]
    assert [reject["item"] for reject in shop.rejects()] == [items[1]]


@on("postgres", "duckdb")
def test_the_last_upsert_of_a_key_wins_however_often_and_however_spelled(shop):
    shop.run("CREATE TABLE t (id timestamp PRIMARY KEY, v integer)")
    spellings = ["2030-01-05T00:00:00"] * 2 + ["2030-01-05 00:00:00", "2030-01-05"]
    for times in 1, 30:
        items = [{"id": id, "v": v} for v, id in enumerate(spellings * times)]
        shop.through(items, upsert())
        assert [v for _, v in shop.rows()] == [len(items) - 1]


@on_four
def test_a_dropped_item_makes_no_later_write(shop):
    checked(shop)
    shop.run("CREATE TABLE u (id integer)")
    steps = ITEM, insert(error_handling="ignore"), insert("u", SAME, "child")
    done = shop.through(with_ids([1, -2, 3, 1, 4]), *steps, step("transform", SAME))
    assert ids(done.items) == shop.ids() == shop.ids("u") == [1, 3, 4]


@on_two
def test_a_dropped_item_reaches_no_other_connection_or_file(shop):
    checked(shop)
    args = f'{{"table": "copy", "data": {SAME}}}'
    others = call("side", "insert", args, "side"), call("files", "write", args)
    shop.through(with_ids([1, -2, 3]), ITEM, insert(error_handling="ignore"), *others)
    for slot in "side", "files":
        assert ids(shop.once(call(slot, "read", {"table": "copy"})).items) == [1, 3]


@pytest.mark.parametrize(("policy", "status"), [("fail", 1), ("ignore_rest", 0)])
def test_the_rows_before_a_bad_one_commit_and_none_after_it(shop, policy, status):
    checked(shop, "t", "u")
    steps = ITEM, insert(name="save", error_handling=policy), insert("u", SAME)
    done = shop.through(with_ids([1, 2, 3, 2, 5, -6]), *steps, expect=status)
    assert shop.ids() == shop.ids("u") == [1, 2, 3]
    assert counts(done) == [1] * 3
    (line,) = (line for line in done.stderr.splitlines() if "item " in line and "PZ" in line)
    assert 'step "save", item 4' in line
    assert any(cause in line.lower() for cause in ("unique", "duplicate"))


@on_two
def test_under_fail_an_array_commits_whole_or_not_at_all(shop):
    checked(shop)
    done = shop.through([with_ids([1, 2]), with_ids([3, -4, 5])], insert(), expect=1)
    assert shop.ids() == [1, 2]
    assert "item 2: row 2 of its data" in done.stderr


@on_two
def test_an_error_names_the_row_of_the_source(shop):
    checked(shop)
    shop.file("in", with_ids([1, 9, 9, -4]))
    source = call("files", "read", {"resource": "in"})
    done = shop.once(source, step("filter", "input.id != 9"), insert(), expect=1)
    assert 'step "insert", item 2 (item 4 of "read")' in done.stderr


def family(shop, rule):
    shop.run(
        "CREATE TABLE p (id integer PRIMARY KEY)",
        f"CREATE TABLE c (id integer PRIMARY KEY, p integer REFERENCES p {rule})",
    )


@on("postgres")
def test_a_deferred_constraint_drops_only_its_row(shop):
    family(shop, "DEFERRABLE INITIALLY DEFERRED")
    shop.fill("p", [(1,)])
    items = [{"id": n, "p": 2 if n == 3 else 1} for n in range(1, 6)]
    shop.through(items, insert("c", error_handling="ignore"))
    assert shop.ids("c") == [1, 2, 4, 5]


@on("postgres")
def test_a_cascade_takes_only_what_it_would_in_item_order(shop):
    family(shop, "ON DELETE CASCADE")
    shop.fill("p", [(1,), (2,), (3,), (4,)])
    shop.fill("c", [(1, 2)])
    moved = [
        change("delete", "p", where={"id": 1}),
        change("update", "c", data={"p": 3}, where={"id": 1}),
        change("delete", "p", where={"id": 2}),
    ]
    came_back = [
        change("insert", "c", data={"id": 2, "p": 3}),
        change("delete", "p", where={"id": 4}),
        change("insert", "p", data={"id": 4}),
        change("insert", "c", data={"id": 3, "p": 4}),
    ]
    for items in moved, came_back:
        assert counts(shop.through(items, ANY)) == [1] * len(items)
    assert shop.rows("c") == [(1, 3), (2, 3), (3, 4)]


@on("postgres")
@pytest.mark.parametrize("store", [{}, {"cursor_store": "db"}], ids=["plain", "exactly once"])
def test_a_child_may_follow_its_parent_in_another_item(shop, store):
    family(shop, "")
    rows = [("c", {"id": 1}), ("p", {"id": 1}), ("c", {"id": 2, "p": 1})]
    items = [{"at": 1, "table": table, "data": data} for table, data in rows]
    follow = step("transform", "input", cursor={"field": "at"})
    write = call("db", "insert", '{"table": input.table, "data": input.data}')
    shop.through(items, follow, write, **store)
    assert shop.rows("c") == [(1, None), (2, 1)]


def random_change(draw):
    method = draw.choice(["insert", "insert", "upsert", "upsert", "update", "delete", "read"])
    table, key = draw.choice("tu"), draw.randint(1, 8)
    values = {name: draw.choice([None, *range(1, 9)]) for name in "ab" if draw.random() < 0.7}
    if method == "read":
        return change(method, table, order_by="id")
    if method == "delete":
        return change(method, table, where=draw.choice([{"id": key}, {"a": [key, None]}]))
    if draw.random() < 0.15:
        values["a"] = -1
    if method == "update":
        return change(method, table, data={"b": key} | values, where={"id": draw.randint(1, 8)})
    return change(method, table, data={"id": key} | values)


def model(tables, method, args):
    """Applies a change to tables of rows by their ids, and gives what it emits."""
    rows, data = tables[args["table"]], args.get("data", {})
    if method == "read":
        return [dict(rows[key]) for key in sorted(rows)]
    if "where" in args:
        ((column, wanted),) = args["where"].items()
        wanted = wanted if isinstance(wanted, list) else [wanted]
        keys = [key for key, row in rows.items() if row[column] in wanted]
    else:
        keys = [data["id"]]
    if keys and (data.get("a") == -1 or (method == "insert" and keys[0] in rows)):
        return []
    for key in keys:
        rows[key] = rows.get(key, {"id": key, "a": None, "b": 7}) | data
        if method == "delete":
            del rows[key]
    return [{"rows": len(keys)}]


@on("sqlite", "postgres", "duckdb")
@pytest.mark.parametrize("seed", range(2))
def test_random_changes_do_what_they_would_one_by_one(shop, seed):
    draw = random.Random(f"{shop.kind} {seed}")
    tables = {"t": {}, "u": {}}
    for name in tables:
        shop.run(f"CREATE TABLE {name} (id int PRIMARY KEY, a int CHECK (a > 0), b int DEFAULT 7)")
    items = []
    for _ in range(80):
        items.append(random_change(draw))
        if items[-1]["method"] == "upsert" and items[-1]["args"]["data"].get("a") == -1:
            items.append(change("read", "t", order_by="id"))  # or a later one may replace it
    items += [change("read", name, order_by="id") for name in tables]
    expected = [out for item in items for out in model(tables, item["method"], item["args"])]
    assert shop.through(items, ANY).items == expected


SERVERS = on("postgres", "mysql")
POLICIES = pytest.mark.parametrize("policy", ["fail", "ignore", "ignore_rest"])


def behind_proxy(shop, proxy_to):
    checked(shop)
    proxy = proxy_to(shop.database)
    shop.connect(through=proxy)
    return proxy


@SERVERS
@pytest.mark.parametrize("marker", [b"BEGIN|START TRANSACTION", b"cut here"])
def test_a_group_that_is_cut_is_written_again_once(shop, proxy_to, marker):
    proxy = behind_proxy(shop, proxy_to)
    proxy.cut_on(marker.split(b"|")[-(shop.kind == "mysql")])
    steps = insert(), execute("UPDATE t SET id = id WHERE id = 0 /* cut here */")
    done = shop.through(with_ids([1, 2, 3]), *steps)
    assert (proxy.cuts, len(done.items), shop.ids()) == (1, 3, [1, 2, 3])
    assert done.stderr.count("retry:") == 1


@SERVERS
def test_after_a_commit_with_no_answer_only_what_is_safe_is_repeated(shop, proxy_to):
    proxy = behind_proxy(shop, proxy_to)
    proxy.cut_on(b"COMMIT\0" if shop.kind == "postgres" else b"\3COMMIT", forward=True, times=2)
    done = shop.through(with_ids([1, 2]), insert(error_handling="ignore"), expect=1)
    assert "may have arrived" in done.stderr
    assert counts(shop.through(with_ids([3]), upsert())) == [1]
    assert (proxy.cuts, shop.ids()) == (2, [1, 2, 3])


@on("postgres")
@POLICIES
def test_an_outage_fails_the_run_under_any_policy(shop, proxy_to, policy):
    proxy = behind_proxy(shop, proxy_to)
    keys = {"error_handling": policy, "retry": {"max_attempts": 2}}
    lookup = step("lookup", '{"connector": "db", "table": "t", "where": input}', **keys)
    for acting in insert(**keys), read(keys=keys), lookup:
        proxy.cut_on(b"BEGIN", times=2)
        done = shop.through(with_ids([1, 2]), acting, flags=KEEP_REJECTS, expect=1)
        assert done.stderr.count("retry:") == 1
        assert (done.items, shop.rejects(), shop.ids()) == ([], [], [])


@SERVERS
@pytest.mark.parametrize("fault", ["port", "password", "database"])
def test_a_server_that_takes_no_connection_is_no_items_fault(shop, fault):
    shop.connect(**{fault: free_port() if fault == "port" else "wrong"})
    for acting in insert(error_handling="ignore"), query("SELECT 1", error_handling="ignore"):
        shop.through(with_ids([1, 2]), acting, flags=KEEP_REJECTS, expect=1)
        assert shop.rejects() == []


@on("postgres")
@pytest.mark.parametrize("then", [(), (insert("u"),)], ids=["streamed", "set aside"])
def test_a_read_that_is_cut_gives_no_row_twice(shop, proxy_to, then):
    proxy = behind_proxy(shop, proxy_to)
    shop.run("INSERT INTO t SELECT generate_series(1, 40000)")
    proxy.cut_after(300_000, "server")
    done = shop.once(read(), *then, expect=None)
    got = shop.ids("u") if then else ids(done.items)
    assert got == list(range(1, (40000 if done.status == 0 else len(got)) + 1))
    assert (proxy.cuts, done.status == 0 or not then) == (1, True)


@on("sqlite")
def test_a_locked_file_is_an_outage(shop):
    checked(shop)
    shop.connect(busy_timeout_seconds=1, retry={"max_attempts": 1})
    with shop.database.open() as rival:
        rival.execute("BEGIN IMMEDIATE")
        done = shop.through(with_ids([1]), insert(error_handling="ignore"), expect=1)
    assert "locked" in done.stderr


@on_two
def test_ctrl_c_commits_what_has_been_taken(shop):
    checked(shop)
    shop.task(step("log", '"taken"'), insert())
    with shop.tasks.start("--input", "-") as run:
        run.stdin.write(b'{"id": 1}\n')
        assert b"taken" in run.stderr.readline()
        run.send_signal(signal.SIGINT)
        assert run.wait() == 3
        assert len(run.stdout.readlines()) == len(shop.ids())


@on_two
def test_ctrl_c_in_a_stream_reports_each_row_that_it_commits(shop):
    checked(shop)
    numbers = step("split", "[1..1000000]")
    shop.task(numbers, step("transform", '{"id": input}'), insert())
    with shop.tasks.start() as run:
        assert run.stdout.readline()
        run.send_signal(signal.SIGINT)
        reported = 1 + len(run.stdout.readlines())
        assert run.wait() == 3
    assert reported == len(shop.ids())


def on_lake(tasks, items, *steps, **keys):
    tasks.connectors(db={"type": "deltalake", "root": "lake"})
    return tasks.through(items, *steps, connectors={"db": {"type": "deltalake"}}, **keys)


def test_each_method_of_delta_lake(tasks):
    asked = [
        (change("delete", "t", where={"id": 1}), 0),
        (
            change("insert", "t", data=[{"id": n, "v": "it's", "n": 2**53 + n} for n in (1, 2, 3)]),
            3,
        ),
        (change("upsert", "t", data=[{"id": 2, "v": "b"}, {"id": 4, "v": "d"}]), 2),
        (change("insert", "t", data={"id": 5, "v": "d"}), 1),
        (change("delete", "t", where={"v": "d", "id": [3, 5]}), 1),
        (change("delete", "t", where={"id": 1.5}), 0),
    ]
    assert counts(on_lake(tasks, [c for c, _ in asked], ANY)) == [rows for _, rows in asked]
    rows = [(1, "it's", 2**53 + 1), (2, "b", 2**53 + 2), (3, "it's", 2**53 + 3), (4, "d", None)]
    assert Table(tasks.dir / "lake/t").peer_rows() == rows
    newest = read(where={"v": "it's"}, order_by="id desc", limit=1, columns=["n"])
    assert on_lake(tasks, None, newest).items == [{"n": 2**53 + 3}]


@pytest.mark.parametrize(("policy", "kept"), [("ignore", [2, 4]), ("ignore_rest", [2])])
def test_delta_lake_drops_a_bad_row_and_repeats_no_other(tasks, policy, kept):
    on_lake(tasks, with_ids([1]), insert("t"))
    steps = ITEM, insert("log"), insert("t", SAME, "save", error_handling=policy)
    assert len(on_lake(tasks, with_ids([2, 2.5, 4]), *steps).items) == len(kept)
    assert Table(tasks.dir / "lake/t").peer_rows() == [(n,) for n in (1, *kept)]
    logged = Table(tasks.dir / "lake/log").peer_rows()
    assert len(logged) == len(set(logged))


@on("sqlite")
@pytest.mark.parametrize(
    "option", [{"duplicates": "fail"}, {"order_by": "id"}, {"delivery": "exactly_once"}]
)
def test_a_write_refuses_the_options_of_projects(shop, option):
    checked(shop)
    given, [name] = change("upsert", "t", data={"id": 1}, **option), option
    assert f'no argument "{name}"' in shop.once(step("call_method", given), expect=2).stderr
    computed = step("call_method", "input", description="db")
    assert f'"{name}" is for projects' in shop.through([given], computed, expect=1).stderr
    assert shop.rows("t", "id") == []


@on_two
def test_an_operator_in_where_is_refused(shop):
    checked(shop)
    shop.fill("t", [(1,)])
    for write in (delete(), update(data='{"id": 2}', where="input")):
        outcome = shop.through([{"id": {"gt": 0}}], write, expect=1)
        assert '"where" cannot compare "id"' in outcome.stderr
