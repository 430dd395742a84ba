"""Tasks and flows under `pz serve`: the queue, what a run tells, cancel, retry and retention."""

import contextlib
import os
import shutil
import signal
import sqlite3
from pathlib import Path

import pytest
from harness import PZ_TESTING, Project
from increments import ACCEPT, ONCE, add, declare, landed, load, watermark
from pcp import wait_until
from served import Served
from served_runs import (
    APPEND,
    HOUR_MS,
    Stream,
    events,
    metrics,
    names,
    output,
    retry,
    statuses,
    wait_for_node,
    workers,
    write_blocked_flow,
    write_hanging_flow,
    write_task,
    write_tasks,
)
from tasks import step

SECRET = 'hunter"2-secret'


def ids(served, query=""):
    return [run["id"] for run in served.get(f"runs?{query}")["runs"]]


def status(served, run_id):
    return served.get(f"runs/{run_id}")["status"]


def cancel(served, run_id):
    served.request("POST", f"runs/{run_id}/cancel", expect=202)
    return served.wait_for(run_id)


def test_a_flow_runs_with_its_vars(served):
    served.project.settings(extra="vars: {least: 1}\n")
    served.project.write("data/t.csv", "id\n1\n2\n3\n")
    source = "{{ source('raw', 't', path: 't.csv') }}"
    load(served.project, sql=f"FROM {source} WHERE id >= {{{{ var('least') }}}}", how=APPEND)
    run = served.start().run(flow="*", arguments={"least": 2})
    assert (run["status"], run["rows"], run["error"]) == ("success", 2, None)
    assert (run["arguments"], run["trigger"]) == ({"least": 2}, "api")
    assert run["engine_run_id"] == served.project.last_run_dir.name
    assert [(n["name"], n["kind"], n["after"], n["status"]) for n in run["nodes"]] == [
        ("src_raw__t", "source", [], "success"),
        ("load_t", "pipeline", ["src_raw__t"], "success"),
        ("out.t", "sink", ["load_t"], "success"),
    ]
    assert run["started_at"] <= run["nodes"][0]["started_at"] <= run["finished_at"]
    assert landed(served.project) == [2, 3]
    assert output(served, run["id"]) == []


@pytest.mark.parametrize("mode", ["ndjson", "json", "none"])
def test_a_tasks_items_are_lines_whatever_its_output(served, mode):
    keep = step("filter", "input > job_config.least")
    write_task(served, "t", step("split", "[1..4]"), keep, output=mode)
    run = served.start().run(task="t", job_config={"least": 1})
    assert (run["status"], run["rows"]) == ("success", 3)
    assert [(n["name"], n["after"], n["items_in"], n["rows"]) for n in run["nodes"]] == [
        ("split", [], 1, 4),
        ("filter", ["split"], 4, 3),
    ]
    assert output(served, run["id"]) == [2, 3, 4]
    assert output(served, run["id"], "?limit=2") == [2, 3]


def test_a_failure_is_that_of_its_node(served):
    run = write_tasks(served).start().run(task="fail")
    assert (run["status"], run["error"]["code"]) == ("failed", "PZ0805")
    assert run["nodes"][0]["error"] == run["error"]


def test_what_breaks_while_it_waits_is_reported_by_the_run(served):
    write_tasks(served).start("--max-running", 1)
    first, second = served.queue(task="hang"), served.queue(task="count")
    write_task(served, "count", "steps:\n  - {name: a, type: nonsense}\n")
    cancel(served, first)
    run = served.wait_for(second)
    assert (run["status"], run["nodes"], run["error"]["line"]) == ("failed", [], 2)
    assert run["findings"] == [run["error"] | {"level": "error"}]


def test_bad_requests_queue_nothing(served):
    write_tasks(served).start()
    for order, expected in [
        ({}, 400),
        ({"task": ""}, 400),
        ({"task": "count", "flow": "*"}, 400),
        ({"task": "count", "arguments": []}, 400),
        ({"task": "count", "slots": {"db": 1}}, 400),
        ({"task": "count", "redo": "x"}, 400),
        ({"task": "cuont"}, 404),
        ({"flow": "nothing"}, 404),
        ({"job_template": "nothing"}, 404),
        ({"task": "count", "arguments": {"n": "many"}}, 422),
        ({"flow": "*", "job_config": {"a": 1}}, 422),
    ]:
        served.request("POST", "runs", order, expect=expected)
    for query in ("limit=0", "limit=501", "status=fine", "before=0", "colour=red"):
        served.request("GET", f"runs?{query}", expect=400)
    for path in ("1", "x", "-1", "9" * 30, "1/events", "1/output"):
        served.request("GET", f"runs/{path}", expect=404)
    assert ids(served) == []


def test_secrets_show_nowhere_and_are_kept_only_for_a_retry(served):
    arguments = {"word": {"type": "string", "widget": "password"}, "user": {"type": "string"}}
    says = '{"a": "is " & arguments.word, "b": job_config.db.password, "c": arguments.user}'
    steps = [step("transform", says), step("log", '{"message": input.a & input.b}')]
    write_task(served, "t", *steps, step("delay", {"ms": HOUR_MS}), arguments=arguments)
    run_id = served.start().queue(
        task="t",
        arguments={"word": SECRET, "user": "ann"},
        job_config={"db": {"password": "hunter3"}},
    )
    with Stream(served, run_id) as stream:
        logged = next(e["data"] for e in stream if e["data"]["event"] == "task_log")
    assert logged["message"] == "is ******"
    assert b"hunter" not in Path(f"/proc/{workers(served)[0]}/cmdline").read_bytes()
    write_task(served, "t", *steps, step("log", name="whole"), arguments=arguments)
    run = retry(served, cancel(served, run_id))
    assert run["arguments"] == {"word": "********", "user": "ann"}
    assert output(served, run["id"]) == [{"a": "is ********", "b": "********", "c": "ann"}]
    told = [run, served.get("runs"), served.get("overview"), events(served, run["id"]), served.log]
    assert "hunter" not in str(told)
    with contextlib.closing(sqlite3.connect(served.db_path)) as db:
        kept = db.execute("SELECT id FROM runs WHERE order_json LIKE '%hunter%'").fetchall()
    assert kept == [(run_id,)]


def test_the_secrets_that_a_task_declares_are_hidden_too(served):
    arguments = {
        "word": {"type": "string", "widget": "password", "default": "hunter1"},
        "api_token": {"type": "string", "default": "hunter2"},
        "words": {"type": "string[]", "widget": "password"},
    }
    variables = {"db_password": {"type": "string", "value": "hunter3"}}
    says = step("transform", '{"all": [arguments.*, variables.*]}')
    write_task(served, "t", says, step("log"), arguments=arguments, variables=variables)
    run = served.start().run(task="t", arguments={"words": "hunter4, hunter5"})
    assert output(served, run["id"]) == [{"all": ["********"] * 5}]
    assert "hunter" not in str([run, events(served, run["id"]), served.log])


def test_the_secrets_of_a_task_that_another_runs_are_hidden(served):
    arguments = {
        "word": {"type": "string", "widget": "password", "default": "hunter1"},
        "api_token": {"type": "string"},
    }
    variables = {"db_password": {"type": "string", "value": "hunter3"}}
    says = step("transform", '{"all": [arguments.*, variables.*]}')
    write_task(served, "other", says, step("log"), arguments=arguments, variables=variables)
    calls = '{"task": job_config.next, "arguments": {"api_token": "hunter" & 2}}'
    write_task(served, "t", step("run_task", calls))
    run = served.start().run(task="t", job_config={"next": "other"})
    assert output(served, run["id"]) == [{"all": ["********"] * 3}]
    assert "hunter" not in str([run, events(served, run["id"]), served.log])


def test_events_come_live_and_resume(served):
    write_tasks(served).start("--max-running", 1)
    first, second = served.queue(task="hang"), served.queue(task="count")
    with Stream(served, second) as waiting, Stream(served, first) as going:
        assert going.reply.headers["Content-Type"] == "text/event-stream"
        assert any(event["data"]["event"] == "task_log" for event in going)
        assert statuses(served.get(f"runs/{first}")) == {"log": "running", "delay": "running"}
        cancel(served, first)
        assert list(going)[-1]["data"]["status"] == "cancelled"
        sent = list(waiting)
    assert [name for name in names(sent) if name != "node_progress"] == [
        "run_started",
        *["node_started"] * 2,
        *["task_log"] * 3,
        *["node_completed"] * 2,
        "run_completed",
        "end",
    ]
    assert sent[-1]["data"] == served.get("runs")["runs"][0]
    assert events(served, second, after=sent[3]["id"]) == sent[4:]
    for nonsense in ("5", "-3", "x", "9" * 18):
        assert events(served, second, after=nonsense) == sent


def test_streams_are_limited_and_freed_when_their_clients_go(served):
    run_id = write_tasks(served).start().queue(task="hang")
    with contextlib.ExitStack() as stack:
        replies = [stack.enter_context(Stream(served, run_id)).reply for _ in range(101)]
        assert [reply.status for reply in replies] == [200] * 100 + [503]
        assert served.request("GET", f"runs/{run_id}/events", expect=503).codes == ["PZ0908"]
    wait_until(lambda: metrics(served)["pz_event_streams"] == 0)


def test_output_and_events_are_cut_and_the_run_goes_on(served):
    big = step("transform", '$pad("", 500000, "x")')
    write_task(served, "t", step("split", "[1..80]"), big, step("log"))
    run = served.start().run(task="t")
    assert (run["status"], run["rows"]) == ("success", 80)
    assert [finding["code"] for finding in run["findings"]] == ["PZ0916"] * 2
    assert output(served, run["id"]) == ["x" * 500000] * 67
    sent = names(events(served, run["id"]))
    assert sent.count("task_log") == 16
    assert sent[-6:] == ["run_notice", *["node_completed"] * 3, "run_completed", "end"]


def test_the_queue_is_bounded(served):
    write_tasks(served).start("--max-running", 1, "--max-queued", 2)
    going = served.wait_for(served.queue(task="hang"), {"running"})["id"]
    waiting = [served.queue(task="count", arguments={"n": n}) for n in (1, 2)]
    assert served.request("POST", "runs", {"task": "count"}, expect=429).codes == ["PZ0907"]
    assert [run["id"] for run in served.get("overview")["active"]] == [going, *waiting]
    assert metrics(served)['pz_runs_queued{kind="task"}'] == 2
    dropped = cancel(served, waiting[0])
    assert (dropped["status"], dropped["started_at"]) == ("cancelled", None)
    served.request("POST", f"runs/{waiting[0]}/cancel", expect=409)
    cancel(served, going)
    assert served.wait_for(waiting[1])["status"] == "success"


def test_a_task_waits_only_for_itself_with_the_same_arguments(served):
    write_tasks(served).start("--max-running", 4)
    orders = [{"n": 1, "m": 1}, {"m": 1, "n": 1}, {"n": 2}]
    first, same, other = (served.queue(task="hang", arguments=order) for order in orders)
    served.wait_for(other, {"running"})
    assert (status(served, first), status(served, same)) == ("running", "queued")
    cancel(served, first)
    served.wait_for(same, {"running"})


def test_the_whole_project_runs_alone_and_is_not_overtaken(served):
    write_hanging_flow(served.project)
    load(served.project, "apart", "SELECT 1 AS id", APPEND)
    write_tasks(served).start("--max-running", 4, env={"TIMES": "1"})
    first, again = served.queue(flow="load_first"), served.queue(flow="load_first")
    assert served.run(flow="load_apart")["status"] == "success"
    whole, late = served.queue(flow="*"), served.queue(flow="load_apart")
    served.run(task="count")
    assert ids(served, "status=queued") == [late, whole, again]
    cancel(served, again)
    cancel(served, first)
    served.wait_for(whole, {"running"})
    served.run(task="count")
    assert status(served, late) == "queued"
    cancel(served, whole)
    assert served.wait_for(late)["status"] == "success"


def test_a_cancelled_loop_is_no_success(served):
    write_task(served, "poll", step("split", "[1, 2]"), loop={"sleep_ms": HOUR_MS})
    run_id = served.start().queue(task="poll")
    wait_until(lambda: served.get(f"runs/{run_id}")["rows"] == 2)
    assert output(served, run_id) == [1, 2]
    assert cancel(served, run_id)["status"] == "cancelled"


@pytest.mark.parametrize("fault", ["hang", "stuck"])
def test_a_cancelled_flow_is_retried_without_its_committed_sink(served, fault):
    write_hanging_flow(served.project, fault)
    patience = {"PZ_PATIENCE_MS": "500"} if fault == "stuck" else {}
    run_id = served.start(env={"TIMES": "1"} | patience).queue(flow="*")
    wait_until(lambda: "flaky out write" in served.log)
    wait_for_node(served, run_id, "out.first", "success")
    run = cancel(served, run_id)
    assert (run["status"], statuses(run)["slow.last"]) == ("cancelled", "cancelled")
    assert workers(served) == []
    served.stop()
    assert retry(served.start(env={"TIMES": "0"}), run)["status"] == "success"
    assert landed(served.project, "first") == landed(served.project, "last") == [1]


def test_a_worker_that_is_killed_fails_only_its_run(served):
    run_id = write_tasks(served).start().queue(task="hang")
    wait_for_node(served, run_id, "delay")
    os.kill(workers(served)[0], signal.SIGKILL)
    run = served.wait_for(run_id)
    assert (run["status"], run["error"]["code"]) == ("failed", "PZ0909")
    assert served.run(task="count")["status"] == "success"


@pytest.mark.parametrize("how", [ACCEPT, ONCE])
def test_a_retry_finishes_that_very_run(served, how):
    project = served.project
    blocker = write_blocked_flow(project, how=how)
    load(project, "apart", "SELECT 1 AS id", APPEND)
    failed = served.start().run(flow="load_t")
    assert (failed["status"], statuses(failed)["out.u"]) == ("failed", "failed")
    served.request("POST", f"runs/{served.run(flow='load_apart')['id']}/retry", expect=409)
    still_failed = retry(served, failed)
    served.request("POST", f"runs/{failed['id']}/retry", expect=409)
    assert served.get(f"runs/{failed['id']}")["retried_by"] == still_failed["id"]
    blocker.unlink()
    add(project, (2, 2))
    run = retry(served, still_failed)
    assert (run["status"], run["trigger"]) == ("success", "retry")
    assert (landed(project), landed(project, "u"), watermark(project)) == ([1], [1], "1")


def test_a_retry_after_a_later_run_doubles_nothing(served):
    project = served.project
    blocker = write_blocked_flow(project)
    failed = served.start().run(flow="*")
    blocker.unlink()
    add(project, (2, 2))
    later = served.run(flow="*")  # finishes the first read, and then makes another
    assert (later["status"], later["nodes"][0]["rows"]) == ("success", 2)
    add(project, (3, 3))
    assert retry(served, failed)["status"] == "success"
    assert landed(project) == landed(project, "u") == [1, 2, 3]


def test_a_retry_does_not_put_stale_rows_over_newer_ones(tmp_path):
    project = Project(tmp_path / "project", materialize="always")
    blocker = write_blocked_flow(project, incremental=False, how="strategy: 'replace'")
    with Served(project) as served:
        failed = served.start().run(flow="*")
        blocker.unlink()
        add(project, (2, 2))
        project.run()
        run = retry(served, failed)
    assert "came after it" in run["findings"][0]["message"]
    assert landed(project, "u") == [1, 2]


def test_a_retry_runs_a_node_that_was_mended(served):
    project = served.project
    write_blocked_flow(project).unlink()
    load(project, "u", "SELECT (id || 'x')::INT AS id FROM {{ ref('load_t') }}")
    failed = served.start().run(flow="*")
    load(project, "u", "SELEC")
    never_began = retry(served, failed)
    assert (failed["status"], never_began["status"]) == ("failed", "failed")
    load(project, "u", "SELECT id FROM {{ ref('load_t') }}")
    assert retry(served, never_began)["status"] == "success"
    assert (landed(project), landed(project, "u"), watermark(project)) == ([1], [1], "1")


def empty_the_targets_of_a_loaded_flow(project, how=ONCE):
    """A refresh gives [1, 2] to each sink, and an ordinary run only [2]."""
    blocker = write_blocked_flow(project, how=how)
    blocker.unlink()
    project.run()
    shutil.rmtree(project.dir / "out")
    add(project, (2, 2))
    return blocker


@pytest.mark.parametrize(
    "point", ["before-read", "before-slice-recorded", "after-commit#1", "before-slice-dropped"]
)
def test_a_killed_full_refresh_is_written_once_by_its_retries(served, point):
    empty_the_targets_of_a_loaded_flow(served.project)
    run = served.start(env={"PZ_FAULT": f"kill:{point}"}).run(flow="*", full_refresh=True)
    assert run["error"]["code"] == "PZ0909"
    for fault in ({"PZ_FAULT": "kill:before-results-saved#2"}, {}):
        served.stop()
        run = retry(served.start(env=fault), run)
    assert run["status"] == "success"
    assert landed(served.project) == landed(served.project, "u") == [1, 2]


@pytest.mark.parametrize("how", [ACCEPT, ONCE])
def test_a_retry_refreshes_only_the_sources_that_still_need_it(served, how):
    project = served.project
    blocker = empty_the_targets_of_a_loaded_flow(project, how)
    entity = "v: {read: {path: v.csv, sync: {mode: incremental, cursor: c}}}"
    project.write("connections.yml", f"{(project.dir / 'connections.yml').read_text()}    {entity}")
    load(project, "v", "FROM {{ source('raw', 'v') }}", how)
    file = project.write("data/v.csv", "id,c\n7,7\n")
    project.run("load_v")
    shutil.rmtree(project.dir / "out")
    project.write("out/u", "in the way")
    file.unlink()
    failed = served.start().run(flow="*", full_refresh=True)
    assert [statuses(failed)[f"out.{n}"] for n in "tuv"] == ["success", "failed", "skipped"]
    blocker.unlink()
    project.write("data/v.csv", "id,c\n7,7\n")
    assert retry(served, failed)["status"] == "success"
    assert [landed(project, name) for name in "tuv"] == [[1, 2], [1, 2], [7]]


def retry_a_refresh_that_was_killed_early(served):
    run = served.start(env={"PZ_FAULT": "kill:before-read"}).run(flow="*", full_refresh=True)
    served.stop()
    assert retry(served.start(), run)["status"] == "success"


def test_a_retry_does_not_take_an_older_first_read_for_its_refresh(served):
    blocker = write_blocked_flow(served.project)
    served.project.run(expect=1)
    blocker.unlink()
    add(served.project, (2, 2))
    retry_a_refresh_that_was_killed_early(served)
    assert landed(served.project, "u") == [1, 2]


def test_a_retry_does_not_take_an_older_watermark_for_its_refresh(served):
    project = served.project
    declare(project)
    entity = "v: {read: {path: 'v/*.csv', sync: {mode: incremental, cursor: c}}}"
    project.write("connections.yml", f"{(project.dir / 'connections.yml').read_text()}    {entity}")
    load(project, sql="FROM {{ source('raw', 't') }} UNION ALL FROM {{ source('raw', 'v') }}")
    add(project, (1, 1))
    add(project, (7, 7), entity="v")
    project.binary = PZ_TESTING
    project.run(env={"PZ_FAULT": "kill:before-watermark-saved"}, expect=-signal.SIGKILL)
    shutil.rmtree(project.dir / "out")
    retry_a_refresh_that_was_killed_early(served)
    assert landed(project) == [1, 7]


def test_a_full_refresh_is_not_retried_after_a_later_run(served):
    blocker = write_blocked_flow(served.project)
    failed = served.start().run(flow="*", full_refresh=True)
    blocker.unlink()
    served.project.run()
    assert retry(served, failed)["error"]["code"] == "PZ0906"
    assert landed(served.project) == landed(served.project, "u") == [1]


def test_lists_the_overview_and_the_metrics(served):
    write_tasks(served).start()
    runs = [served.run(task=name)["id"] for name in ("fail", "count", "fail", "count")]
    assert ids(served) == runs[::-1]
    assert ids(served, "name=fail") == ids(served, "status=failed&kind=task") == [3, 1]
    assert ids(served, "kind=flow") == ids(served, "name=count&status=failed") == []
    assert served.get("runs?limit=3")["next"] == 2
    assert (ids(served, "before=2"), served.get("runs?limit=4")["next"]) == ([1], None)
    overview = served.get("overview")
    assert [run["id"] for run in overview["failed"]] == [3]
    assert (overview["recent"], overview["active"]) == (served.get("runs")["runs"], [])
    write_task(served, "fail", step("log"))
    served.run(task="fail")
    assert served.get("overview")["failed"] == []
    figures = metrics(served)
    assert figures['pz_runs_total{kind="task",status="failed"}'] == 2
    assert figures['pz_run_duration_seconds_bucket{kind="task",le="300"}'] == 5
    total_ms = sum(run["duration_ms"] for run in served.get("runs")["runs"])
    assert figures['pz_run_duration_seconds_sum{kind="task"}'] == total_ms / 1000
    assert figures['pz_http_responses_total{code="2xx"}'] > 10


def test_old_runs_go_with_their_folders_but_never_an_active_one(served):
    write_tasks(served).start("--keep-runs", 2)
    served.queue(task="hang")
    for name in ("fail", "count", "count"):
        served.run(task=name)
    folders = Path(f"{served.db_path}-runs")
    wait_until(lambda: ids(served) == [4, 3, 1])
    assert sorted(folder.name for folder in folders.iterdir()) == ["1", "3", "4"]
    assert served.get("overview")["failed"] == []
    served.stop()
    served.start("--keep-for", "1ms")
    wait_until(lambda: ids(served) == [])
    assert list(folders.iterdir()) == []
    assert metrics(served)['pz_runs_total{kind="task",status="success"}'] == 2
    assert served.queue(task="count") == 5


def test_a_nested_secret_is_not_quoted_when_a_flow_does_not_compile(served):
    served.project.pipeline("p", "FROM {{ ref(var('login').password) }}")
    order = {"flow": "*", "arguments": {"login": {"password": "hunter22"}}}
    answer = served.start().request("POST", "runs", order, expect=422)
    assert b"***" in answer.body
    assert b"hunter22" not in answer.body
