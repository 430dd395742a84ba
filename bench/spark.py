"""Statements on a Spark cluster, sent by pz and by PySpark; and the same ones on DuckDB."""

import shutil
import subprocess
import sys
from functools import cached_property
from pathlib import Path

from measure import Job, run_once, start_server
from workloads import FILTER, ORDERS, write

ROOT = Path(__file__).resolve().parent.parent
PEER = [ROOT / ".deps/spark/bin/python", ROOT / "bench/spark_peer.py"]
MEMORY_LIMIT = "1GB"

# Both dialects take these.
QUERIES = {
    "filter": f"SELECT * FROM {{orders}} WHERE {FILTER}",
    "aggregate": "SELECT customer_id, region, count(*) AS n, sum(quantity) AS quantity "
    "FROM {orders} GROUP BY customer_id, region",
    "join": "SELECT a.order_id, a.amount, b.status FROM {orders} AS a JOIN {orders} AS b "
    "ON b.order_id = a.order_id + 1",
    "sort": "SELECT * FROM {orders} ORDER BY ordered_at, order_id",
}
SINKS = {
    "parquet": "{{ sink('files', 'result', format: 'parquet', strategy: 'replace') }}",
    "delta": "{{ sink('lake', 'result') }}",
}
CONNECTIONS = """\
raw: {{connector: localfiles, root: ..}}
files: {{connector: localfiles, root: out}}
lake: {{connector: deltalake, root: out}}
cluster: {{connector: spark, url: '{url}', work_dir: shared, conf: {conf}}}
"""


class SparkWorkloads:
    def __init__(self, workloads, servers):
        self.workloads = workloads
        self.work = workloads.work
        self.servers = servers
        self.expected = {}  # DuckDB's query for the rows, by the job's folder

    @cached_property
    def url(self):
        """The tests' cluster, from a process of its own so that this one stays small."""
        command = [sys.executable, ROOT / "tests/sparks.py", "--bench"]
        server = start_server(self.servers, command, stdout=subprocess.PIPE, text=True)
        return server.stdout.readline().strip()

    def orders(self, rows):
        """The name of a folder of Parquet files, of about 100 MB each."""
        name = f"parquet-orders-{rows}"
        if not (self.work / name).exists():
            options = "FORMAT parquet, FILE_SIZE_BYTES '100MB'"
            self.workloads.query(f"COPY ({ORDERS.format(rows=rows)}) TO '{name}' ({options})")
        return name

    def folder(self, name, query, rows):
        folder = self.work / name
        folder.mkdir(exist_ok=True)
        self.expected[folder] = QUERIES[query].format(orders=f"'{self.orders(rows)}/*.parquet'")
        return folder

    def ours(self, query, rows, sink, engine="cluster", conf=None):
        folder = self.folder(f"{engine}-{query}-{rows}-{sink}", query, rows)
        limit = f"engine: {{duckdb: {{memory_limit: {MEMORY_LIMIT}}}}}"
        write(folder / "project.yml", f"name: bench\nversion: '1'\n{limit}\n")
        write(folder / "connections.yml", CONNECTIONS.format(url=self.url, conf=conf or {}))
        orders = f"{{{{ source('raw', 'orders', path: '{self.orders(rows)}/*.parquet') }}}}"
        sql = QUERIES[query].replace("{orders}", orders, 1)
        sql = sql.replace("{orders}", "{{ source('raw', 'orders') }}")
        write(folder / "pipelines/p.sql", f"INSERT INTO {SINKS[sink]} {sql}\n")
        if engine == "cluster":
            write(folder / "pipelines/configs/p.yml", "pipeline: p\nengine: cluster\n")
        return Job(f"pz, {rows:,} rows", folder, [self.workloads.pz, "run", "--all"])

    def peer(self, query, rows):
        folder = self.folder(f"pyspark-{query}-{rows}", query, rows)
        paths = self.work / self.orders(rows), folder / "out/result"
        command = [*PEER, self.url, *paths, QUERIES[query].format(orders="orders")]
        return Job("PySpark", folder, command, times_itself=True)

    def check(self, job):
        def digest(rows):
            return self.workloads.query(f"SELECT count(*), sum(hash(r)) FROM ({rows}) AS r")

        written = digest(f"FROM '{job.folder.name}/out/result/*.parquet'")
        if written != digest(self.expected[job.folder]):
            raise SystemExit(f"{job.label} wrote other rows than DuckDB computes")

    def compare_engines(self, rows):
        """One run of each query on each engine. It has no target."""
        size = sum(f.stat().st_size for f in (self.work / self.orders(rows)).iterdir())
        print(f"\n{rows:,} rows in {size / 1e9:.1f} GB of Parquet; DuckDB has {MEMORY_LIMIT}")
        conf = {"spark.sql.shuffle.partitions": 32}
        for query in QUERIES:
            for engine in ("duckdb", "cluster"):
                job = self.ours(query, rows, "parquet", engine, conf)
                cost = run_once(job)
                self.check(job)
                label = f"{query}, {engine}"
                print(f"  {label:<26}{cost.seconds:8.1f} s{cost.mebibytes:8.0f} MiB", flush=True)
                shutil.rmtree(job.folder)
        return True
