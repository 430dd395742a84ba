"""`pz task validate` and `pz task schema`: each message, with its line."""

import json
import textwrap

import jsonschema
import pytest
from tasks import call, step

PASS = "steps:\n  - {name: a, type: transform, config: input}\n"
READ = "{name: a, type: call_method, config: {connector: s, method: %s, args: {resource: r}}}"
STATIC = (
    "Static config contains a JSONata reference ('%s'). Static object configs are passed verbatim "
    "and never evaluated — convert this step's config to a JSONata string (config: |)."
)


def one_step(*lines, kind="transform", config="input"):
    """The lines start at line 5."""
    rest = "".join(f"    {line}\n" for line in lines)
    return f"steps:\n  - name: a\n    type: {kind}\n    config: {config}\n{rest}"


def findings(tasks, text):
    """The errors and the warnings, each as its line and its message."""
    tasks.task(text)
    outcome = tasks.pz("task", "validate", "job", "--json", expect=None)
    report = json.loads(outcome.stdout)
    assert (report["valid"], outcome.status) == ((False, 2) if report["errors"] else (True, 0))
    assert {f["file"] for f in report["errors"] + report["warnings"]} <= {"tasks/job.yaml"}
    return [[(f["line"], f["message"]) for f in report[key]] for key in ("errors", "warnings")]


FORMAT_ERRORS = [
    ("name: x\n", 1, "Task must have a steps array"),
    ("", 1, "Task must have a steps array"),
    ("- a\n", 1, "Task must have a steps array"),
    ("name: x\nsteps: {a: 1}\n", 2, "Task must have a steps array"),
    ("name: x\nsteps:\n", 2, "Task must have a steps array"),
    ("name: x\nsteps: []\n", 2, "Task must have at least one step"),
    (PASS + "output: xml\n", 3, "Invalid output format: 'xml' (must be ndjson, json, or none)"),
    (PASS + "output: false\n", 3, "Invalid output format: 'false' (must be ndjson, json, or none)"),
    (f"steps: [{READ % 'read'}]\nconnectors:\n  s:\n", 3, "Connector 's' must have a type"),
    (f"steps: [{READ % 'read'}]\nconnectors:\n  s: {{}}\n", 3, "Connector 's' must have a type"),
    (one_step(kind="map"), 3, "Unknown step type: 'map'"),
    (PASS + "  - {name: a, type: log}\n", 3, "Duplicate step name: 'a'"),
    (one_step(config="{a: 1}"), 4, "Transform step config must be a JSONata expression string"),
    (f"\nsteps: [{READ % 'read'}]\n", 2, "Connector 's' not defined in task"),
    (
        one_step(kind="call_method", config="""'{"connector": "s", "method": "read"}'"""),
        4,
        "Connector 's' not defined in task",
    ),
    (
        f"connectors: {{s: {{type: csv}}}}\nsteps: [{READ % 'upsert'}]\n",
        2,
        "Method 'upsert' is not available on csv connector. Available: read, write",
    ),
    (
        "connectors: {s: {type: sqlite}}\n"
        + one_step(kind="call_method", config="""'{"connector": "s", "method": "write"}'"""),
        5,
        "Method 'write' is not available on sqlite connector. "
        "Available: read, query, insert, upsert, update, delete, execute",
    ),
    *(
        (one_step(f"concurrency: {value}"), 5, "concurrency must be a positive integer")
        for value in ("0", "-1", "1.5", "many", "[1]")
    ),
    *(
        (one_step(f"batch: {value}"), 5, "batch must be a positive integer or JSONata expression")
        for value in ("0", "-1", "1.5", "true", "[1]", "''")
    ),
    *(
        (one_step(f"spool: {value}"), 5, "spool must be a boolean or JSONata expression")
        for value in ("1", "{}", "''")
    ),
    (
        one_step("error_handling: skip"),
        5,
        "Invalid error_handling: 'skip' (must be ignore, ignore_rest, or fail)",
    ),
    (
        PASS + "loop:\n  sleep_ms: 9999\n",
        4,
        "loop.sleep_ms must be >= 10000 (minimum 10 seconds between iterations)",
    ),
    (
        PASS + "loop:\n  check_num_times: 2\n",
        4,
        "loop.check_num_times requires loop.steps or loop.until_empty",
    ),
    (
        PASS + "loop:\n  until_empty:\n    from_step: b\n",
        5,
        "loop.until_empty references unknown step 'b'",
    ),
    (PASS + "cursor_store: s\n", 3, "cursor_store references undefined connector 's'"),
    (PASS + "lookup_connector: s\n", 3, "lookup_connector references undefined connector 's'"),
    *(
        (one_step(kind="log", config=f"\n      message: {leaf}"), 5, STATIC % leaf)
        for leaf in ("input.x", "arguments.x", "variables.x", "steps.x.output", "id is input.id")
    ),
]

OWN_ERRORS = [
    ("steps:\n  - {type: log}\n", 2, '"name"'),
    ("steps:\n  - {name: a}\n", 2, '"type"'),
    ("steps:\n  - read\n", 2, "must be a map"),
    ("steps:\n  - {name: a, type: assert}\n", 2, "A step of type assert needs a config"),
    (one_step(kind="sort", config="{by: a, desc: true}"), 4, '"desc"'),
    (one_step(kind="sort", config="""'{"by": 1, "desc": true}'"""), 4, '"desc"'),
    (one_step(kind="sort", config="""'{"descending": true}'"""), 4, 'needs the config key "by"'),
    (one_step(kind="filter", config="""'{"when": input.a}'"""), 4, '"when"'),
    (one_step(kind="dedupe", config="{by: []}"), 4, "at least one field"),
    (one_step(kind="dedupe", config="{by: a, key: b}"), 4, "give only one"),
    (one_step(kind="dedupe", config="""'{"by": input.a, "b": input.b}'"""), 4, '"b"'),
    (one_step(kind="limit", config="input.n"), 4, "once a pass"),
    (one_step("batch: input.n"), 5, "batch is evaluated once a pass"),
    (one_step("spool: input.big"), 5, "spool is evaluated once a pass"),
    (one_step(kind="aggregate", config="{values: {n: {op: total}}}"), 4, '"op"'),
    (one_step(kind="aggregate", config="{values: {key: {op: count}}}"), 4, 'named "key"'),
    (one_step(kind="aggregate", config="""'{"values": {"n": {"op": "total"}}}'"""), 4, '"op"'),
    (
        one_step(kind="aggregate", config="""'{"values": {"n": {"op": "max", "of": input.n}}}'"""),
        4,
        '"n" has no key "of"',
    ),
    (one_step(kind="lookup", config="{table: t, where: {a: 1}}"), 4, "needs a connector"),
    (PASS + "arguments:\n  n: {type: integer}\n", 4, '"type"'),
    (PASS + "arguments:\n  n: {type: number, default: x}\n", 4, 'must be a number but got "x"'),
    (PASS + "arguments:\n  n: {type: number, default: 3, enum: [1]}\n", 4, "must be one of [1]"),
    (PASS + "variables:\n  n: {type: number}\n", 4, '"value"'),
    (PASS + "variables:\n  n: {value: 1}\n", 4, '"type"'),
    (PASS + "masking: {enabled: true}\n", 3, "has no seed"),
    (PASS + "metrics:\n  - {config: {}}\n", 4, '"backend"'),
    (PASS + "metrics:\n  - {backend: datadog}\n", 4, '"backend"'),
    (PASS + "metrics:\n  - {backend: prometheus}\n", 4, '"push_url"'),
    (PASS + "connectors: {s: {type: csv}}\ncursor_store: s\n", 4, "a connector with tables"),
    (PASS + "steps: []\n", 3, "steps"),
]

WARNINGS = [
    (PASS + "quiet: true\n", 3, "Unknown top-level key: 'quiet'"),
    *(
        (one_step(f"{key}: none"), 5, f"Unknown step key: '{key}'")
        for key in ("output", "quiet", "silent")
    ),
    (
        f"steps: [{READ % 'read'}]\nconnectors:\n  s: {{type: csv, path: data}}\n",
        3,
        "Connector 's' has inline config — connectors should declare type only; "
        "config is injected at runtime",
    ),
    (
        PASS + "connectors:\n  s: {type: csv}\n",
        4,
        "Connector 's' is defined but never referenced by any step",
    ),
    (
        PASS + "variables:\n  v: {type: number, value: 1}\n",
        4,
        "Variable 'v' is defined but never referenced in any expression",
    ),
    (PASS + "masking:\n  salt: x\n", 4, "Unknown key 'salt' in masking block"),
    (
        PASS + f"connectors: {{s: {{type: csv}}}}\nloop:\n  steps:\n    - {READ % 'read'}\n",
        6,
        "loop.steps ends with a call_method step, whose output is coerced to a boolean ambiguously",
    ),
    (
        PASS + "loop:\n  steps:\n    - {name: b, type: log, cursor: {field: id}}\n",
        5,
        "Unknown step key: 'cursor'",
    ),
    (one_step(config="steps.a.output"), 4, "steps.a is not defined here"),
    (PASS + "  - {name: b, type: log, config: steps.a.id}\n", 3, "steps.a.id is not defined here"),
    (PASS + "masking: {enabled: ture}\n", 3, 'masking is off, as "enabled" is "ture"'),
    (one_step(config="variables.v"), 4, "variables.v is not defined here"),
    (one_step(config="arguments.n"), 4, "arguments.n is not defined here"),
    (one_step(kind="sort", config="price"), 4, "price is not defined here"),
    (one_step("run_if: input.state = active"), 5, "active is not defined here"),
    (one_step("spool: yes"), 5, "yes is not defined here"),
    (
        PASS + "  - {name: b, type: transform, batch: 2, config: steps.a.output}\n",
        3,
        "steps.a is undefined here, as 'b' merges items",
    ),
    (
        PASS + "  - {name: b, type: aggregate, config: {}}\n"
        "  - {name: c, type: transform, config: '[steps.a.output, steps.b.output]'}\n",
        4,
        "steps.a is undefined here, as 'b' merges items",
    ),
]


@pytest.mark.parametrize(("text", "line", "message"), FORMAT_ERRORS)
def test_an_error_of_the_format(tasks, text, line, message):
    assert findings(tasks, text) == [[(line, message)], []]


@pytest.mark.parametrize(("text", "line", "part"), OWN_ERRORS)
def test_another_error(tasks, text, line, part):
    [(found_line, message)] = findings(tasks, text)[0]
    assert (found_line, part in message) == (line, True), message


@pytest.mark.parametrize(("text", "line", "message"), WARNINGS)
def test_a_warning(tasks, text, line, message):
    assert findings(tasks, text) == [[], [(line, message)]]


def test_an_unknown_connector_type_lists_the_known(tasks):
    text = f"steps: [{READ % 'read'}]\nconnectors:\n  s:\n    type: oracle\n"
    [[(line, message)], []] = findings(tasks, text)
    start, names = message.split(" Available: ")
    assert (line, start) == (4, "Unknown connector type: 'oracle'.")
    assert {"csv", "json", "parquet", "sqlite", "postgres", "localfiles"} < set(names.split(", "))


@pytest.mark.parametrize("key", ["run_if", "skip_if", "batch", "spool"])
def test_a_bad_expression_has_its_code_and_token(tasks, key):
    errors, _ = findings(tasks, one_step(f"{key}: 1 +* )", config="|\n      input.a b"))
    assert [line for line, _ in errors] == [4, 6]
    assert errors[0][1].startswith('Invalid JSONata expression: S0201 at position 9, token "b"')
    assert errors[1][1].startswith("Invalid JSONata expression: S02")


def test_a_boolean_of_yaml_is_one_as_a_config_too(tasks):
    tasks.task(one_step(config="True"))
    assert tasks.run().stdout == "true\n"


def test_plain_sql_as_a_config_gets_a_hint(tasks):
    tasks.task(step("sql", "select * from input"))
    assert "config: {query: ...}" in tasks.pz("task", "validate", expect=2).stderr


@pytest.mark.parametrize(
    "sound",
    [
        step("log", {"message": "see input.csv, my_input.x and https://example.com/steps.html"}),
        step("sql", {"query": "select input.a from input"}),
        step("transform", "input.lines[price > 3].{'p': price, 'all': $$.input}"),
        step("transform", "$map(input, function($v) { $v.a }) ~> $sum()"),
        step("transform", "input ~> |lines|{'total': price * count}, ['price']|"),
        step("transform", "input.lines^(>price){kind: $sum(price)}"),
        step("transform", "job_config.anything"),
    ],
)
def test_what_only_looks_wrong_draws_nothing(tasks, sound):
    assert findings(tasks, json.dumps({"steps": [sound]})) == [[], []]


def test_all_findings_of_all_files_come_at_once_and_nothing_runs(tasks):
    tasks.task(
        """\
        output: xml
        colour: red
        steps:
          - {name: a, type: log, concurrency: 0}
          - {name: a, type: nope, batch: 0}
        loop: {sleep_ms: 1}
        """
    )
    tasks.task("steps: []\n", name="other")
    lines = tasks.pz("task", "validate", expect=2).stderr.splitlines()
    assert [line.split("(tasks/")[1].split(")")[0] for line in lines] == [
        *(f"job.yaml:{line}" for line in (1, 2, 4, 5, 5, 5, 6)),
        "other.yaml:1",
    ]
    outcome = tasks.run(expect=2)
    assert (outcome.stdout, outcome.stderr.splitlines()) == ("", lines[:-1])
    assert not (tasks.dir / ".pz/runs").exists()


def test_a_warning_does_not_stop_a_run(tasks):
    outcome = tasks.through([1], step("transform", "input", quiet=True))
    assert outcome.items == [1]
    assert "Unknown step key: 'quiet'" in outcome.stderr


def test_broken_yaml_and_missing_files_are_findings_in_json_too(tasks):
    tasks.task("steps:\n  - name: a\n   type: b\n")
    report = json.loads(tasks.pz("task", "validate", "job", "jab", "--json", expect=2).stdout)
    assert {error["line"] for error in report["errors"]} == {None, 3}
    assert 'did you mean "job"?' in [error["hint"] for error in report["errors"]]


def test_no_task_to_check_is_an_error(tasks):
    assert tasks.pz("task", "validate", expect=2).codes == ["PZ0801"]


@pytest.mark.parametrize("has_project", [True, False])
def test_pz_validate_covers_the_tasks(tasks, has_project):
    if has_project:
        tasks.write("project.yml", "name: demo\nversion: '1'\n")
    tasks.task(PASS)
    tasks.write("tasks/.#job.yaml", "[")
    tasks.write("tasks/notes.txt", "[")
    assert "1 task" in tasks.pz("validate").stdout
    tasks.write("tasks/bad.yml", "steps: []\n")
    assert "at least one step (tasks/bad.yml:1)" in tasks.pz("validate", expect=2).stderr


TIDY = 'steps:\n  - name: a\n    type: transform\n    config: |\n      {"é":\n        1}\n'


@pytest.mark.parametrize(
    "content",
    [
        TIDY.replace("\n", "\r\n").encode(),
        TIDY.encode("utf-8-sig"),
        ("%YAML 1.2\n---\n# a task\n" + TIDY + "...\n").encode(),
        TIDY.replace("\n", "  \n\n").rstrip().encode(),
        b"steps: [{<<: &a {type: transform, name: a}, config: '{\"\\u00e9\": 1}'}]",
    ],
    ids=["crlf", "bom", "markers", "blanks", "merge"],
)
def test_an_untidy_file_means_the_same(tasks, content):
    tasks.task(content)
    assert tasks.run().items == [{"é": 1}]


FULL = {
    "name": "full",
    "description": "Has every key.",
    "output": "json",
    "connectors": {"source": {"type": "csv"}, "db": {"type": "sqlite"}},
    "arguments": {"n": {"type": "number", "default": 1, "enum": [1, 2], "widget": "select"}},
    "variables": {"v": {"type": "string[]", "value": ["a"], "description": "Letters."}},
    "cursor_store": "db",
    "lookup_connector": "db",
    "masking": {"enabled": "${MASK_PII}", "seed": "${MASK_SEED}"},
    "metrics": [{"backend": "log"}, {"backend": "prometheus", "config": {"path": "a.prom"}}],
    "loop": {"sleep_ms": 30000, "until_empty": {"from_step": "read"}, "steps": [step("log")]},
    "steps": [
        call("source", "read", {"resource": "a"}, cursor={"field": "id", "initial": 0}),
        step("transform", "variables.v", run_if="true", skip_if=False, batch="arguments.n"),
        step("filter", {"condition": "ok"}, spool=True, error_handling="ignore"),
        step("split", batch=3),
        step("lookup", {"table": "t", "where": {"id": 1}}, retry={"max_attempts": 2}),
        step("dedupe", {"by": ["a", "b"]}),
        step("aggregate", {"group_by": "a", "values": {"n": {"op": "count"}}}),
        step("sort", {"by": 2030, "descending": True}),
        step("limit", 5),
        step("sql", {"query": "from input"}),
        step("assert", {"condition": "ok", "message": "no"}),
        step("log", {"level": "warn"}),
        step("delay", {"ms": 1}, concurrency=4),
        step("run_task", {"task": "other", "arguments": {"a": 1}}),
        step("run_pipeline", {"select": ["a"], "vars": {"b": 1}}),
    ],
}


@pytest.fixture
def schema(tasks):
    document = json.loads(tasks.pz("task", "schema").stdout)
    jsonschema.Draft7Validator.check_schema(document)
    return jsonschema.Draft7Validator(document)


def test_the_schema_and_the_validator_accept_every_key(tasks, schema):
    tasks.task(PASS, name="other")
    assert findings(tasks, json.dumps(FULL)) == [[], []]
    assert [error.message for error in schema.iter_errors(FULL)] == []


@pytest.mark.parametrize(
    "change",
    [
        {"steps": []},
        {"output": "xml"},
        {"colour": "red"},
        {"connectors": {"s": {"type": "oracle"}}},
        {"connectors": {"s": {}}},
        {"arguments": {"n": {"type": "integer"}}},
        {"variables": {"n": {"type": "number"}}},
        {"loop": {"sleep_ms": 5}},
        {"metrics": [{"backend": "log", "config": {"host": "a"}}]},
        {"steps": [{"name": "a"}]},
        {"steps": [step("map")]},
        {"steps": [step("transform", {"a": 1})]},
        {"steps": [step("transform")]},
        {"steps": [step("sort")]},
        {"steps": [step("sort", {"descending": True})]},
        {"steps": [step("log", ["a"])]},
        {"steps": [step("log", concurrency=0)]},
        {"steps": [step("log", batch=0)]},
        {"steps": [step("log", spool=1)]},
        {"steps": [step("log", error_handling="skip")]},
        {"steps": [step("aggregate", {"values": {"n": {"op": "total"}}})]},
    ],
    ids=lambda change: textwrap.shorten(json.dumps(change), 70),
)
def test_the_schema_refuses_what_the_validator_reports(tasks, schema, change):
    task = {"steps": [step("log")]} | change
    assert any(findings(tasks, json.dumps(task)))
    assert not schema.is_valid(task)


def test_a_cycle_of_tasks_is_an_error_and_a_missing_task_a_warning(tasks):
    runs = one_step(kind="run_task", config="{task: other}")
    assert findings(tasks, runs) == [[], [(2, 'there is no task "other"')]]
    tasks.task(
        step("run_task", {"task": "leaf"}), step("run_task", "'leaf'", "again"), name="other"
    )
    tasks.task(PASS, name="leaf")
    assert findings(tasks, runs) == [[], []]
    tasks.task(step("run_task", "'tasks/job.yaml'"), name="leaf")
    assert findings(tasks, runs) == [[(2, 'there is a cycle: the task "job" runs itself')], []]


def test_a_cursor_in_a_static_config_draws_a_warning(tasks):
    text = one_step(kind="sql", config="{query: 'select ?', params: [$cursor]}")
    assert findings(tasks, text) == [[], [(4, "$cursor is a plain text in a static config")]]


def test_each_widget_is_accepted_and_no_other(tasks):
    widgets = [
        "text",
        "textarea",
        "number",
        "checkbox",
        "select",
        "multiselect",
        "date",
        "password",
    ]
    form = {"type": "string", "label": "A field", "placeholder": "Empty"}
    tasks.task(step("log"), arguments={name: form | {"widget": name} for name in widgets})
    assert tasks.pz("task", "validate").stderr == ""
    tasks.task(step("log"), arguments={"a": form | {"widget": "dial"}})
    assert tasks.pz("task", "validate", expect=2).codes == ["PZ0800"]


def test_a_connector_with_no_methods_is_no_slot(tasks):
    tasks.task(call("big", "read", {"resource": "t"}), connectors={"big": {"type": "spark"}})
    outcome = tasks.pz("task", "validate", expect=2)
    assert outcome.codes == ["PZ0800"]
    assert "'big' cannot be of type spark, which has no methods" in outcome.stderr


@pytest.mark.parametrize(
    ("acting", "message"),
    [
        (call("s", "read", {"table": "t", "wehre": {}}), 'read has no argument "wehre"'),
        (call("s", "delete", '{"table": "t", "wehre": input}'), 'delete has no argument "wehre"'),
        (call("s", "execute", {"sql": "", "param": 1}), 'execute has no argument "param"'),
        (
            call("s", "upsert", '{"table": "t", "data": input}'),
            'upsert needs the argument "conflict_columns"',
        ),
        (call("s", "update", {"table": "t", "data": {}}), 'update needs the argument "where"'),
        (call("s", "read", None), 'read needs the argument "resource"'),
        (call("s", "query", '"SELECT 1"'), '"args" must be an object'),
        (
            step("call_method", '{"connector": "s", "method": input.m, "args": {"tabel": "t"}}'),
            'The method has no argument "tabel"',
        ),
        (step("lookup", {"connector": "s", "where": {}}), 'lookup needs the config key "table"'),
        (step("split", '{"path": input.lines}'), 'split has no config key "path"'),
    ],
)
def test_the_names_in_args_are_checked_before_a_run(tasks, acting, message):
    errors, _ = findings(
        tasks, json.dumps({"connectors": {"s": {"type": "sqlite"}}, "steps": [acting]})
    )
    assert errors == [(1, message)]


def test_a_type_with_no_methods_is_not_offered(tasks):
    tasks.task(step("log"), connectors={"s": {"type": "sprak"}})
    for offer in tasks.pz("task", "validate", expect=2).stderr, tasks.pz("task", "schema").stdout:
        assert ("sqlite" in offer, "spark" in offer) == (True, False)
