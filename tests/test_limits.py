"""Input past each limit is refused, and large ordinary input streams, with pz's memory capped.

The sanitizers cannot run under the cap, so the Makefile's lists leave this file out.
"""

import gzip
import io
import json
import os
import subprocess
import zipfile

import pyarrow as pa
import pytest
from apis import Reply
from file_cases import source, write
from harness import PZ_TESTING, Project, environment, query
from served import Served
from test_arrow_damage import test_a_few_bytes_cannot_ask_for_much  # noqa: F401
from test_serve import test_an_oversized_request_is_cut_off  # noqa: F401
from test_xlsx import SHEET_PART, workbook
from text_cases import loaded, refused, says

MIB = 2**20


def cap(path, mib):
    path.write_text(f"#!/bin/sh\nulimit -d {mib * 1024}\nexec '{PZ_TESTING}' \"$@\"\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def capped(tmp_path):
    return cap(tmp_path / "capped-pz", 1024)


@pytest.fixture
def project(tmp_path, capped):
    """Each thread's stack counts against the cap, so their number is fixed."""
    project = Project(tmp_path / "project")
    project.binary = capped
    project.settings("duckdb: {threads: 2}")
    return project


@pytest.fixture
def puppet(puppet, project, capped):
    project.binary = capped
    return puppet


@pytest.fixture
def served(project, capped):
    with Served(project, capped) as server:
        yield server


def zstd(content):
    return pa.compress(content, "zstd", asbytes=True)


def repeated(head, unit, mib, tail=b""):
    """About `mib` MiB of `unit`, as a small compressed file."""
    return zstd(head) + zstd(unit * (MIB // len(unit))) * mib + zstd(tail)


def long_sheet(head, unit, mib):
    out = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(workbook([]))) as empty,
        zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book,
    ):
        for name in set(empty.namelist()) - {SHEET_PART}:
            book.writestr(name, empty.read(name))
        with book.open(SHEET_PART, "w") as sheet:
            sheet.write(b"<worksheet><sheetData>" + head)
            sheet.writelines([unit * (MIB // len(unit))] * mib)
            sheet.write(b"</sheetData></worksheet>")
    return out.getvalue()


def piped(project, command, *args):
    """What pz says to the output of a shell command, which may never end."""
    done = subprocess.run(
        ["sh", "-c", f'({command}) | "$@"', "sh", project.binary, *args],
        cwd=project.dir,
        env=environment(),
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    return done.returncode, done.stdout + done.stderr


def test_the_cap_is_in_force(project):
    outcome = project.pz(
        "jsonata", "-n", "--max-memory-mib", 4096, "$length($pad('', 2e9))", expect=None
    )
    says(outcome.stderr, "out of memory")


LONG_RECORD = "the record is longer than the limit of 256 MiB"
TEXT_FILES = {
    "row": ("csv", (b"a,b\n1,2\n3,", b"x", 256, b"\n4,5\n"), f"line 3: {LONG_RECORD}"),
    "open quote": ("csv", (b'a,b\n1,2\n3,"', b"4,5\n", 260), f"line 3: {LONG_RECORD}"),
    "header": ("csv", (b"a", b"x", 16, b"\n1\n"), "limit of 16 MiB"),
    "columns": ("csv", (b"", b"a,", 20, b"\n"), "limit of 20,000 columns"),
    "record": ("json", (b'{"a":1}\n{"a":[', b"1,", 260), f"line 2: {LONG_RECORD}"),
    "nesting": ("json", (b"", b'{"a":[', 1), "limit of 1,000 levels"),
}


@pytest.mark.parametrize("case", TEXT_FILES)
def test_a_text_file(project, case):
    extension, content, words = TEXT_FILES[case]
    says(refused(project, repeated(*content), name=f"t.{extension}.zst"), "PZ0701", words)


def test_a_file_with_no_line_end(project):
    os.truncate(project.write("data/t.csv", b""), 4096 * MIB)
    says(refused(project, None, "delimiter: ','"), "PZ0701", "limit of 256 MiB")


def test_keys_that_make_too_many_columns(project):
    flat = "".join(f'{{"k{n}":1}}\n' for n in range(20_001))
    nested = json.dumps(dict.fromkeys(range(400), dict.fromkeys(range(400), 1)))
    for content in (flat, nested):
        says(refused(project, content, name="t.json"), "PZ0701", "limit of 20,000 columns")


def test_a_record_just_within_the_limit(project):
    content = repeated(b"a,b\n1,", b"x", 255, b"x" * (MIB - 2) + b"\r\n2,y\r\n")
    got = loaded(project, content, name="t.csv.zst", sql="SELECT a, strlen(b) FROM {t}")
    assert got.rows == [("1", str(256 * MIB - 2)), ("2", "1")]


TEXT_CELL = b'<c t="inlineStr"><is><t>%s</t></is></c>'
SHEETS = {
    "cell": ((b'<row><c t="inlineStr"><is><t>', b"x", 18), "limit of 16 MiB"),
    "runs": ((b'<row><c t="inlineStr"><is>', b"<t>%s</t>" % (b"x" * 999), 18), "limit of 16 MiB"),
    "tag": ((b'<row r="', b"1", 18), "limit of 16 MiB"),
    "row": ((b"<row>", TEXT_CELL % (b"x" * 32_000), 265), "limit of 256 MiB"),
    "nesting": ((b"", b"<a>", 1), "limit of 1,000 levels"),
}


@pytest.mark.parametrize("case", SHEETS)
def test_a_sheet(project, case):
    content, words = SHEETS[case]
    says(refused(project, long_sheet(*content), name="t.xlsx"), "PZ0701", words)


def test_an_endless_document(project):
    status, said = piped(project, f"printf [; yes {'1234567,' * 999}", "jsonata", "$")
    assert status == 1
    says(said, "PZ0701", "limit of 256 MiB")


def test_a_long_message_to_mcp(project):
    cap(project.binary, 256)
    says(piped(project, "head -c 300M /dev/zero", "mcp")[1], "limit of 16 MiB")


def test_a_reply_that_inflates(project, api, client):
    body = gzip.compress(bytes(257 * MIB), compresslevel=1)
    api.on("*", Reply(body, headers={"Content-Encoding": "gzip"}))
    client.reads()
    says(project.run(expect=1).text, "PZ0701", "256 MiB")


@pytest.mark.parametrize(("name", "mib"), [("project.yml", 16), (".pz/state/watermarks.json", 256)])
def test_a_file_that_is_read_whole(project, name, mib):
    os.truncate(project.write(name, b""), mib * MIB + 1)
    says(project.pz("state", "show", expect=2).stderr, "PZ0701", f"limit of {mib} MiB")


ALIASES = "".join(f", &a{n + 1} [*a{n}, *a{n}]" for n in range(60))
YAML = {
    "aliases": (f"[&a0 [x]{ALIASES}]", "limit of 1000000 nodes"),
    "long aliases": (f"[&a {'x' * MIB}{', *a' * 64}]", "limit of 64 MiB"),
    "nodes": (f"[{'1,' * 1_000_000}]", "limit of 1000000 nodes"),
    "nesting": ("[" * 100_000, "limit of 1000 levels"),
}


@pytest.mark.parametrize("case", YAML)
def test_yaml(project, case):
    value, words = YAML[case]
    project.settings(extra=f"vars:\n  a: {value}\n")
    says(project.pz("validate", expect=2).stderr, "PZ0701", words)


TEMPLATES = {
    "brackets": ("{{ " + "(" * 100_000, "limit of 1000 levels"),
    "blocks": ("{{ if true }}" * 100_000, "limit of 1000 levels"),
    "turns": ("{{ while true }}{{ end }}", "limit of 1000000 loop turns"),
    "output": ("{{ while true }}" + "x" * 999 + "{{ end }}", "limit of 64 MiB"),
    "values": ("{{ s = 'x'; while true; s += s; end }}", "limit of 256 MiB"),
}


@pytest.mark.parametrize("case", TEMPLATES)
def test_a_template(project, case):
    text, words = TEMPLATES[case]
    project.pipeline("p", text)
    says(project.pz("validate", expect=2).stderr, "PZ0701", words)


@pytest.mark.parametrize(
    ("text", "flags", "code"),
    [
        ("($f := function($n) {1 + $f($n)}; $f(1))", (), "D1011"),
        ("($f := function() {$f()}; $f())", ("--timeout-ms", 50), "D1012"),
        ("[1..10000].[1..10000]", ("--max-memory-mib", 256), "U1002"),
    ],
)
def test_an_evaluation(project, text, flags, code):
    says(project.pz("jsonata", "-n", text, *flags, expect=1).stderr, code)


NOTE = b"x" * 4000
SHEET_HEADER = b"<row>%s</row>" % (TEXT_CELL % b"n" + TEXT_CELL % b"note")
LARGE_FILES = {
    "t.csv.zst": (repeated, b"n,note\n", b'1,"%s"\n' % NOTE),
    "t.json.zst": (repeated, b"", b'{"n":1,"note":"%s"}\n' % NOTE),
    "t.xlsx": (long_sheet, SHEET_HEADER, b"<row><c><v>1</v></c>%s</row>" % (TEXT_CELL % NOTE)),
}


@pytest.mark.parametrize("name", LARGE_FILES)
def test_a_file_larger_than_the_cap_streams(project, name):
    make, head, row = LARGE_FILES[name]
    cap(project.binary, 256)
    project.write(f"data/{name}", make(head, row, 260))
    write(project, f"SELECT sum(n), sum(strlen(note)) FROM {source(f'path: {name!r}')}")
    count = MIB // len(row) * 260
    assert project.rows("out/t/t.parquet") == [(count, count * len(NOTE))]


def test_a_wide_table_gets_short_row_groups(project):
    columns = ", ".join(f"range + {n} AS c{n}" for n in range(320))
    write(project, f"SELECT {columns} FROM range(20000)")
    groups = f"parquet_metadata('{project.dir}/out/t/t.parquet')"
    assert query(f"SELECT max(row_group_num_rows) FROM {groups}") == [(12288,)]
