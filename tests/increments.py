"""Projects with incremental reads, and what their sinks and state hold."""

import json

import duckdb

# One for all calls, as the crash tests make thousands.
READER = duckdb.connect(config={"enable_external_file_cache": False, "threads": 1})

ONCE = "delivery: 'exactly_once'"
ACCEPT = "duplicates: 'accept'"


def declare_reads(project, reads):
    """`reads` has the inside of the `read` block for each entity of raw."""
    entities = "".join(f"    {name}: {{read: {{{read}}}}}\n" for name, read in reads.items())
    connections = "out: {connector: localfiles, root: out}\nraw:\n  connector: localfiles\n"
    project.write("connections.yml", f"{connections}  root: data\n  entities:\n{entities}")


def declare(project, contract="id: bigint, c: bigint", entity="t", path=None, **sync):
    """Makes raw.<entity> the only declared entity. Without `sync` keys it is incremental by c."""
    keys = "".join(f", {key}: '{value}'" for key, value in sync.items())
    columns = f"columns: {{{contract}}}, " if contract else ""
    path, sync = path or f"{entity}/*.csv", f"sync: {{mode: incremental, cursor: c{keys}}}"
    declare_reads(project, {entity: f"path: '{path}', {columns}{sync}"})


def load(project, name="t", sql="FROM {{ source('raw', 't') }}", how=ONCE):
    project.pipeline(f"load_{name}", f"INSERT INTO {{{{ sink('out', '{name}', {how}) }}}} {sql}")


def add(project, *rows, entity="t"):
    """Adds a file of (id, c) rows; None is NULL."""
    count = len(list(project.dir.glob(f"data/{entity}/*")))
    lines = "".join(f"{key},{'' if value is None else value}\n" for key, value in rows)
    project.write(f"data/{entity}/{count:04}.csv", f"id,c\n{lines}")


def landed(project, name="t"):
    """The ids in a sink, sorted, with any repeats."""
    files = [str(f) for f in project.dir.glob(f"out/{name}/**/*.parquet")]
    rows = READER.execute(f"SELECT id FROM read_parquet({files}) ORDER BY 1") if files else None
    return [row[0] for row in rows.fetchall()] if rows else []


def stored(project, file, section):
    path = project.dir / f".pz/state/{file}.json"
    return json.loads(path.read_text())[section] if path.exists() else {}


def watermark(project, key="raw.t"):
    return stored(project, "watermarks", "watermarks").get(key, {}).get("value")


def unfinished(project):
    return sorted(stored(project, "slices", "slices"))


def read_count(project, name="src_raw__t"):
    return project.nodes()[name]["rows"]
