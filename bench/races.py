"""Every race: what pz and its peer do, and the target. Each takes its workloads and a scale."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import task_runs
from expressions import CLEAN, FILTER, RESHAPE
from measure import Job

FULL_ROWS = 5_000_000
FULL_ROWS_PER_FILE = 10_000
FULL_TABLE_ROWS = 1_000_000


@dataclass(frozen=True)
class Race:
    """`ours` may cost at most `time` and `memory` times what `peer` costs."""

    title: str
    ours: Job
    peer: Job
    time: float | None
    memory: float | None = None
    input_rows: tuple = ()  # of each side, where the rows that it writes are to be checked
    rounds: int = 7
    new_rows: int | None = None  # that each side must write, in an incremental race
    check: Callable | None = None  # of each job, once it has run
    also: Job | None = None  # a second peer, with no target


def contract(w, rows):
    title = "CSV, filter, Parquet, with a contract"
    return Race(title, w.pz_copy(rows), w.peer_copy(rows), 1.10, 1.25, (rows, rows))


def inferred(w, rows):
    title = "The same with inferred types"
    return Race(title, w.pz_copy(rows, contract=False), w.peer_copy(rows), 1.3, None, (rows, rows))


def startup(w, _):
    return Race("A 10-row project", w.pz_copy(10), w.peer_copy(10), 2, None, (10, 10), rounds=31)


def compiling(w, _):
    return Race("Compile ten times the pipelines", w.pz_compile(1000), w.pz_compile(100), 12)


def file_scaling(name, title, **variety):
    def race(w, rows):
        ours, peer = (w.pz_copy(n * rows, **variety) for n in (10, 1))
        return Race(
            f"{title}, ten times the rows", ours, peer, 11, 1.5, (10 * rows, rows), rounds=3
        )

    race.__name__ = name
    return race


def incremental(w, rows, title, new_files, target):
    per_file = max(1, rows * FULL_ROWS_PER_FILE // FULL_ROWS)
    ours, peer = w.increment(per_file, new_files)
    return Race(title, ours, peer, target, rounds=15, new_rows=new_files * per_file)


def idle(w, rows):
    return incremental(w, rows, "Nothing new in 1,000 Parquet files", 0, 1.5)


def one_new(w, rows):
    return incremental(w, rows, "The same with one new file", 1, None)


def table_rows(rows, at_full_scale=FULL_TABLE_ROWS):
    return max(2, rows * at_full_scale // FULL_ROWS)


def postgres_append(pg, rows):
    ours, peer = pg.pz_append(table_rows(rows)), pg.peer_append(table_rows(rows))
    return Race("Postgres to Postgres, append", ours, peer, 1.3, check=pg.check)


def postgres_merge(pg, rows):
    ours, peer = pg.pz_merge(table_rows(rows)), pg.peer_merge(table_rows(rows))
    return Race("Postgres to Postgres, merge", ours, peer, 1.2, rounds=5, check=pg.check)


def postgres_scaling(pg, rows):
    ours, peer = pg.pz_append(10 * table_rows(rows)), pg.pz_append(table_rows(rows))
    return Race("Postgres, ten times the rows", ours, peer, 11, 1.5, rounds=3, check=pg.check)


def delta_append(delta, rows):
    return Race("Delta, append", *delta.append(table_rows(rows)), 1.0, check=delta.check_table)


def delta_scaling(delta, rows):
    many, few = (delta.append(n * table_rows(rows))[0] for n in (10, 1))
    return Race("Delta, ten times the rows", many, few, 11, 1.5, rounds=3, check=delta.check_table)


def delta_merge(delta, rows):
    title = "Delta, merge 1,000 rows into 5 of 200 partitions"
    jobs = delta.partitioned_merge(table_rows(rows, 2_000_000))
    return Race(title, *jobs, 1 / 3, rounds=5, check=delta.check_table)


def delta_vectors(delta, rows):
    title = "Delta, merge 1,000 scattered rows, deletion vectors on"
    jobs = delta.scattered_merge(table_rows(rows, 8_000_000))
    return Race(title, *jobs, 1 / 10, rounds=3, check=delta.check_table)


def delta_open(delta, rows):
    jobs = delta.long_log(max(20, table_rows(rows, 10_000)))
    return Race("Delta, open a long log", *jobs, 1.25, rounds=31, check=delta.check_rows)


def s3_copy(store, rows):
    return Race("S3, Parquet to Parquet", *store.jobs(rows), 1.15, check=store.check)


def s3_scaling(store, rows):
    many, few = (store.jobs(n * rows)[0] for n in (10, 1))
    return Race("S3, ten times the rows", many, few, 11, 1.5, rounds=3, check=store.check)


def jsonata_race(title, task, w, rows):
    count = table_rows(rows, 200_000)
    ours, peer, jq = w.ours(task, count), w.jsonata_js(task, count), w.jq(task, count)
    check = partial(w.check_same, ours)
    return Race(f"JSONata, CPU time: {title}", ours, peer, 1 / 15, rounds=3, check=check, also=jq)


def jsonata_reshape(w, rows):
    return jsonata_race("a reshape", RESHAPE, w, rows)


def jsonata_filter(w, rows):
    return jsonata_race("a filter with $sum", FILTER, w, rows)


def jsonata_regex(w, rows):
    return jsonata_race("a clean-up by regular expressions", CLEAN, w, rows)


def jsonata_scaling(w, rows):
    many, few = (w.ours(RESHAPE, table_rows(rows, count)) for count in (1_000_000, 100_000))
    return Race("JSONata, ten times the orders", many, few, 11, 1.1, rounds=3)


def upsert_race(title, w, count, reset):
    ours = w.ours(count, task_runs.RESHAPE, task_runs.UPSERT, reset=reset)
    return Race(title, ours, w.peer(count, reset), 0.6, rounds=5, check=partial(w.check_same, ours))


def task_upsert(w, rows):
    return upsert_race("Task: CSV, transform, SQLite upsert", w, table_rows(rows), w.empty_table)


def task_update(w, rows):
    count = table_rows(rows)
    return upsert_race("The same, where half the rows exist", w, count, w.half_full_table(count))


def concurrency_race(title, w, count, step, target):
    five, one = (w.ours(count, step | {"concurrency": n}, label=f"{n} at once") for n in (5, 1))
    return Race(title, five, one, target, rounds=3 if step is task_runs.WAIT else 7)


def task_waiting(w, _):
    return concurrency_race("Task: a step that waits 20 ms", w, 500, task_runs.WAIT, 1 / 4.5)


def task_busy(w, rows):
    title = "Task: a step that does not wait"
    return concurrency_race(title, w, table_rows(rows), task_runs.RESHAPE, 1.05)


def api_pages(w, rows):
    pages = table_rows(rows, 1000)
    title = f"HTTP: {pages:,} pages that take 10 ms each"
    return Race(title, w.ours(pages, 10), w.peer(pages, 10), 1.3, rounds=3, check=w.check)


def api_scaling(w, rows):
    many, few = (w.ours(table_rows(rows, pages), 0) for pages in (30_000, 3000))
    return Race("HTTP, ten times the pages", many, few, 11, 1.5, rounds=3, check=w.check)


def external_read(w, rows):
    return Race("External connector to Parquet", w.ours(rows), w.peer(rows), 1.3, check=w.check)


def external_scaling(w, rows):
    many, few = w.ours(10 * rows), w.ours(rows)
    title = "External connector, ten times the rows"
    return Race(title, many, few, 11, 1.5, rounds=3, check=w.check)


def spark_race(title, query, target):
    def race(w, rows):
        ours, peer = w.ours(query, 2 * rows, target), w.peer(query, 2 * rows)
        return Race(f"Spark: {title}", ours, peer, 1.15, check=w.check)

    race.__name__ = f"spark_{query}_{target}"
    return race


def spark_scaling(w, rows):
    many, few = (w.ours("filter", n * rows, "delta") for n in (10, 1))
    return Race("Spark, ten times the rows", many, few, 11, 1.2, rounds=3, check=w.check)


def tool_race(name, title, at_full_scale):
    """`name` is a method of ToolWorkloads. There is no target."""

    def race(w, rows):
        rows = table_rows(rows, at_full_scale)
        if name.endswith("_files"):
            ours, check = w.files.pz_copy(rows), partial(w.check_files, rows=rows)
        else:
            ours, check = w.postgres.pz_append(rows), w.postgres.check
        return Race(title, ours, getattr(w, name)(rows), None, rounds=3, check=check)

    race.__name__ = name
    return race


def task_scaling(name, *steps, reset=None):
    def race(w, rows):
        many, few = (w.ours(n * table_rows(rows), *steps, reset=reset) for n in (10, 1))
        return Race(f"Task: {name}, ten times the items", many, few, 11, 1.5, rounds=3)

    race.__name__ = f"task_{name}_scaling"
    return race


BY_WORKLOADS = {
    "files": (
        *(contract, inferred, startup, compiling, idle, one_new),
        file_scaling("scaling", "With a contract"),
        file_scaling("inferred_scaling", "With inferred types", contract=False),
        file_scaling("staged_scaling", "Staged", is_staged=True),
        file_scaling("sorted_scaling", "Sorted", is_sorted=True),
    ),
    "postgres": (postgres_append, postgres_merge, postgres_scaling),
    "delta": (delta_append, delta_scaling, delta_merge, delta_vectors, delta_open),
    "store": (s3_copy, s3_scaling),
    "expressions": (jsonata_reshape, jsonata_filter, jsonata_regex, jsonata_scaling),
    "tasks": (
        *(task_upsert, task_update, task_waiting, task_busy),
        task_scaling(
            "upsert", task_runs.RESHAPE, task_runs.UPSERT, reset=task_runs.TaskWorkloads.empty_table
        ),
        task_scaling("sort", task_runs.SORT),
        task_scaling("dedupe", task_runs.DEDUPE),
        task_scaling("aggregate", task_runs.AGGREGATE),
        task_scaling("spool", task_runs.RESHAPE | {"spool": True}),
        task_scaling("sql", task_runs.SQL),
    ),
    "api": (api_pages, api_scaling),
    "external": (external_read, external_scaling),
    "spark": (
        spark_race("filter, into Parquet", "filter", "parquet"),
        spark_race("filter, into Delta", "filter", "delta"),
        spark_race("aggregate, into Parquet", "aggregate", "parquet"),
        spark_scaling,
    ),
    "tools": (
        tool_race("dlt_files", "CSV, filter, Parquet, beside dlt", FULL_ROWS),
        tool_race("dbt_files", "The same beside dbt-duckdb", FULL_ROWS),
        # With 5M rows, its one file lacks most of them.
        tool_race("sling_files", "The same beside Sling", FULL_TABLE_ROWS),
        tool_race("dlt_postgres", "Postgres to Postgres, beside dlt", FULL_TABLE_ROWS),
        tool_race("sling_postgres", "The same beside Sling", FULL_TABLE_ROWS),
    ),
}
RACES = {race.__name__: (kind, race) for kind, races in BY_WORKLOADS.items() for race in races}
