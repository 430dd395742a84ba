"""What a task is given: arguments, variables, input and connections; and how it prints."""

import json
from decimal import Decimal

import pytest
from tasks import call, parse, step

SHOW = step("transform", "arguments")
READ = call("source", "read", {"resource": "users"})
CSV_SLOT = {"source": {"type": "csv"}}


@pytest.mark.parametrize(
    ("kind", "given", "value"),
    [
        ("number", '"5"', 5),
        ("number", '" -1.5e2 "', -150),
        ("number", '"12345678901234567890123"', 12345678901234567890123),
        ("number", "0.12345678901234567890123", Decimal("0.12345678901234567890123")),
        ("string", "12345678901234567890123", "12345678901234567890123"),
        ("string", "1.10", "1.10"),
        ("string", "true", "true"),
        ("string", '""', ""),
        ("boolean", '"Yes"', True),
        ("boolean", "1", True),
        ("boolean", '"false"', False),
        ("boolean", '"0"', False),
        ("string[]", '"a, b"', ["a", "b"]),
        ("string[]", '"a"', ["a"]),
        ("string[]", '""', []),
        ("string[]", '["a,b", 1]', ["a,b", "1"]),
        ("string[]", '"[\\"a,b\\"]"', ["a,b"]),
        ("number[]", '"1,2.5"', [1, Decimal("2.5")]),
        ("number[]", "7", [7]),
    ],
)
def test_a_value_becomes_its_declared_type(tasks, kind, given, value):
    tasks.task(SHOW, arguments={"x": {"type": kind}})
    [item] = tasks.run("--arguments", f'{{"x": {given}}}').items
    assert (item["x"], type(item["x"]) is bool) == (value, kind == "boolean")


@pytest.mark.parametrize(
    ("kind", "given"),
    [
        *(("number", v) for v in ("5x", "", "1,5", "0x10", "NaN", "1e999", "1 2", True, [1])),
        *(("boolean", v) for v in ("maybe", 2, "")),
        ("string", {"a": 1}),
        ("string", ["a"]),
        ("string[]", [None]),
        ("number[]", "1,,2"),
    ],
    ids=str,
)
def test_a_value_that_would_lose_something_is_refused(tasks, kind, given):
    tasks.task(SHOW, arguments={"x": {"type": kind}})
    outcome = tasks.run(arguments={"x": given}, expect=2)
    assert f'Argument "x" must be a {kind} but got ' in outcome.stderr
    assert outcome.stdout == ""


def test_required_default_and_enum(tasks):
    tasks.task(
        """\
        arguments:
          id: {type: string, required: true}
          size: {type: number, default: "100", enum: [100, 200]}
          tags: {type: "string[]", enum: [a, b]}
        steps: [{name: a, type: transform, config: arguments}]
        """
    )
    assert tasks.run(arguments={"id": 7, "size": None}).items == [{"id": "7", "size": 100}]
    assert tasks.run(arguments={"id": "", "size": "2e2"}).items == [{"id": "", "size": 200}]
    lines = tasks.run(arguments={"size": 3, "tags": "a,c"}, expect=2).stderr.splitlines()
    assert [line.split(" — ")[0].removeprefix("error PZ0802: ") for line in lines] == [
        'Argument "id" is required but was not provided (tasks/job.yaml:2)',
        'Argument "size" must be one of [100, 200] but got 3 (tasks/job.yaml:3)',
        'Argument "tags" must be one of [a, b] but got c (tasks/job.yaml:4)',
    ]


def test_a_text_in_the_file_keeps_its_spelling(tasks):
    tasks.task(
        """\
        arguments:
          zip: {type: string, default: 01234, enum: [01234, 1.10]}
          version: {type: string, default: 1.10}
        variables:
          codes: {type: "string[]", value: [007, 0x1F, 1e3, True, +5]}
          id: {type: number, value: 12345678901234567890123}
          rate: {type: number, value: 0.12345678901234567890123}
        steps: [{name: a, type: transform, config: '[arguments, variables]'}]
        """
    )
    variables = {
        "codes": ["007", "0x1F", "1e3", "True", "+5"],
        "id": 12345678901234567890123,
        "rate": Decimal("0.12345678901234567890123"),
    }
    for given in ({}, {"zip": "01234"}):
        assert tasks.run(arguments=given).items == [
            [{"zip": "01234", "version": "1.10"}, variables]
        ]


def test_an_undeclared_argument_is_passed_with_a_warning(tasks):
    tasks.task(SHOW, arguments={"limit": {"type": "number"}})
    outcome = tasks.run(arguments={"limt": "1"})
    assert outcome.items == [{"limt": "1"}]
    assert 'did you mean "limit"?' in outcome.stderr


def test_job_config_is_empty_unless_given(tasks):
    tasks.task(step("transform", "job_config"))
    assert tasks.run().items == [{}]
    assert tasks.run("--job-config", '{"a": {"b": [1]}}').items == [{"a": {"b": [1]}}]


@pytest.mark.parametrize(
    "flags",
    [
        ("--arguments", "{a: 1}"),
        ("--arguments", "[1]"),
        ("--job-config", "1"),
        ("--connector", "source"),
        ("--connector", "nope=a"),
        ("--input", "missing.ndjson"),
        ("--input", "tasks"),
        ("--rejects", "missing/rejects.ndjson"),
    ],
    ids=" ".join,
)
def test_a_wrong_flag_is_named(tasks, flags):
    tasks.task(SHOW)
    outcome = tasks.run(*flags, expect=2)
    assert outcome.codes == ["PZ0801"]
    assert flags[0] in outcome.stderr


def test_rejects_cannot_be_added_to_the_input(tasks):
    tasks.task(step("assert", "false", error_handling="ignore"))
    tasks.write("bad.ndjson", "1\n")
    outcome = tasks.run("--input", "bad.ndjson", "--rejects", "./bad.ndjson", expect=2)
    assert "the same file" in outcome.stderr


@pytest.mark.parametrize(
    ("mode", "full", "empty"),
    [("ndjson", '{"a":1}\n[2]\n', ""), ("json", '[\n{"a":1},\n[2]\n]\n', "[]\n"), ("none", "", "")],
)
def test_the_output_modes(tasks, mode, full, empty):
    assert tasks.through([{"a": 1}, [2]], step("log"), output=mode).stdout == full
    assert tasks.run(items=[]).stdout == empty


def test_the_array_is_closed_after_a_failure(tasks):
    outcome = tasks.through([1, 2, 3], step("assert", "input < 2"), output="json", expect=1)
    assert parse(outcome.stdout) == [1]


@pytest.mark.parametrize(
    "content",
    [
        '\ufeff{"a": "é"}\r\n\r\n  null\r\n'.encode(),
        '{\n  "a": "é"\n}\nnull'.encode(),
    ],
    ids=["windows", "indented"],
)
def test_untidy_input(tasks, content):
    tasks.task(step("transform", "input"))
    tasks.write("in.ndjson", content)
    assert tasks.run("--input", "in.ndjson").items == [{"a": "é"}, None]


def test_broken_input_fails_the_run_at_its_line_under_any_policy(tasks):
    outcome = tasks.through("1\n2\n{oops}\n4\n", step("log", error_handling="ignore"), expect=1)
    assert outcome.items == [1, 2]
    assert "(stdin:3)" in outcome.stderr


def test_a_task_is_found_by_path_or_name_from_any_folder(tasks):
    tasks.write("shop/tasks/a.yml", {"steps": [READ], "connectors": CSV_SLOT})
    tasks.write("shop/connectors.yaml", {"source": {"type": "csv", "path": "data"}})
    tasks.write("shop/data/users.csv", "id\n1\n")
    for name in ("a", "a.yml", "tasks/a.yml", tasks.dir / "shop/tasks/a.yml"):
        assert tasks.run("--project", "shop", name=name).items == [{"id": 1}]


@pytest.fixture
def folders(tasks):
    """A task that prints which folder its slot was bound to."""
    for name in "abc":
        tasks.write(f"{name}/users.csv", f"folder\n{name}\n")
    tasks.task(READ, step("transform", "input.folder"), connectors=CSV_SLOT)
    return tasks


def test_where_connections_come_from(folders):
    folders.write("connections.yml", "source: {connector: csv, path: a}\n")
    assert folders.run().items == ["a"]
    folders.connectors(
        """
        source: {type: csv, path: b}
        other: {type: csv, path: "${FOLDER}"}
        unused: {type: postgres, password: "${NOT_SET}"}
        """
    )
    assert folders.run().items == ["b"]
    assert folders.run("--connector", "source=other", env={"FOLDER": "c"}).items == ["c"]
    folders.write("conf/mine.yaml", "source: {type: csv, path: c}\n")
    assert folders.run("--connectors", "conf/mine.yaml").items == ["c"]


@pytest.mark.parametrize(
    ("text", "part"),
    [
        (None, "the slot 'source' has no connection"),
        ("", "the slot 'source' has no connection"),
        ("sourec: {type: csv, path: a}", "--connector source=sourec"),
        ("source: {type: json, path: a}", 'is of type csv, but the connection "source" is json'),
        ("source: {type: csv, pth: a}", 'needs a "path" (connectors.yaml:1)'),
        ("source: {type: CSV, path: a}", 'did you mean "csv"?'),
        ("source: {path: a}", "connectors.yaml:1"),
        ("source: csv", "connectors.yaml:1"),
        ("source: {type: csv, path: '${NOT_SET}'}", "NOT_SET"),
        ("- source", "connectors.yaml:1"),
    ],
)
def test_a_slot_that_cannot_be_bound(folders, text, part):
    if text is not None:
        folders.connectors(text)
    outcome = folders.run(expect=2)
    assert part in outcome.stderr
    if "slot" in part or "of type" in part:
        assert set(outcome.codes) == {"PZ0803"}


def everything_left_by(tasks, outcome):
    kept = [path for path in tasks.dir.rglob("*.*json") if path.is_file()]
    return outcome.text + "".join(path.read_text() for path in kept)


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_a_connections_secret_is_in_no_output(tasks, log_format):
    login = {"host": "127.0.0.1", "port": 1, "database": "d", "user": "u", "password": "hunter22"}
    tasks.connectors(source={"type": "postgres", "retry": {"max_attempts": 1}} | login)
    says = step("log", {"message": "it is hunter22"})
    tasks.task(says, READ, connectors={"source": {"type": "postgres"}})
    outcome = tasks.run("--log-format", log_format, expect=1)
    assert "it is ***" in outcome.stderr
    assert "hunter22" not in everything_left_by(tasks, outcome)


@pytest.mark.parametrize("log_format", ["text", "json"])
@pytest.mark.parametrize(
    ("kind", "secret"), [("string", "hunter22"), ("string[]", ["hunter22"]), ("number", 73319922)]
)
def test_a_password_argument_is_in_no_message(tasks, log_format, kind, secret):
    fails = '{"condition": false, "message": "bad " & arguments.key}'
    tasks.task(
        step("log", "'with ' & arguments.key"),
        step("assert", fails, run_if="input = 1", error_handling="ignore"),
        step("assert", fails, name="last"),
        arguments={"key": {"type": kind, "widget": "password"}},
    )
    flags = ("--log-format", log_format, "--rejects", "rejects.ndjson")
    outcome = tasks.run(*flags, items=[1, 2], arguments={"key": secret}, expect=1)
    assert "***" in (tasks.dir / "rejects.ndjson").read_text()
    assert json.dumps(secret).strip('["]') not in everything_left_by(tasks, outcome)


def test_arguments_and_variables_named_like_secrets_are_in_no_message(tasks):
    tasks.task(
        step("log", "arguments.api_token & ' ' & variables.db_password & ' ' & arguments.city"),
        arguments={"api_token": {"type": "string"}, "city": {"type": "string"}},
        variables={"db_password": {"type": "string", "value": "hunter22"}},
    )
    outcome = tasks.run(arguments={"api_token": "given-1234", "city": "Oslo"})
    assert "*** *** Oslo" in outcome.stderr


def test_a_variable_becomes_its_declared_type(tasks):
    given = {"number": "5", "boolean": "true", "string": 7, "string[]": "a,b", "number[]": [1, "2"]}
    declared = {f"v{i}": {"type": t, "value": v} for i, (t, v) in enumerate(given.items())}
    tasks.task(step("transform", "variables"), variables=declared)
    assert tasks.run().stdout == '{"v0":5,"v1":true,"v2":"7","v3":["a","b"],"v4":[1,2]}\n'


@pytest.mark.parametrize(
    ("kind", "part"), [("number", 'Variable "v" must be a number'), ("object", 'not "object"')]
)
def test_a_variable_that_has_no_such_type_is_refused(tasks, kind, part):
    tasks.task(step("transform", "variables.v"), variables={"v": {"type": kind, "value": "x"}})
    assert part in tasks.run(expect=2).stderr


def test_limit_and_sql_are_computed_from_what_the_run_is_given(tasks):
    tasks.task(
        step("limit", '{"count": arguments.n, "offset": job_config.skip}'),
        step("sql", '{"query": "select value * " & arguments.n & " as v from input"}'),
        arguments={"n": {"type": "number", "default": 2}},
    )
    assert tasks.run("--job-config", '{"skip": 1}', items=range(1, 6)).items == [{"v": 4}, {"v": 6}]


def test_a_task_runs_in_an_environment(tasks):
    tasks.write("connections.yml", "files: {type: csv, path: trial}\n")
    tasks.write("connections.prod.yml", "files: {path: live}\n")
    tasks.write("live/users.csv", "id\n2\n")
    tasks.task(call("files", "read", {"resource": "users"}), connectors={"files": {"type": "csv"}})
    assert tasks.run("--env", "prod").items == [{"id": 2}]
    tasks.connectors(files={"type": "csv", "path": "live"})
    assert tasks.run("--env", "prod", expect=2).codes == ["PZ0801"]
