"""Corners of connections.yml, of the template calls and of Delta that no other test reaches."""

import json

import pytest
from deltas import Table
from harness import CONNECTIONS
from test_loading import RAW, assert_refused, entity
from test_retries import SOURCE, connect, copy

INTO = "INSERT INTO {{ sink('out', 'p', strategy: 'replace') }} "


def compiled(project, name):
    return (project.dir / f".pz/target/compiled/{name}.sql").read_text()


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("max_concurrency: 1.5", "PZ0122", "whole number"),
        ("retry: 3", "PZ0121", "must be a map"),
        ("retry: {base_delay: 0s}", "PZ0121", "positive duration"),
        ("rate_limit: 3", "PZ0318", "must be a map"),
        ("rate_limit: {requests_per_minute: 0}", "PZ0318", "from 1"),
        ("rate_limit: {requests_per_minute: 1, burst: 0}", "PZ0318", '"burst"'),
        ("rate_limit: {requests_per_minute: 1, burst: 1000001}", "PZ0318", '"burst"'),
        ("allow_unsigned_extensions: 3", "PZ0101", "`true` or `false`"),
        ("config: {root: x}", "PZ0301", '"config"'),
        ("entities: {'': {read: {}}}", "PZ0344", "is empty"),
        ("entities: {t: 3}", "PZ0101", "must be a map"),
        ("entities: {t: {write: 3}}", "PZ0334", "must be a map"),
    ],
)
def test_a_wrong_key_of_a_connection(project, line, code, words):
    assert_refused(project, "connections.yml", f"{RAW}  {line}", code, words)


@pytest.mark.parametrize(
    ("sql", "code", "words"),
    [
        ("FROM {{ source('raw', 't', max_concurrency: 1) }}", "PZ0318", "connections.yml"),
        ("FROM {{ source('raw', 't', 'x') }}", "PZ0201", "not 3"),
        ("FROM {{ ref() }}", "PZ0201", "not 0"),
        ("FROM {{ ref('a', 'b') }}", "PZ0201", "not 2"),
        ("INSERT INTO {{ sink('out', 'o', max_concurrency: 1) }} SELECT 1", "PZ0318", "belongs"),
        ("INSERT INTO {{ sink('out', 'o', 'x') }} SELECT 1", "PZ0208", "not 3"),
        ("INSERT INTO {{ sink('out', 'a b') }} SELECT 1", "PZ0344", "whitespace"),
    ],
)
def test_a_wrong_call(project, sql, code, words):
    assert_refused(project, "pipelines/p.sql", sql, code, words)


@pytest.mark.parametrize(
    "name", ["html", "math", "object", "regex", "timespan", "include_join", "blank"]
)
def test_no_builtin_of_scriban_is_in_reach(project, name):
    sql = f"SELECT {{{{ {name} }}}}"
    assert_refused(project, "pipelines/p.sql", sql, "PZ0104", f'unknown name "{name}"')


def test_a_folder_of_sources_is_retired(project):
    project.write("sources/crm.yml", "x: 1")
    assert project.pz("validate", expect=2).codes == ["PZ0346"]


@pytest.mark.parametrize("connector", ["postgres", "sqlserver"])
@pytest.mark.parametrize(("count", "fits"), [(0, False), (1, True), (16, True), (17, False)])
def test_the_range_of_partitions(project, connector, count, fits):
    """`validate` connects to nothing. The port is text on purpose."""
    login = {"host": "127.0.0.1", "port": "9", "database": "d", "user": "u", "password": "p"}
    entities = {"t": {"read": {"partition_column": "id", "partitions": count}}}
    block = {"connector": connector, **login, "entities": entities}
    project.write("connections.yml", json.dumps({"db": block}))
    assert project.pz("validate", expect=0 if fits else 2).codes == ([] if fits else ["PZ0301"])


@pytest.mark.parametrize("declared", ["read: {}", "write: {format: csv}"])
def test_a_call_may_have_the_options_of_a_side_that_declares_none(project, declared):
    project.write("connections.yml", entity(declared) + "\nout: {connector: localfiles, root: out}")
    project.write("other.csv", "id\n7\n")
    project.pipeline("p", INTO + "FROM {{ source('raw', 't', path: 'other.csv') }}")
    project.run()
    assert project.rows("out/p/*.parquet") == [(7,)]


@pytest.mark.parametrize(("layout", "other"), [("ndjson", "array"), ("array", "ndjson")])
def test_a_read_holds_a_file_to_its_declared_layout(project, layout, other):
    texts = {"ndjson": '{"a": 1}\n{"a": 2}\n', "array": '[{"a": 1}, {"a": 2}]'}
    source = f"source('raw', 't', format: 'json', layout: '{layout}')"
    project.pipeline("p", f"{INTO}FROM {{{{ {source} }}}}")
    project.write("data/t.json", texts[layout])
    project.run()
    assert project.rows("out/p/*.parquet") == [(1,), (2,)]
    project.write("data/t.json", texts[other])
    assert "PZ0703" in project.run(expect=1).text


def test_the_default_burst_is_what_a_second_allows(project):
    copy(project)
    for operations, waits in [(2, False), (3, True)]:
        connect(project, raw={"operations": operations, "rate_limit": {"requests_per_minute": 120}})
        project.run()
        assert (project.nodes()[SOURCE]["ops"]["throttle_wait_ms"] > 0) == waits


def test_what_the_calls_leave_in_compiled_sql(project):
    project.pipeline("inline", "select 1", "materialization: ephemeral")
    project.pipeline("kept", "select 1")
    project.pipeline(
        "p",
        "select '{{ env('TENANT') }}' "
        "from {{ ref('inline') }}, {{ ref('kept') }}, {{ source('raw', 't') }}",
    )
    project.pz("compile", env={"TENANT": "north-9"})
    assert compiled(project, "p").endswith(
        "select 'north-9' from __pz_cte__inline, staging.kept, staging.src_raw__t\n"
    )


def test_the_constants_describe_the_run_and_agree_across_pipelines(project):
    project.pipeline("q", "SELECT '{{ run_started_at }}' AS theirs")
    project.pipeline(
        "p",
        INTO + "SELECT '{{ run_id }}' AS id, '{{ run_started_at }}' AS ours, theirs "
        "FROM {{ ref('q') }}",
    )
    assert project.run().text.count("PZ0232") == 2
    ((run_id, ours, theirs),) = project.rows("out/p/*.parquet")
    assert run_id == project.last_run_dir.name
    assert ours == theirs


def test_a_retry_renders_its_own_run_id(project):
    project.write("data/t.csv", "v\nword\n")
    project.pipeline(
        "p", INTO + "SELECT '{{ run_id }}' AS id, v::INT AS v FROM {{ source('raw', 't') }}"
    )
    project.run(expect=1)
    project.write("data/t.csv", "v\n2\n")
    assert "has changed" not in project.pz("retry").text
    assert project.rows("out/p/*.parquet") == [(project.last_run_dir.name, 2)]


def test_a_retry_completes_a_failed_delta_merge(project):
    project.write("connections.yml", CONNECTIONS + "lake: {connector: deltalake, root: lake}")
    project.write("data/t.csv", "id,v\n1,a\n2,b\n")
    sink = "{{ sink('lake', 't', strategy: 'merge', keys: ['id']) }}"
    project.pipeline("p", f"INSERT INTO {sink} FROM {{{{ source('raw', 't') }}}}")
    in_the_way = project.write("lake", "")
    assert "PZ0709" in project.run(expect=1).text
    in_the_way.unlink()
    project.pz("retry")
    assert Table(project.dir / "lake/t").peer_rows() == [(1, "a"), (2, "b")]


def test_a_contract_takes_the_other_names_that_duckdb_has_for_its_types(project):
    names = ["character varying(9)", "nvarchar", "bpchar", "short", "signed", "logical", "dec(4,1)"]
    columns = ", ".join(f"c{n}: '{name}'" for n, name in enumerate(names))
    types = ", ".join(f"typeof(c{n}) AS t{n}" for n in range(len(names)))
    project.write("data/t.csv", "c0,c1,c2,c3,c4,c5,c6\n1,1,1,1,1,true,1\n")
    source = f"source('raw', 't', columns: {{{columns}}})"
    project.pipeline("p", f"{INTO}SELECT {types} FROM {{{{ {source} }}}}")
    project.run()
    expected = ("VARCHAR",) * 3 + ("SMALLINT", "INTEGER", "BOOLEAN", "DECIMAL(4,1)")
    assert project.rows("out/p/*.parquet") == [expected]


@pytest.mark.parametrize(
    ("declared", "read", "words"),
    [
        ("public.orders", {"partitions": 1}, 'does not get the options of "public.orders"'),
        ("Orders", {"partitions": 1}, 'does not get the options of "Orders"'),
        ("orders", {"partition_column": "id"}, '"partition_column" has no effect'),
    ],
)
def test_options_that_would_go_unused_are_pointed_out(project, declared, read, words):
    login = {"host": "127.0.0.1", "port": 9, "database": "d", "user": "u", "password": "p"}
    block = {"connector": "postgres", **login, "entities": {declared: {"read": read}}}
    project.write("connections.yml", json.dumps({"db": block}))
    project.pipeline("p", "FROM {{ source('db', 'orders') }}")
    assert words in project.pz("validate").text
