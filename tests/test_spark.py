"""What pz says of a Spark pipeline without a cluster: refusals, and the plan."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from agents import Agent
from spark_projects import PARQUET, SparkProject, parquet, sink, source
from state_cases import stopped_at

INCREMENTAL = "sync: {mode: 'incremental', cursor: 'id'}"


@pytest.fixture
def offline(tmp_path):
    return SparkProject(tmp_path / "project", "sc://127.0.0.1:9")


def plan(project):
    """Each node's strategy and reason."""
    lines = re.findall(r"^(\w+_(?:scan|sql|copy)) +(\S+) +(.*)$", project.pz("plan").stdout, re.M)
    return {name: f"{strategy} {reason}" for strategy, name, reason in lines}


def test_the_plan_says_where_each_node_runs_and_what_crosses(offline):
    offline.pipeline("small", f"SELECT * FROM {source('raw', 'names')}")
    offline.on_spark(
        "big",
        f"SELECT * FROM {parquet('orders')} JOIN {source('lake', 'stock')} USING (id) "
        "JOIN {{ ref('small') }} USING (id)",
    )
    offline.on_spark("load", f"INSERT INTO {sink('lake', 't')} SELECT * FROM {{{{ ref('big') }}}}")
    offline.on_spark("sums", "INSERT INTO {{ sink('out', 'sums', format: 'csv') }} SELECT 1 AS n")
    assert plan(offline) == {
        "src_raw__names": "native_scan fused into small: its only consumer is small; read=full",
        "src_raw__orders": "spark_scan direct: cluster reads its files; read=full",
        "src_lake__stock": "spark_scan direct: cluster reads its files; read=full",
        "small": "duck_sql staged: cluster reads it; crosses to cluster as Parquet",
        "big": "spark_sql on cluster, fused into lake.t: its only consumer is load",
        "load": "spark_sql on cluster, fused into lake.t: its only consumer is lake.t",
        "lake.t": "spark_copy on cluster, write: append by deltalake",
        "sums": "spark_sql on cluster, staged: pz reads it; crosses to pz as Parquet",
        "out.sums": "native_copy write: append by localfiles; through pz, as its files are not "
        "Parquet",
    }
    nodes = {node["name"]: node for node in offline.json(".pz/target/plan.json")["nodes"]}
    assert nodes["big"]["engine"] == "cluster"
    assert nodes["small"]["crossesTo"] == ["cluster"]
    assert "engine" not in nodes["small"]


@pytest.mark.parametrize(
    ("target", "reason"),
    [
        (sink("out", "o", PARQUET, "file_name: 'o.parquet'"), "`file_name` asks for one file"),
        (sink("out", "o", PARQUET, "compression: 'brotli'"), "Spark has no brotli"),
        (sink("lake", "o", "target_file_bytes: 9"), "Spark cannot keep to `target_file_bytes`"),
        (sink("db", "o"), "Spark has no access to sqlite"),
    ],
)
def test_a_sink_that_only_pz_can_write(offline, target, reason):
    offline.connect(more="db: {connector: sqlite, path: a.db}\n")
    offline.only(f"INSERT INTO {target} SELECT 1 AS n")
    assert f"; through pz, as {reason}\n" in offline.pz("plan").stdout


def test_folders_are_shared_only_if_work_dir_is_one(offline):
    text = (offline.dir / "connections.yml").read_text()
    offline.write("connections.yml", text.replace("shared work", "'s3://bucket/work'"))
    offline.only(f"INSERT INTO {sink('lake', 't')} SELECT * FROM {parquet('orders')}")
    steps = plan(offline)
    for name in ("src_raw__orders", "lake.t"):
        assert "its files are in a folder, and `work_dir` is not" in steps[name]


@pytest.mark.parametrize(
    ("sql", "sidecar", "words"),
    [
        (
            "SELECT * FROM {{ source('raw', 'a') }} WHERE id > {{ watermark('raw', 'a') }}",
            "",
            "watermark() is not available",
        ),
        ("SELECT * FROM {{ ref('inlined') }}", "", 'cannot inline the ephemeral "inlined"'),
        ("SELECT 1", "materialization: ephemeral", 'ephemeral pipeline "p" cannot have an engine'),
        ("SELECT * FROM staging.other", "", "is not sent staging.other"),
    ],
)
def test_what_spark_cannot_run_is_refused_by_name(offline, sql, sidecar, words):
    offline.pipeline("inlined", "SELECT 1 AS id", "materialization: ephemeral")
    offline.pipeline("other", "SELECT 1 AS id")
    offline.on_spark("p", sql, sidecar)
    refused = offline.run(expect=2)
    assert refused.codes == ["PZ0795"]
    assert words in refused.stderr
    assert not (offline.dir / ".pz/runs").exists()


@pytest.mark.parametrize(
    ("engine", "words"), [("clustr", 'did you mean "cluster"'), ("raw", "runs no pipelines")]
)
def test_an_engine_is_a_spark_connection(offline, engine, words):
    offline.pipeline("p", "SELECT 1", f"engine: {engine}")
    refused = offline.pz("validate", expect=2)
    assert refused.codes == ["PZ0795"]
    assert words in refused.stderr
    assert "pipelines/configs/p.yml:2" in refused.stderr


@pytest.mark.parametrize(
    "sql",
    [f"SELECT * FROM {source('cluster', 'a')}", f"INSERT INTO {sink('cluster', 'a')} SELECT 1"],
)
def test_a_cluster_holds_no_entities(offline, sql):
    offline.pipeline("p", sql)
    assert "name it as a sidecar's `engine`" in offline.pz("validate", expect=2).stderr


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (", conf: {spark.sql.session.timeZone: CET}", '"spark.sql.session.timeZone" must stay UTC'),
        (", conf: {spark.hadoop.spark.sql.caseSensitive: true}", "must stay false"),
        (", conf: {spark: {sql: 1}}", "has no plain value"),
        (", conf: [a]", '"conf" is not a map'),
        (", region: eu-west-1", "keys for another kind of storage"),
    ],
)
def test_a_wrong_connection(offline, keys, words):
    offline.connect(keys)
    refused = offline.pz("validate", expect=2)
    assert refused.codes == ["PZ0301"]
    assert words in refused.stderr


@pytest.mark.parametrize(
    "sql",
    [
        r"SELECT 'it\'s; one' AS a",
        r'SELECT "a \" ; b" AS a',
        r"SELECT r'\' AS a, ';' AS b;",
        "SELECT 1 AS `a;b`, x FROM t LATERAL VIEW explode(xs) e AS x",
        "SELECT 'staging.p' AS a, staging.theirs.id FROM staging.theirs",
    ],
)
def test_sql_is_taken_in_the_dialect_of_spark(offline, sql):
    offline.only(sql)
    assert "which checks its SQL under --connect" in offline.pz("validate").text


def test_a_second_statement_is_refused(offline):
    offline.only("SELECT '$$' AS a;\nDROP TABLE t")
    assert "more than one statement" in offline.pz("validate", expect=2).stderr


def test_nothing_is_pushed_down_for_spark(offline):
    offline.only(f"SELECT id FROM {source('raw', 'a', INCREMENTAL)} WHERE id > 3")
    assert "pushed" not in offline.pz("plan").stdout


def test_a_cluster_that_is_away_fails_only_its_own_nodes(offline):
    offline.connect(", retry: {max_attempts: 2, base_delay: 1ms}")
    offline.on_spark("far", f"INSERT INTO {sink('out', 'far', PARQUET)} SELECT 1 AS n")
    offline.pipeline("near", f"INSERT INTO {sink('out', 'near', PARQUET)} SELECT 2 AS n")
    failed = offline.run(expect=1)
    assert 'connection "cluster"' in failed.text
    assert "sc://127.0.0.1:9" in failed.text
    nodes = offline.nodes()
    assert (nodes["far"]["status"], nodes["far"]["attempts"]) == ("failed", 2)
    assert nodes["out.far"]["status"] == "skipped"
    assert (nodes["far"]["engine"], "engine" in nodes["near"]) == ("cluster", False)
    assert offline.output("near") == [(2,)]
    assert offline.leftovers() == []


def test_the_breaker_watches_a_cluster(offline):
    offline.settings("breaker: {failure_threshold: 1, cool_down: 1ms}")
    offline.connect(", retry: {max_attempts: 2, base_delay: 1ms}")
    offline.only("SELECT 1 AS n")
    lines = offline.run("--all", "--log-format", "json", expect=1).stdout.splitlines()
    changes = [e for e in map(json.loads, lines) if e["event"] == "breaker_state_changed"]
    assert [(e["instance"], e["newState"]) for e in changes] == [
        ("conn:cluster", state) for state in ("open", "half_open", "open")
    ]


def test_the_plan_shows_a_clusters_retries_and_cap_once(offline):
    offline.connect(", retry: {max_attempts: 7}, max_concurrency: 2")
    offline.on_spark("a", "SELECT 1 AS n", "checks: [{not_null: [n]}]")
    offline.on_spark("b", "SELECT 1 AS n")
    text = offline.pz("plan").stdout
    assert text.count("retry: engine cluster max_attempts=7 ") == 1
    assert text.count("max_concurrency: engine cluster = 2\n") == 1


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"work_dir": "../away"}, "PZ0606"),
        ({"url": "sc://127.0.0.1:9/;token=Tr0ub4dor"}, "PZ0601"),
        ({"conf": {"fs.s3a.secret.key": "Tr0ub4dor"}}, "PZ0601"),
        ({"conf": {"fs.azure.sas.data.acme.blob.core.windows.net": "Tr0ub4dor"}}, "PZ0601"),
    ],
)
def test_mcp_guards_a_spark_connection(offline, options, code):
    connection = {"url": offline.url, "work_dir": "work"} | options
    with Agent(offline.dir) as agent:
        refused = agent.refused(
            "pz_add_connection", name="x", connector="spark", connection=connection
        )
    assert refused == [code]


def test_mcp_sends_a_cluster_no_sql_unless_it_may_run(offline):
    offline.only("SELECT 1 AS n")
    with Agent(offline.dir) as agent:
        agent.ok("pz_validate", connect=True)
        assert "is sent no SQL without --allow-run" in agent.said
    with Agent(offline.dir, "--allow-run") as agent:
        assert not agent.call("pz_validate", connect=True)["ok"]
        assert "cannot reach Spark" in agent.said


def test_a_file_that_the_cluster_does_not_find(offline):
    class Refusing(grpc.GenericRpcHandler):
        def service(self, _):
            return grpc.unary_unary_rpc_method_handler(
                lambda _, call: call.abort(grpc.StatusCode.UNKNOWN, "[PATH_NOT_FOUND] No such path")
            )

    server = grpc.server(ThreadPoolExecutor(2), [Refusing()])
    offline.url = f"sc://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    offline.connect()
    offline.only(f"INSERT INTO {sink('out', 'o', PARQUET)} SELECT 1 AS n")
    server.start()
    try:
        said = offline.run(expect=1).text
    finally:
        server.stop(0).wait()
    assert "PZ0797" in said
    assert "every executor" in said


def test_clean_removes_the_folder_of_a_killed_run(offline):
    offline.write("data/t.csv", "n\n1\n")
    offline.only(f"INSERT INTO {sink('out', 'o', PARQUET)} SELECT * FROM {source('raw', 't')}")
    with stopped_at(offline, "before-read", "run", "--all"):
        left = offline.write(f"shared work/runs/{offline.last_run_dir.name}/part.parquet", "")
        offline.pz("clean")
    offline.pz("clean", "--dry-run")
    offline.connect(", conf: '${UNSET}'")
    assert "UNSET" in offline.pz("clean", expect=1).text
    assert left.exists()
    offline.connect()
    assert "1 stale workdir" in offline.pz("clean").stdout
    assert not left.parent.exists()
    assert not list(offline.dir.glob(".pz/spark/*/*"))
