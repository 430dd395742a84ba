"""The page of `pz serve` and the file of `pz report`, in Chromium, as users go through them."""

import itertools
import json
import re
import sqlite3
import threading

import pytest
from apis import records
from increments import load
from pcp import wait_until
from playwright.sync_api import expect
from served import TOKEN
from served_runs import metrics, output, write_blocked_flow, write_task, write_tasks
from tasks import step

BIG, LONG = "9007199254740993", "0.12345678901234567890"
MARKUP = "<img src=x onerror=alert(1)>"
ECHO = "steps:\n  - name: echo\n    type: transform\n    config: arguments\n"


def hold(client):
    """A flow whose source waits for the event that is returned."""
    release = threading.Event()
    client.reads().api.on("/items", lambda _: release.wait(120) and records(1, 2, 3))
    return release


def open_streams(served):
    return metrics(served)["pz_event_streams"]


def sign_in(tab, token=TOKEN):
    tab.field("Token").fill(token)
    tab.press("Enter")


def test_signing_in_and_out_keeps_the_address(tab):
    tab.allow(401)
    tab.open("tasks", token=None)
    sign_in(tab, "wrong")
    expect(tab.field("Token")).to_have_accessible_description(re.compile("not this server"))
    sign_in(tab)
    tab.shows("No tasks yet")
    tab.click("Jobs", "link")
    tab.page.reload()
    tab.has_title("Jobs")
    tab.page.go_back()
    tab.has_title("Tasks")
    tab.click("Sign out")
    tab.press("Escape", "Escape")
    expect(tab.field("Token")).to_be_visible()
    expect(tab.page.locator("main")).to_be_empty()
    assert TOKEN not in tab.page.evaluate("JSON.stringify(localStorage)")


def test_a_token_in_the_address_leaves_it_and_the_history(tab, served):
    tab.origin = served.start().url
    tab.page.goto(f"{served.url}/#token={TOKEN}")
    tab.has_title("Overview")
    history = tab.context.new_cdp_session(tab.page).send("Page.getNavigationHistory")
    assert [entry["url"] for entry in history["entries"]] == ["about:blank", f"{served.url}/#/"]
    tab.allow(404)
    for route, text in [("runs/7", "no run"), ("nowhere", "no such page")]:
        tab.open(route, token=None).shows(text)


def test_a_server_that_comes_back_with_another_token_loses_no_input(tab, served):
    tab.allow(401, 503, "net::ERR")
    write_tasks(served)
    tab.open("tasks").click("Run count")
    tab.field("n").fill("2")
    expect(tab.page.locator(".project")).not_to_be_empty()  # no other request meets the new token
    served.stop()
    tab.confirm("Run")
    tab.shows("The server did not answer", "This page will go on when it is back")
    served.token = "another-token-0123456789"
    served.start(listen=f"127.0.0.1:{served.port}", env={"PZ_SERVER_TOKEN": served.token})
    expect(tab.page.locator(".banner")).to_be_hidden()
    tab.confirm("Run")
    sign_in(tab, served.token)
    tab.has_status("Succeeded")
    assert [run["rows"] for run in served.get("runs")["runs"]] == [2]


def test_a_connector_and_a_task_are_made_and_run(tab, served):
    served.project.write("data/people.csv", f'id,note\n{BIG},""\n2,\n')
    tab.open("connectors").click("New connector", "link")
    tab.field("Type").select_option("csv")
    tab.click("Save")
    expect(tab.field("Name")).to_be_focused()
    tab.fill({"Name": "exports", "path": "data"})
    tab.click("Save")
    tab.has_title("Connectors")

    tab.open("new-task")
    text = """connectors: {files: {type: csv}}
steps:
  - name: read
    type: call_metod
    config: {connector: files, method: read, args: {resource: people}}
"""
    tab.field("Task YAML").fill(text)
    tab.shows("Unknown step type")
    expect(tab.page.locator(".copy [data-level=error]")).to_have_text("type: call_metod")
    tab.click("Line 4")
    tab.press("End", "ArrowLeft", "ArrowLeft", "h")
    expect(tab.role("status")).to_have_text("Valid")
    tab.press("Control+s")
    tab.field("Name").fill("people")
    tab.press("Enter")
    tab.click("Run people")
    tab.field("Connector for files").select_option("exports")
    tab.confirm("Run")
    tab.has_status("Succeeded")
    tab.click("Output", "tab")
    assert tab.cells() == [[BIG, ""], ["2", None]]


def test_a_connectors_secret_stays_and_errors_are_at_their_fields(tab, served):
    tab.allow(422)
    config = {"host": "127.0.0.1", "database": "d", "password": "hunter2-secret", "port": 9}
    config["retry"] = {"max_attempts": 2}
    served.start().post("connectors", {"name": "db", "type": "postgres", "config": config})
    limit = tab.open("connectors/db").field("connect_timeout_seconds")
    limit.fill("-1")
    expect(tab.field("password")).to_have_value("")
    tab.click("Save")
    expect(limit).to_have_accessible_description(re.compile("not -1"))
    expect(limit).to_be_focused()
    tab.click("Runs", "link")
    tab.confirm("Cancel")
    limit.fill("10")
    tab.click("Save")
    tab.has_title("Connectors")
    [(stored,)] = served.rows("SELECT config_json FROM connectors")
    assert json.loads(stored) == config | {"connect_timeout_seconds": 10}
    tab.click("db", "link")
    tab.click("Delete")
    tab.confirm("Delete")
    tab.has_title("Connectors")
    assert served.rows("SELECT name FROM connectors") == []


def test_saving_a_connector_keeps_its_blank_options(tab, served):
    config = {"host": "127.0.0.1", "database": "d", "user": None, "port": None, "retry": {}}
    config["rate_limit"] = None
    served.start().post("connectors", {"name": "db", "type": "postgres", "config": config})
    tab.open("connectors/db").field("port").fill("9")
    tab.click("Save")
    tab.has_title("Connectors")
    assert served.get("connectors/db")["config"] == config | {"port": 9}


def test_a_pasted_key_keeps_its_line_ends(tab, served):
    key = "first line\nsecond line\n"
    tab.open("new-connector").field("Type").select_option("postgres")
    tab.field("host").fill("127.0.0.1")
    tab.context.grant_permissions(["clipboard-read", "clipboard-write"])
    tab.page.evaluate("text => navigator.clipboard.writeText(text)", key)
    tab.field("password").press("Control+v")
    tab.fill({"Name": "db", "database": "d"})
    tab.click("Save")
    tab.has_title("Connectors")
    assert json.loads(served.rows("SELECT config_json FROM connectors")[0][0])["password"] == key


def test_every_widget_gives_its_exact_value(tab, served):
    arguments = {
        "id": {"type": "number", "required": True, "widget": "number", "label": "Order id"},
        "kept": {"type": "number", "default": int(BIG)},
        "code": {"type": "string", "placeholder": "007"},
        "emptied": {"type": "string", "default": "x"},
        "notes": {"type": "string", "widget": "textarea"},
        "dry": {"type": "boolean", "default": True, "widget": "checkbox"},
        "size": {"type": "number", "enum": [1, 2], "widget": "select"},
        "tags": {"type": "string[]", "enum": ["a", "b,c"], "widget": "multiselect"},
        "rates": {"type": "number[]"},
        "day": {"type": "string", "widget": "date"},
        "key": {"type": "string", "widget": "password"},
    }
    echo = '$merge([arguments, {"key": $length(arguments.key)}])'
    write_task(served, "echo", step("transform", echo), arguments=arguments)
    tab.open("tasks").click("Run echo")
    expect(tab.field("kept")).to_have_value(BIG)
    tab.field("rates").fill("1,5")
    tab.confirm("Run")
    tab.shows("This needs a value", "“1,5” is not a number")
    tab.fill({"Order id": BIG, "code": "007", "emptied": "", "notes": "a\nb", "day": "2030-05-06"})
    tab.fill({"rates": f"{LONG}\n2", "key": "hunter2"})
    tab.field("dry").uncheck()
    tab.field("size").select_option("2")
    tab.field("b,c").check()
    tab.confirm("Run")
    tab.has_status("Succeeded")
    tab.shows(f"id = {BIG}", f"rates = [{LONG}, 2]")
    assert "hunter2" not in tab.page.content()
    item = json.loads(served.request("GET", "runs/1/output").body, parse_float=str)
    assert item == {
        **{"id": int(BIG), "kept": int(BIG), "code": "007", "emptied": "", "notes": "a\nb"},
        **{"dry": False, "size": 2, "tags": ["b,c"], "rates": [LONG, 2], "day": "2030-05-06"},
        "key": 7,
    }


def test_the_editor_keeps_a_draft_and_notices_another_save(tab, served):
    tab.allow(409)
    served.start().post("tasks", {"name": "echo", "yaml": ECHO})
    editor = tab.open("tasks/echo").field("Task YAML")
    tab.tab_to(editor)
    tab.press("Tab")
    expect(editor).not_to_be_focused()
    editor.focus()
    tab.press("Control+End", "Tab", "Tab", "Shift+Tab", "#", "Enter", "#", "Escape", "Tab")
    expect(editor).not_to_be_focused()
    tab.page.reload()
    expect(editor).to_have_value(f"{ECHO}  #\n  #")
    served.put("tasks/echo", {"yaml": f"# theirs\n{ECHO}"})
    tab.click("Save")
    tab.confirm("Overwrite")
    expect(tab.page.get_by_text("Not saved")).to_be_hidden()
    assert served.get("tasks/echo")["yaml"] == f"{ECHO}  #\n  #"


def test_signing_out_asks_and_then_drops_the_drafts(tab):
    tab.open("new-task").field("Task YAML").fill("# hunter2")
    tab.click("Sign out")
    tab.confirm("Cancel")
    expect(tab.field("Task YAML")).to_have_value("# hunter2")
    tab.click("Sign out")
    tab.confirm("Sign out")
    expect(tab.field("Token")).to_be_visible()
    assert "hunter2" not in tab.page.evaluate("JSON.stringify(localStorage)")


def test_a_source_has_one_name_in_graphs_and_timelines(tab, served):
    write_blocked_flow(served.project).unlink()
    run = served.start().run(flow="*")
    served.project.pz("report", "--output", "report.html")
    in_graph = tab.node("src_raw__t").locator(".name")
    in_timeline = tab.page.locator(".timeline").get_by_title("src_raw__t", exact=True)
    tab.open("graph")
    expect(in_graph).to_have_text("raw.t")
    tab.open(f"runs/{run['id']}")
    expect(in_timeline).to_have_text("raw.t")
    tab.click("Graph", "tab")
    expect(in_graph).to_have_text("raw.t")
    tab.requests.clear()
    tab.open_file(served.project.dir / "report.html")
    for shown in in_graph, in_timeline:
        expect(shown).to_have_text("raw.t")


def test_a_stale_verdict_is_dropped(tab):
    held = []
    tab.open("new-task").shows("Valid")
    tab.page.route("**/validate", lambda route: held.append(route), times=1)
    with tab.page.expect_request("**/validate"):
        tab.field("Task YAML").fill(ECHO)
    with tab.page.expect_event("requestfailed"):
        tab.field("Task YAML").fill("steps: 1")
    expect(tab.role("status")).to_have_text("1 error")


def test_a_flow_is_watched_live_without_losing_the_focus(tab, served, client):
    release = hold(client)
    tab.open("graph").click("Run the flow")
    tab.confirm("Run")
    tab.node_is("src_api__items", "Running")
    tab.node_is("out.rows", "Pending")
    tab.node("load").click()
    tab.shows("INSERT INTO")
    release.set()
    tab.node_is("out.rows", "Succeeded, 3 rows")
    expect(tab.node("load")).to_be_focused()
    tab.page.reload()
    tab.click("Data", "tab")
    assert tab.cells() == [["1"], ["2"], ["3"]]


def test_a_stream_closes_out_of_view_and_resumes(tab, served, client):
    release = hold(client)
    tab.open(f"runs/{served.start().queue(flow='*')}?tab=Log")
    lines = tab.role("log").locator(".line")
    expect(lines).to_contain_text(["Run started", "src_api__items"])
    for leave in (lambda: tab.click("Tasks", "link"), lambda: tab.set_hidden(True)):
        tab.open("runs/1?tab=Log")
        expect(lines).to_have_count(2)
        assert open_streams(served) == 1
        leave()
        wait_until(lambda: open_streams(served) == 0)
    release.set()
    served.wait_for(1)
    tab.set_hidden(False)
    tab.shows("Run ended: 3 succeeded")
    expect(lines.filter(has_text="Run started")).to_have_count(1)
    assert [r for r in tab.requests if r.url.endswith("/events")][-1].headers["last-event-id"]


def test_a_failure_is_read_and_retried(tab, served):
    in_the_way = write_blocked_flow(served.project)
    error = served.start().run(flow="*")["error"]
    tab.open().shows(error["code"], error["message"])
    in_the_way.unlink()
    tab.click("Retry run 1")
    tab.has_status("Succeeded")
    tab.click("Retry of #1", "link")
    tab.shows("Retried as #2", error["message"])
    tab.open().shows("Nothing needs attention")
    tab.click("Watermarks", "link")
    expect(tab.role("row").last).to_contain_text(re.compile(r"raw\.t.*1"))


def test_a_run_is_started_and_cancelled_by_keyboard_alone(tab, served):
    write_tasks(served)
    tab.open(token=None)
    tab.page.keyboard.type(f"{TOKEN}\n")
    tab.tab_to(tab.role("link", "Tasks"))
    tab.press("Enter")
    expect(tab.role("heading", "Tasks")).to_be_focused()
    tab.tab_to(tab.role("button", "Run hang"))
    for key in ("Escape", "Enter"):
        expect(tab.role("button", "Run hang")).to_be_focused()
        tab.press("Enter")
        expect(tab.field("n")).to_be_focused()
        tab.press(key)
    tab.has_status("Running")
    tab.tab_to(tab.role("tab", "Timeline"))
    tab.press("ArrowLeft")
    expect(tab.role("log")).to_be_visible()
    tab.press("Shift+Tab")
    expect(tab.role("button", "Cancel run 1")).to_be_focused()
    tab.press("Enter")
    tab.has_status("Cancelled")
    expect(tab.page.locator(".unseen[aria-live]")).to_have_text("hang: Cancelled")


def test_a_job_is_made_scheduled_and_run(tab, served):
    tab.allow(422)
    write_tasks(served)
    tab.open("new-job").field("Name").first.fill("nightly")
    tab.field("Runs").select_option("Task count")
    tab.click("Add a node")
    first, second = (tab.page.locator(".job-node").nth(i) for i in range(2))
    second.get_by_label("Runs").select_option("Task fail")
    first.get_by_label("Name").fill("counting")
    first.get_by_text("Arguments").click()
    first.get_by_label("n", exact=True).fill("5")
    expect(first.get_by_label("node_2")).to_be_disabled()  # it would make a cycle
    expect(tab.node("counting")).to_be_visible()
    tab.field("Run on a schedule").check()
    tab.fill({"Cron": "61 2 * * *", "Time zone": "Asia/Tokyo"})
    tab.click("Save")
    expect(tab.field("Cron")).to_have_accessible_description(re.compile("61"))
    tab.field("Cron").fill("30 2 29 2 *")
    expect(tab.page.locator(".times time")).to_have_text([re.compile("Feb 29.*02:30")] * 5)
    tab.click("Save")
    tab.has_title("Jobs")
    job = served.get("job-templates/nightly")
    assert job["nodes"] == [
        {"name": "counting", "task": "count", "arguments": {"n": 5}},
        {"name": "node_2", "task": "fail", "after": ["counting"]},
    ]
    tab.click("nightly", "link")
    tab.click("Save")
    tab.click("Run nightly")
    assert served.get("job-templates/nightly")["nodes"] == job["nodes"]
    tab.confirm("Run")
    tab.has_status("Failed")
    tab.click("counting", "link")
    tab.has_status("Succeeded")
    assert output(served, 2) == [1, 2, 3, 4, 5]
    tab.open()
    expect(tab.role("region", "Up next")).to_contain_text("nightly")
    expect(tab.page.locator(".failure .subject")).to_have_text(["nightly #1"])


def test_saving_a_job_untouched_changes_nothing(tab, served):
    kinds = {"on": "boolean", "unset": "boolean", "id": "number", "text": "string"}
    arguments = {name: {"type": kind} for name, kind in kinds.items()}
    arguments["key"] = {"type": "string", "widget": "password"}
    arguments["box"] = {"type": "boolean", "widget": "checkbox"}
    write_task(served, "echo", step("log"), arguments=arguments)
    given = {"on": "yes", "id": int(BIG), "text": " a\r\nb", "key": "hunter2-secret"}
    others = {"job_config": {"n": int(BIG)}, "slots": {"undeclared": "db"}}
    served.project.pipeline("one", "SELECT 1 AS n")
    job = {
        "name": "job",
        "nodes": [
            {"name": "a", "task": "echo", "arguments": given, **others},
            {"name": "b", "flow": "*", **others},
        ],
        "schedule": {"cron": "0 0 29 2 *", "paused": True},
        "on_failure": {"url": "http://127.0.0.1:9/hook"},
    }
    served.start().post("job-templates", job)
    query = "SELECT definition_json FROM job_templates"
    before = json.loads(served.rows(query)[0][0])
    tab.open("jobs/job").click("Save")
    tab.has_title("Jobs")
    tab.shows("Paused")
    assert json.loads(served.rows(query)[0][0]) == before


def test_editing_a_jobs_values_keeps_their_meaning(tab, served):
    served.project.write("project.yml", "name: demo\nversion: '1'\nvars: {year: '1'}\n")
    served.project.pipeline("one", "SELECT 1 AS n")
    arguments = {"tags": {"type": "string[]"}, "password": {"type": "string"}}
    arguments["day"] = {"type": "string", "widget": "date"}
    write_task(served, "echo", step("log"), arguments=arguments)
    given = {"tags": "a,b", "password": "old-secret", "day": "today"}
    nodes = [
        {"name": "a", "task": "echo", "arguments": given},
        {"name": "b", "flow": "*", "arguments": {"year": "2030"}},
    ]
    served.start().post("job-templates", {"name": "job", "nodes": nodes})
    tab.open("jobs/job")
    for i in range(2):
        tab.page.locator(".job-node summary").nth(i).click()
    expect(tab.field("day")).to_have_value("today")
    expect(tab.field("year")).to_have_value('"2030"')
    for label, text in {"tags": ",c", "password": "new-secret"}.items():
        tab.field(label).press("End")
        tab.page.keyboard.type(text)
    tab.field("year").fill("[1, 2,]")
    tab.click("Save")
    tab.shows("This is not valid JSON")
    tab.field("year").fill('"2031"')
    tab.click("Save")
    tab.has_title("Jobs")
    stored = json.loads(served.rows("SELECT definition_json FROM job_templates")[0][0])
    assert [node["arguments"] for node in stored["nodes"]] == [
        {"tags": "a,b,c", "password": "new-secret", "day": "today"},
        {"year": "2031"},
    ]


def test_a_run_whose_dialog_is_closed_too_late_is_shown(tab, served):
    write_tasks(served)
    held = []
    tab.open("tasks").click("Run count")
    tab.page.route("**/runs", lambda route: held.append(route), times=1)
    with tab.page.expect_request("**/runs"):
        tab.role("dialog").get_by_role("button", name="Run").dblclick()
    tab.press("Escape")
    expect(tab.role("dialog")).to_be_hidden()
    held[0].continue_()
    tab.has_status("Succeeded")
    assert len(served.get("runs")["runs"]) == 1


def test_a_log_that_grew_behind_another_tab_opens_at_its_end(tab, served):
    lines = step("log", '{"message": "item " & input}')
    write_task(served, "talk", step("split", "[1..200]"), lines)
    served.start().run(task="talk")
    last = tab.open("runs/1?tab=Output").page.get_by_text("item 200")
    tab.shows("200 items")
    tab.click("Log", "tab")
    expect(last).to_be_in_viewport()


def test_history_has_filters_pages_and_a_plot(tab, served):
    write_tasks(served).start().run(task="count")
    served.run(task="fail")
    columns = "kind, name, status, trigger"
    database = sqlite3.connect(served.db_path, isolation_level=None)
    database.execute(
        f"INSERT INTO runs ({columns}, created_ms, started_ms, finished_ms, rows) "
        f"SELECT {columns}, created_ms + n, started_ms + n, finished_ms + n, n FROM runs, "
        "(WITH RECURSIVE t(n) AS (SELECT 1 UNION SELECT n + 1 FROM t LIMIT 55) SELECT n FROM t) "
        "WHERE id = 1"
    )
    database.close()
    rows = tab.open("runs").page.locator("tbody tr")
    expect(rows).to_have_count(50)
    tab.click("Older", "link")
    expect(rows).to_have_count(7)
    tab.field("Status").select_option("Failed")
    expect(rows).to_have_text([re.compile("fail #2")])
    tab.field("Name").fill("count")
    tab.shows("No run matches")
    tab.field("Status").select_option("Any status")
    tab.page.reload()
    expect(tab.role("img", "Rows of 50 runs, at most 55").locator(".point")).to_have_count(50)


def test_a_large_graph_has_no_overlap_and_is_walked_by_arrows(tab, served):
    project = served.project
    project.pipeline("chain_0", "SELECT 1 AS n")
    for i in range(1, 60):
        refs = f"{{{{ ref('chain_{i - 1}') }}}}, {{{{ ref('chain_0') }}}}"
        project.pipeline(f"chain_{i}", f"SELECT 1 AS n FROM {refs}")
    for i in range(240):
        project.pipeline(f"fan_{i}", f"FROM {{{{ ref('chain_{i % 3}') }}}}")
    nodes = tab.open("graph").page.locator(".node")
    expect(nodes).to_have_count(300)
    expect(tab.node("chain_0")).to_be_in_viewport()
    boxes = nodes.evaluate_all("all => all.map(n => [n.title, n.getBoundingClientRect().toJSON()])")
    at = dict(boxes)
    for node in served.get("project")["nodes"]:
        assert all(at[parent]["right"] < at[node["name"]]["left"] for parent in node["after"])
    for a, b in itertools.combinations(at.values(), 2):
        assert a["left"] != b["left"] or a["bottom"] < b["top"] or b["bottom"] < a["top"]
    assert at["chain_0"]["height"] > 30
    tab.field("Find a node").fill("chain_58")
    tab.press("Enter")
    expect(tab.node("chain_58")).to_be_in_viewport()
    tab.tab_to(tab.node("chain_58"))
    tab.press("ArrowRight", "Enter")
    tab.click("Only its flow")
    expect(nodes).to_have_count(60)
    assert tab.page.url.endswith("node=chain_59&flow=chain_59")


def test_markup_shows_as_text_everywhere(tab, served):
    project = served.project
    project.write("project.yml", f"name: '{MARKUP}'\nversion: '1'\n")
    project.write("data/t.csv", f'"{MARKUP}",big,none,blank\n"{MARKUP}",{BIG},,""\n')
    source = "FROM {{ source('raw', 't', path: 't.csv') }}"
    load(project, sql=f"-- {MARKUP}\n{source}", how="strategy: 'replace'")
    text = json.dumps(MARKUP)
    write_task(
        served,
        MARKUP,
        step("transform", f"{{{text}: {text}}}", name=MARKUP),
        step("log", f'{{"message": {text}}}'),
        step("assert", f'{{"condition": arguments.pass = {text}, "message": {text}}}'),
        description=MARKUP,
        arguments={"pass": {"type": "string", "enum": [MARKUP], "label": MARKUP}},
    )
    nodes = [{"name": "a", "task": MARKUP}]
    served.start().post("job-templates", {"name": "job", "description": MARKUP, "nodes": nodes})
    served.run(task=MARKUP, arguments={"pass": MARKUP})
    served.run(task=MARKUP)

    def check(times):
        found = tab.page.locator("main, dialog").get_by_text(MARKUP).locator("visible=true")
        expect(found.nth(times - 1)).to_be_visible()
        assert tab.page.locator("img, [onerror], a:not([href^='#/'])").count() == 0

    for route, times in [("", 4), ("runs/2", 3), ("runs/1?tab=Log", 4), ("jobs", 1), ("tasks", 3)]:
        tab.open(route)
        check(times)
    tab.click(MARKUP, "link")
    tab.has_title(MARKUP)
    tab.click(f"Run {MARKUP}")
    tab.field(MARKUP).select_option(MARKUP)
    tab.confirm("Run")
    tab.click("Output", "tab")
    assert tab.cells() == [[MARKUP]]
    tab.open("graph?node=load_t")
    check(1)
    tab.click("Data", "tab")
    assert tab.cells() == [[MARKUP, BIG, None, ""]]
    check(2)
    expect(tab.page.locator(".project")).to_have_text(MARKUP)


def test_a_broken_project_shows_its_errors(tab, served):
    served.project.pipeline("orders", "FROM {{ ref('nowhere') }}")
    tab.open("graph").shows("The project does not load", "pipelines/orders.sql:1", "nowhere")


def test_the_theme_and_a_narrow_window(tab, served):
    def is_dark():
        colour = tab.page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(re.search(r"\d+", colour)[0]) < 128

    write_blocked_flow(served.project)
    write_tasks(served).start().run(flow="*")
    tab.page.emulate_media(color_scheme="dark")
    tab.open().has_title("Overview")
    assert is_dark()
    tab.click("Theme: system")
    tab.page.set_viewport_size({"width": 360, "height": 700})
    tab.page.reload()
    pages = {"": "Overview", "runs/1": "Whole project", "graph?node=load_t": "Graph"}
    pages |= {"runs?name=*": "Runs", "tasks/count": "count", "new-job": "New job"}
    for route, title in pages.items():
        tab.open(route).has_title(title)
        assert not is_dark()
        assert tab.page.evaluate("document.documentElement.scrollWidth") == 360, route


@pytest.mark.parametrize("has_run", [False, True])
def test_a_report_works_from_its_file_whatever_text_it_holds(tab, project, has_run):
    text = f"</script><!--<script>{MARKUP}"
    project.write("project.yml", f"name: '{text}'\nversion: '1'\n")
    project.pipeline("good", "SELECT 1 AS n")
    project.pipeline("bad", f"SELECT error('{text}') AS e FROM {{{{ ref('good') }}}}")
    if has_run:
        project.run(expect=1)
    project.pz("report", "--output", "report.html")
    tab.open_file(project.dir / "report.html").has_title(text)
    expect(tab.page.locator(".node")).to_have_count(2)
    expect(tab.page.locator(".bar")).to_have_count(2 if has_run else 0)
    if has_run:
        tab.node_is("bad", "Failed")
        expect(tab.page.locator(".finding")).to_contain_text(text)
    assert len(tab.requests) == 1
