"""The server against its OpenAPI description.

Nothing that schemathesis makes up may run, since it could name any host. So one server takes its
tasks, connectors and job templates and gets no order for a run, and another takes the orders and
has only what this file gives it.
"""

import json
import re
import subprocess
import sys

import pytest
from harness import ROOT, environment

METHODS = {"get", "post", "put", "delete"}
HELLO = "steps:\n  - {name: say, type: transform, config: '\"hello\"'}\n"
FAILING = "steps:\n  - {name: stop, type: assert, config: {condition: absent}}\n"
NODES = [{"name": "a", "task": "known"}, {"name": "b", "flow": "*", "after": ["a"]}]
SCHEDULE = {"cron": "0 6 * * 1-5", "timezone": "Europe/Berlin", "paused": True}
HOOK = {"url": "http://127.0.0.1:9/hook"}
DEFINITIONS = {
    "tasks": {"yaml": HELLO},
    "connectors": {"type": "postgres", "config": {"host": "127.0.0.1", "database": "d"}},
    "job-templates": {"nodes": NODES},
}
ORDERS = [{"task": "known"}, {"task": "failing"}, {"flow": "*"}, {"job_template": "known"}]
RUN_PATHS = "^/api/v1/runs"

# No schema can say which texts are valid tasks or cron lines, so valid data may get 422. An integer
# beyond 64 bits, or one written as 1.0, gets 400.
CONFIG = """\
[checks]
positive_data_acceptance.expected-statuses = ["2xx", "400", "404", "409", "422", "429"]
[generation]
database = "none"
"""


@pytest.fixture
def server(served, project):
    project.write("data/t.csv", "n\n1\n")
    project.write("tasks/failing.yaml", FAILING)
    project.pipeline("rows", "FROM {{ source('raw', 't') }}")
    served.start()
    for kind, definition in DEFINITIONS.items():
        for name in "known", "doomed":
            served.post(kind, {"name": name} | definition)
    return served


def operations(description):
    for path, item in description["paths"].items():
        for method in sorted(METHODS & item.keys()):
            yield method.upper(), path, item[method]


def with_hole(path, text):
    return re.sub(r"\{\w*\}", text, path)


def test_the_routes_are_those_described(server):
    paths = server.get("openapi.json")["paths"]
    in_binary = re.findall(rb"(?<=\0)/api/v1/[\w./{}-]+(?=\0)", server.binary.read_bytes())
    described = {with_hole(path, "{}") for path in paths}
    assert {"/api/v1/tasks/{}"} < {path.decode() for path in in_binary} <= described
    for path, item in paths.items():
        allowed = server.request("PATCH", with_hole(path, "1"), expect=405).headers["Allow"]
        assert set(allowed.lower().split(", ")) - {"head"} == METHODS & item.keys(), path


def test_only_the_health_check_answers_without_the_token(server):
    public = []
    for method, path, operation in operations(server.get("openapi.json")):
        if operation.get("security") == []:
            public.append(path)
            server.request(method, path, headers={})
            continue
        for value in None, "Bearer ", f"Bearer {server.token}x", f"Basic {server.token}":
            headers = {"Authorization": value} if value else {}
            answer = server.request(method, with_hole(path, "known"), b"{}", 401, headers)
            assert answer.codes == ["PZ0902"]
    assert public == ["/healthz"]
    assert server.get("tasks/known")["revision"] == 1


def add_examples(description):
    """So that requests get past the look-ups."""
    bodies = {
        ("POST", "runs"): ORDERS,
        ("POST", "tasks/validate"): [{"yaml": HELLO}, {"yaml": "a: ["}],
        ("POST", "schedules/preview"): [SCHEDULE],
    }
    for kind, definition in DEFINITIONS.items():
        extra = {"schedule": SCHEDULE, "on_failure": HOOK} if kind == "job-templates" else {}
        bodies["POST", kind] = [{"name": "fresh"} | definition | extra]
        bodies["PUT", f"{kind}/{{name}}"] = [definition | extra]
    for method, path, operation in operations(description):
        if values := bodies.get((method, path.removeprefix("/api/v1/"))):
            examples = {f"e{n}": {"value": value} for n, value in enumerate(values)}
            operation["requestBody"]["content"]["application/json"]["examples"] = examples
        own = operation.setdefault("parameters", [])
        own += [dict(shared) for shared in description["paths"][path].get("parameters", [])]
        known = {"id": 2, "name": "doomed" if method == "DELETE" else "known", "node": "rows"}
        for parameter in own:
            if parameter["name"] in known:
                parameter["example"] = known[parameter["name"]]
    return description


def check(server, *flags):
    folder = server.project.dir.parent
    (folder / "openapi.json").write_text(json.dumps(add_examples(server.get("openapi.json"))))
    (folder / "schemathesis.toml").write_text(CONFIG)
    command = [sys.executable, "-m", "schemathesis.cli", "run", "openapi.json", "--url", server.url]
    command += ["--header", f"Authorization: Bearer {server.token}", "--checks", "all"]
    command += ["--seed", "1", "--max-examples", "10", "--request-timeout", "60", "--no-color"]
    command += ["--max-response-time", "60"]  # a job's 100 nodes are checked one by one
    command += ["--suppress-health-check", "all", "--max-redirects", "0", *flags]
    hooks = {"SCHEMATHESIS_HOOKS": "schemathesis_hooks", "PYTHONPATH": str(ROOT / "tests")}
    env = environment(hooks | {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"})
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    print(done.stdout)
    assert "error" not in server.log


def test_schemathesis_finds_no_fault_in_the_definitions(server):
    check(server, "--exclude-path-regex", RUN_PATHS)
    assert server.rows("SELECT count(*) FROM runs") == [(0,)]
    for table in "tasks", "connectors", "job_templates":
        assert server.rows(f"SELECT * FROM {table} WHERE name = 'doomed' AND revision = 1") == []


def test_schemathesis_finds_no_fault_in_the_runs(server):
    statuses = [server.run(**order)["status"] for order in ORDERS]
    assert statuses == ["success", "failed", "success", "success"]
    check(server, "--include-path-regex", f"{RUN_PATHS}|/overview|/metrics|/project")
    assert server.rows("SELECT 1 FROM runs WHERE retry_of = 2")
