"""`pz jsonata`: its arguments, and the stream of documents."""

import fcntl
import json
import select
import struct
import subprocess
import termios
import time

import pytest
from harness import PZ, pz
from jsonatas import ENVIRONMENT, evaluate, run

BOM = "\ufeff"


def start(expression):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([PZ, "jsonata", expression], env=ENVIRONMENT, bufsize=0, **pipes)


def unread_bytes(pipe):
    return struct.unpack("i", fcntl.ioctl(pipe, termios.FIONREAD, b"    "))[0]


def test_files_give_the_expression_and_the_input(tmp_path):
    (tmp_path / "e.jsonata").write_text(f"{BOM}/* twice */\r\nn * 2\r\n")
    (tmp_path / "in.json").write_text('{"n": 1}\n{"n": "x"}')
    answer = run("-f", "e.jsonata", "in.json", cwd=tmp_path)
    assert (answer.status, answer.stdout) == (1, "2\n")
    assert "in.json:2" in answer.stderr
    assert run("-f", "e.jsonata", "-", stdin='{"n": 4}', cwd=tmp_path).stdout == "8\n"


def test_an_expression_file_is_text_like_any_other(tmp_path):
    (tmp_path / "e").write_bytes('\ufeff"Zoë\r\n"\r\n'.encode())
    assert run("-n", "-f", tmp_path / "e").values == ["Zoë\n"]
    assert run("-n", "-f", "/dev/stdin", stdin="1 + 1").values == [2]


def test_files_that_were_joined_may_each_have_a_byte_order_mark():
    assert evaluate("a", stdin='\ufeff{"a":1}\r\n\ufeff{"a":2}').values == [1, 2]


def test_no_input_is_undefined_and_leaves_stdin_alone():
    assert run("-n", "$exists($)", stdin="not JSON").stdout == "false\n"


def test_bindings_reach_every_document_and_hide_built_ins():
    answer = evaluate("$ + $o.n + $sum", "--bind", '{"o": {"n": 10}, "sum": 100}', stdin="1 2")
    assert answer.values == [111, 112]


@pytest.mark.parametrize(
    ("stream", "printed"),
    [
        ("", ""),
        (" \n\n", ""),
        (BOM + '{"a": 1}\r\n\r\n{"a": 2}\r\n', '{"a":1}\n{"a":2}\n'),
        ('{\n "a": [\n  1\n ]\n}[]"x"1 null', '{"a":[1]}\n[]\n"x"\n1\nnull\n'),
        ('{"2": 0, "1": 0}', '{"2":0,"1":0}\n'),
    ],
)
def test_documents_follow_one_another(stream, printed):
    answer = evaluate("$", stdin=stream)
    assert (answer.status, answer.stdout) == (0, printed)


def test_bindings_are_read_as_documents_are():
    answer = evaluate("[$n, $o.k, $keys($o)]", "--bind", '{"n": 1, "n": 2, "o": {"k": 3, "k": 4}}')
    assert answer.values == [[2, 4, "k"]]


@pytest.mark.parametrize(
    ("number", "says"),
    [("NaN", "no NaN"), ("-Infinity", "no Infinity"), ("0." + "1" * 2000, "2,000 characters")],
    ids=["nan", "infinity", "long"],
)
def test_a_number_that_is_refused_says_why(number, says):
    assert says in evaluate("$", stdin=f"[{number}]").stderr


def test_an_expression_in_another_encoding_is_refused(tmp_path):
    (tmp_path / "e").write_bytes('city = "Köln"'.encode("latin-1"))
    assert "e:1) — hint: save it as UTF-8" in run("-n", "-f", tmp_path / "e").stderr
    as_argument = pz("jsonata", "-n", 'city = "K\udcf6ln"', cwd=tmp_path, expect=1)
    assert "U1004 at position 9" in as_argument.stderr


def test_an_undefined_result_prints_nothing():
    assert evaluate("a", stdin='{"a": 1} {} {"a": null}').stdout == "1\nnull\n"


def test_a_large_document_among_many_small_ones():
    large = json.dumps({"a": [{"n": n, "s": "é" * 20} for n in range(50_000)]}, indent=1)
    small = '{"a": {"n": 1}}\n' * 20_000
    ones = [1] * 20_000
    answer = evaluate("$sum(a.n)", stdin=small + large + small)
    assert answer.values == [*ones, sum(range(50_000)), *ones]


@pytest.mark.parametrize("text", ["$", "k"])
def test_a_pipe_may_cut_a_document_at_any_byte(text):
    stream = BOM + '{"é😀": [true, null, -1.5e+10], "k": "\\ud83d\\ude00\\n\\\\"}\r\n123 "x" false'
    with start(text) as process:
        for byte in stream.encode():
            process.stdin.write(bytes([byte]))
            while unread_bytes(process.stdin) and process.poll() is None:
                time.sleep(0.001)
        printed, errors = process.communicate()
    assert (process.returncode, errors) == (0, b"")
    assert printed.decode() == evaluate(text, stdin=stream).stdout != ""


def test_a_result_is_written_before_more_input_comes():
    with start("n + 1") as process:
        for n in range(3):
            process.stdin.write(b'{"n": %d}\n' % n)
            assert select.select([process.stdout], [], [], 60)[0]
            assert process.stdout.readline() == b"%d\n" % (n + 1)


@pytest.mark.parametrize("text", ["$.a", "(*; a)"], ids=["skipped", "built"])
@pytest.mark.parametrize(
    "bad",
    [b"[1,]", b"01", b"1.", b"tru", b"NaN", b"'x'", b'"\\q"', b'"\t"', b'"\xff"', b'"\\ud800"'],
)
def test_invalid_json_names_its_line(text, bad):
    answer = evaluate(text, stdin=b'{"a": 1}\n{"a": 2,\n"b": ' + bad + b'}\n{"a": 3}')
    assert (answer.status, answer.stdout) == (1, "1\n")
    assert "stdin:3" in answer.stderr


def test_a_document_that_never_ends_names_its_first_line():
    answer = evaluate("1", stdin="0\n" * 100_000 + "[1,\n2")
    assert (answer.status, len(answer.values)) == (1, 100_000)
    assert "invalid JSON on line 100001" in answer.stderr


def test_an_error_names_the_document_and_no_value():
    answer = evaluate("n * 2", stdin='{"n": 1}\n\n{\n"n": "hunter2"}\n{"n": 3}')
    assert answer.stdout == "2\n"
    assert answer.error.group("code", "line") == ("T2001", "3")
    assert "hunter2" not in answer.stderr


@pytest.mark.parametrize(
    ("args", "status", "says"),
    [
        ([], 2, "the expression is missing"),
        (["a", "b", "c"], 2, "too many"),
        (["-n", "a", "b"], 2, "too many"),
        (["--bind", "[1]", "a"], 2, "JSON object"),
        (["--bind", "{", "a"], 2, "--bind"),
        (["--bind", '{"n": [NaN]}', "a"], 2, "JSON has no NaN"),
        (["--max-depth", "deep", "a"], 2, "--max-depth"),
        (["--timeout-ms=-1", "a"], 2, "--timeout-ms"),
        (["-f", "absent.jsonata"], 2, "absent.jsonata"),
        (["a", "absent.json"], 1, "absent.json"),
    ],
)
def test_wrong_arguments(tmp_path, args, status, says):
    answer = run(*args, cwd=tmp_path)
    assert (answer.status, answer.stdout) == (status, "")
    assert says in answer.stderr


def test_wrong_usage_has_its_code(tmp_path):
    assert "error PZ0751" in run("--bind", "[1]", "a", cwd=tmp_path).stderr
