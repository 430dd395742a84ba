"""Logging in to Postgres, and waiting for it."""

import signal
import socket
import subprocess

import pytest
from harness import PZ, environment
from postgres_cases import connect, read, rows_read, source, wait_for_sessions, write
from servers import HOST, PASSWORD, Postgres, free_port, program

TWICE = {"max_attempts": 2, "base_delay": "1ms"}
KEY_PASSWORD = "key-Pa55word"
SESSION = (
    "source: {read: {query: 'SELECT ssl, client_dn FROM pg_stat_ssl WHERE pid = pg_backend_pid()'}}"
)


class CertificatePostgres(Postgres):
    """The role `bearer` logs in with the certificate client.crt, whose key has a password."""

    def initialise(self):
        super().initialise()
        self.call(
            *(program("openssl"), "req", "-x509", "-days", "2", "-subj", "/CN=bearer"),
            *("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"),
            *("-passout", f"pass:{KEY_PASSWORD}", "-keyout", "client.key", "-out", "client.crt"),
        )
        rules = self.data / "pg_hba.conf"
        bearer = f"hostssl all bearer {HOST}/32 cert\nhost all bearer {HOST}/32 reject\n"
        rules.write_text(bearer + rules.read_text())

    def command(self):
        return [*super().command(), f"--ssl_ca_file={self.dir / 'client.crt'}"]


def is_retried(outcome):
    return "retry: " in outcome.stdout


@pytest.mark.parametrize(
    ("mode", "is_encrypted"),
    [
        (None, True),
        ("disable", False),
        ("Allow", False),
        ("Require", True),
        ("VerifyCA", True),
        ("verify-full", True),
        ("VerifyFull", True),
    ],
)
def test_tls_modes(project, postgres, mode, is_encrypted):
    project.write("root.crt", postgres.server.certificate.read_bytes())
    connect(project, postgres, SESSION, ssl_mode=mode, ssl_root_certificate="root.crt")
    read(project)
    assert rows_read(project, "ssl") == [(is_encrypted,)]


def test_certificates_of_both_sides(project):
    with CertificatePostgres() as server, server.database() as database:
        database.run("CREATE ROLE bearer LOGIN")
        for name in ("server.crt", "client.crt", "client.key"):
            project.write(name, (server.dir / name).read_bytes()).chmod(0o600)
        right = {
            "user": "bearer",
            "password": None,
            "ssl_mode": "verify-full",
            "ssl_root_certificate": "server.crt",
            "ssl_certificate": "client.crt",
            "ssl_key": "client.key",
            "ssl_key_password": KEY_PASSWORD,
            "retry": TWICE,
        }
        connect(project, database, SESSION, **right)
        read(project)
        assert rows_read(project) == [(True, "/CN=bearer")]

        for mistake, message in (
            ({"ssl_root_certificate": "client.crt"}, "certificate verify failed"),
            ({"ssl_root_certificate": "absent.crt"}, "absent.crt does not exist"),
            ({"host": "localhost"}, "does not match host name"),
            ({"ssl_key_password": None}, "private key"),
            ({"ssl_certificate": None, "ssl_key": None}, "requires a valid client certificate"),
            ({"ssl_mode": "disable"}, "pg_hba.conf"),
        ):
            connect(project, database, SESSION, **right | mistake)
            outcome = read(project, expect=1)
            assert message in outcome.text
            assert not is_retried(outcome)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"password": "wrong-Pa55word"}, "check `user` and `password`"),
        ({"password": None}, "set `password`"),
        ({"database": "absent"}, "check `database`"),
        ({"database": "host=127.0.0.1 dbname=postgres"}, "check `database`"),
        ({"database": ""}, "`database` is empty"),
    ],
)
def test_a_refused_login_names_its_remedy(project, postgres, mistake, message):
    connect(project, postgres, SESSION, retry=TWICE, **mistake)
    outcome = read(project, expect=1)
    assert "PZ0780" in outcome.text
    assert message in outcome.text
    assert "Pa55word" not in outcome.text
    assert not is_retried(outcome)


def test_a_password_is_data(project, postgres):
    password = "it's a \\ port=1"
    postgres.run(f"CREATE ROLE {postgres.name} LOGIN PASSWORD $${password}$$")
    connect(project, postgres, SESSION, user=postgres.name, password=password)
    read(project)
    assert rows_read(project, "ssl") == [(True,)]


def test_the_environment_gives_a_password_but_no_other_server(project, postgres):
    connect(project, postgres, password=None)
    write(project, "SELECT 1 AS id")
    ambient = {"PGHOSTADDR": "no address", "PGPORT": "no port", "PGOPTIONS": "--no-such=option"}
    project.run(env=ambient | {"PGPASSWORD": PASSWORD})
    assert postgres.rows("TABLE target") == [(1,)]


def test_a_server_that_is_down_or_silent_is_retried(project, postgres):
    with socket.create_server((HOST, 0)) as silent:
        for port, message in (
            (free_port(), "Connection refused"),
            (silent.getsockname()[1], "connect_timeout_seconds"),
        ):
            connect(project, postgres, SESSION, port=port, connect_timeout_seconds=1, retry=TWICE)
            outcome = read(project, expect=1)
            assert message in outcome.text
            assert is_retried(outcome)


def slow_trigger(database, seconds):
    database.run(f"""
        CREATE TABLE target (id bigint PRIMARY KEY, pad text);
        CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN RAISE WARNING ''chatter''; PERFORM pg_sleep({seconds}); RETURN NEW; END';
        CREATE TRIGGER dawdle BEFORE INSERT ON target FOR EACH ROW
            EXECUTE FUNCTION dawdle()""")


def wide_rows(count):
    return f"SELECT range AS id, repeat('x', 10000) AS pad FROM range({count})"


def test_a_stalled_read_times_out_and_is_cancelled(project, postgres):
    postgres.run("CREATE VIEW source AS SELECT pg_sleep(3600)::text")
    connect(project, postgres, command_timeout_seconds=1)
    assert "command_timeout_seconds" in read(project, expect=1).text
    wait_for_sessions(postgres, "true", 0)


def test_a_stalled_write_times_out_and_is_cancelled(project, postgres):
    slow_trigger(postgres, 3600)
    connect(project, postgres, command_timeout_seconds=1)
    write(project, wide_rows(10_000))
    assert "command_timeout_seconds" in project.run(expect=1).text
    wait_for_sessions(postgres, "true", 0)


def test_a_wait_for_a_lock_times_out(project, postgres):
    postgres.run("CREATE TABLE target (id int)")
    connect(project, postgres, command_timeout_seconds=1)
    write(project, "SELECT 1 AS id")
    with postgres.client.transaction():
        postgres.run("LOCK target")
        assert "holds a lock" in project.run(expect=1).text


def test_a_long_copy_that_moves_and_a_long_merge_do_not_time_out(project, postgres):
    postgres.run("""
        CREATE VIEW source AS SELECT i::bigint AS id, repeat('x', 20000) || pg_sleep(0.1) AS pad
        FROM generate_series(1, 25) i""")
    slow_trigger(postgres, 0.1)
    connect(project, postgres, command_timeout_seconds=2)
    write(project, f"SELECT * FROM {source()}", options="strategy: 'merge', keys: ['id']")
    assert "chatter" not in project.run().text
    assert postgres.rows("SELECT count(*) FROM target") == [(25,)]


@pytest.mark.parametrize("side", ["read", "write"])
def test_an_interrupt_stops_the_statement_on_the_server(project, postgres, side):
    postgres.run("CREATE VIEW source AS SELECT 1::bigint AS id, pg_sleep(3600)::text AS pad")
    slow_trigger(postgres, 3600)
    connect(project, postgres, command_timeout_seconds=0)
    write(project, f"SELECT * FROM {source()}" if side == "read" else wide_rows(1))
    with subprocess.Popen(
        [PZ, "run", "--all"], cwd=project.dir, env=environment(), stdout=subprocess.DEVNULL
    ) as process:
        try:
            wait_for_sessions(postgres, "wait_event = 'PgSleep'")
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode > 0
    wait_for_sessions(postgres, "true", 0)
    assert postgres.rows("TABLE target") == []


@pytest.mark.parametrize(
    ("trouble", "is_transient"),
    [
        ("PERFORM pg_terminate_backend(pg_backend_pid())", True),
        ("RAISE deadlock_detected", True),
        ("RAISE unique_violation", False),
    ],
)
def test_the_sqlstate_decides_on_a_retry(project, postgres, trouble, is_transient):
    postgres.run(f"""
        CREATE TABLE target (id bigint, pad text); CREATE SEQUENCE calls;
        CREATE FUNCTION once() RETURNS trigger LANGUAGE plpgsql
            AS $$BEGIN IF nextval('calls') = 2 THEN {trouble}; END IF; RETURN NEW; END$$;
        CREATE TRIGGER once BEFORE INSERT ON target FOR EACH ROW EXECUTE FUNCTION once()""")
    connect(project, postgres, retry=TWICE)
    write(project, wide_rows(1000))
    project.run(expect=0 if is_transient else 1)
    assert postgres.rows("SELECT count(*) FROM target") == [(1000 if is_transient else 0,)]


def test_a_client_library_that_cannot_be_loaded_names_its_package(project, postgres):
    broken = project.write("lib/libpq.so.5", "")
    connect(project, postgres)
    write(project, "SELECT 1 AS id")
    said = project.run(env={"LD_LIBRARY_PATH": str(broken.parent)}, expect=1).text
    assert "PZ0741" in said
    assert "libpq5" in said
