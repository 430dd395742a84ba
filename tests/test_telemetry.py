"""Traces and metrics, as a collector on loopback decodes them with OpenTelemetry's own classes."""

import json
import socket
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grpc
import pytest
from google.protobuf.any_pb2 import Any
from google.protobuf.duration_pb2 import Duration
from grpc import StatusCode
from grpc_server import credentials, make_certificate
from harness import CONNECTIONS, PZ_TESTING
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2_grpc
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import (
    ExportMetricsServiceRequest,
    ExportMetricsServiceResponse,
)
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)
from opentelemetry.proto.metrics.v1.metrics_pb2 import AGGREGATION_TEMPORALITY_DELTA
from opentelemetry.proto.trace.v1.trace_pb2 import Status

OVER_HTTP = ("--otel-protocol", "http/protobuf")
TRACE, PARENT = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"


@dataclass
class Request:
    path: str
    headers: dict
    body: bytes


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        request = Request(self.path, dict(self.headers), body)
        self.server.requests.append(request)
        status = self.server.answer(request)
        if status:
            reply = self.server.reply(request).SerializeToString()
            self.send_response(status)
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

    def log_message(self, *args):
        pass


class Collector:
    rejection = None

    def reply(self, request):
        if "traces" in request.path:
            return ExportTraceServiceResponse()
        return ExportMetricsServiceResponse(partial_success=self.rejection)

    def decode(self, signal, message_type):
        messages = [message_type.FromString(r.body) for r in self.requests if signal in r.path]
        for message in messages:
            size = message.ByteSize()
            message.DiscardUnknownFields()
            assert message.ByteSize() == size, "a field has the wrong number or type"
        return messages

    def spans(self):
        return [
            span
            for message in self.decode("traces", ExportTraceServiceRequest)
            for span in message.resource_spans[0].scope_spans[0].spans
        ]

    def named(self, name):
        return [span for span in self.spans() if span.name == name]

    def nodes(self):
        nodes = [span for span in self.spans() if span.name.startswith("node.")]
        return {attributes(span)["pz.node.name"]: span for span in nodes}

    def metrics(self):
        (message,) = self.decode("metrics", ExportMetricsServiceRequest)
        return {m.name: m for m in message.resource_metrics[0].scope_metrics[0].metrics}

    def counts(self, name, *keys):
        counter = self.metrics()[name].sum
        assert counter.is_monotonic
        assert counter.aggregation_temporality == AGGREGATION_TEMPORALITY_DELTA
        return {" ".join(attributes(p)[key] for key in keys): p.as_int for p in counter.data_points}


class HttpCollector(Collector, ThreadingHTTPServer):
    def __init__(self, identity):
        super().__init__(("127.0.0.1", 0), Handler)
        if identity:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*reversed(identity))
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if identity else 'http'}://127.0.0.1:{self.server_port}"
        self.flags = ("--all", *OVER_HTTP, "--otel-endpoint", self.url)
        self.requests = []
        self.answer = lambda request: 200


@contextmanager
def over_http(identity=None):
    with HttpCollector(identity) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class Service:
    def __init__(self, collector, signal):
        self.collector, self.signal = collector, signal

    def Export(self, message, context):
        request = Request(self.signal, {"peer": context.peer()}, message.SerializeToString())
        self.collector.requests.append(request)
        self.collector.answer(request, context)
        return self.collector.reply(request)


@contextmanager
def over_grpc(identity=None, options=()):
    collector = Collector()
    collector.requests, collector.answer = [], lambda request, context: None
    server = grpc.server(ThreadPoolExecutor(2), options=options)
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(Service(collector, "traces"), server)
    metrics_service_pb2_grpc.add_MetricsServiceServicer_to_server(
        Service(collector, "metrics"), server
    )
    if identity:
        port = server.add_secure_port("127.0.0.1:0", credentials(*identity))
    else:
        port = server.add_insecure_port("127.0.0.1:0")
    collector.url = f"{'https' if identity else 'http'}://127.0.0.1:{port}"
    collector.flags = ("--all", "--otel-endpoint", collector.url)
    server.start()
    try:
        yield collector
    finally:
        server.stop(0).wait()


def attributes(owner):
    return {a.key: getattr(a.value, a.value.WhichOneof("value")) for a in owner.attributes}


@pytest.fixture
def collector():
    with over_http() as server:
        yield server


@pytest.fixture
def grpc_collector():
    with over_grpc() as server:
        yield server


@pytest.fixture
def shop(project):
    project.materialize = "always"
    project.settings()
    project.write("data/t.csv", "id\n1\n2\n3\n")
    project.pipeline(
        "p",
        "insert into {{ sink('out', 'o', strategy: 'replace') }}"
        " from {{ source('raw', 't') }} order by id limit 2",
    )
    return project


def test_a_run_is_one_trace(shop, collector):
    assert "PZ0736" not in shop.run(*collector.flags).text
    assert [r.path for r in collector.requests][-2:] == ["/v1/traces", "/v1/metrics"]
    assert {r.headers["Content-Type"] for r in collector.requests} == {"application/x-protobuf"}
    resource = collector.decode("traces", ExportTraceServiceRequest)[0].resource_spans[0].resource
    assert attributes(resource)["service.name"] == "pz"

    (run,) = collector.named("run")
    assert (run.parent_span_id, len(run.trace_id)) == (b"", 16)
    assert run.status.code == Status.STATUS_CODE_UNSET
    assert attributes(run)["pz.run.id"] == shop.last_run_dir.name
    children = [span for span in collector.spans() if span.name != "run"]
    phases = ["load", "compile", "validate", "plan", "execute", "finalize"]
    assert [span.name for span in children] == [
        *(f"node.{kind}" for kind in ("SourceLoad", "Pipeline", "SinkWrite")),
        *(f"phase.{phase}" for phase in phases),
    ]
    assert len({span.span_id for span in children}) == len(children)
    for span in children:
        assert (span.trace_id, span.parent_span_id) == (run.trace_id, run.span_id)
        assert run.start_time_unix_nano <= span.start_time_unix_nano <= span.end_time_unix_nano
        assert span.end_time_unix_nano <= run.end_time_unix_nano
    assert attributes(collector.nodes()["out.o"]) == {
        "pz.node.id": shop.nodes()["out.o"]["id"],
        "pz.node.name": "out.o",
        "pz.node.kind": "SinkWrite",
        "pz.node.status": "success",
        "pz.node.strategy": "native_copy",
        "pz.node.rows": 2,
        "pz.node.attempts": 1,
        "pz.connector": "localfiles",
        "pz.connection": "out",
    }


def test_a_copy_and_a_task_are_traced_too(shop, collector):
    shop.write("tasks/job.yaml", "steps: [{name: one, type: transform, config: '1'}]")
    flags = [flag for flag in collector.flags if flag != "--all"]
    shop.pz("copy", "data/t.csv", "t.parquet", *flags)
    shop.pz("task", "run", "job", *flags)
    assert len(collector.named("run")) == 2
    assert [len(collector.named(f"node.{kind}")) for kind in ("SinkWrite", "TaskStep")] == [1, 1]


def test_metrics_agree_with_the_results(shop, collector):
    shop.pipeline("slow", "select sum(hash(range)) from range(3000000)")
    shop.run(*collector.flags)
    assert collector.counts("pz.run.completed", "pz.project", "pz.run.status") == {
        "demo success": 1
    }
    assert collector.counts("pz.rows_moved", "pz.node.kind") == {"SourceLoad": 3, "SinkWrite": 2}
    size = len((shop.dir / "data/t.csv").read_text().removeprefix("id\n"))
    assert collector.counts("pz.bytes_moved", "pz.node.kind") == {"SourceLoad": size}
    assert collector.counts("pz.batches", "pz.node.kind") == {"SourceLoad": 1}
    for point in collector.metrics()["pz.node.duration"].exponential_histogram.data_points:
        kind = attributes(point)["pz.node.kind"]
        times = sorted(n["durationMs"] for n in shop.nodes().values() if n["kind"] == kind)
        assert (point.count, point.sum) == (len(times), sum(times))
        assert (point.min, point.max, point.zero_count) == (times[0], times[-1], times.count(0))
        buckets = enumerate(point.positive.bucket_counts, point.positive.offset)
        indexes = [index for index, count in buckets for _ in range(count)]
        for index, ms in zip(indexes, filter(None, times), strict=True):
            assert 2**index < ms ** (2**point.scale) <= 2 ** (index + 1)


def test_a_failure_is_sent_as_its_code_alone(shop, collector):
    shop.write("data/t.csv", "id\nprivate-value\n")
    shop.pipeline(
        "p", "insert into {{ sink('out', 'o') }} select id::int from {{ source('raw', 't') }}"
    )
    assert "private-value" in shop.run(*collector.flags, expect=1).text
    assert not any(b"private-value" in request.body for request in collector.requests)
    failed, (run,) = collector.nodes()["p"], collector.named("run")
    assert (failed.status.code, failed.status.message) == (Status.STATUS_CODE_ERROR, "PZ0501")
    assert attributes(failed)["error.type"] == "PZ0501"
    assert run.status.code == Status.STATUS_CODE_ERROR
    assert collector.counts("pz.run.completed", "pz.run.status") == {"completed_with_failures": 1}
    assert collector.counts("pz.node.completed", "pz.node.kind", "pz.node.status") == {
        "SourceLoad success": 1,
        "Pipeline failed": 1,
        "SinkWrite skipped": 1,
    }


def use_flaky_source(project, options):
    project.binary = PZ_TESTING
    flaky = "".join(f"\n  {line}" for line in ("connector: flaky", *options))
    project.write("connections.yml", CONNECTIONS.replace("\n  connector: localfiles", flaky, 1))


def test_retries_are_span_events(shop, collector):
    use_flaky_source(shop, ["at: read", "times: 2", "retry: {max_attempts: 4, base_delay: 1ms}"])
    shop.run(*collector.flags)
    source = collector.nodes()["src_raw__t"]
    assert [(e.name, attributes(e)["pz.retry.attempt"]) for e in source.events] == [
        ("retry_scheduled", 2),
        ("retry_scheduled", 3),
    ]
    assert attributes(source)["pz.node.attempts"] == 3
    assert collector.counts("pz.node.retries", "pz.node.kind") == {"SourceLoad": 2, "SinkWrite": 0}


def test_an_open_breaker_is_an_event_of_the_run(shop, collector):
    shop.settings("breaker: {failure_threshold: 1, cool_down: 1ms}")
    use_flaky_source(shop, ["at: read", "retry: {max_attempts: 2, base_delay: 1ms}"])
    shop.run(*collector.flags)
    states = [attributes(e)["pz.breaker.state"] for e in collector.named("run")[0].events]
    assert states == ["open", "half_open", "closed"]


def test_a_run_that_leaves_a_stuck_node_behind_is_exported(shop, collector):
    shop.settings("node_timeout: 100ms")
    use_flaky_source(shop, ["at: open", "fault: stuck"])
    shop.run(*collector.flags, env={"PZ_PATIENCE_MS": "100"}, expect=1)
    assert collector.nodes()["src_raw__t"].status.message == "PZ0526"
    assert collector.counts("pz.run.completed", "pz.run.status") == {"completed_with_failures": 1}


def test_a_retry_moves_no_reused_rows(shop, collector):
    blocker = shop.write("out", "a file where the folder should be")
    shop.run(expect=1)
    blocker.unlink()
    shop.pz("retry", *collector.flags[1:])
    assert attributes(collector.nodes()["src_raw__t"])["pz.node.provenance"] == "reused"
    assert collector.counts("pz.rows_moved", "pz.node.kind") == {"SinkWrite": 2}


def test_each_pass_is_a_trace_of_its_own(shop, collector):
    sync = "{mode: 'incremental', cursor: 'id', initial: 1, max_window: 1, until: 3}"
    shop.pipeline(
        "p",
        "insert into {{ sink('out', 'o', duplicates: 'accept') }}"
        f" from {{{{ source('raw', 't', columns: {{id: 'int'}}, sync: {sync}) }}}}",
    )
    shop.run(*collector.flags, "--until-caught-up")
    assert len({run.trace_id for run in collector.named("run")}) == 2
    assert len(collector.decode("metrics", ExportMetricsServiceRequest)) == 2


def test_a_large_run_is_sent_in_parts(project, collector):
    for i in range(300):
        project.pipeline(
            f"p{i}", f"insert into {{{{ sink('out', '{i}/{'x/' * 400}y') }}}} select error('no')"
        )
    project.run(*collector.flags, expect=1)
    assert len(collector.nodes()) == 600
    assert len(collector.requests) > 2
    assert max(len(request.body) for request in collector.requests) < 300_000


def test_the_callers_trace_is_joined(shop, collector):
    shop.run(
        *collector.flags, env={"TRACEPARENT": f"00-{TRACE}-{PARENT}-01", "TRACESTATE": "a=1,b=2"}
    )
    assert {(s.trace_id.hex(), s.trace_state) for s in collector.spans()} == {(TRACE, "a=1,b=2")}
    assert collector.named("run")[0].parent_span_id.hex() == PARENT


def test_an_unsampled_caller_gets_only_metrics(shop, collector):
    shop.run(*collector.flags, env={"TRACEPARENT": f"00-{TRACE}-{PARENT}-00"})
    assert [request.path for request in collector.requests] == ["/v1/metrics"]


@pytest.mark.parametrize(
    ("traceparent", "is_valid"),
    [
        (f"01-{TRACE}-{PARENT}-03-more", True),
        (f"00-{TRACE}-{PARENT}-01-more", False),
        (f"ff-{TRACE}-{PARENT}-01", False),
        (f"00-{'0' * 32}-{PARENT}-01", False),
        (f"00-{TRACE.upper()}-{PARENT}-01", False),
        (f"00-{TRACE}-{PARENT}", False),
        ("0", False),
    ],
)
def test_forms_of_traceparent(shop, collector, traceparent, is_valid):
    outcome = shop.run(*collector.flags, env={"TRACEPARENT": traceparent})
    assert ("note: TRACEPARENT" not in outcome.stdout) == is_valid
    assert (collector.named("run")[0].trace_id.hex() == TRACE) == is_valid


def test_variables_apply_unless_a_flag_is_given(shop, collector):
    env = {
        "PZ_OTEL_PROTOCOL": "http/protobuf",
        "PZ_OTEL_ENDPOINT": f"{collector.url}/base/?key=1",
        "PZ_OTEL_TRACES_ENDPOINT": f"{collector.url}/own",
        "PZ_OTEL_HEADERS_FILE": str(shop.write("headers", "X-Token=abc")),
    }
    shop.run(env=env)
    assert {(r.path, r.headers["X-Token"]) for r in collector.requests} == {
        ("/own", "abc"),
        ("/base/v1/metrics?key=1", "abc"),
    }
    collector.requests.clear()
    assert "nothing is exported" in shop.run(*OVER_HTTP, env=env).stdout
    shop.run(*OVER_HTTP, "--otel-metrics-endpoint", f"{collector.url}/m", env=env)
    assert [(r.path, "X-Token" in r.headers) for r in collector.requests] == [("/m", False)]


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        (("--otel-endpoint", "localhost:4317"), "like http://localhost:4317"),
        (("--otel-metrics-endpoint", "URL"), "--otel-metrics-endpoint needs the protocol"),
        (("--otel-endpoint", "URL", "--otel-headers-file", "h"), "--otel-headers-file needs"),
        (("--otel-protocol", "grpc", "--otel-traces-endpoint", "URL"), "to http/protobuf"),
        (("--otel-protocol", "http/json", "--otel-endpoint", "URL"), "--otel-protocol cannot be"),
        ((*OVER_HTTP, "--otel-endpoint", "127.0.0.1/hunter2"), "not an http or https URL"),
    ],
)
def test_wrong_settings_stop_the_run(shop, collector, flags, says):
    outcome = shop.run(*(flag.replace("URL", collector.url) for flag in flags), expect=2)
    assert says in outcome.stderr
    assert "hunter2" not in outcome.text
    assert not collector.requests
    assert not (shop.dir / "out").exists()


def test_headers_are_read_for_each_request(shop, collector):
    headers = shop.write(
        "headers", b"\xef\xbb\xbf# renewed\r\n\r\nAuthorization = Bearer one==\r\n"
    )

    def renew(request):
        headers.write_text("Authorization=Bearer two")
        return 200

    collector.answer = renew
    shop.run(*collector.flags, "--otel-headers-file", headers)
    tokens = [request.headers["Authorization"] for request in collector.requests]
    assert (tokens[0], tokens[-1]) == ("Bearer one==", "Bearer two")


@pytest.mark.parametrize(
    "line", ["Authorization: hunter2", "Authorization: hunter2==", "A=hunter2\x01", None]
)
def test_a_bad_headers_file_is_a_warning_that_shows_none_of_it(shop, collector, line):
    if line:
        shop.write("headers", f"Fine=1\n{line}\n")
    outcome = shop.run(*collector.flags, "--otel-headers-file", "headers")
    assert "PZ0736" in outcome.stderr
    assert ("headers:2" if line else "headers: No such file") in outcome.stderr
    assert "hunter2" not in outcome.text
    assert not collector.requests


def test_secrets_are_in_no_attribute(shop, collector):
    shop.pipeline("q", "insert into {{ sink('out', env('TENANT')) }} select 1 as n")
    shop.run(*collector.flags, env={"TENANT": "hunter2"})
    assert "out.${TENANT}" in collector.nodes()
    assert not any(b"hunter2" in request.body for request in collector.requests)


@pytest.mark.parametrize(("status", "attempts"), [(401, 1), (504, 1), (503, 3)])
def test_a_refusal_is_a_warning(shop, collector, status, attempts):
    collector.answer = lambda request: status
    url = collector.url.replace("//", "//me:hunter2@") + "/metrics?key=hunter3"
    outcome = shop.run(*OVER_HTTP, "--otel-metrics-endpoint", url, "--log-format", "json")
    assert len(collector.requests) == attempts
    assert "PZ0736 metrics were not exported" in outcome.stderr
    assert f"answered {status}" in outcome.stderr
    assert "hunter" not in outcome.text
    assert json.loads(outcome.stdout.splitlines()[-1])["status"] == "success"


def test_a_busy_collector_gets_the_request_again(shop, collector):
    collector.answer = lambda request: 429 if len(collector.requests) == 1 else 200
    assert "PZ0736" not in shop.run(*collector.flags).stderr
    assert collector.requests[0].body == collector.requests[1].body


@pytest.mark.parametrize("protocol", ["grpc", "http/protobuf"])
def test_a_closed_port_does_not_fail_the_run(shop, protocol):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        outcome = shop.run("--otel-protocol", protocol, "--otel-endpoint", url)
    assert outcome.stderr.count("PZ0736") == 2
    assert shop.nodes()["out.o"]["rows"] == 2


def test_a_silent_collector_is_given_up_on(shop, collector):
    finished = threading.Event()
    collector.answer = lambda request: finished.wait() and None
    try:
        outcome = shop.run(*collector.flags)
    finally:
        finished.set()
    assert outcome.stderr.count("did not take them in time") == 2
    assert len(collector.requests) == 1


def test_grpc_is_the_default_protocol(shop, grpc_collector):
    outcome = shop.run(env={"PZ_OTEL_ENDPOINT": f"{grpc_collector.url}/hunter2"})
    assert "gRPC uses only the host and port of PZ_OTEL_ENDPOINT" in outcome.stdout
    assert "PZ0736" not in outcome.text
    assert "hunter2" not in outcome.text
    assert attributes(grpc_collector.nodes()["out.o"])["pz.node.rows"] == 2
    assert grpc_collector.counts("pz.rows_moved", "pz.node.kind") == {
        "SourceLoad": 3,
        "SinkWrite": 2,
    }
    assert len({request.headers["peer"] for request in grpc_collector.requests}) == 1


@pytest.mark.parametrize("serve", [over_grpc, over_http])
def test_tls_needs_a_trusted_certificate(shop, tmp_path, serve):
    identity = make_certificate(tmp_path, "IP:127.0.0.1")
    with serve(identity) as server:
        assert "SSL_CERT_FILE" in shop.run(*server.flags).stderr
        assert not server.requests
        assert "PZ0736" not in shop.run(*server.flags, env={"SSL_CERT_FILE": str(identity[1])}).text
        assert server.counts("pz.run.completed", "pz.run.status") == {"success": 1}
        assert len(server.named("run")) == 1


@pytest.mark.parametrize("serve", [over_grpc, over_http])
def test_a_partial_success_is_a_warning_and_is_not_repeated(shop, serve):
    with serve() as server:
        server.rejection = {"rejected_data_points": 2, "error_message": "too\nold"}
        outcome = shop.run(*server.flags)
        assert 'rejected 2 points: "too\\nold"' in outcome.stderr
        assert outcome.stderr.count("PZ0736") == 1
        assert len(server.decode("metrics", ExportMetricsServiceRequest)) == 1


def test_a_reason_that_repeats_a_token_is_left_out(shop, collector):
    collector.rejection = {"rejected_data_points": 1, "error_message": "hunter2 is over quota"}
    headers = shop.write("headers", "Authorization=Bearer hunter2")
    outcome = shop.run(*collector.flags, "--otel-headers-file", headers)
    assert "rejected 1 point" in outcome.stderr
    assert "hunter2" not in outcome.text


def nested(field, message):
    body = message.SerializeToString()
    return bytes([field << 3 | 2, len(body)]) + body


@pytest.mark.parametrize(
    ("code", "attempts"),
    [
        (StatusCode.UNAVAILABLE, 3),
        (StatusCode.RESOURCE_EXHAUSTED, 1),
        (StatusCode.DEADLINE_EXCEEDED, 1),
        (StatusCode.UNAUTHENTICATED, 1),
    ],
)
def test_only_what_was_not_taken_is_repeated_over_grpc(shop, grpc_collector, code, attempts):
    def refuse_metrics(request, context):
        if request.path == "metrics":
            context.abort(code, "no")

    grpc_collector.answer = refuse_metrics
    outcome = shop.run(*grpc_collector.flags)
    assert f'metrics were not exported: the collector answered {code.name}: "no"' in outcome.stderr
    assert len(grpc_collector.decode("metrics", ExportMetricsServiceRequest)) == attempts


def test_a_throttled_request_waits_as_long_as_it_is_told(shop, grpc_collector):
    times = []

    def throttle_once(request, context):
        times.append(time.monotonic())
        if len(times) == 1:
            delay = nested(1, Duration(nanos=400_000_000))
            detail = Any(type_url="type.googleapis.com/google.rpc.RetryInfo", value=delay)
            context.set_trailing_metadata([("grpc-status-details-bin", nested(3, detail))])
            context.abort(StatusCode.RESOURCE_EXHAUSTED, "later")

    grpc_collector.answer = throttle_once
    assert "PZ0736" not in shop.run(*grpc_collector.flags).text
    assert grpc_collector.requests[0].body == grpc_collector.requests[1].body
    assert times[1] - times[0] >= 0.4


def test_a_collector_that_ends_its_connections_is_reached_again(shop):
    with over_grpc(options=[("grpc.max_connection_age_ms", 100)]) as server:

        def outlast_the_connection(request, context):
            if len(server.requests) == 1:
                time.sleep(0.4)

        server.answer = outlast_the_connection
        assert "PZ0736" not in shop.run(*server.flags).text
        assert len({request.headers["peer"] for request in server.requests}) > 1
        assert len(server.named("run")) == 1
        assert server.counts("pz.run.completed", "pz.run.status") == {"success": 1}


def test_grpc_to_the_http_port_names_the_flag(shop, collector):
    outcome = shop.run("--otel-endpoint", collector.url)
    assert outcome.stderr.count("needs --otel-protocol http/protobuf") == 2


def test_a_silent_grpc_collector_is_given_up_on(shop):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        outcome = shop.run("--otel-endpoint", f"http://127.0.0.1:{silent.getsockname()[1]}")
    assert outcome.stderr.count("did not take them in time") == 2
