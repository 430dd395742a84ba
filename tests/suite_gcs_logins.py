"""Google's token logins, against stand-ins on loopback for its token services and its gate."""

import base64
import json
import time
from urllib.parse import parse_qsl

import pyarrow as pa
import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from deltalake import DeltaTable, write_deltalake
from deltas import MERGE, tuples, values
from gateway import Gateway, unavailable
from harness import CONNECTIONS
from places import far_read, far_write
from servers import HOST, connection_block
from text_cases import says

KEY = rsa.generate_private_key(65537, 2048)
PEM = KEY.private_bytes(
    serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
).decode()
EMAIL = "loader@example.iam.gserviceaccount.com"
USER = {"client_id": "client", "client_secret": "se&cret", "refresh_token": "1//re+fresh"}


def unpack(text):
    return base64.urlsafe_b64decode(text + "==")


class Google:
    """Lets through to a public bucket only the requests with a token that it has issued."""

    def __init__(self, project, bucket, issuer, gate):
        self.project, self.bucket, self.issuer, self.gate = project, bucket, issuer, gate
        self.address, self.tokens, self.life = f"http://{HOST}:{issuer.port}/token", [], 3600
        self.key = {"type": "service_account", "client_email": EMAIL, "private_key": PEM}
        self.key["token_uri"] = self.address
        rule = {"Effect": "Allow", "Principal": "*", "Action": "s3:*"}
        rule["Resource"] = [f"arn:aws:s3:::{bucket.name}{below}" for below in ("", "/*")]
        policy = json.dumps({"Version": "2012-10-17", "Statement": [rule]})
        bucket.client.put_bucket_policy(Bucket=bucket.name, Policy=policy)
        issuer.on("", self.issue, times=999)
        gate.on("", self.admit, times=999)

    def is_proved(self, exchange):
        form = dict(parse_qsl(exchange.body.decode()))
        if exchange.path == "/computeMetadata/v1/instance/service-accounts/default/token":
            return exchange.headers.get("metadata-flavor") == "Google"
        if form["grant_type"] != "urn:ietf:params:oauth:grant-type:jwt-bearer":
            return form == USER | {"grant_type": "refresh_token"}
        signed, _, signature = form["assertion"].rpartition(".")
        KEY.public_key().verify(
            unpack(signature), signed.encode(), padding.PKCS1v15(), hashes.SHA256()
        )
        head, claims = (json.loads(unpack(part)) for part in signed.split("."))
        return (
            (head["alg"], claims["iss"], claims["aud"]) == ("RS256", EMAIL, self.address)
            and claims["iat"] <= time.time() < claims["exp"] <= claims["iat"] + 3600
            and claims["scope"].endswith("/auth/devstorage.read_write")
        )

    def issue(self, exchange):
        if not self.is_proved(exchange):
            return 400, {}, b'{"error": "invalid_grant"}'
        token = f"ya29.token-{len(self.tokens)}"
        self.tokens.append(token)
        return 200, {}, json.dumps({"access_token": token, "expires_in": self.life}).encode()

    def admit(self, exchange):
        if exchange.headers.pop("authorization", "").removeprefix("Bearer ") not in self.tokens:
            return 401, {}, b""
        exchange.headers.pop("if-none-match", None)
        if exchange.headers.pop("x-goog-if-generation-match", None) == "0":
            exchange.headers["if-none-match"] = "*"
        exchange.headers = {k.replace("x-goog-", "x-amz-"): v for k, v in exchange.headers.items()}
        status, headers, body = exchange.forward()
        return status, {k.replace("x-amz-", "x-goog-"): v for k, v in headers.items()}, body

    def connect(self, auth, **settings):
        own = {"auth": auth, "key_id": None, "secret": None, "retry": {"base_delay": "1ms"}}
        block = self.bucket.block(through=self.gate, **own | settings)
        self.project.write("connections.yml", CONNECTIONS + block)

    def copy(self, env=None):
        """Both the store and DuckDB must be let in."""
        self.bucket.put_parquet("in.parquet", pa.table({"id": [1]}))
        query = "FROM {{ source('far', 'in') }}"
        said = far_write(self.project, query, "strategy: 'replace'", env=env).text
        assert self.bucket.get_parquet("t.parquet").to_pylist() == [{"id": 1}]
        assert "ya29" not in said


@pytest.fixture
def google(project, gcs):
    with Gateway() as issuer, Gateway(gcs.port) as gate:
        yield Google(project, gcs, issuer, gate)


def test_a_key_file_in_the_project(project, google):
    project.write("keys/loader.json", json.dumps(google.key))
    endpoint = f"http://{HOST}:{google.gate.port}/storage/v1/"
    google.connect("service_account", key_file="keys/loader.json", endpoint=endpoint)
    google.copy()
    assert len(google.tokens) == 2  # one for the read and one for the write


def test_a_key_in_a_variable_with_tokens_that_expire_at_once(google):
    google.life = 0
    google.issuer.rules.insert(0, ["", unavailable, 1])
    google.connect("service_account", key_json="${KEY}")
    google.copy(env={"KEY": json.dumps(google.key), "AWS_SESSION_TOKEN": "unrelated"})
    assert len(google.tokens) > 3


@pytest.mark.parametrize("way", ["variable", "gcloud", "machine"])
def test_default_credentials(project, google, way):
    env = {"GCE_METADATA_HOST": f"{HOST}:{google.issuer.port}"}
    if way != "machine":
        login = USER | {"type": "authorized_user", "token_uri": google.address}
        path = project.write("gcloud/application_default_credentials.json", json.dumps(login))
        env["CLOUDSDK_CONFIG"] = str(path.parent)
    if way == "variable":
        env["GOOGLE_APPLICATION_CREDENTIALS"] = str(project.write("k", json.dumps(google.key)))
        path.write_text("not the one")
    google.connect("adc")
    google.copy(env)
    assert {line.split()[0] for line in google.issuer.seen} == {
        "GET" if way == "machine" else "POST"
    }


def test_an_upload_in_parts_whose_last_answer_is_lost(project, google):
    def admit_and_hang_up(exchange):
        google.admit(exchange)

    google.gate.rules.insert(0, ["POST .*uploadId", admit_and_hang_up, 1])
    google.connect("service_account", key_json=json.dumps(google.key))
    query = "SELECT repeat('x', 999) AS pad FROM range(18000)"
    far_write(project, query, "format: 'csv', strategy: 'replace'")
    assert google.bucket.get("t.csv") == b"pad\n" + (b"x" * 999 + b"\n") * 18000


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"client_email": "other@example.com"}, ["PZ0761", "invalid_grant"]),
        ({"private_key": PEM[:200]}, ["PZ0301", "damaged"]),
        ({"type": "external_account"}, ["PZ0700", "federated"]),
        ({"token_uri": "ftp://127.0.0.1/token"}, ["PZ0301", "token_uri"]),
    ],
)
def test_a_bad_key_is_named_and_not_shown(project, google, change, words):
    project.write("key.json", json.dumps(google.key | change))
    google.connect("service_account", key_file="key.json")
    said = far_read(project, expect=1).text
    says(said, *words)
    assert PEM.splitlines()[1] not in said
    assert google.gate.seen == []


def test_no_default_credentials(project, google):
    google.issuer.rules.insert(0, ["", lambda _: (404, {}, b""), 9])
    google.connect("adc")
    env = {"GCE_METADATA_HOST": f"{HOST}:{google.issuer.port}"}
    says(far_read(project, expect=1, env=env).text, "PZ0761", "GOOGLE_APPLICATION_CREDENTIALS")


def test_a_delta_commit_that_loses_a_race_follows_the_winner(project, google):
    url, options = google.bucket.peer("t")

    def let_another_win(exchange):
        rows = pa.table({"id": pa.array([2, 3], pa.int32()), "v": ["won", "won"]})
        write_deltalake(url, rows, storage_options=options, mode="append")
        return google.admit(exchange)

    project.write("key.json", json.dumps(google.key))
    lake = {"connector": "deltalake", "root": f"gs://{google.bucket.name}/base"}
    lake |= {"endpoint": f"http://{HOST}:{google.gate.port}", "key_file": "key.json"}
    project.write("connections.yml", CONNECTIONS + connection_block("far", lake))
    far_write(project, values((1, "start")))
    google.gate.rules.insert(0, [r"PUT .*_delta_log/\d+\.json", let_another_win, 1])
    far_write(project, values((2, "lost")), MERGE)
    table = DeltaTable(url, storage_options=options)
    assert table.version() == 2
    expected = [(1, "start"), (2, "lost"), (3, "won")]
    assert far_read(project) == tuples(table.to_pyarrow_table(columns=["id", "v"])) == expected
