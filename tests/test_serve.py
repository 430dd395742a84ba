"""`pz serve` itself: its address, its token, its database and the requests that it cuts off."""

import contextlib
import re
import signal
import socket
import sqlite3
import time

import pytest
from served import TOKEN, Served

NO_TOKEN = {"PZ_SERVER_TOKEN": ""}
SIGNED = f"Host: x\r\nAuthorization: Bearer {TOKEN}\r\n"
VALIDATE = f"POST /api/v1/tasks/validate HTTP/1.1\r\n{SIGNED}"


def dial(served):
    return socket.create_connection(("127.0.0.1", served.port), timeout=60)


def is_cut_off(connection, piece, pause=0.0):
    """Sends `piece` again and again, for as long as the server takes it."""
    deadline = time.monotonic() + 20
    with contextlib.suppress(ConnectionError):
        while time.monotonic() < deadline:
            connection.sendall(piece)
            time.sleep(pause)
        return False
    return True


def test_it_listens_on_loopback_unless_told_otherwise(served):
    assert "127.0.0.1:8484" in served.project.pz("serve", "--help").stdout
    served.start(listen="0")
    assert f"listening on http://127.0.0.1:{served.port}" in served.log
    assert "warning" not in served.log
    assert served.request("GET", "/healthz", headers={}).body == b"ok\n"


@pytest.mark.parametrize(
    "flags",
    [
        ("--listen", "localhost"),
        ("--listen", "127.0.0.1:99999"),
        ("--listen", "0", "--keep-for", "soon"),
        ("--listen", "0", "--max-running", "0"),
        ("--listen", "0", "--project", "nowhere"),
    ],
)
def test_a_wrong_flag(project, flags):
    assert project.pz("serve", *flags, expect=2).codes == ["PZ0900"]


def test_a_port_or_a_database_that_is_taken(served):
    served.start()
    taken = served.project.pz("serve", "--listen", served.port, "--db", "other.db", expect=2)
    assert taken.codes == ["PZ0900"]
    assert not (served.project.dir / "other.db").exists()
    assert "another pz serve" in served.project.pz("serve", "--listen", "0", expect=2).stderr
    served.get("runs")


def test_a_token_is_made_once_and_only_its_hash_is_kept(served):
    def start(*flags):
        served.start(*flags, env=NO_TOKEN)
        return re.findall(r"^token: (\S+)$", served.log, re.MULTILINE)

    (served.token,) = start()
    served.get("runs")
    served.kill()
    assert start() == []
    served.get("runs")
    for path in served.db_path.parent.glob("server.db*"):
        assert path.is_dir() or served.token.encode() not in path.read_bytes()
    served.stop()
    (newer,) = start("--new-token")
    served.request("GET", "runs", expect=401)
    served.token = newer
    served.get("runs")


@pytest.mark.parametrize(
    "header", [None, "", "Bearer", "Bearer ", f"Bearer {TOKEN[:-1]}", f"Basic {TOKEN}", TOKEN]
)
def test_without_the_token_no_route_shows_whether_it_exists(served, header):
    served.start()
    headers = {} if header is None else {"Authorization": header}
    paths = [
        "runs",
        "nothing",
        "/metrics",
        "openapi.json",
        f"runs?token={TOKEN}",
        "/web/../metrics",
    ]
    answers = [served.request("GET", path, expect=401, headers=headers) for path in paths]
    assert len({answer.body for answer in answers}) == 1
    assert TOKEN not in served.log


def test_no_run_inherits_the_token(served):
    served.project.pipeline("leak", "SELECT '{{ env('PZ_SERVER_TOKEN') }}' AS token")
    served.start()
    assert [error["code"] for error in served.get("project")["errors"]] == ["PZ0103"]


def test_its_files_are_private_whatever_they_were(served):
    served.project.write(".pz/server.db", b"").chmod(0o666)
    served.start()
    served.post("connectors", {"name": "c", "type": "csv", "config": {"path": "."}})
    modes = {p.name: p.stat().st_mode & 0o777 for p in served.db_path.parent.glob("server.db*")}
    assert modes.pop("server.db-runs") == 0o700
    assert len(modes) > 1
    assert set(modes.values()) == {0o600}


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("CREATE TABLE orders (id)", "some other program's"),
        ("PRAGMA application_id = 0x707A7376; PRAGMA user_version = 99", "use the newer pz"),
        (None, "not a database"),
    ],
)
def test_a_database_that_it_cannot_use_is_left_alone(project, statement, words):
    path = project.write("x.db", b"" if statement else b"id,name\n" * 200)
    if statement:
        with contextlib.closing(sqlite3.connect(path)) as db:
            db.executescript(statement)
    before = path.read_bytes(), path.stat().st_mode
    outcome = project.pz("serve", "--listen", "0", "--db", "x.db", expect=2)
    assert outcome.codes == ["PZ0901"]
    assert words in outcome.stderr
    assert (path.read_bytes(), path.stat().st_mode) == before


@pytest.mark.parametrize(
    "body",
    [b"", b"[]", b"{", b'{"yaml": "\xff"}', b'{"yaml": "\\u0000"}', b'{"yaml": 5}', b'{"yml": ""}'],
)
def test_a_malformed_body(served, body):
    assert set(served.start().request("POST", "tasks/validate", body, expect=400).codes) == {
        "PZ0905"
    }


def test_wrong_routes_and_methods(served):
    served.start()
    assert served.request("GET", "runs/1/2", expect=404).codes == ["PZ0903"]
    refusal = served.request("DELETE", "runs", expect=405)
    assert (refusal.headers["Allow"], refusal.codes) == ("GET, POST", ["PZ0904"])
    assert served.request("GET", "runs?limit=1&limit=2", expect=400).codes == ["PZ0905"]
    served.request("GET", "/web/..%2F..%2Fproject.yml", expect=404)
    page = served.request("GET", "/", headers={})
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]


def test_an_oversized_request_is_cut_off(served):
    served.start()
    with dial(served) as connection:
        connection.sendall(f"{VALIDATE}Content-Length: {2**24 + 1}\r\n\r\n".encode())
        assert connection.recv(99).startswith(b"HTTP/1.1 413")
    with dial(served) as connection:
        connection.sendall(f"{VALIDATE}Transfer-Encoding: chunked\r\n\r\n".encode())
        assert is_cut_off(connection, b"10000\r\n" + b" " * 0x10000 + b"\r\n")
    with dial(served) as connection:
        connection.sendall(b"GET / HTTP/1.1\r\n")
        assert is_cut_off(connection, b"Padding: " + b"x" * 999 + b"\r\n")
    served.request("POST", "tasks/validate", b"[" * 100_000, expect=413)
    served.get("runs")


@pytest.mark.parametrize(
    "start", ["GET / HTTP/1.1\r\nA: ", f"{VALIDATE}Content-Length: 9999\r\n\r\n"]
)
def test_a_slow_request_is_cut_off(served, start):
    served.start(env={"PZ_PATIENCE_MS": "1000"})
    with dial(served) as connection:
        connection.sendall(start.encode())
        served.get("runs")
        assert is_cut_off(connection, b" ", pause=0.05)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_it_starts_again_on_its_port_though_a_client_stayed(project, how):
    with Served(project) as served, dial(served.start()):
        served.stop(how)
        served.start(listen=served.port).get("runs")
