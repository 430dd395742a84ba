"""Which files a read finds, where a write lands, and the options refused before a run."""

import pytest
from file_cases import CSV, JSON, assert_says, load, parquet, read, source, tree, write
from harness import Project


def test_the_default_path_is_the_entity_and_its_format(project):
    project.write("data/t.csv", "n\n1\n")
    project.write("data/t.json", '{"n": 2}')
    assert read(project, "")[1] == [(1,)]
    assert read(project, JSON)[1] == [(2,)]


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.CSV", "x,y\n1,2\n", ""),
        ("a.tsv", "x\ty\n1\t2\n", ""),
        ("a.tsv", "x\ty\n1\t2\n", ', delimiter: "\\t"'),
        ("a.txt", "x,y\n1,2\n", ""),
        ("a.jsonl", '{"x":1,"y":2}', ""),
        ("a.NDJSON", '{"x":1,"y":2}', ""),
        ("a.csv", '{"x":1,"y":2}', f", {JSON}"),
    ],
)
def test_without_a_format_the_extension_decides(project, name, content, options):
    project.write(f"data/{name}", content)
    assert read(project, f"path: '{name}'{options}") == ({"x": "BIGINT", "y": "BIGINT"}, [(1, 2)])


@pytest.mark.parametrize(
    ("path", "found"),
    [
        ("d/*.csv", [1, 2]),
        ("d/**/*.csv", [1, 2, 3]),
        ("d/[b-z].csv", [2]),
        ("d/sub/../a.csv", [1]),
        ("d", [1, 2, 3]),
        ("d/", [1, 2, 3]),
    ],
)
def test_globs_and_folders(project, path, found):
    for n, name in enumerate(["a.csv", "b.csv", "sub/c.csv", ".hidden.csv", "_SUCCESS"], 1):
        project.write(f"data/d/{name}", f"n\n{n}\n")
    assert read(project, f"path: '{path}'")[1] == [(n,) for n in found]


@pytest.mark.parametrize(("path", "found"), [("d", 0), ("d/*", 0), ("d/*.csv", 0), ("d/*~", 1)])
def test_what_programs_leave_beside_a_file_is_read_only_on_request(project, path, found):
    names = ["a.csv", "a.csv~", "#a.csv#", "~$a.csv", "._a.csv", "Thumbs.db", "Desktop.ini"]
    for n, name in enumerate([*names, "a.csv:Zone.Identifier"]):
        project.write(f"data/d/{name}", f"n\n{n}\n")
    assert read(project, f"path: '{path}', {CSV}")[1] == [(found,)]


def test_names_may_hold_quotes_and_wildcards(tmp_path):
    project = Project(tmp_path / "it's [a] k=v *")
    parquet_file = parquet(Project(tmp_path / "plain"), "t.parquet", "SELECT 1 AS n")
    project.write("data/q[1].parquet", parquet_file.read_bytes())
    project.write("data/q1.parquet", b"not this one")
    write(project, f"""FROM {source("path: 'q[1].parquet'")}""", CSV + ', path: "o\'[x]"')
    assert tree(project) == {"o'[x]/t.csv": b"n\n1\n"}


@pytest.mark.parametrize(
    ("options", "hint"),
    [
        ("path: 'odrers.csv'", 'did you mean "orders.csv"'),
        ("path: 'orders.json'", 'did you mean "orders.csv"'),
        ("path: 'absent/*.csv'", "data/absent/*.csv"),
    ],
)
def test_a_path_that_matches_nothing_fails(project, options, hint):
    project.write("data/orders.csv", "n\n1\n")
    assert_says(write(project, f"FROM {source(options)}", expect=1), "PZ0705", "raw.t", hint)


def test_files_of_two_formats_are_not_mixed(project):
    project.write("data/d/a.csv", "n\n1\n")
    project.write("data/d/b.json", '{"n": 2}')
    outcome = write(project, f"""FROM {source("path: 'd'")}""", expect=1)
    assert_says(outcome, "PZ0361", "d/a.csv", "d/b.json")


@pytest.mark.parametrize(
    ("name", "options", "code"),
    [("a.parquet", ", delimiter: ';'", "PZ0362"), ("a.xlsx", ", encoding: 'latin1'", "PZ0362")],
)
def test_a_format_that_only_the_files_reveal_is_checked_too(project, name, options, code):
    parquet(project, f"d/{name}", "SELECT 1 AS n")
    assert_says(write(project, f"""FROM {source("path: 'd'" + options)}""", expect=1), code)


@pytest.mark.parametrize(
    ("path", "written"), [("eu/", "eu/t.csv"), ("x.csv", "x.csv/t.csv"), (".", "t.csv")]
)
def test_a_write_path_is_always_a_folder(project, path, written):
    write(project, "SELECT 1 AS n", f"{CSV}, path: '{path}'")
    assert list(tree(project)) == [written]


def test_an_absolute_path_ignores_the_root(project, tmp_path):
    (tmp_path / "in.csv").write_text("n\n1\n")
    relation = source(f"path: '{tmp_path}/i*.csv'")
    write(project, f"FROM {relation}", f"{CSV}, path: '{tmp_path}/elsewhere'")
    assert (tmp_path / "elsewhere/t.csv").read_text() == "n\n1\n"


def test_without_a_root_a_path_may_leave_the_project(project, tmp_path):
    project.write("connections.yml", "raw: {connector: localfiles}\nout: {connector: localfiles}")
    (tmp_path / "in.csv").write_text("n\n1\n")
    write(project, f"""FROM {source("path: '../in.csv'")}""", CSV)
    assert tree(project, "t") == {"t.csv": b"n\n1\n"}


def refusal(project):
    """What `run` refuses, having checked that `validate` agrees and that nothing was written."""
    outcome = project.run(expect=2)
    assert project.pz("validate", expect=2).codes == outcome.codes
    assert not (project.dir / "out").exists()
    return outcome


@pytest.mark.parametrize(
    ("options", "code", "word"),
    [
        ("fromat: 'csv'", "PZ0301", 'did you mean "format"'),
        ("format: 'parqet'", "PZ0361", 'did you mean "parquet"'),
        ("path: 'a.avro', sheet: 'a'", "PZ0362", "applies to: xlsx"),
        ("format: 'tsv', delimiter: ';'", "PZ0362", "tsv"),
        ("path: 'a.parquet', encoding: 'latin1'", "PZ0362", "parquet"),
        ("layout: 'array'", "PZ0362", "applies to: json"),
        ("delimiter: '||'", "PZ0362", "one ASCII character"),
        ("delimiter: '\"'", "PZ0362", "quote"),
        ("encoding: 'klingon'", "PZ0362", "iconv"),
        ("encoding: 'latin1//IGNORE'", "PZ0362", "iconv"),
        ("decimal: ',', thousands: ','", "PZ0362", "same mark"),
        ("date_format: 'dd/MM/yyyy'", "PZ0362", "strptime"),
        ("skip_lines: -1", "PZ0362", "at least 0"),
        ("path: 'a/../../b.csv'", "PZ0365", "root"),
        ("path: '{yyyy}/{MM}/*.csv'", "PZ0217", "cursor"),
        ("path: '{year}/*.csv'", "PZ0218", "{year}"),
    ],
)
def test_read_options_are_checked_before_a_run(project, options, code, word):
    load(project, f"FROM {source(options)}")
    outcome = refusal(project)
    assert outcome.codes == [code]
    assert_says(outcome, word, "pipelines/p.sql:2")


@pytest.mark.parametrize(
    ("options", "code", "word"),
    [
        ("encoding: 'latin1'", "PZ0301", "encoding"),
        ("format: 'avro'", "PZ0361", "cannot be written"),
        ("format: 'cvs', delimiter: ';'", "PZ0361", 'did you mean "csv"'),
        ("delimiter: ';'", "PZ0362", "parquet"),
        (JSON + ", escape_formulas: true", "PZ0362", "csv, tsv"),
        (CSV + ", compression: 'snappy'", "PZ0362", "gzip or zstd"),
        ("path: '..'", "PZ0365", "root"),
        ("path: '{yyyy}/{dd}', partition_by: 'n'", "PZ0218", "{dd}"),
        ("path: '{MM}/{yyyy}', partition_by: 'n'", "PZ0218", "{MM}"),
        ("path: '{yyyy}'", "PZ0219", "exactly one"),
        ("path: '{yyyy}', partition_by: ['a', 'b']", "PZ0219", "exactly one"),
        ("partition_by: []", "PZ0219", "list"),
        ("partition_by: ' '", "PZ0219", "name"),
        ("partition_by: [1]", "PZ0219", "name"),
        ("partition_by: ['n', 'N']", "PZ0219", "different"),
    ],
)
def test_write_options_are_checked_before_a_run(project, options, code, word):
    load(project, "SELECT 1 AS n", options)
    outcome = refusal(project)
    assert outcome.codes == [code]
    assert_says(outcome, word, "pipelines/p.sql:1")


def test_files_cannot_be_merged_into(project):
    load(project, "SELECT 1 AS n", "keys: ['n']", strategy="merge")
    assert refusal(project).codes == ["PZ0324"]


def test_an_unknown_connector_is_refused(project):
    project.write("connections.yml", "out:\n  connector: localfile\n")
    load(project, "SELECT 1 AS n")
    assert refusal(project).codes == ["PZ0305"]
