"""Parquet to Parquet in a MinIO server of the benchmark's own, by pz and by DuckDB's shell."""

import os
import socket
import time
from functools import cached_property
from pathlib import Path

from measure import Job, start_server
from workloads import FILTER, ORDERS, write

DEPS = Path(__file__).resolve().parent.parent / ".deps"
HOST = "127.0.0.1"
KEY_ID, SECRET = "bench-key", "bench-secret"
START_SECONDS = 60


class ObjectStoreWorkloads:
    """The server starts on first use."""

    def __init__(self, workloads, servers):
        self.files = workloads
        self.pz, self.work = workloads.pz, workloads.work
        self.servers = servers

    @cached_property
    def endpoint(self):
        with socket.create_server((HOST, 0)) as probe:
            port = probe.getsockname()[1]
        home = self.work / "minio"
        (home / "data/bench").mkdir(parents=True)  # a folder there is a bucket
        env = {"MINIO_ROOT_USER": KEY_ID, "MINIO_ROOT_PASSWORD": SECRET, "HOME": str(home)}
        env |= dict.fromkeys(["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"], "off")
        command = [DEPS / "minio/bin/minio", "server", "--address", f"{HOST}:{port}", home / "data"]
        with (home / "log").open("wb") as log:
            env["PATH"] = os.environ["PATH"]
            server = start_server(self.servers, command, env=env, stdout=log, stderr=log)
        deadline = time.monotonic() + START_SECONDS
        while "API:" not in (home / "log").read_text():
            if time.monotonic() > deadline or server.poll() is not None:
                raise SystemExit(f"MinIO did not start:\n{(home / 'log').read_text()}")
            time.sleep(0.1)
        return f"{HOST}:{port}"

    def signed_in(self, sql):
        return (
            f"SET extension_directory = '{DEPS / 'extensions'}'; LOAD httpfs; "
            f"CREATE SECRET (TYPE s3, KEY_ID '{KEY_ID}', SECRET '{SECRET}', SESSION_TOKEN '', "
            f"ENDPOINT '{self.endpoint}', URL_STYLE 'path', USE_SSL false); {sql}"
        )

    def jobs(self, rows):
        folder = self.work / f"s3-{rows}"
        orders = f"'s3://bench/{folder.name}/orders.parquet'"
        self.files.query(self.signed_in(f"COPY ({ORDERS.format(rows=rows)}) TO {orders}"))
        write(folder / "project.yml", "name: bench\nversion: '1'\n")
        write(
            folder / "connections.yml",
            f"far: {{connector: s3, root: bench/{folder.name}, "
            f"endpoint: 'http://{self.endpoint}', access_key: {KEY_ID}, secret_key: {SECRET}}}\n",
        )
        write(
            folder / "pipelines/kept.sql",
            "INSERT INTO {{ sink('far', 'ours', strategy: 'replace') }}\n"
            "SELECT * FROM {{ source('far', 'orders') }} WHERE " + FILTER,
        )
        ours = ["env", f"PZ_EXTENSION_DIR={DEPS / 'extensions'}", self.pz, "run", "--all"]
        copy = f"COPY (FROM {orders} WHERE {FILTER}) TO 's3://bench/{folder.name}/peer.parquet'"
        return (
            Job(f"pz, {rows:,} rows", folder, ours),
            Job(f"DuckDB, {rows:,} rows", folder, [*self.files.shell, self.signed_in(copy)]),
        )

    def check(self, job):
        place = f"s3://bench/{job.folder.name}"
        name = "ours" if self.pz in job.command else "peer"
        written, expected = (
            f"(SELECT (count(*), bit_xor(hash(t))) FROM ({rows}) t)"
            for rows in (
                f"FROM '{place}/{name}.parquet'",
                f"FROM '{place}/orders.parquet' WHERE {FILTER}",
            )
        )
        verdict = self.files.query(self.signed_in(f"SELECT ({written} = {expected})::INT"))
        if not verdict.endswith("1"):
            raise SystemExit(f"{job.label} wrote other rows to the bucket")
