"""Loading a project: project.yml, connections.yml, sidecars, and finding the pipelines."""

import os
import re
import textwrap

import pytest

HEAD = "name: demo\nversion: '1'\n"
SIDECAR = "pipelines/configs/p.yml"
RAW = "raw:\n  connector: localfiles\n"
FINDING = re.compile(r"^error (PZ\d{4}): .* \(([^()]+?)(?::(\d+))?\) — hint: .+$", re.MULTILINE)


def errors(outcome):
    """(code, file, line) of each error, all of which must have a place and a hint."""
    found = [(code, file, int(line or 0)) for code, file, line in FINDING.findall(outcome.stderr)]
    assert len(found) == len(outcome.codes), outcome.stderr
    return found


def assert_refused(project, file, text, code, words):
    """`text` has one mistake, on its last line."""
    project.write(file, text + "\n")
    outcome = project.pz("validate", expect=2)
    assert errors(outcome) == [(code, file, text.count("\n") + 1)], outcome.stderr
    assert words in outcome.stderr


def entity(text):
    return RAW + "  entities:\n    t:\n" + textwrap.indent(text, " " * 6)


def select(project, columns, *args, env=None):
    """The row that a run writes for this select list."""
    sink = "{{ sink('out', 'p', strategy: 'replace') }}"
    project.pipeline("p", f"INSERT INTO {sink} SELECT {columns}")
    project.run("--all", *args, env=env)
    (row,) = project.rows("out/p/*.parquet")
    return row


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        ("engin: {}", "PZ0101", 'did you mean "engine"'),
        ("Vars: {}", "PZ0101", 'did you mean "vars"'),
        ("name: again", "PZ0101", "repeated from line 1"),
        ("extensions: [Spatial]", "PZ0101", "lower-case"),
        ("extensions: [json, json]", "PZ0101", "twice"),
        ("connectors: [{package: X, version: 1.10}]", "PZ0101", "'1.10'"),
        ("connectors: {package: X}", "PZ0101", "must be a list"),
        ("vars: [a]", "PZ0102", "must be a map"),
        ("vars:\n  a: ${PZ_TEST_UNSET}", "PZ0103", "PZ_TEST_UNSET"),
        ("engine: 4", "PZ0120", "must be a map"),
        ("engine:\n  thread: 2", "PZ0120", 'did you mean "threads"'),
        ("engine:\n  threads: 0", "PZ0120", "from 1"),
        ("engine:\n  threads: 2.5", "PZ0120", "whole number"),
        ("engine:\n  batch_bytes: 1000", "PZ0120", "1048576"),
        ("engine:\n  materialize: allways", "PZ0120", 'did you mean "always"'),
        ("engine:\n  force_universal: yes", "PZ0120", "`true` or `false`"),
        ("engine:\n  node_timeout: 1m30s", "PZ0120", "90s"),
        ("engine:\n  breaker: {cool_down: 1m}", "PZ0120", "failure_threshold"),
        ("engine:\n  duckdb:\n    memory_limit: 80%", "PZ0120", "no percentage"),
        ("engine:\n  duckdb:\n    memory_limit: 2048", "PZ0120", "2GB"),
        ("retention: 3", "PZ0123", "keep_last"),
        ("retention: {keep_last: 0}", "PZ0123", "at least 1"),
        ("state: {backend: locl}", "PZ0124", 'did you mean "local"'),
        ("state: {schema: pz}", "PZ0124", "backend: sqlserver"),
        ("state: {backend: sqlserver, connection: raw}", "PZ0125", "sqlserver connection"),
        ("state: {backend: http, url: /state}", "PZ0125", "absolute"),
        ("on_source_drift: wran", "PZ0126", 'did you mean "warn"'),
        ("outputs: {}", "PZ0347", "connections.yml"),
        ("feeds: []", "PZ0352", "remove it"),
        ("connectors: [{package: X}, {package: x}]", "PZ0101", "listed twice"),
        ("connectors: [{package: X, version: [1.0,2.0]}]", "PZ0101", "in quotes"),
    ],
)
def test_project_mistake(project, text, code, words):
    assert_refused(project, "project.yml", HEAD + text, code, words)


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        ("- raw", "PZ0101", "must be a map"),
        ("raw: localfiles", "PZ0101", "must be a map"),
        ("raw:", "PZ0101", "connector: localfiles"),
        ("raw: {conector: localfiles}", "PZ0101", 'did you mean "connector"'),
        ("connections: {raw: {connector: localfiles}}", "PZ0101", 'remove the "connections:"'),
        ("my-files: {connector: localfiles}", "PZ0136", "underscores"),
        ("a__b: {connector: localfiles}", "PZ0136", "single underscores"),
        ("raw: {connector: localfile}", "PZ0305", 'did you mean "localfiles"'),
        ("outputs: {}", "PZ0347", "write:"),
        (RAW + "  root: ${PZ_TEST_UNSET}", "PZ0103", "PZ_TEST_UNSET"),
        (RAW + "  max_concurrency: ${PZ_TEST_UNSET}", "PZ0103", "PZ_TEST_UNSET"),
        (RAW + "  max_concurrency: 0", "PZ0122", "at least 1"),
        (RAW + "  entites: {}", "PZ0301", 'did you mean "entities"'),
        (RAW + "  entities: [t]", "PZ0101", "no dash"),
        (RAW + "  entities: {'a b': }", "PZ0344", "whitespace"),
        (RAW + "  entities: {a..b: }", "PZ0344", "empty part"),
        (RAW + "  retry: {max_attempts: 0}", "PZ0121", "max_attempts"),
        (RAW + "  retry: {base_delay: 2}", "PZ0121", "ms, s, m, h, d"),
        (RAW + "  rate_limit: {burst: 1}", "PZ0318", "requests_per_minute"),
        (RAW + "  rate_limit: {requests_per_minute: 1000001}", "PZ0318", "1000000"),
        (RAW + "  rate_limit: {requests_per_minute: 60}", "PZ0317", "rate_limit"),
        (RAW + "  entities: {t: {}}", "PZ0101", "neither read nor write"),
        (entity("raed: {}"), "PZ0101", 'did you mean "read"'),
        (entity("path: t.csv"), "PZ0101", 'under "read:"'),
        (entity("max_concurrency: 1"), "PZ0122", "belongs to a connection"),
    ],
)
def test_connection_mistake(project, text, code, words):
    assert_refused(project, "connections.yml", text, code, words)


@pytest.mark.parametrize(
    ("side", "options", "code", "words"),
    [
        ("read", "fromat: 'csv'", "PZ0301", 'did you mean "format"'),
        ("read", "colums: {id: 'int'}", "PZ0301", 'did you mean "columns"'),
        ("read", "columns: ['id']", "PZ0101", "must be a map"),
        ("read", "columns: {id: 'int', ID: 'int'}", "PZ0101", "declared twice"),
        ("read", "columns: {id: {redact: true}}", "PZ0101", '"type"'),
        ("read", "columns: {id: 'bigitn'}", "PZ0368", 'did you mean "bigint"'),
        ("read", "columns: {id: 'decimal(40,2)'}", "PZ0368", "from 1 to 38"),
        ("read", "rate_limit: {requests_per_minute: 1}", "PZ0318", "connection"),
        ("read", "incremental: {cursor: 'id'}", "PZ0332", "sync:"),
        ("read", "schema: 'dbo'", "PZ0348", "in full"),
        ("read", "sync: 'auto'", "PZ0334", "must be a map"),
        ("read", "sync: {cursor: 'id'}", "PZ0334", '"mode"'),
        ("read", "sync: {mode: 'incremental'}", "PZ0334", '"cursor"'),
        ("read", "sync: {mode: 'auto', cursor: 'id'}", "PZ0334", "mode: incremental"),
        ("read", "sync: {mode: 'cdc', cursor: 'id'}", "PZ0334", "mode: incremental"),
        ("read", "sync: {mode: 'auto', slot: 's'}", "PZ0334", "mode: cdc"),
        ("write", "strategy: 'replce'", "PZ0334", 'did you mean "replace"'),
        ("write", "strategy: 'merge'", "PZ0209", '"keys"'),
        ("write", "strategy: 'merge', keys: 'id'", "PZ0101", "brackets"),
        ("write", "keys: ['id']", "PZ0211", "only to a merge"),
        ("write", "duplicates: 'allow'", "PZ0334", "accept"),
        ("write", "duplicates: 'fail'", "PZ0334", "only to a merge"),
        ("write", "schema_policy: 'ignore'", "PZ0334", "fail_on_change"),
        ("write", "input: 'p'", "PZ0112", "retired"),
        ("write", "mode: 'replace'", "PZ0333", '"strategy"'),
        ("write", "accept_duplicates: true", "PZ0333", "duplicates: 'accept'"),
        ("write", "table: 't'", "PZ0348", "in full"),
        ("write", "retry: {max_attempts: 'many'}", "PZ0121", "whole number"),
        ("write", "schema_policy: 'evolve'", "PZ0334", "schema_policy"),
        ("write", "delivery: 'once'", "PZ0334", "exactly_once"),
        ("read", "sync: {mode: 'full'}", "PZ0334", '"full"'),
        ("read", "sync: {mode: 'auto', every: 1}", "PZ0334", '"every"'),
        ("read", "sync: {mode: 'incremental', cursor: 'id', slot: 's'}", "PZ0334", "mode: cdc"),
        ("read", "sync: null", "PZ0334", "is empty"),
        ("read", "retry: {tries: 1}", "PZ0121", '"tries"'),
        ("read", 'delimiter: "\\n"', "PZ0362", "line break"),
        ("read", "delimiter: 'é'", "PZ0362", "ASCII"),
        ("read", "format: 'json', layout: 'lines'", "PZ0362", "ndjson"),
        ("read", "format: 'xlsx', header: 3", "PZ0362", "`true` or `false`"),
        ("write", "on_delete: 'soft'", "PZ0334", "only to a merge"),
        ("write", "strategy: 'merge', keys: ['id'], on_delete: 'hard'", "PZ0334", '"hard"'),
        ("write", "strategy: 'merge', keys: []", "PZ0209", '"keys"'),
        ("write", "rate_limit: {requests_per_minute: 1}", "PZ0318", "belongs to a connection"),
        ("write", "write: {strategy: 'replace'}", "PZ0333", "up a level"),
    ],
)
def test_option_mistake_is_the_same_in_yaml_and_in_a_call(project, side, options, code, words):
    assert_refused(project, "connections.yml", entity(f"{side}: {{{options}}}"), code, words)
    project.write("connections.yml", RAW)
    sql = {
        "read": "SELECT * FROM {{ source('raw', 't', OPTIONS) }}",
        "write": "INSERT INTO {{ sink('raw', 't', OPTIONS) }} SELECT 1 AS id",
    }[side]
    assert_refused(project, "pipelines/p.sql", sql.replace("OPTIONS", options), code, words)


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        ("tags: [a]", "PZ0101", '"pipeline"'),
        ("pipeline: ordres", "PZ0111", 'did you mean "orders"'),
        ("pipeline: orders\nmaterialisation: view", "PZ0101", 'did you mean "materialization"'),
        ("pipeline: orders\nmaterialization: View", "PZ0134", 'did you mean "view"'),
        ("pipeline: orders\ntags: {a: b}", "PZ0101", "list"),
        ("pipeline: orders\ncolumns: [{name: n}, {name: N}]", "PZ0101", "twice"),
        ("pipeline: orders\ncolumns: [{name: n, redcat: true}]", "PZ0101", 'mean "redact"'),
        ("pipeline: orders\nchecks: {not_null: [n]}", "PZ0113", "dash"),
    ],
)
def test_sidecar_mistake(project, text, code, words):
    project.pipeline("orders", "SELECT 1 AS n")
    assert_refused(project, SIDECAR, text, code, words)


def test_the_delays_of_a_retry_must_be_in_order(project):
    project.write("connections.yml", RAW + "  retry:\n    base_delay: 2m\n    max_delay: 1s\n")
    assert ("PZ0121", "connections.yml", 5) in errors(project.pz("validate", expect=2))


def test_the_mistakes_of_all_files_are_reported_together_in_order(project):
    project.write("project.yml", "name: demo\nengine: {threads: 0}\nfeeds: []\n")
    project.write("connections.yml", entity("read: {table: t}\nwrite: {strategy: merge}\n"))
    project.write("pipelines/1st.sql", "SELECT 1")
    project.write(SIDECAR, "pipeline: [\n")
    project.write("sinks/lake.yml", "")
    assert errors(project.pz("validate", expect=2)) == [
        ("PZ0348", "connections.yml", 5),
        ("PZ0209", "connections.yml", 6),
        ("PZ0136", "pipelines/1st.sql", 0),
        ("PZ0101", SIDECAR, 1),
        ("PZ0101", "project.yml", 1),
        ("PZ0120", "project.yml", 2),
        ("PZ0352", "project.yml", 3),
        ("PZ0346", "sinks/lake.yml", 0),
    ]


def test_every_available_setting_loads(project):
    project.write(
        "project.yml",
        """\
        name: 2024
        version: 1.10
        pz: '>=0.10'
        connectors: []
        extensions: []
        retention: OFF
        on_source_drift: ignore
        state: {backend: local}
        engine:
          threads: '2'
          batch_bytes: 1048576
          force_universal: true
          check_samples: false
          duckdb: {memory_limit: 512 MiB, threads: 3, temp_directory: spill}
        """,
    )
    project.write(
        "connections.yml",
        """\
        out:
          connector: localfiles
          root: out
          max_concurrency: 1
          allow_unsigned_extensions: false
          entities:
            bare:
            empty: {read: {}, write: }
            full:
              read: {sync: {mode: auto}, columns: {a: {type: varchar, redact: true}}}
              write: {duplicates: accept, schema_policy: fail_on_change}
        """,
    )
    settings = "current_setting('threads') AS t, current_setting('memory_limit') AS m"
    assert select(project, settings) == (3, "512.0 MiB")


def test_vars_keep_their_spelling(project):
    project.settings(extra="vars: {a: 007, b: 1.10, c: NO, d: 2026-01-01, e: '$${X}', f: '${F}'}")
    columns = ", ".join(f"'{{{{ var('{name}') }}}}' AS {name}" for name in "abcdef")
    row = select(project, columns, env={"F": "0012"})
    assert row == ("007", "1.10", "NO", "2026-01-01", "${X}", "0012")


def test_vars_from_the_command_line_win_and_spare_the_variable(project):
    project.settings(extra="vars:\n  a: ${PZ_TEST_UNSET}\n  b: kept\n")
    columns = "{{ var('a') }} AS a, '{{ var('b') }}' AS b, '{{ var('c') }}' AS c"
    row = select(project, columns, "--vars", '{"a": 9007199254740993, "c": "new"}')
    assert row == (9007199254740993, "kept", "new")


@pytest.mark.parametrize("text", ["[1]", "{a: 1}", '{"a": "\\u0000"}'])
def test_vars_must_be_a_json_object(project, text):
    assert project.pz("compile", "--vars", text, expect=2).codes == ["PZ0102"]


@pytest.fixture
def copying(project):
    """A project that copies the entity raw.t to out/p."""
    sink = "{{ sink('out', 'p', strategy: 'replace') }}"
    project.pipeline("p", f"INSERT INTO {sink} SELECT * FROM {{{{ source('raw', 't') }}}}")
    return project


def declare_read(project, options):
    out = "\nout: {connector: localfiles, root: out}\n"
    project.write("connections.yml", entity("read:\n" + textwrap.indent(options, "  ")) + out)


def test_variables_work_in_entities_and_reach_no_artifact(copying):
    copying.write("s3cr3t-folder/t.csv", "title\nid\n7\n")
    declare_read(copying, "path: ${DIR}/t.csv\nskip_lines: ${SKIP}")
    env = {"DIR": "s3cr3t-folder", "SKIP": "1"}
    said = "".join(copying.pz(verb, env=env).text for verb in ("compile", "plan", "run"))
    assert copying.rows("out/p/*.parquet") == [(7,)]
    (copying.dir / "s3cr3t-folder/t.csv").unlink()
    failure = copying.run(env=env, expect=1).text
    assert "${DIR}" in failure
    assert "s3cr3t" not in said + failure
    artifacts = [path for path in (copying.dir / ".pz").rglob("*") if path.is_file()]
    assert artifacts
    assert [path for path in artifacts if b"s3cr3t" in path.read_bytes()] == []


def test_a_wrong_value_from_a_variable_is_not_shown(project):
    project.write("connections.yml", RAW + "  max_concurrency: ${N}\n")
    outcome = project.pz("validate", env={"N": "q9z"}, expect=2)
    assert outcome.codes == ["PZ0122"]
    assert "q9z" not in outcome.text


@pytest.mark.parametrize("spelling", ["NULL", "[NULL, NA]", "'NULL'"])
def test_null_text_needs_no_quotes(copying, spelling):
    copying.write("t.csv", "id,note\n1,NULL\n2,x\n")
    declare_read(copying, f"null_text: {spelling}")
    copying.run()
    assert copying.rows("out/p/*.parquet") == [(1, None), (2, "x")]


def test_an_environment_is_laid_over_the_connections(copying):
    copying.write("prod.csv", "id\n007\n")
    declare_read(copying, "path: ${PZ_TEST_UNSET}\ncolumns: {id: bigint}\nskip_lines: 5")
    overlay = "raw: {entities: {t: {read: {path: prod.csv, skip_lines: null}}}}\nout: {root: live}"
    copying.write("connections.prod.yml", overlay)
    copying.run("--env", "prod")
    assert copying.rows("live/p/*.parquet") == [(7,)]


def test_a_mistake_in_an_environment_names_its_file(project):
    project.write("connections.prod.yml", "raw:\n  max_concurrency: 0\n")
    project.pz("validate")
    outcome = project.pz("validate", "--env", "prod", expect=2)
    assert errors(outcome) == [("PZ0122", "connections.prod.yml", 2)]


@pytest.mark.parametrize(("name", "words"), [("prdo", 'mean "prod"'), ("../prod", "plain name")])
def test_an_unknown_environment_is_refused(project, name, words):
    project.write("connections.prod.yml", "")
    outcome = project.pz("validate", "--env", name, expect=2)
    assert outcome.codes == ["PZ0711"]
    assert words in outcome.stderr


def compiled(project):
    outcome = project.pz("compile")
    return sorted(path.stem for path in project.dir.glob(".pz/target/compiled/*")), outcome


def test_pipelines_are_found_at_any_depth_but_droppings_are_not(project):
    for name in ("a.sql", "x/y/b.SQL", "._a.sql", ".#a.sql", "~$a.sql", "a.sql~", ".git/c.sql"):
        project.write(f"pipelines/{name}", "SELECT 1")
    (project.dir / "pipelines/x/loop").symlink_to("..")
    assert compiled(project)[0] == ["a", "b"]


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("connections.yaml", "PZ0135"),
        ("connections.prod.yaml", "PZ0135"),
        ("pipelines/configs/p.yaml", "PZ0135"),
        ("Connections.yml", "PZ0713"),
        ("pipelines/p.yml", "PZ0713"),
        ("pipelines/configs/deeper/p.yml", "PZ0713"),
        ("pipelines/configs/q.sql", "PZ0713"),
    ],
)
def test_a_file_that_is_not_read_draws_a_warning(project, name, code):
    project.write(name, "{{ not: [read")
    assert f"{code} {name} is not read" in project.pz("validate").text


def test_a_missing_project_file_is_explained(project):
    (project.dir / "project.yml").rename(project.dir / "project.yaml")
    outcome = project.pz("validate", expect=2)
    assert outcome.codes == ["PZ0101"]
    assert "rename it to project.yml" in outcome.text


def test_pipeline_names_ignore_folders_and_case(project):
    project.write("pipelines/a/orders.sql", "SELECT 1")
    project.write("pipelines/b/Orders.sql", "SELECT 1")
    assert errors(project.pz("validate", expect=2)) == [("PZ0110", "pipelines/b/Orders.sql", 0)]


def test_a_later_sidecar_replaces_an_earlier_one_with_a_warning(project):
    project.pipeline("p", "SELECT 1", sidecar="tags: early")
    project.write("pipelines/configs/z.YML", "pipeline: p\ntags: late\n")
    assert "PZ0712" in project.pz("ls", "--select", "tag:late").text
    assert project.pz("ls", "--select", "tag:early", expect=2).codes == ["PZ0210"]


def test_what_is_no_readable_text_is_refused(project):
    project.write("pipelines/big.sql", b" " * (16 * 2**20 + 1))
    project.write("pipelines/latin.sql", "-- x\nSELECT 'Zoë'".encode("cp1252"))
    project.write("pipelines/wide.sql", "SELECT 1".encode("utf-16"))
    (project.dir / "pipelines/link.sql").symlink_to("nowhere")
    os.mkfifo(project.dir / "pipelines/pipe.sql")
    assert errors(project.pz("validate", expect=2)) == [
        ("PZ0701", "pipelines/big.sql", 0),
        ("PZ0704", "pipelines/latin.sql", 2),
        ("PZ0101", "pipelines/link.sql", 0),
        ("PZ0101", "pipelines/pipe.sql", 0),
        ("PZ0704", "pipelines/wide.sql", 1),
    ]


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        ("\n```sql", "PZ0101", "Markdown fence"),
        ("SELECT 1\n\x1b[0m", "PZ0401", "control character 0x1B"),
        ("SELECT 1\n\x1a", "PZ0401", "control character 0x1A"),
        ("SELECT 1\n\0", "PZ0704", "0x00"),
        ("FROM {{ source('raw',\u00a0't') }}", "PZ0104", "no-break"),
        ("FROM {{ source(\u2018raw\u2019, 't') }}", "PZ0104", "curly quote"),
    ],
)
def test_what_pasting_left_in_a_pipeline_is_named(project, text, code, words):
    assert_refused(project, "pipelines/p.sql", text, code, words)


def test_accents_are_not_normalised(project):
    project.settings(extra="vars: {composed: K\u00f6ln, decomposed: Ko\u0308ln}")
    row = select(project, "'{{ var('composed') }}' AS a, '{{ var('decomposed') }}' AS b")
    assert row == ("K\u00f6ln", "Ko\u0308ln")


@pytest.mark.parametrize(
    "save",
    [
        pytest.param(lambda text: "\ufeff" + text, id="byte-order mark"),
        pytest.param(lambda text: text.replace("\n", "\r\n"), id="CRLF"),
        pytest.param(lambda text: text.replace("\n", "\r"), id="CR"),
        pytest.param(lambda text: text.rstrip("\n"), id="no final line end"),
        pytest.param(lambda text: f"\n\n{text}\n \n", id="blank lines"),
    ],
)
def test_the_way_files_are_saved_changes_nothing(project, save):
    project.settings(extra="vars:\n  note: |-\n    Zoë\n    €5\n")
    sql = "-- a note\nINSERT INTO {{ sink('out', 'p') }}\nSELECT '{{ var('note') }}\n!' AS n;\n"
    project.pipeline("p", sql, sidecar="tags: daily\n")
    for name in ("project.yml", "connections.yml", "pipelines/p.sql", SIDECAR):
        project.write(name, save((project.dir / name).read_text()).encode())
    project.run("--select", "tag:daily+")
    assert project.rows("out/p/*.parquet") == [("Zoë\n€5\n!",)]


def test_a_slip_in_vars_draws_a_warning(project):
    project.settings(extra="vars: {region: eu}")
    assert 'did you mean "region"' in project.pz("ls", "--vars", '{"regoin": "us"}').stderr
    assert project.pz("ls", "--vars", '{"other": "us"}').stderr == ""
