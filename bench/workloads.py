"""The benchmark's data, its pz projects, and the statement that a person would write instead."""

import importlib.util
import subprocess
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from measure import Job, run_once

COLUMNS = {
    "order_id": "bigint",
    "customer_id": "bigint",
    "ordered_at": "timestamp",
    "region": "varchar",
    "status": "varchar",
    "quantity": "bigint",
    "amount": "double",
    "note": "varchar",
}
FILTER = "status <> 'cancelled'"
MEMORY_LIMIT = "256MB"
FEED_FILES = 1000
FEED_START = datetime(2024, 1, 1)

ORDERS = """
SELECT i + 1 AS order_id,
       (hash(i, 1) % 200000 + 1)::BIGINT AS customer_id,
       TIMESTAMP '2024-01-01' + to_seconds((hash(i, 2) % 31536000)::BIGINT) AS ordered_at,
       ['north', 'south', 'east', 'west', 'centre'][(hash(i, 3) % 5 + 1)::INT] AS region,
       ['paid', 'shipped', 'open', 'cancelled'][(hash(i, 4) % 4 + 1)::INT] AS status,
       (hash(i, 5) % 20 + 1)::BIGINT AS quantity,
       (hash(i, 6) % 100000)::DECIMAL(9, 0) * 0.01 AS amount,
       CASE hash(i, 7) % 10 WHEN 0 THEN NULL WHEN 1 THEN 'gift, wrap it'
            ELSE 'ref ' || hex(hash(i, 8) % 16777216) END AS note
FROM range({rows}) AS t(i)
"""

CONNECTIONS = """\
raw:
  connector: localfiles
  root: ..
  entities:
    orders:
      read:
        path: {path}
{contract}
lake:
  connector: localfiles
  root: out
"""


def typed_csv(path):
    return f"read_csv('{path}', header = true, auto_detect = false, columns = {COLUMNS})"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


class Workloads:
    """Makes jobs in the folder `work`."""

    def __init__(self, pz, work):
        self.pz = pz
        self.work = work
        # The program itself: the package's `duckdb` command would add Python's start-up to it.
        package = Path(importlib.util.find_spec("duckdb_cli").origin).parent
        self.shell = [package / "duckdb", "-no-init", "-bail", "-csv", "-noheader", "-c"]

    def query(self, sql):
        return subprocess.check_output([*self.shell, sql], cwd=self.work, text=True).strip()

    def orders(self, rows):
        """The name of a CSV file of that many orders."""
        name = f"orders-{rows}.csv"
        if not (self.work / name).exists():
            self.query(f"COPY ({ORDERS.format(rows=rows)}) TO '{name}'")
        return name

    def project(self, name, rows, contract):
        folder = self.work / name
        columns = f"        columns: {COLUMNS}" if contract else ""
        write(folder / "project.yml", "name: bench\nversion: '1'\n")
        write(
            folder / "connections.yml", CONNECTIONS.format(path=self.orders(rows), contract=columns)
        )
        return folder

    def pz_copy(self, rows, contract=True, is_staged=False, is_sorted=False):
        name = f"pz-{rows}-{contract:d}{is_staged:d}{is_sorted:d}"
        folder = self.project(name, rows, contract)
        if is_staged or is_sorted:
            materialize = "always" if is_staged else "auto"
            engine = f"{{materialize: {materialize}, duckdb: {{memory_limit: {MEMORY_LIMIT}}}}}"
            write(folder / "project.yml", f"name: bench\nversion: '1'\nengine: {engine}\n")
        write(
            folder / "pipelines/kept.sql",
            "INSERT INTO {{ sink('lake', 'orders', strategy: 'replace', format: 'parquet') }}\n"
            "SELECT * FROM {{ source('raw', 'orders') }} WHERE "
            + FILTER
            + (" ORDER BY ordered_at" if is_sorted else ""),
        )
        return Job(f"pz, {rows:,} rows", folder, [self.pz, "run", "--all"])

    def peer_copy(self, rows):
        folder = self.work / f"peer-{rows}"
        folder.mkdir(exist_ok=True)
        source = typed_csv(f"../{self.orders(rows)}")
        sql = f"COPY (SELECT * FROM {source} WHERE {FILTER}) TO 'out/orders.parquet'"
        return Job(f"DuckDB, {rows:,} rows", folder, [*self.shell, sql])

    def pz_compile(self, pipelines):
        """Chains of ten pipelines, each from the one source to a sink of its own."""
        folder = self.project(f"compile-{pipelines}", 10, contract=True)
        for i in range(pipelines):
            upstream = f"ref('p{i - 1}')" if i % 10 else "source('raw', 'orders')"
            sink = f"INSERT INTO {{{{ sink('lake', 'o{i}') }}}}\n" if i % 10 == 9 else ""
            write(
                folder / f"pipelines/p{i}.sql",
                f"{sink}SELECT order_id, amount + 1 AS amount FROM {{{{ {upstream} }}}}\n"
                f"WHERE order_id > {i}\n",
            )
        return Job(f"pz, {pipelines:,} pipelines", folder, [self.pz, "compile"])

    def feed(self, folder, rows, parts):
        """Adds Parquet files of `rows` orders each, one order a second."""
        (self.work / folder).mkdir(exist_ok=True)
        script = "".join(
            f"COPY (SELECT * REPLACE (TIMESTAMP '{FEED_START}' + to_seconds(order_id)"
            " AS ordered_at)"
            f" FROM ({ORDERS.format(rows=f'{part * rows}, {(part + 1) * rows}')}))"
            f" TO '{folder}/{part:04}.parquet';\n"
            for part in parts
        )
        write(self.work / "feed.sql", script)
        self.query(".read feed.sql")

    def increment(self, rows, new_files):
        """pz and its peer, over files of `rows` orders. pz has loaded all but the new ones."""
        name = f"increment-{new_files}"
        folder, files = self.work / name, f"{name}-files"
        sync = "        sync: {mode: incremental, cursor: ordered_at}"
        write(folder / "project.yml", "name: bench\nversion: '1'\n")
        write(folder / "connections.yml", CONNECTIONS.format(path=files, contract=sync))
        write(
            folder / "pipelines/new.sql",
            "INSERT INTO {{ sink('lake', 'orders', strategy: 'append', delivery: 'exactly_once') }}"
            "\nSELECT * FROM {{ source('raw', 'orders') }}",
        )
        ours = Job(f"pz, {FEED_FILES:,} files", folder, [self.pz, "run", "--all"])
        # The last old file alone leaves the state that all of them would.
        self.feed(files, rows, [FEED_FILES - 1])
        run_once(ours)
        state = (folder / ".pz/state").rename(folder / "loaded-state")
        self.feed(files, rows, [*range(FEED_FILES - 1), *range(FEED_FILES, FEED_FILES + new_files)])

        watermark = FEED_START + timedelta(seconds=FEED_FILES * rows)
        sql = f"SELECT * FROM read_parquet('../{files}/*.parquet') WHERE ordered_at > '{watermark}'"
        if new_files:
            sql = f"COPY ({sql}) TO 'out/orders.parquet'"
        peer = Job(f"DuckDB, {FEED_FILES:,} files", self.work / f"peer-{name}", [*self.shell, sql])
        peer.folder.mkdir()
        return replace(ours, state=state), peer

    def check_count(self, job, rows):
        """Stops the benchmark unless the job's last run wrote that many rows."""
        files = (job.folder / "out").rglob("*.parquet")
        written = sum(int(self.query(f"SELECT count(*) FROM '{file}'")) for file in files)
        if written != rows:
            raise SystemExit(f"{job.label} wrote {written} rows instead of {rows}")

    def fingerprint(self, relation):
        """The columns, their types, and a digest of the rows in any order."""
        return self.query(
            f"SELECT column_name, column_type FROM (DESCRIBE FROM {relation});"
            f"SELECT count(*), sum(hash({', '.join(COLUMNS)})) FROM {relation}"
        )

    def check_rows(self, job, rows):
        """Stops the benchmark unless the job's last run wrote exactly the orders to be kept."""
        expected = self.fingerprint(f"(FROM {typed_csv(self.orders(rows))} WHERE {FILTER})")
        written = self.fingerprint(f"'{job.folder.name}/out/**/*.parquet'")
        if written != expected:
            raise SystemExit(f"{job.label} wrote\n{written}\ninstead of\n{expected}")
