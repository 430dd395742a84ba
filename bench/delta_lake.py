"""Writes to Delta tables by pz and by delta-rs, and reads of a table with a long log."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from measure import Job
from workloads import ORDERS, write

PEER = [sys.executable, Path(__file__).with_name("delta_rs.py")]
PARTITIONS = 200
TOUCHED_PARTITIONS = 5
CHANGED_ROWS = 1000
COMMITS_AFTER_CHECKPOINT = 9


@dataclass(frozen=True)
class Write:
    """`rows` goes into a copy of the table `start`, which must then hold the rows of `result`."""

    name: str
    start: Path
    rows: Path
    result: str
    is_merge: bool


class DeltaWorkloads:
    """Makes jobs beside those of `files`. delta-rs makes the tables and reads the results."""

    def __init__(self, files):
        self.pz, self.work, self.query = files.pz, files.work, files.query
        self.results = {}  # by the job's folder

    def peer(self, *arguments):
        subprocess.run([*PEER, *arguments], stdout=subprocess.DEVNULL, check=True)

    def parquet(self, name, sql):
        path = self.work / f"{name}.parquet"
        self.query(f"COPY ({sql}) TO '{path}'")
        return path

    def table(self, name, rows, **options):
        self.peer("create", self.work / name, rows, json.dumps(options))
        return self.work / name

    def append(self, rows):
        name = f"append_{rows}"
        orders = self.parquet(name, ORDERS.format(rows=rows))
        start = self.work / name
        if not start.exists():
            self.table(name, self.parquet("none", f"FROM '{orders}' LIMIT 0"))
        return self.both(Write(name, start, orders, f"FROM '{orders}'", False), rows)

    def merge(self, name, orders, candidates, **options):
        """Gives another amount to rows that are picked evenly from the candidates."""
        changes = self.parquet(
            f"{name}_changes",
            f"SELECT * REPLACE ((amount + 1)::DECIMAL(12, 2) AS amount) FROM '{orders}' "
            f"WHERE {candidates} ORDER BY hash(order_id) LIMIT {CHANGED_ROWS}",
        )
        result = (
            f"FROM '{orders}' ANTI JOIN '{changes}' USING (order_id) UNION ALL FROM '{changes}'"
        )
        return Write(name, self.table(name, orders, **options), changes, result, True)

    def orders(self, name, rows, more=""):
        columns = f"* REPLACE (amount::DECIMAL(12, 2) AS amount){more}"
        return self.parquet(name, f"SELECT {columns} FROM ({ORDERS.format(rows=rows)})")

    def partitioned_merge(self, rows):
        """Every partition spans the whole range of ids, so statistics rule none out."""
        orders = self.orders("parts", rows, f", (order_id % {PARTITIONS})::INT AS shop")
        few = f"shop % {PARTITIONS // TOUCHED_PARTITIONS} = 0"
        return self.both(self.merge("parts", orders, few, partition_by=["shop"]), rows)

    def scattered_merge(self, rows):
        marking = {"delta.enableDeletionVectors": "true"}
        change = self.merge("marks", self.orders("marks", rows), "true", configuration=marking)
        return self.both(change, rows)

    def project(self, name, sql):
        folder = self.work / name
        write(folder / "project.yml", "name: bench\nversion: '1'\n")
        write(
            folder / "connections.yml",
            "raw: {connector: localfiles, root: ..}\n"
            "out: {connector: localfiles, root: out}\n"
            "lake: {connector: deltalake, root: .}\n",
        )
        write(folder / "pipelines/moved.sql", sql)
        return folder

    def both(self, change, rows):
        strategy = "'merge', keys: ['order_id']" if change.is_merge else "'append'"
        ours = self.project(
            f"pz_{change.name}",
            f"INSERT INTO {{{{ sink('lake', 'orders', strategy: {strategy}) }}}}\n"
            f"SELECT * FROM {{{{ source('raw', 'rows', path: '{change.rows.name}') }}}}",
        )
        theirs = self.work / f"peer_{change.name}"
        theirs.mkdir(exist_ok=True)
        peer = [*PEER, "merge" if change.is_merge else "append", "orders", change.rows]
        return (
            self.job(f"pz, {rows:,} rows", ours, [self.pz, "run", "--all"], change),
            self.job(f"delta-rs, {rows:,} rows", theirs, peer, change, times_itself=True),
        )

    def job(self, label, folder, command, change, **more):
        def reset():
            shutil.rmtree(folder / "orders", ignore_errors=True)
            shutil.copytree(change.start, folder / "orders", copy_function=os.link)
            os.sync()

        self.results[folder] = change.result
        return Job(label, folder, command, reset=reset, **more)

    def check_table(self, job):
        """Stops the benchmark unless delta-rs reads exactly the expected rows."""
        self.peer("export", job.folder / "orders", job.folder / "read.parquet")
        self.check_rows(job, "read.parquet")

    def check_rows(self, job, pattern="out/**/*.parquet"):
        digest = "SELECT count(*), sum(hash(t)) FROM (SELECT * FROM ({})) t"
        found = self.query(digest.format(f"FROM '{job.folder / pattern}'"))
        expected = self.query(digest.format(self.results[job.folder]))
        if found != expected:
            raise SystemExit(f"{job.label} wrote {found} instead of {expected}")

    def long_log(self, commits):
        """Reads of one partition: with the whole log, and with only its last checkpoint and the
        commits from there on. Each commit replaces the file of one partition."""
        rows = self.parquet("ten", "SELECT i AS order_id FROM range(10) t(i)")
        empty = self.parquet("none", f"SELECT *, 0 AS shop FROM '{rows}' LIMIT 0")
        table = self.table("long", empty, partition_by=["shop"])
        checkpointed = commits - 1 - COMMITS_AFTER_CHECKPOINT
        for version in range(1, commits):
            replace_partition(table, version, rows)
            if version == checkpointed:
                self.peer("checkpoint", table)
        return (
            self.reader(f"pz, {commits:,} commits", table, rows, 0),
            self.reader("pz, from the checkpoint", table, rows, checkpointed),
        )

    def reader(self, label, table, rows, first_version):
        folder = self.project(
            f"pz_open_{first_version}",
            "INSERT INTO {{ sink('out', 'one', strategy: 'replace', format: 'parquet') }}\n"
            "SELECT order_id FROM {{ source('lake', 'orders') }} WHERE shop = 1",
        )
        shutil.copytree(table, folder / "orders", copy_function=os.link)
        for version in range(first_version):
            (folder / f"orders/_delta_log/{version:020}.json").unlink(missing_ok=True)
        self.results[folder] = f"FROM '{rows}'"
        return Job(label, folder, [self.pz, "run", "--all"])


def replace_partition(table, version, rows):
    """Commits `rows` as the one file of a partition. The removal is past any retention."""
    shop = version % PARTITIONS
    new, old = (f"shop={shop}/{number}.parquet" for number in (version, version - PARTITIONS))
    (table / new).parent.mkdir(exist_ok=True)
    os.link(rows, table / new)
    file = {"partitionValues": {"shop": str(shop)}, "size": rows.stat().st_size, "dataChange": True}
    actions = [{"add": {"path": new, "modificationTime": 0, **file}}]
    if version > PARTITIONS:
        (table / old).unlink()
        actions.append({"remove": {"path": old, "deletionTimestamp": 1, **file}})
    lines = "".join(f"{json.dumps(action)}\n" for action in actions)
    write(table / f"_delta_log/{version:020}.json", lines)
