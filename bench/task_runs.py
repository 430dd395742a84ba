"""Tasks over a CSV file of users."""

import hashlib
import json
import shutil
import sqlite3
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

from measure import Job

HERE = Path(__file__).resolve().parent
TABLE = (
    "CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT, email TEXT, country TEXT, total REAL)"
)
RESHAPE = {
    "type": "transform",
    "config": '{"id": input.id, "name": input.first_name & " " & input.last_name,'
    ' "email": $lowercase(input.email), "country": input.country,'
    ' "total": input.price * input.quantity}',
}
UPSERT = {
    "type": "call_method",
    "config": '{"connector": "db", "method": "upsert",'
    ' "args": {"table": "users", "data": input, "conflict_columns": ["id"]}}',
}
SORT = {"type": "sort", "config": {"by": "email"}}
DEDUPE = {"type": "dedupe", "config": {"by": "email"}}
AGGREGATE = {
    "type": "aggregate",
    "config": {"group_by": "email", "values": {"spent": {"op": "sum", "value": "price"}}},
}
SQL = {"type": "sql", "config": {"query": "SELECT country, sum(price) FROM input GROUP BY ALL"}}
WAIT = {"type": "delay", "config": {"ms": 20}}


def connect(folder):
    return closing(sqlite3.connect(folder / "out/users.db"))


class TaskWorkloads:
    """Makes jobs beside those of `files`."""

    def __init__(self, files):
        self.files = files

    def users(self, count):
        """Ids ascend, and most emails occur once."""
        path = self.files.work / f"users_{count}.csv"
        if not path.exists():
            self.files.query(
                f"COPY (SELECT i AS id, 'First' || hash(i) % 5000 AS first_name,"
                " 'Last' || hash(i, 1) % 9000 AS last_name,"
                f" 'User' || hash(i, 2) % {count * 4} || '@Example.com' AS email,"
                " ['DE', 'FR', 'GB', 'US', 'IN'][(hash(i, 3) % 5)::INT + 1] AS country,"
                " ((hash(i, 4) % 20000) / 100)::DECIMAL(9, 2) AS price,"
                f" hash(i, 5) % 9 + 1 AS quantity FROM range({count}) AS t(i)) TO '{path}'"
            )
        return path

    def folder(self, label):
        folder = self.files.work / "".join(c if c.isalnum() else "_" for c in label)
        folder.mkdir(exist_ok=True)
        return folder

    def ours(self, count, *steps, label="pz", reset=None):
        label = f"{label}, {count:,}"
        folder = self.folder(f"task {label}")
        args = {"resource": self.users(count).stem}
        read = {
            "type": "call_method",
            "config": {"connector": "csv", "method": "read", "args": args},
        }
        slots = {"csv": {"type": "csv"}} | ({"db": {"type": "sqlite"}} if UPSERT in steps else {})
        task = {
            "output": "none",
            "connectors": slots,
            "steps": [{"name": f"step{i}", **step} for i, step in enumerate((read, *steps))],
        }
        connections = {
            "csv": {"type": "csv", "path": str(self.files.work)},
            "db": {"type": "sqlite", "path": "out/users.db"},
        }
        (folder / "task.yaml").write_text(json.dumps(task))
        (folder / "connectors.yaml").write_text(json.dumps(connections))
        command = [self.files.pz, "task", "run", "task.yaml"]
        return Job(label, folder, command, reset=reset and partial(reset, folder))

    def peer(self, count, reset):
        folder = self.folder(f"python {count}")
        command = [sys.executable, HERE / "task_peer.py", self.users(count), "out/users.db"]
        return Job(f"Python, {count:,}", folder, command, reset=partial(reset, folder))

    @staticmethod
    def empty_table(folder):
        with connect(folder) as database:
            database.execute(TABLE)

    def half_full_table(self, count):
        """A reset that gives the table every second id, with other values."""
        start = self.files.work / f"half_{count}.db"
        with closing(sqlite3.connect(start)) as database, database:
            database.execute(TABLE)
            rows = ((i, "old", "old@example.com", "NL", 1.5) for i in range(0, count, 2))
            database.executemany("INSERT INTO users VALUES (?, ?, ?, ?, ?)", rows)
        return lambda folder: shutil.copy(start, folder / "out/users.db")

    @staticmethod
    def check_same(ours, other):
        """Stops the benchmark unless the two tables have the same rows."""
        digests = []
        for job in (ours, other):
            digest = hashlib.sha256()
            with connect(job.folder) as database:
                for row in database.execute("SELECT * FROM users ORDER BY id"):
                    digest.update(repr(row).encode())
            digests.append(digest.digest())
        if digests[0] != digests[1]:
            raise SystemExit(f"{ours.label} and {other.label} wrote different rows")
