"""The tree that `make install` and `make package` lay down."""

import json
import re
import shutil
import subprocess

import jsonschema
import pytest
import yaml
from harness import BUILD, ROOT, environment, pz


def made(*arguments):
    return subprocess.check_output([BUILD / "pz-docs", *arguments], text=True)


def faults(name, text):
    schema = json.loads(made("--schema", name))
    validator = jsonschema.Draft7Validator(schema)
    return [error.message for error in validator.iter_errors(yaml.safe_load(text))]


def test_an_installed_tree_can_be_moved(tmp_path):
    subprocess.run(["cmake", "--install", BUILD, "--prefix", tmp_path / "first"], check=True)
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    binary = prefix / "bin/pz"
    assert f"{prefix}/bin/../lib/pz/libduckdb.so" in subprocess.check_output(
        ["ldd", binary], text=True
    )
    for arguments, folder in ((["init", "demo"], tmp_path), (["validate"], tmp_path / "demo")):
        subprocess.run([binary, *arguments], cwd=folder, env=environment(), check=True)
    assert (prefix / "share/doc/pz/LICENSE").is_file()
    assert (prefix / "share/doc/pz/docs/localfiles.md").is_file()
    assert (prefix / "share/man/man1/pz.1").read_text() == made("--man")
    schemas = {path.stem for path in (prefix / "share/pz/schemas").iterdir()}
    assert schemas == {"project", "connections", "sidecar", "task"}
    for schema in (prefix / "share/pz/schemas").iterdir():
        jsonschema.Draft7Validator.check_schema(json.loads(schema.read_text()))


def test_no_library_is_loaded_from_the_current_folder(tmp_path):
    (tmp_path / "libyaml-0.so.2").write_text("not a library")
    assert pz("--version", cwd=tmp_path).stdout.startswith("pz ")


def test_the_man_page_has_every_command_and_flag(tmp_path):
    page = made("--man").replace("\\-", "-")
    commands = re.findall(r"^  ([a-z]+)  ", pz("--help", cwd=tmp_path).stdout, re.M)
    assert len(commands) > 20
    for command in commands:
        assert f".SS \\&pz {command}" in page
    for flag in re.findall(r"--[a-z-]+", pz("run", "--help", cwd=tmp_path).stdout):
        assert flag in page or flag == "--help"


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("project", "project.yml"),
        ("connections", "connections*.yml"),
        ("sidecar", "pipelines/configs/*.yml"),
        ("task", "tasks/*.yaml"),
    ],
)
def test_the_schemas_take_the_files_of_every_template(name, pattern):
    files = list(ROOT.glob(f"templates/*/{pattern}"))
    assert files
    assert {path: faults(name, path.read_text()) for path in files} == dict.fromkeys(files, [])


@pytest.mark.parametrize(
    ("name", "text", "word"),
    [
        ("project", "{name: a, version: 1, engine: {thread: 2}}", "thread"),
        ("project", "{name: a, version: 1, engine: {materialize: never}}", "never"),
        ("project", "{version: 1}", "name"),
        ("connections", "db: {connector: postgres, hots: x}", "hots"),
        ("connections", "f: {connector: localfiles, entities: {a: {read: {fromat: 1}}}}", "fromat"),
        ("connections", "f: {connector: s3, entities: {a: {write: {strategy: upsert}}}}", "upsert"),
        ("sidecar", "{pipeline: p, checks: [{uniqe: [id]}]}", "uniqe"),
        ("sidecar", "{pipeline: p, checks: [{freshness: {column: at}}]}", "max_age"),
    ],
)
def test_the_schemas_find_mistakes(name, text, word):
    assert word in " ".join(faults(name, text))


def test_the_schemas_take_variables_and_packages():
    text = """
    db: {connector: postgres, port: "${PORT}", password: 1234, host: }
    far: {connector: feather, anything: goes}
    out: {connector: localfiles, entities: {a: {write: {format: "${FORMAT}"}}}}
    """
    assert faults("connections", text) == []


@pytest.mark.parametrize(
    ("file", "include", "passes"),
    [
        ("sql", "io", True),
        ("io", "sql", False),
        ("template", "convert", False),
        ("new", "io", False),
    ],
)
def test_includes_must_point_down_the_layers(tmp_path, file, include, passes):
    (tmp_path / "docs").mkdir()
    shutil.copy(ROOT / "docs/architecture.md", tmp_path / "docs")
    (tmp_path / "src" / file).mkdir(parents=True)
    (tmp_path / "src" / file / "a.c").write_text(f'#include "{include}/a.h"\n')
    done = subprocess.run(
        [ROOT / "scripts/check-layers", tmp_path], capture_output=True, check=False
    )
    assert (done.returncode == 0) == passes
    assert (f"src/{file}/a.c:1" in done.stderr.decode()) != passes
