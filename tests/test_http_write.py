"""The http connector as a sink, and in tasks."""

import json
import threading
from decimal import Decimal

import pytest
from apis import Reply, records
from tasks import call, parse

FIVE = "SELECT range AS id FROM range(5) ORDER BY id"
MERGE = {"strategy": "merge", "keys": ["id"], "path": "/items/{key}"}


def batches(api):
    return [[row["id"] for row in request.json] for request in api.requests]


def test_an_append_sends_exact_values(client, api):
    api.on("/items", {})
    client.writes(
        """SELECT 9007199254740993 AS id, 12345678901234567890.123456789 AS amount, 'é"' AS "a b",
           TIMESTAMP '2025-03-01 10:00:00' AS "at", TIMESTAMPTZ '2025-03-01 10:00:00+02' AS zoned,
           DATE '2025-03-01' AS day, [0.5::DOUBLE, NULL] AS list, NULL::DOUBLE AS nothing"""
    ).run()
    assert parse(api.requests[0].body) == [
        {
            "id": 9007199254740993,
            "amount": Decimal("12345678901234567890.123456789"),
            "a b": 'é"',
            "at": "2025-03-01T10:00:00.000000Z",
            "zoned": "2025-03-01T08:00:00.000000Z",
            "day": "2025-03-01",
            "list": [0.5, None],
            "nothing": None,
        }
    ]


def test_lines_in_batches_and_nothing_for_no_rows(client, api):
    api.on("/items", Reply(status=204))
    client.writes(FIVE, body_format="ndjson", rows_per_request=3, method="put").run()
    client.writes("SELECT 1 AS id WHERE false").run()
    assert [r.body for r in api.requests] == [
        b'{"id":0}\n{"id":1}\n{"id":2}\n',
        b'{"id":3}\n{"id":4}\n',
    ]
    assert (api.requests[0].method, api.requests[0].headers["Content-Type"]) == (
        "PUT",
        "application/x-ndjson",
    )


def test_an_append_repeats_a_request_that_was_turned_away(client, api):
    api.on("/items", {}, Reply(status=429), Reply(status=503), {})
    client.writes(FIVE, rows_per_request=2).run()
    assert batches(api) == [[0, 1], [2, 3], [2, 3], [2, 3], [4]]


@pytest.mark.parametrize("failure", [Reply(status=500), Reply(fault="drop")])
def test_an_append_that_may_have_arrived_is_not_repeated(client, api, failure):
    api.on("/items", {}, failure, {}, failure, {})
    client.writes(FIVE, rows_per_request=2).fails("2 rows arrived, and 2 more may have")
    assert batches(api) == [[0, 1], [2, 3]]
    client.writes(FIVE, rows_per_request=2, duplicates="accept").run()
    assert batches(api)[2:] == [[0, 1], [2, 3], [2, 3], [4]]


def test_an_append_never_starts_again_behind_rows_that_arrived(client, api):
    api.on("/items", {}, Reply(status=503))
    client.writes(FIVE, rows_per_request=2, duplicates="accept").fails("2 rows arrived")
    assert batches(api).count([0, 1]) == 1


def test_retry_sends_only_the_rows_that_have_not_arrived(client, api):
    arrived = []

    def take(request):
        arrived.extend(row["id"] for row in request.json)
        return {}

    refuse = Reply(status=400)
    api.on("/items", take, refuse, refuse, take, refuse, take)
    shuffled = "SELECT range // 3 AS id FROM range(90000) ORDER BY random()"
    client.writes(shuffled, rows_per_request=35000).fails("35000 rows arrived", "pz retry")
    client.project.pz("retry", expect=1)
    client.project.pz("retry", expect=1)
    assert "left out 70000 rows" in client.project.pz("retry").text
    assert sorted(arrived) == [n // 3 for n in range(90000)]
    assert not list(client.project.dir.glob(".pz/runs/*/receipts/*"))


def test_retry_at_another_address_sends_every_row(client, api):
    api.on("/items", {}, Reply(status=400))
    api.on("/v2/items", {})
    client.writes(FIVE, rows_per_request=3).fails("3 rows arrived")
    client.connection["base_url"] += "/v2"
    client.writes(FIVE, rows_per_request=3).project.pz("retry")
    assert batches(api)[2:] == [[0, 1, 2], [3, 4]]


def test_a_redirect_is_no_delivery(client, api):
    api.on("/items", Reply(status=302, headers={"Location": "/login"}))
    api.on("/login", {})
    client.writes(FIVE).fails("302", "0 rows arrived")


def test_a_merge_puts_each_row_at_its_key(client, api):
    api.on("*", Reply(status=500), {})
    client.writes("SELECT * FROM (VALUES ('a/b ü', 1), ('c', 2)) t(id, n)", **MERGE).run()
    assert {(r.method, r.target, r.json["n"]) for r in api.requests[1:]} == {
        ("PUT", "/items/a%2Fb%20%C3%BC", 1),
        ("PUT", "/items/c", 2),
    }


@pytest.mark.parametrize(
    ("row", "words"),
    [("'..', 1", "another resource"), ("NULL, 1", "NULL"), ("'b', 'nan'::DOUBLE", "NaN")],
)
def test_a_bad_row_is_found_before_anything_is_sent(client, api, row, words):
    client.writes(f"SELECT * FROM (VALUES ('a', 1), ({row})) t(id, n)", **MERGE).fails(words)
    assert not api.requests


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"strategy": "replace"}, "PZ0324"),
        ({"path": "/items/{key}"}, "only in a merge"),
        (MERGE | {"path": "/items"}, "needs {key}"),
        (MERGE | {"rows_per_request": 5}, "one row at a time"),
        (MERGE | {"keys": ["a", "b"]}, "one column"),
    ],
)
def test_mistakes_in_a_write(client, options, words):
    client.writes(FIVE, **options).fails(words)


def test_connect_probes_a_sink(client, api):
    client.writes(FIVE).project.pz("validate", "--connect")
    api.on("/", Reply(status=401))
    assert "401" in client.project.pz("validate", "--connect", expect=2).stderr


@pytest.fixture
def job(tasks, api):
    tasks.connectors(
        api={"type": "http", "base_url": api.url, "auth": {"type": "bearer", "token": "t0ken"}}
    )

    def run(*steps, items=None, expect=0):
        tasks.task(*steps, connectors={"api": {"type": "http"}})
        return tasks.run(items=items, expect=expect)

    return run


def test_a_task_reads_records_as_values(job, api):
    api.on("/items", b'[{"id": 1, "n": 0.10000000000000000001}]', records(2), [])
    items = job(call("api", "read", {"path": "/items", "pagination": {"strategy": "page"}})).items
    assert [item["payload"] for item in items] == [
        {"id": 1, "n": Decimal("0.10000000000000000001")},
        {"id": 2},
    ]


def test_a_task_sends_its_cursor_as_the_watermark(job, api):
    api.on("/items", records(1, 2), records(2, 3))
    args = {"path": "/items", "columns": {"id": "int"}, "query": {"since": "{{ watermark }}"}}
    read = call("api", "read", args, cursor={"field": "id"})
    assert (job(read).items, job(read).items) == (records(1, 2), records(3))
    assert api.targets == ["/items", "/items?since=2"]


def test_a_task_with_a_cursor_does_not_pass_by_pages_it_left_out(job, api):
    api.on("/items", records(4, 3), records(2, 1))
    args = {
        "path": "/items",
        "columns": {"id": "int"},
        "pagination": {"strategy": "page"},
        "max_pages": 1,
    }
    assert (
        "would miss rows" in job(call("api", "read", args, cursor={"field": "id"}), expect=1).stderr
    )


def test_a_request_gives_its_reply(job, api):
    api.on("/items/7", Reply({"ok": True}, 201, {"X-Id": "7"}))
    args = """{"method": "patch", "path": "/items/" & input.id, "query": {"q": "a b"},
               "headers": {"X-N": 1}, "body": input}"""
    (reply,) = job(call("api", "request", args), items=records(7)).items
    assert (reply["status"], reply["body"], reply["headers"]["x-id"]) == (201, {"ok": True}, "7")
    (request,) = api.requests
    assert (request.method, request.target, request.json) == (
        "PATCH",
        "/items/7?q=a%20b",
        {"id": 7},
    )
    assert (request.headers["X-N"], request.headers["Authorization"]) == ("1", "Bearer t0ken")


def test_a_request_takes_numbers_that_were_computed(job, api):
    api.on("/items", {})
    args = '{"path": "/items", "query": {"a": input.id + 1, "b": [input.id / 2, true]}}'
    job(call("api", "request", args), items=records(7))
    assert api.targets == ["/items?a=8&b=3.5&b=true"]


def test_requests_run_at_once_and_keep_their_order(job, api):
    together = threading.Barrier(4, timeout=30)
    api.on("/items", lambda request: (together.wait(), request.json)[1])
    step = call(
        "api", "request", '{"method": "POST", "path": "/items", "body": input}', concurrency=4
    )
    assert [reply["body"] for reply in job(step, items=records(*range(8))).items] == records(
        *range(8)
    )


def test_a_post_is_repeated_only_under_a_declared_retry(job, api):
    api.on("/items", Reply(status=500), Reply(status=500), {})
    args = {"method": "POST", "path": "/items", "body": {}}
    assert "may have acted" in job(call("api", "request", args), expect=1).stderr
    assert job(call("api", "request", args, retry={"base_delay": "1ms"})).items[0]["status"] == 200
    assert len(api.requests) == 3


def test_a_cursor_stays_behind_a_request_that_failed(job, api):
    api.on("/items", records(1, 2, 3))
    api.on("/sent", {}, Reply(status=400), {})
    read = call("api", "read", {"path": "/items", "columns": {"id": "int"}}, cursor={"field": "id"})
    send = call("api", "request", '{"method": "PUT", "path": "/sent", "body": input}')
    job(read, send, expect=1)
    job(read, send)
    assert [json.loads(request.body)["id"] for request in api.to("/sent")][-2:] == [2, 3]


@pytest.mark.parametrize("path", ["items", "/items/../admin", "/items/%2e%2e"])
def test_a_request_stays_under_the_base(job, api, path):
    assert "path" in job(call("api", "request", {"path": path}), expect=1).stderr
    assert not api.requests


@pytest.mark.parametrize(
    ("part", "lost"),
    [
        ('"method": input.no', '"method" in "args"'),
        ('"body": input.no', '"body" in "args"'),
        ('"query": {"id": input.no}', '"id" in "query"'),
        ('"headers": {"If-Match": input.no}', '"If-Match" in "headers"'),
    ],
)
def test_a_request_is_not_sent_without_a_part(job, api, part, lost):
    api.on("/items", {})
    args = f'{{"path": "/items", {part}}}'
    outcome = job(call("api", "request", args), items=records(7), expect=1)
    assert (f"{lost} is undefined" in outcome.stderr, api.targets) == (True, [])
    job(call("api", "request", args.replace(".no", ".no ?? null")), items=records(7))
    assert api.targets == ["/items"]


def test_a_request_that_uses_no_item_may_leave_a_parameter_out(job, api):
    api.on("/items", {})
    first = {"name": "first", "type": "transform", "config": "7"}
    last = {"name": "last", "type": "transform", "config": "steps.first.output"}
    request = call("api", "request", '{"path": "/items", "query": {"a": job_config.a}}')
    assert (job(first, request, last).items, api.targets) == ([7], ["/items"])
