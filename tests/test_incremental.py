"""Which rows an incremental read takes, and where its watermark goes."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from harness import pz, query
from increments import ACCEPT, ONCE, add, declare, landed, load, read_count, stored, watermark

W = "{{ watermark('raw', 't') }}"


def by_sql(project, where, contract="id: 'bigint', c: 'bigint'", how=ONCE):
    columns = f", columns: {{{contract}}}" if contract else ""
    source = f"{{{{ source('raw', 't', path: 't/*.csv'{columns}) }}}}"
    load(project, sql=f"SELECT * FROM {source} WHERE {where}", how=how)


def start(project, *rows, how=ONCE, **settings):
    declare(project, **settings)
    load(project, how=how)
    add(project, *rows)


def numbered(*values):
    return [(value, value) for value in values]


@pytest.mark.parametrize("declared", [True, False])
@pytest.mark.parametrize(
    ("kind", "first", "second", "name", "text"),
    [
        ("int", -5, -4, "int", "-4"),
        ("bigint", 2**63 - 2, 2**63 - 1, "bigint", str(2**63 - 1)),
        ("'decimal(38,2)'", "9" * 35 + ".10", "9" * 35 + ".20", "decimal", "9" * 35 + ".20"),
        ("date", "0987-03-01", "1969-12-31", "date", "1969-12-31"),
        (
            "timestamp",
            "1969-12-31 23:59:59.25",
            "1969-12-31 23:59:59.5",
            "timestamp",
            "1969-12-31T23:59:59.500000",
        ),
    ],
)
def test_each_run_takes_what_is_new(project, declared, kind, first, second, name, text):
    start(project, (1, first), contract=f"id: bigint, c: {kind}" if declared else None)
    project.run()
    project.run()
    assert read_count(project) == 0
    add(project, (2, second))
    project.run()
    assert (read_count(project), landed(project)) == (1, [1, 2])
    entry = {"cursor": "c", "type": name if declared or name != "int" else "bigint", "value": text}
    assert project.nodes()["src_raw__t"]["watermark"] == entry
    assert stored(project, "watermarks", "watermarks") == {
        "raw.t": entry | {"runId": project.last_run_dir.name}
    }


def test_idle_runs_leave_no_files_and_do_not_touch_state(both_ways):
    start(both_ways, (1, 1))
    both_ways.run()
    before = (both_ways.dir / ".pz/state/watermarks.json").stat()
    both_ways.run()
    assert len(list(both_ways.dir.glob("out/t/*"))) == 1
    assert (both_ways.dir / ".pz/state/watermarks.json").stat().st_ino == before.st_ino


def test_h10_ties(project):
    by_sql(project, f"c >= {W}", "id: 'bigint', c: 'date'", ACCEPT)
    add(project, (1, "2025-03-01"), (2, "2025-03-01"))
    project.run()
    add(project, (3, "2025-03-01"))
    project.run()
    assert landed(project) == [1, 1, 2, 2, 3]


def test_h10_ties_land_once_when_the_query_leaves_out_what_the_target_has(project):
    project.write("out/t/empty.csv", "id,c\n")
    target = "{{ source('out', 'seen', path: 't/*.csv', columns: {id: 'bigint'}) }}"
    where = f"c >= {W} AND id NOT IN (FROM {target})"
    by_sql(project, where, "id: 'bigint', c: 'date'", f"{ACCEPT}, format: 'csv'")
    add(project, (1, "2025-03-01"), (2, "2025-03-01"))
    project.run()
    add(project, (3, "2025-03-01"))
    project.run()
    assert sorted(int(row[0]) for row in project.rows("out/t/t-*.csv")) == [1, 2, 3]


def test_h10_a_strict_bound_skips_a_late_tie_and_says_so(project):
    start(project, (1, "2025-03-01"), contract="id: bigint, c: date")
    assert "PZ0733" in project.run().stderr
    add(project, (3, "2025-03-01"))
    project.run()
    assert landed(project) == [1]


@pytest.mark.parametrize("in_sql", [False, True])
def test_h11_null_cursors(project, in_sql):
    start(project, (1, "2025-03-01"), (2, None), contract="id: bigint, c: date")
    if in_sql:
        declare(project, entity="unused")
        by_sql(project, f"c > {W}", "id: 'bigint', c: 'date'")
    assert "PZ0732" in project.run().stdout
    assert (landed(project), watermark(project)) == ([1, 2], "2025-03-01")
    add(project, (3, None))
    assert "NULL in 2 rows" in project.run().stdout
    assert (read_count(project), landed(project), watermark(project)) == (0, [1, 2], "2025-03-01")


@pytest.mark.parametrize("contract", ["id: bigint, c: bigint", None])
def test_h11_a_batch_of_only_nulls_lands_once_and_sets_no_watermark(project, contract):
    start(project, (1, None), contract=contract)
    project.run()
    project.run()
    assert (landed(project), watermark(project)) == ([1], None)
    add(project, (2, 7))
    project.run()
    assert (landed(project), watermark(project)) == ([1, 2], "7")


def test_h12_microseconds(project):
    start(project, (1, "2025-03-01 08:00:00.700400"), contract="id: bigint, c: timestamp")
    counts = []
    for run in range(3):
        if run == 2:
            add(project, (2, "2025-03-01 08:00:00.700900"))
        project.run()
        counts.append(read_count(project))
    assert (counts, watermark(project)) == ([1, 0, 1], "2025-03-01T08:00:00.700900")


@pytest.mark.parametrize("in_sql", [False, True])
def test_h12_nanoseconds(project, in_sql):
    declare(project, None, path="t/*.parquet", entity="unused" if in_sql else "t")
    source = "{{ source('raw', 't', path: 't/*.parquet') }}"
    load(project, **({"sql": f"FROM {source} WHERE c > {W}"} if in_sql else {}))
    (project.dir / "data/t").mkdir(parents=True)
    for key, fraction in enumerate(["000001", "000001400", "000001401", "000001900"]):
        value = f"'2025-03-01 08:00:00.{fraction}'::TIMESTAMP_NS"
        query(f"COPY (SELECT {key} AS id, {value} AS c) TO '{project.dir}/data/t/{key}.parquet'")
        project.run()
        project.run()
        assert landed(project) == list(range(key + 1))
    assert watermark(project) == "2025-03-01T08:00:00.000001900"


@pytest.mark.parametrize(
    ("kind", "first", "second", "text"),
    [
        ("timestamp", "2025-03-01 09:00:00", "2025-03-01 09:01:00", "2025-03-01T09:01:00.000000"),
        (
            "timestamptz",
            "2025-03-01 09:00:00+09",
            "2025-02-28 17:01:00-07",
            "2025-03-01T00:01:00.000000",
        ),
    ],
)
def test_h13_time_zones(project, kind, first, second, text):
    start(project, (1, first), contract=f"id: bigint, c: {kind}")
    project.run(env={"TZ": "Asia/Tokyo"})
    add(project, (2, second))
    project.run(env={"TZ": "America/Denver"})
    assert (read_count(project), landed(project), watermark(project)) == (1, [1, 2], text)


@pytest.mark.parametrize("in_sql", [False, True])
def test_h14_a_margin_finds_a_late_row_and_the_watermark_stays(project, in_sql):
    contract = "id: 'bigint', c: 'timestamp'"
    start(project, (2, "2025-03-01 09:05:00"), how=ACCEPT, contract=contract, lookback="10m")
    if in_sql:
        declare(project, entity="unused")
        by_sql(project, f"c > {W} - interval 10 minute", contract, ACCEPT)
    project.run()
    (project.dir / "data/t/0000.csv").unlink()
    add(project, (0, "2025-03-01 08:54:00"), (1, "2025-03-01 09:00:00"))
    project.run()
    assert (read_count(project), landed(project)) == (1, [1, 2])
    assert watermark(project) == "2025-03-01T09:05:00.000000"


@pytest.mark.parametrize("contract", ["id: bigint, c: bigint", None])
def test_initial_needs_no_window_and_takes_its_own_value(project, contract):
    start(project, *numbered(4, 5, 6), contract=contract, initial=5)
    project.run()
    project.run()
    assert landed(project) == [5, 6]


def test_windows_put_each_row_in_one_slice(project):
    start(project, *numbered(-1, 0, 10, 11, 20, 55, 60, 61), initial=0, max_window=10, until=60)
    steps = []
    for _ in range(7):
        text = project.run().stdout
        node = project.nodes()["src_raw__t"]
        steps.append((node["rows"], watermark(project), node["caughtUp"]))
    assert steps == [
        (2, "10", False),
        (2, "20", False),
        (0, "30", False),
        (0, "40", False),
        (0, "50", False),
        (2, "60", True),
        (0, "60", True),
    ]
    assert landed(project) == [0, 10, 11, 20, 55, 60]
    assert "note: raw.t is caught up" in text


def test_an_endless_window_skips_gaps_but_never_runs_ahead_of_the_rows(project):
    start(project, *numbered(1, 25), initial=0, max_window=10)
    for _ in range(6):
        project.run()
    assert "caughtUp" not in project.nodes()["src_raw__t"]
    add(project, (26, 26))
    project.run()
    assert landed(project) == [1, 25, 26]


@pytest.mark.parametrize("until", [{}, {"until": "now"}, {"until": "2999-01-01"}])
def test_a_window_never_moves_the_watermark_into_the_future(project, until):
    now = datetime.now(UTC).replace(tzinfo=None, microsecond=0)
    earlier = now - timedelta(hours=2)
    start(
        project,
        (1, earlier),
        contract="id: bigint, c: timestamp",
        initial=earlier.isoformat(),
        max_window="1d",
        **until,
    )
    for _ in range(3):
        project.run("--until-caught-up")
    add(project, (2, now - timedelta(hours=1)), (3, now + timedelta(hours=5)))
    project.run()
    assert landed(project) == ([1, 2] if until.get("until") == "now" else [1, 2, 3])


def test_until_now_leaves_today_for_a_date_cursor(project):
    today = datetime.now(UTC).date()
    days = [(n, today + timedelta(days=n)) for n in (-3, -1, 2)]
    start(
        project,
        *days,
        contract="id: bigint, c: date",
        initial=days[0][1],
        max_window="2d",
        until="now",
    )
    assert "stopped: caught up" in project.run("--until-caught-up").stdout
    assert landed(project) == [-3, -1]


@pytest.mark.parametrize("contract", ["id: 'bigint', c: 'bigint'", None])
def test_until_caught_up_with_a_window_in_sql(project, contract):
    by_sql(project, f"c > coalesce({W}, 0) AND c <= least(coalesce({W}, 0) + 10, 45)", contract)
    add(project, *numbered(0, 1, 10, 11, 45, 46))
    assert (
        "2 passes, stopped: reached --max-runs"
        in project.run("--until-caught-up", "--max-runs", 2).stdout
    )
    assert landed(project) == [1, 10, 11]
    assert "stopped: caught up" in project.run("--until-caught-up").stdout
    assert (landed(project), watermark(project)) == ([1, 10, 11, 45], "45")
    project.run("--until-caught-up", "--full-refresh")
    assert landed(project) == [1, 1, 10, 10, 11, 11, 45, 45]


def test_until_caught_up_ends_on_a_failure_or_without_progress(project):
    start(project, *numbered(1, 15), initial=0, max_window=10, until=100)
    load(
        project,
        "other",
        "SELECT if(id = 15, error('no'), id) AS id FROM {{ ref('load_t') }}",
        ACCEPT,
    )
    assert (
        "1 pass, stopped: no watermark moved"
        in project.run("--select", "+out.other", "--until-caught-up").stdout
    )
    assert "stopped: run failed" in project.run("--until-caught-up", expect=1).stdout
    assert "--max-runs" in project.run("--max-runs", 3, expect=2).stderr
    project.run("--until-caught-up", "--max-runs", 0, expect=2)


def test_a_floor_beside_or_does_not_cut_the_read(project):
    by_sql(project, f"c > {W} OR id = 1", how=ACCEPT)
    add(project, *numbered(1, 2))
    project.run()
    project.run()
    assert (landed(project), watermark(project)) == ([1, 1, 2], "2")


def test_the_logged_sql_has_the_watermark(project):
    by_sql(project, f"c > {W}")
    add(project, (1, 41))
    project.run()
    lines = project.run("--log-format", "json", "--log-sql").stdout.splitlines()
    (sql,) = [e["sql"] for e in map(json.loads, lines) if e["event"] == "node_sql"]
    assert "'41'" in sql
    assert "__pz_watermark__" not in sql


def test_full_refresh_reads_everything_and_may_move_back(project):
    start(project, *numbered(1, 9))
    project.run()
    project.write("data/t/0000.csv", "id,c\n1,1\n")
    project.run("--full-refresh")
    assert (landed(project), watermark(project)) == ([1, 1, 9], "1")


def test_state_waits_for_every_sink_below(both_ways):
    start(both_ways, (1, 1), how=ACCEPT)
    load(both_ways, "other", "SELECT error('no') AS id FROM {{ ref('load_t') }}", ACCEPT)
    both_ways.run(expect=1)
    assert "out.other is not selected" in both_ways.run("--select", "+out.t").stdout
    assert (watermark(both_ways), both_ways.nodes()["src_raw__t"]["advanced"]) == (None, False)
    load(both_ways, "other", "FROM {{ ref('load_t') }}", ACCEPT)
    both_ways.run()
    assert (watermark(both_ways), both_ways.nodes()["src_raw__t"]["advanced"]) == ("1", True)


def test_a_query_need_not_select_the_cursor(both_ways):
    start(both_ways, *numbered(1, 2))
    load(both_ways, sql="SELECT id FROM {{ source('raw', 't') }} WHERE id <> 1")
    both_ways.run()
    assert (landed(both_ways), watermark(both_ways)) == ([2], "2")


@pytest.mark.parametrize(
    ("header", "value", "message"),
    [
        ("id,c", "abc", 'the cursor "c" is VARCHAR'),
        ("id,c", "1.5", "is DOUBLE"),
        ("id,cc", "1", 'did you mean "cc"'),
    ],
)
def test_a_column_that_cannot_be_a_cursor(project, header, value, message):
    start(project, contract=None)
    project.write("data/t/0000.csv", f"{header}\n1,{value}\n")
    text = project.run(expect=1).stdout
    assert "PZ0505" in text
    assert message in text
    assert landed(project) == []


def test_an_infinite_cursor_fails(project):
    declare(project, None, path="t.parquet")
    load(project)
    (project.dir / "data").mkdir()
    query(f"COPY (SELECT 1 AS id, 'infinity'::TIMESTAMP AS c) TO '{project.dir}/data/t.parquet'")
    assert 'holds "infinity"' in project.run(expect=1).stdout
    assert (landed(project), watermark(project)) == ([], None)


def test_a_watermark_of_another_type_or_column_is_refused(project):
    start(project, (20250301, 20250301))
    project.run()
    declare(project, "id: bigint, c: date")
    assert "PZ0505" in project.run(expect=1).stdout
    declare(project, "id: bigint, c: int")
    project.run()
    connections = project.dir / "connections.yml"
    connections.write_text(connections.read_text().replace("cursor: c", "cursor: id"))
    assert "--full-refresh" in project.run(expect=1).stdout
    assert landed(project) == [20250301]


def test_an_inferred_cursor_may_widen(project):
    start(project, (1, "2025-03-01"), contract=None)
    project.run()
    add(project, (2, "2025-03-01 10:00:00"))
    project.run()
    assert (read_count(project), watermark(project)) == (1, "2025-03-01T10:00:00.000000")


def test_previews_use_no_state(project):
    by_sql(project, f"c > {W}")
    add(project, (1, 1))
    project.run()
    assert json.loads(project.pz("preview", "load_t", "--fresh", "--json").stdout)["rows"] == [
        [1, 1]
    ]
    assert landed(project) == [1]


@pytest.mark.parametrize(
    ("path", "place"),
    [
        ("t/{yyyy}/{MM}/{dd}/*.csv", "t/%Y/%m/%d/part.csv"),
        ("t/{yyyy}/{MM}/{dd}", "t/%Y/%m/%d/part.csv"),
        ("t/{yy}{MM}{dd}.csv", "t/%y%m%d.csv"),
        ("t/{yyyy}-{MM}-{dd}/{HH}{mm}.csv", "t/%Y-%m-%d/%H%M.csv"),
    ],
)
def test_date_tokens_open_only_the_periods_of_the_window(project, path, place):
    declare(
        project,
        "id: bigint, c: timestamp",
        path=path,
        initial="2023-12-30T12:00:00",
        max_window="430d",
        until="2025-03-02T12:00:00",
    )
    load(project)
    inside = [
        "2023-12-30 12:00",
        "2023-12-31 23:59",
        "2024-02-29 00:00",
        "2025-01-15 08:30",
        "2025-03-02 12:00",
    ]
    for key, text in enumerate(inside):
        project.write(
            "data/" + datetime.fromisoformat(text).strftime(place), f"id,c\n{key},{text}\n"
        )
    for text in ("2023-12-29", "2025-03-03", "2022-01-01"):
        project.write("data/" + datetime.fromisoformat(text).strftime(place), "id,c\nbroken,row\n")
    project.run()
    assert landed(project) == [0, 1, 2, 3, 4]


def test_a_period_may_have_no_file_but_a_path_must_have_some(project):
    declare(
        project,
        "id: bigint, c: date",
        path="t/{yyyy}/{MM}.csv",
        initial="2025-01-01",
        max_window="20d",
        until="2025-06-01",
    )
    load(project)
    assert "PZ0705" in project.run(expect=1).stdout
    assert watermark(project) is None
    project.write("data/t/2025/04.csv", "id,c\n1,2025-04-10\n")
    project.run("--until-caught-up")
    assert landed(project) == [1]
    project.pz("validate", "--connect")


def test_date_tokens_need_a_window(project):
    declare(project, "id: bigint, c: date", path="t/{yyyy}.csv")
    load(project)
    assert project.pz("validate", expect=2).codes == ["PZ0221"]


def test_the_template_does_what_its_readme_says(tmp_path):
    pz("init", "shop", "-t", "incremental", cwd=tmp_path)
    shop = tmp_path / "shop"
    assert "ok lake.orders 3 rows" in pz("run", cwd=shop).stdout
    assert "ok lake.orders 0 rows" in pz("run", cwd=shop).stdout
    (shop / "data/tuesday.csv").rename(shop / "data/orders/tuesday.csv")
    assert "ok lake.orders 2 rows" in pz("run", cwd=shop).stdout
    assert "2025-03-04T14:10:00" in pz("state", "show", "raw.orders", cwd=shop).stdout


def test_pz_test_checks_the_new_rows_and_moves_nothing(project):
    start(project, (1, 1))
    assert project.pz("test").stdout == "no checks defined\n"
    project.run()
    project.write("pipelines/configs/t.yml", "pipeline: load_t\nchecks: [{row_count: {max: 1}}]")
    add(project, (2, 2))
    project.pz("test")
    assert (read_count(project), landed(project), watermark(project)) == (1, [1], "1")
    add(project, (3, 3))
    assert "PZ0510" in project.pz("test", expect=1).stdout


@pytest.mark.parametrize("gate", ["true", "false"])
def test_only_a_gate_holds_the_watermark_back(project, gate):
    start(project, (None, 1))
    project.write("data/t/0000.csv", "id,c\n,1\n")
    check = f"{{not_null: {{columns: [id], gate: {gate}}}}}"
    project.write("pipelines/configs/t.yml", f"pipeline: load_t\nchecks: [{check}]")
    project.run(expect=1)
    project.pz("retry", expect=1)
    assert (landed(project), watermark(project)) == (
        ([], None) if gate == "true" else ([None], "1")
    )
    project.write("data/t/0000.csv", "id,c\n1,1\n")
    project.run()
    assert landed(project) == ([1] if gate == "true" else [None])


def test_the_plan_names_the_read(project):
    start(project)
    assert "read=incremental cursor=c" in project.pz("plan").stdout


def test_a_first_read_with_no_rows_to_infer_from_writes_no_file_of_text_columns(project):
    declare(project, contract=None)
    load(project)
    add(project)
    project.run()
    add(project, (1, 1))
    project.run()
    (file,) = project.dir.glob("out/t/*")
    assert project.types(file) == {"id": "BIGINT", "c": "BIGINT"}


def test_a_pushed_filter_leaves_the_watermark_at_the_last_row_that_passed(project):
    declare(project)
    load(project, sql="FROM {{ source('raw', 't') }} WHERE id < 2")
    add(project, (1, 1), (2, 2))
    project.run()
    assert watermark(project) == "1"


def test_a_window_that_cannot_pass_a_gap_says_so(project):
    by_sql(project, f"c > coalesce({W}, 0) AND c < least(coalesce({W}, 0) + 10, 100)")
    add(project, (1, 5))
    project.run()
    assert "PZ0737" not in project.run().text
    add(project, (2, 15))
    assert "PZ0737 raw.t: the window before 15 is empty" in project.run().text


def test_more_entities_than_the_soft_limit_on_open_files(project):
    add(project, (1, 1))
    read = "path: 't/*.csv', sync: {mode: 'incremental', cursor: 'c'}"
    for n in range(60):
        load(project, f"t{n}", f"FROM {{{{ source('raw', 't{n}', {read}) }}}}", ACCEPT)
    pz("--nofile=50:", project.binary, "run", "--all", cwd=project.dir, binary="prlimit")
    assert watermark(project, "raw.t59") == "1"
