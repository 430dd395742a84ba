"""A task's run as a whole: what it shows, records and sends, and how it ends."""

import contextlib
import fcntl
import http.server
import json
import os
import pty
import re
import shlex
import signal
import socket
import sqlite3
import struct
import termios
import threading
import time

import pytest
from harness import PZ_TESTING
from served_runs import output, write_task
from tasks import Tasks, call, parse, read_line, step

HOUR_MS = 3_600_000
IMPATIENT = {"PZ_PATIENCE_MS": "1"}  # the pause between passes, in pz-testing
CHECKS = step("assert", "input != 2", name="check", error_handling="ignore")
TWICE = step("split", "[input, input]", name="two of each")


def test_the_summary_counts_each_step(tasks):
    *_, first, second, last = tasks.through([1, 2, 3], CHECKS, TWICE).stderr.splitlines()
    assert re.match(r"ok +check +3 in +2 out +1 failed", first)
    assert re.match(r"ok +two of each +2 in +4 out +0 failed", second)
    assert re.fullmatch(r"task job succeeded in \S+, with 1 item dropped \(run \S+\)", last)


def test_json_events_are_all_that_stderr_has(tasks):
    tasks.task(CHECKS, step("log", name="say"), step("assert", "input < 3"), colour="red")
    events = tasks.run("--log-format", "json", items=[1, 2, 3], expect=1).events
    assert [e["event"] for e in events if e["event"] != "node_progress"] == [
        *("run_started", "run_notice", *["node_started"] * 3),
        *("task_log", "node_notice", "task_log", *["node_completed"] * 3, "run_completed"),
    ]
    assert (events[0]["task"], events[-1]["status"]) == ("job", "completed_with_failures")
    assert events[1]["message"] == "Unknown top-level key: 'colour'"
    counts = [(e["itemsIn"], e["rows"], e["itemsFailed"], e["errorCode"]) for e in events[-4:-1]]
    assert counts == [(3, 2, 1, None), (2, 2, 0, None), (2, 1, 1, "PZ0805")]


def test_pz_runs_names_the_task_and_pz_retry_passes_over_it(tasks, project):
    checked = "SELECT a::INT AS a FROM {{ source('raw', 'late') }}"
    project.pipeline("p", "INSERT INTO {{ sink('out', 'o') }} " + checked)
    project.write("data/late.csv", "a\nx\n")
    project.run(expect=1)
    tasks.through([1], step("assert", "false"), expect=1)
    runs = [json.loads(line) for line in project.pz("runs", "--json").stdout.splitlines()]
    assert [run.get("task") for run in runs] == ["job", None]
    assert project.pz("runs").stdout.splitlines()[1].endswith("task job")
    project.write("data/late.csv", "a\n1\n")
    project.pz("retry")
    assert project.rows("out/o/*.parquet") == [(1,)]


def test_the_progress_line_on_a_terminal(tasks):
    tasks.task(CHECKS, TWICE, output="none")
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    running = tasks.start("--input", "-", stderr=theirs, env={"TERM": "xterm"})
    with running as process, open(ours, "rb", 0) as terminal:
        os.close(theirs)
        process.stdin.write(b"1 2 3\n")
        shown = b""
        while b"check 2 (1 failed) > two of each 4" not in shown:
            shown += terminal.read(4096)
        process.stdin.close()
        with contextlib.suppress(OSError):  # how a terminal reports its end
            while chunk := terminal.read(4096):
                shown += chunk
    left = [line.rsplit(b"\r\x1b[K", 1)[-1] for line in shown.split(b"\r\n")]
    assert [re.sub(rb"\x1b\[\d+m", b"", line)[:4] for line in left] == [
        *(b"warn", b"ok  ", b"ok  ", b"task", b"")
    ]


@pytest.mark.parametrize(
    "waits",
    [
        step("delay", HOUR_MS),
        step("delay", HOUR_MS, concurrency=3, error_handling="ignore"),
        step("sql", {"query": "select count(*) from range(10000000000000) t(i) where i % 7 = 9"}),
    ],
    ids=["delay", "pool", "sql"],
)
def test_ctrl_c_during_a_pass(tasks, waits):
    tasks.task(step("log"), waits, output="json")
    with tasks.start() as process:
        assert process.stderr.readline().startswith(b"info: log")
        time.sleep(0.5)  # for the next step to begin
        process.send_signal(signal.SIGINT)
        stdout, stderr = process.communicate(timeout=60)
    assert (process.returncode, parse(stdout)) == (3, [])
    assert b"task job stopped" in stderr
    assert json.loads(tasks.pz("runs", "--json").stdout)["status"] == "fatal"


def test_ctrl_c_between_passes_ends_a_loop_cleanly(tasks):
    tasks.task(step("transform", "1"), loop={"sleep_ms": HOUR_MS}, metrics=[{"backend": "log"}])
    with tasks.start() as process:
        assert process.stderr.readline().startswith(b"metrics: ")
        process.send_signal(signal.SIGINT)
        stdout, stderr = process.communicate(timeout=60)
    assert (process.returncode, stdout) == (0, b"1\n")
    assert b"task job succeeded" in stderr


def test_a_closed_stdout_ends_the_run_quietly(tasks):
    counts = [step("split", "[1..100000]", name=name) for name in "ab"]
    tasks.task(*counts, loop={"sleep_ms": HOUR_MS})
    with tasks.start() as process:
        assert process.stdout.readline() == b"1\n"
        process.stdout.close()
        assert (process.wait(60), process.stderr.read()) == (0, b"")


def test_a_full_stdout_fails_the_run(tasks):
    tasks.task(step("transform", "1"))
    with open("/dev/full", "wb") as full, tasks.start(stdout=full) as process:
        assert b"cannot write the output" in process.stderr.read()
        assert process.wait() != 0


def test_what_ends_a_loop(tmp_path):
    """They run together, as a loop sleeps for ten seconds at least."""
    one, nothing = step("transform", "1", name="a"), step("filter", "false", name="b")
    empty = {"from_step": "b"}
    loops = [  # and the passes that each makes
        ({"max_iterations": 2}, 2),
        ({"max_duration_ms": 5000}, 1),
        ({"until_empty": empty}, 1),
        ({"until_empty": empty, "check_num_times": 2}, 2),
        ({"until_empty": {"from_step": "a"}, "max_iterations": 2}, 2),
        ({"steps": [step("transform", "false")]}, 1),
        ({"steps": [nothing]}, 1),
        ({"steps": [step("transform", "true")], "max_iterations": 2}, 2),
    ]
    with contextlib.ExitStack() as stack:
        processes = []
        for i, (loop, _) in enumerate(loops):
            tasks = Tasks(tmp_path / str(i))
            tasks.task(one, step("log"), nothing, loop=loop)
            processes.append(stack.enter_context(tasks.start()))
        array, fed = Tasks(tmp_path / "array"), Tasks(tmp_path / "fed")
        array.task(step("dedupe"), step("limit", 1), loop={"max_iterations": 2}, output="json")
        fed.task(step("log"), loop={"max_iterations": 2})
        fed.write("in.ndjson", "1\n2\n")
        printing = [
            stack.enter_context(run) for run in (array.start(), fed.start("--input", "in.ndjson"))
        ]
        passes = [process.communicate(timeout=120)[1].count(b"info: log") for process in processes]
        assert passes == [count for _, count in loops]
        assert {process.returncode for process in processes} == {0}
        assert [p.communicate(timeout=120)[0] for p in printing] == [
            b"[\n{},\n{}\n]\n",
            b"1\n2\n1\n2\n",
        ]


def test_a_failure_ends_a_loop(tasks):
    loop = {"sleep_ms": HOUR_MS, "steps": [step("assert", "false")]}
    outcome = tasks.through([1], step("log"), loop=loop, expect=1)
    assert re.search(r"^FAIL loop\.assert", outcome.stderr, re.MULTILINE)


MASKING = {"enabled": "${MASK_PII}", "seed": "${MASK_SEED}"}
ON = {"MASK_PII": " Yes ", "MASK_SEED": "first seed"}


@pytest.mark.parametrize(
    ("kind", "value", "shape"),
    [
        ("text", "Zoë 李, no. 12", r'"[A-Z][a-z]{2} [a-z], [a-z]{2}\. \d\d"'),
        ("name", "Ada O'Neil", r'"[A-Z][a-z]{2} [A-Z]\'[A-Z][a-z]{3}"'),
        ("email", "ada.l@example.org", r'"[a-z]{3}\.[a-z]@[a-z]{7}\.org"'),
        ("phone", "+1 (555) 010-9999", r'"\+\d \(\d{3}\) \d{3}-\d{4}"'),
        ("digits", "DE12 3456", r'"DE\d\d \d{4}"'),
        ("text", -12345678901234567890123, r"-[1-9]\d{22}"),
        ("text", {"a": ["secret", None, True]}, r'\{"a":\["[a-z]{6}",null,true\]\}'),
    ],
)
def test_a_mask_keeps_the_shape_and_depends_on_the_seed(tasks, kind, value, shape):
    tasks.task(step("transform", f"$mask(input, '{kind}')"), masking=MASKING)
    first, again = tasks.run(items=[value, value], env=ON).stdout.splitlines()
    assert re.fullmatch(shape, first)
    assert first == again == tasks.run(items=[value], env=ON).stdout.strip()
    [other] = tasks.run(items=[value], env=ON | {"MASK_SEED": "second seed"}).items
    assert value != parse(first) != other
    assert tasks.run(items=[value]).items == [value]


def test_equal_numbers_mask_equally(tasks):
    tasks.task(step("transform", "[$mask(input), $mask(input + 0)]"), masking=MASKING)
    items = tasks.run(items="1250 1250.00 1.25e3", env=ON).items
    assert len({number for pair in items for number in pair}) == 1


def test_masking_needs_a_seed_and_a_known_kind(tasks):
    tasks.task(step("transform", "[$mask(input.no), $mask('a', input)]"), masking=MASKING)
    assert "has no seed" in tasks.run(env={"MASK_PII": "1"}, expect=2).stderr
    assert 'did you mean "email"?' in tasks.run(items=["emial"], env=ON, expect=1).stderr


def test_a_task_that_a_masking_task_runs_has_its_own_masking(tasks):
    tasks.task(step("transform", "$mask('secret')"), name="other", masking=MASKING)
    tasks.task(
        step("run_task", {"task": "other"}),
        step("transform", "[input, $mask('secret')]"),
        masking=MASKING,
    )
    [[theirs, ours]] = tasks.run(env=ON).items
    assert theirs == ours != "secret"


def test_a_masking_task_runs_none_that_would_not_mask(tasks):
    tasks.task(step("transform", "$mask('Ada')"), name="inner")
    tasks.task(step("run_task", {"task": "inner"}), name="between")
    tasks.task(step("transform", "($mask_bits := 24; $mask_bits)"), name="plain")
    tasks.task(step("run_task", {"task": "plain"}), masking=MASKING)
    assert tasks.run(env=ON).items == [24]
    tasks.task(step("run_task", {"task": "between"}), masking=MASKING)
    outcome = tasks.run(env=ON, expect=1)
    assert (outcome.items, '"inner" uses $mask' in outcome.stderr) == ([], True)
    assert tasks.run().items == ["Ada"]


def test_a_task_that_is_run_has_the_job_config_too(tasks):
    tasks.task(step("transform", "job_config"), name="inner")
    tasks.task(step("run_task", {"task": "inner"}))
    assert tasks.run("--job-config", '{"a": 1}').items == [{"a": 1}]


@pytest.fixture
def listener():
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.settimeout(30)
        yield udp


def test_statsd(tasks, listener):
    config = {"host": "${HOST}", "port": "${PORT}", "prefix": "shop.etl"}
    tasks.task(CHECKS, TWICE, metrics=[{"backend": "statsd", "config": config}])
    assert "PORT" in tasks.pz("task", "validate").stderr
    assert "PORT" in tasks.run(env={"HOST": "127.0.0.1"}, expect=2).stderr
    tasks.run(items=[1, 2, 3], env={"HOST": "127.0.0.1", "PORT": str(listener.getsockname()[1])})
    text = "\n".join(listener.recv(4096).decode() for _ in range(2))
    assert re.sub(r"\d+\|ms", "_", text).replace("shop.etl.job.", "").split() == [
        *(
            "check.items_in:3|c",
            "check.items_out:2|c",
            "check.items_failed:1|c",
            "check.duration:_",
        ),
        *("two_of_each.items_in:2|c", "two_of_each.items_out:4|c"),
        *("two_of_each.items_failed:0|c", "two_of_each.duration:_"),
    ]


def test_statsd_has_a_default_address_and_prefix(tasks):
    tasks.task(step("log"), metrics=[{"backend": "statsd"}])
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 8125))
        udp.settimeout(30)
        tasks.run()
        assert udp.recv(4096).startswith(b"pz.job.log.items_in:1|c")


@pytest.fixture
def gateway():
    """Keeps what is pushed, and answers with its `status`."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_PUT(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            self.server.pushed.append((self.path, body.decode()))
            self.send_response(self.server.status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.pushed, server.status = [], 200
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_prometheus_and_the_log_report_a_failed_run_too(tasks, gateway):
    config = {"path": "metrics/job.prom", "push_url": f"http://127.0.0.1:{gateway.server_port}"}
    backends = [{"backend": "prometheus", "config": config}, {"backend": "log"}]
    checks = step("assert", "input < 3", name='say "no"')
    outcome = tasks.through([1, 2, 3], checks, metrics=backends, expect=1)
    text = (tasks.dir / "metrics/job.prom").read_text()
    assert gateway.pushed == [("/metrics/job/job", text)]
    figures = re.findall(
        r'^pz_task_step_(\w+)_total\{task="job",step="say \\"no\\""\} (.+)', text, re.MULTILINE
    )
    assert figures[:3] == [("items_in", "3"), ("items_out", "2"), ("items_failed", "1")]
    assert figures[3][0] == "duration_seconds"
    assert 'metrics: say "no": items_in=3 items_out=2 items_failed=1 duration_ms=' in outcome.stderr


def test_a_called_tasks_figures_add_up_over_its_calls(tasks):
    backends = [{"backend": "prometheus", "config": {"path": "other.prom"}}]
    tasks.task(TWICE, name="other", metrics=backends)
    tasks.through(range(9), step("run_task", {"task": "other"}, concurrency=3))
    text = (tasks.dir / "other.prom").read_text()
    assert 'items_out_total{task="other",step="two of each"} 18\n' in text


def test_a_backend_that_is_down_only_warns(tasks, gateway, listener):
    gateway.status = 503
    listener.connect(listener.getsockname())  # so that it refuses all others
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        urls = [
            f"http://u:hunter22@127.0.0.1:{port}"
            for port in (gateway.server_port, deaf.getsockname()[1])
        ]
        configs = [*({"push_url": url} for url in urls), {"path": "tasks/job.yaml/a.prom"}]
        backends = [{"backend": "prometheus", "config": config} for config in configs]
        port = listener.getsockname()[1]
        backends.append({"backend": "statsd", "config": {"host": "127.0.0.1", "port": port}})
        outcome = tasks.through([1], CHECKS, TWICE, metrics=backends)
    assert outcome.items == [1, 1]
    assert outcome.stderr.count("warning: PZ0811 metrics were not delivered") >= 3
    assert "hunter22" not in outcome.stderr


def test_a_copy_from_csv_to_sqlite_in_the_formats_own_layout(tasks):
    tasks.task(
        """\
        connectors:
          source:
            type: csv
          destination:
            type: sqlite
        arguments:
          most:
            type: number
            default: 100
        variables:
          wanted:
            type: string
            value: active
        steps:
          - name: read
            type: call_method
            config:
              connector: source
              method: read
              args:
                resource: users

          - name: keep
            type: filter
            config: input.status = variables.wanted and input.id <= arguments.most

          - name: save
            type: call_method
            concurrency: 5
            error_handling: ignore
            config: |
              {
                "connector": "destination",
                "method": "upsert",
                "args": {"table": "users", "data": input, "conflict_columns": ["id"]}
              }
        """
    )
    tasks.write("users.csv", "id,status\n1,active\n2,gone\n3,active\n101,active\n")
    tasks.connectors(
        source={"type": "csv", "path": "."}, destination={"type": "sqlite", "path": "a.db"}
    )
    assert tasks.pz("task", "validate").stderr == ""
    assert tasks.run().items == tasks.run().items == [{"rows": 1}] * 2
    with contextlib.closing(sqlite3.connect(tasks.dir / "a.db")) as db:
        assert db.execute("SELECT * FROM users").fetchall() == [(1, "active"), (3, "active")]


def test_the_template_does_what_its_readme_says(tasks):
    tasks.pz("init", "shop", "--template", "tasks")
    shop = Tasks(tasks.dir / "shop")
    lines = re.findall(r"^pz (.+)", (shop.dir / "README.md").read_text(), re.MULTILINE)
    checked, _, loaded, revenue = (shop.pz(*shlex.split(line, comments=True)) for line in lines)
    assert (checked.stderr, "warning" in loaded.stderr + revenue.stderr) == ("", False)
    assert parse((shop.dir / "rejects.ndjson").read_text())["error"] == "customer 4 has no email"
    assert revenue.items == parse(
        '[{"key": "FR", "orders": 1, "revenue": 250}, {"key": "DE", "orders": 2, "revenue": 61.9}]'
    )
    with open(shop.dir / "data/orders.csv", "a") as orders:
        orders.write("105,2,1.00,2030-02-01T00:00:00Z\n")
    for count in (1, 0):
        assert re.search(rf"save +{count} in", shop.run(name="load_orders").stderr)


def test_a_signal_ends_a_run_whose_output_is_not_read(tasks):
    tasks.task(step("split", "[1..300000]"))
    with tasks.start() as process:
        read_line(process.stdout)
        time.sleep(0.5)  # for the pipe to fill
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 3


def test_only_votes_in_a_row_end_a_loop(tmp_path):
    """The second pass alone votes to go on."""
    tasks = Tasks(tmp_path, PZ_TESTING)
    tasks.connectors(db={"type": "sqlite", "path": "a.db"})
    tally = call("db", "insert", {"table": "passes", "data": {"n": 1}})
    counts = call("db", "query", {"sql": "SELECT count(*) AS n FROM passes"})
    loop = {"steps": [counts, step("transform", "input.n = 2")], "check_num_times": 2}
    tasks.task(tally, connectors={"db": {"type": "sqlite"}}, loop=loop)
    assert tasks.run(env=IMPATIENT).items == [{"rows": 1}] * 4


def test_a_loop_follows_its_cursor_and_writes_a_file_each_pass(tmp_path):
    tasks = Tasks(tmp_path, PZ_TESTING)
    tasks.write("data/users.csv", "id\n1\n2\n3\n")
    tasks.connectors(files={"type": "csv", "path": "data"})
    page = call("files", "read", {"resource": "users", "limit": 2}, cursor={"field": "id"})
    saves = call("files", "write", '{"resource": "seen", "data": input, "strategy": "append"}')
    loop = {"until_empty": {"from_step": "read"}}
    tasks.task(page, saves, connectors={"files": {"type": "csv"}}, loop=loop)
    tasks.run(env=IMPATIENT)
    texts = sorted(path.read_text() for path in (tasks.dir / "data").glob("seen*.csv"))
    assert texts == ["id\n1\n2\n", "id\n3\n"]


def test_a_loops_steps_take_the_keys_of_any_step(tasks):
    votes = [
        step("split", "[1..4]"),
        step("assert", "false", run_if="input = 4", error_handling="ignore"),
        step("transform", "$sum(input)", batch=3, spool=True),
        step("log"),
    ]
    tasks.task(step("transform", "0"), loop={"max_iterations": 1, "steps": votes})
    outcome = tasks.run()
    assert (outcome.items, "info: loop.log: 6\n" in outcome.stderr) == ([0], True)


@pytest.mark.parametrize(
    ("enabled", "is_on"),
    [*((v, True) for v in (True, 1, "true", "on", "ON")), *((v, False) for v in (False, 0, "off"))],
    ids=repr,
)
def test_what_turns_masking_on(tasks, enabled, is_on):
    tasks.task(step("transform", "$mask('Ada Byron')"), masking={"enabled": enabled, "seed": "s"})
    assert (tasks.run().items != ["Ada Byron"]) == is_on


def test_a_tasks_duckdb_is_in_utc_and_has_a_memory_limit(tasks):
    asks = "select current_setting('TimeZone') as zone, current_setting('memory_limit') as memory"
    tasks.task(step("sql", {"query": asks}))
    assert tasks.run(env={"TZ": "Asia/Tokyo"}).items == [{"zone": "UTC", "memory": "256.0 MiB"}]
    tasks.write("project.yml", "name: d\nversion: '1'\nengine: {duckdb: {memory_limit: 128MiB}}\n")
    assert tasks.run().items[0]["memory"] == "128.0 MiB"


def test_a_task_is_held_to_the_limits(tasks):
    tasks.task(step("transform", "($f := function($n) { 1 + $f($n) }; $f(1))"))
    outcome = tasks.run(expect=1)
    assert (outcome.codes, "D1011" in outcome.stderr) == (["PZ0750"], True)
    assert tasks.run(items="[" * 1100 + "]" * 1100, expect=1).codes == ["PZ0701"]
    tasks.task(b"#" * (16 * 2**20 + 1))
    assert "limit of 16 MiB" in tasks.pz("task", "validate", "job", expect=2).stderr


def test_a_job_gives_each_node_its_job_config(served):
    write_task(served, "show", step("transform", "job_config"))
    nodes = [{"name": name, "task": "show", "job_config": {"me": name}} for name in "ab"]
    served.start().post("job-templates", {"name": "job", "nodes": nodes})
    run = served.run(job_template="job")
    assert [output(served, n["run_id"]) for n in run["nodes"]] == [[{"me": "a"}], [{"me": "b"}]]


@pytest.mark.parametrize(
    ("budget", "config", "code"),
    [
        ({"max_depth": 50}, "($f := function($n) { $n ? 1 + $f($n - 1) : 0 }; $f(100))", "D1011"),
        ({"timeout_ms": 1}, "$count([1..1000000].($ * 2))", "D1012"),
        ({"max_memory_mib": 1}, "$count([1..1000000])", "U1002"),
    ],
)
def test_a_task_sets_its_budgets(tasks, budget, config, code):
    assert len(tasks.through([0], step("transform", config)).items) == 1
    assert code in tasks.through([0], step("transform", config), jsonata=budget, expect=1).stderr


@pytest.mark.parametrize(
    ("flags", "code", "line"), [([], "PZ0800", 2), (["--arguments", "[]"], "PZ0801", None)]
)
def test_an_error_before_the_run_is_json_too(tasks, flags, code, line):
    tasks.task("steps:\n  - {name: a, type: nope}\n")
    [event] = tasks.run("--log-format", "json", *flags, expect=2).events
    assert (event["event"], event["runId"], event["level"]) == ("run_notice", None, "error")
    assert (event["code"], event.get("line")) == (code, line)
