"""pz copy: files, URLs and connections, with no project."""

import gzip
import json
import signal
from urllib.parse import quote

import pytest
from databases import DuckdbFile
from harness import PZ, PZ_TESTING, pz, query
from servers import PASSWORD

ORDERS = "id,code\n1,007\n2,b\n"
ROWS = [(1, "007"), (2, "b")]


class Desk:
    """A working directory with no project in it, and a state folder apart from that."""

    def __init__(self, directory):
        self.dir, self.state = directory / "work", directory / "state"
        self.db = DuckdbFile(self.dir / "shop.duckdb")
        self.other = DuckdbFile(self.dir / "other.duckdb")

    def write(self, name, text):
        (self.dir / name).parent.mkdir(parents=True, exist_ok=True)
        (self.dir / name).write_text(text)

    def copy(self, *args, env=None, expect=0, cwd=None, binary=PZ):
        env = {"XDG_STATE_HOME": str(self.state)} | (env or {})
        outcome = pz("copy", *args, cwd=cwd or self.dir, env=env, expect=expect, binary=binary)
        assert PASSWORD not in outcome.text
        assert "project.yml" not in outcome.stdout
        return outcome

    def files(self):
        return sorted(str(p.relative_to(self.dir)) for p in self.dir.rglob("*") if p.is_file())


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path)
    desk.write("orders.csv", ORDERS)
    return desk


def tables(db):
    return [name for (name,) in db.rows("SELECT table_name FROM duckdb_tables() ORDER BY 1")]


@pytest.mark.parametrize("name", ["out.parquet", "new/out.CSV", "o.tsv", "o.jsonl", "o.csv.zst"])
def test_a_file_becomes_exactly_the_file_that_is_named(desk, name):
    for _ in range(2):
        assert "copied 2 rows in 1 of 1 table" in desk.copy("orders.csv", name).stdout
    assert desk.files() == sorted([name, "orders.csv"])
    assert list((desk.state / "pz/copy").iterdir()) == []
    desk.copy(name, "back.csv")
    assert (desk.dir / "back.csv").read_text() == ORDERS


def test_a_json_file_is_one_document(desk):
    desk.copy("orders.csv", "out.json.gz")
    records = json.loads(gzip.decompress((desk.dir / "out.json.gz").read_bytes()))
    assert records == [{"id": 1, "code": "007"}, {"id": 2, "code": "b"}]


@pytest.mark.parametrize(
    "name", ["{{ 1 + 1 }}", "{yyyy} [1]*", 'it\'s "x"; --', "${HOME}", "a\\b%41", "größe", ".a..b"]
)
def test_a_files_name_is_data(desk, name):
    desk.write(f"{name}/{name}.csv", ORDERS)
    desk.write(f"{name}/{{yyyy}} 1x.csv", "id,code\n9,z\n")
    desk.copy(f"./{name}/{name}.csv", "duckdb:shop.duckdb")
    assert tables(desk.db) == [name]
    desk.copy("duckdb:shop.duckdb?table=*", "{dd}/*.csv")
    (copied,) = (desk.dir / "{dd}").iterdir()
    assert copied.read_text() == ORDERS
    assert copied.name == name.replace("%", "%25").replace(".a.", "%2Ea%2E") + ".csv"


def test_a_pattern_is_one_table_or_one_a_file(desk):
    desk.write("in/a.csv", ORDERS)
    desk.write("in/b.csv", "id,code\n3,c\n")
    desk.copy("in/*.csv", "duckdb:shop.duckdb?table=united")
    desk.copy("in/*.csv", "duckdb:shop.duckdb?table=raw_*")
    desk.copy("in", "duckdb:shop.duckdb")
    counts = {t: desk.db.rows(f'SELECT count(*) FROM "{t}"')[0][0] for t in tables(desk.db)}
    assert counts == {"in": 3, "raw_a": 2, "raw_b": 1, "united": 3}


def test_a_folder_gets_a_folder_for_each_table(desk):
    desk.db.run('CREATE TABLE "../a b" AS SELECT 1 AS n; CREATE TABLE c AS SELECT 2 AS n')
    desk.copy("duckdb:shop.duckdb?table=*", "lake/", "--strategy", "replace")
    escaped = "%2E.%2Fa%20b"
    assert desk.files()[:2] == [f"lake/{escaped}/{escaped}.parquet", "lake/c/c.parquet"]


def test_a_schema_is_copied_whatever_its_tables_are_called(desk, postgres):
    names = ["Orders", "a b", "a_b", "a.b", 'q"x', "日本", "中国", "{{ x }}", "*"]
    postgres.run('CREATE SCHEMA "My Sales"; CREATE VIEW "My Sales".v AS SELECT 1 AS n')
    quoted = {name: '"' + name.replace('"', '""') + '"' for name in names}
    for number, name in enumerate(names):
        postgres.run(f'CREATE TABLE "My Sales".{quoted[name]} AS SELECT {number} AS n')
    desk.db.run("CREATE SCHEMA stage")
    desk.copy(f'{postgres.url}?table="My Sales".*', "duckdb:shop.duckdb?table=stage.*")
    assert tables(desk.db) == sorted(names)
    for number, name in enumerate(names):
        assert desk.db.rows(f"FROM stage.{quoted[name]}") == [(number,)]
    desk.copy(f'{postgres.url}?table="My Sales"."*"', "star.csv")
    assert (desk.dir / "star.csv").read_text() == "n\n8\n"


def test_a_merge_takes_each_tables_primary_key(desk, postgres):
    postgres.run("""
        CREATE TABLE a (id int PRIMARY KEY, v text); INSERT INTO a VALUES (1, 'x');
        CREATE TABLE b (v text, x int, "Y" int, PRIMARY KEY ("Y", x));
        INSERT INTO b VALUES ('x', 1, 1), ('x', 1, 2)""")
    command = [f"{postgres.url}?table=*", "duckdb:shop.duckdb", "--strategy", "merge"]
    desk.copy(*command)
    postgres.run("UPDATE a SET v = 'y'; UPDATE b SET v = 'y' WHERE \"Y\" = 2")
    desk.copy(*command)
    assert desk.db.rows("FROM a") == [(1, "y")]
    assert desk.db.rows("FROM b ORDER BY ALL") == [("x", 1, 1), ("y", 1, 2)]
    postgres.run("CREATE TABLE c (v text); CREATE TABLE d (v text); UPDATE a SET v = 'z'")
    assert desk.copy(*command, expect=2).codes == ["PZ0209", "PZ0209"]
    assert desk.db.rows("FROM a") == [(1, "y")]


def test_keys_make_a_merge(desk):
    desk.copy("orders.csv", "duckdb:shop.duckdb")
    desk.write("orders.csv", "id,code\n2,b\n2,c\n")
    desk.copy("orders.csv", "duckdb:shop.duckdb", "--keys", "id, code")
    assert desk.db.rows("FROM orders ORDER BY ALL") == [*ROWS, (2, "c")]


def test_one_table_that_fails_does_not_stop_the_others(desk):
    desk.db.run("CREATE TABLE a AS SELECT 1 AS n; CREATE TABLE b AS SELECT 2.5 AS n")
    desk.other.run("CREATE TABLE b (n INT)")
    outcome = desk.copy("duckdb:shop.duckdb?table=*", "duckdb:other.duckdb", expect=1)
    assert "PZ0708" in outcome.stdout
    assert "copied 1 row in 1 of 2 tables" in outcome.stdout
    assert (desk.other.rows("FROM a"), desk.other.rows("FROM b")) == ([(1,)], [])


def test_a_cursor_resumes_from_any_folder_and_after_a_crash(desk):
    desk.db.run("CREATE TABLE a AS FROM range(2) r(n); CREATE TABLE b AS FROM a")
    command = ["duckdb:shop.duckdb?table=*", "duckdb:other.duckdb", "--cursor", "n"]
    desk.copy(*command)
    desk.db.run("INSERT INTO a VALUES (2)")
    crash = {"PZ_FAULT": "kill:before-watermark-saved"}
    desk.copy(*command, env=crash, binary=PZ_TESTING, expect=-signal.SIGKILL)
    desk.db.run("INSERT INTO a VALUES (3)")
    elsewhere = [f"{desk.db.url}?table=*", desk.other.url, "--cursor", "n"]
    said = desk.copy(*elsewhere, cwd=desk.state, env={"PZ_STATE_BACKEND": "http"}).stdout
    assert desk.other.rows("SELECT list(n ORDER BY n) FROM a") == [([0, 1, 2, 3],)]
    assert desk.other.rows("SELECT count(*) FROM b") == [(2,)]
    (home,) = (desk.state / "pz/copy").iterdir()
    assert f"(state in {home})" in said
    assert "source.a" in pz("state", "show", "--project", home, cwd=desk.dir).stdout
    desk.copy("duckdb:other.duckdb?table=*", "all/*.csv")
    assert sorted(path.name for path in (desk.dir / "all").iterdir()) == ["a.csv", "b.csv"]


def test_each_target_has_its_own_watermark_and_a_refresh_starts_over(desk):
    for target in ("a/", "b/", "a/"):
        desk.copy("orders.csv", target, "--cursor", "id")
    desk.copy("orders.csv", "b/", "--cursor", "id", "--full-refresh")
    counts = [query(f"SELECT count(*) FROM '{desk.dir}/{t}/orders/*.parquet'") for t in "ab"]
    assert counts == [[(2,)], [(4,)]]


def test_connections_come_from_the_project_with_their_options(desk):
    desk.write("p/data/o.txt", "junk\nid|code\n1|007\n2|b\n")
    desk.write(
        "p/connections.yml",
        "raw:\n  connector: localfiles\n  root: data\n  entities:\n"
        "    o: {read: {path: o.txt, skip_lines: 1, sync: {mode: incremental, cursor: id}}}\n"
        "db:\n  connector: duckdb\n  path: dev.duckdb\n  entities:\n"
        "    o: {write: {strategy: merge, keys: [id]}}\n"
        "unused: {connector: postgres, password: '${NOT_SET}'}\n",
    )
    desk.write("p/connections.prod.yml", "db: {path: '${FILE}'}")
    flags = ["--project", "p", "--env", "prod"]
    for source in ("raw.o", "raw.*"):
        desk.copy(source, "db.*", *flags, env={"FILE": "../shop.duckdb"})
    assert desk.db.rows("FROM o ORDER BY id") == ROWS
    desk.copy("raw.o", "db.o", *flags, "--strategy", "append", env={"FILE": "../shop.duckdb"})
    assert desk.db.rows("SELECT count(*) FROM o") == [(4,)]
    assert not (desk.dir / "p/.pz").exists()
    assert 'did you mean "raw"' in desk.copy("rw.o", "x.csv", *flags, expect=2).stderr


def test_a_password_may_be_escaped_or_in_a_variable(desk, postgres):
    odd, role = "p@ss/w:rd?%41&${X}", f"{postgres.name}_odd"
    postgres.run(f"CREATE ROLE {role} LOGIN SUPERUSER PASSWORD '{odd}'")
    place = f"127.0.0.1:{postgres.port}/{postgres.name}"
    escaped = f"postgresql://{role}:{quote(odd, safe='')}@{place}?sslmode=require"
    env = {"PW": odd, "URL": escaped}
    for url in (f"{escaped}&", f"postgres://{role}:${{PW}}@{place}?", "${URL}?"):
        assert odd not in desk.copy("orders.csv", f"{url}table=t", "--keys", "id", env=env).text
    assert postgres.rows("SELECT * FROM t ORDER BY id") == ROWS


def test_no_password_is_shown_or_kept(desk, postgres):
    postgres.run("CREATE TABLE t AS SELECT 1 AS n")
    desk.copy(f"{postgres.url}?table=t", "lake/", "--cursor", "n", "--log-format", "json")
    for path in desk.state.rglob("*"):
        assert path.is_dir() or PASSWORD.encode() not in path.read_bytes()
    wrong = postgres.url.replace(PASSWORD, PASSWORD + "x")
    assert "password" in desk.copy(f"{wrong}?table=*", "lake/", expect=2).stderr
    assert "password" in desk.copy("orders.csv", wrong, expect=1).stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["postgres://u:PW@127.0.0.1:1/d", "o.csv"], "names no table"),
        (["postgres://u:PW/x@127.0.0.1:1/d?table=t", "o.csv"], "%2F"),
        (["postgres://u:1?PW@127.0.0.1:1/d", "o.csv"], "%2F"),
        (["postgres://u:PW%@127.0.0.1:1/d?table=t", "o.csv"], "no escape"),
        (["postgres://u:PW/d?table=t", "o.csv"], "port"),
        (["postgres:/u:PW@127.0.0.1:1/d", "o.csv"], "lacks its //"),
        (["postgres://u:PW@/d?table=t", "o.csv"], "lacks its host"),
        (["postgres://u:PW@127.0.0.1:1/d?PW", "o.csv"], "name=value"),
        (["postgres://u:PW@127.0.0.1:1/d?table=t&ssl=1", "o.csv"], "no connection option"),
        (["postgres://u:${NOT_SET}@127.0.0.1:1/d?table=t", "o.csv"], "NOT_SET is not set"),
        (["oracle://u:PW@127.0.0.1:1/d", "o.csv"], "no scheme"),
        (["orders.csv", "u:PW@127.0.0.1:1/d"], "no scheme"),
        (["orders.csv", "o.csv", "mysql://u:PW@127.0.0.1:1/d"], "not 3 arguments"),
        (["orders.csv"], "not 1 argument"),
        (["orders.csv", ""], "empty"),
        (["orders.csv", "./orders.csv"], "the same"),
        (["orders.csv", "o.xyz"], 'no connection "o"'),
        (["orders.csv", "out"], "names no format"),
        (["orders.csv", "o.csv", "--cursor", "id"], "only be replaced"),
        (["orders.csv", "o/", "--cursor", "id", "--strategy", "replace"], "lose the old"),
        (["orders.csv", "o/", "--keys", "id"], "cannot merge"),
        (["orders.csv", "o/", "--keys", "id", "--strategy", "append"], "--keys is for a merge"),
        (["orders.csv", "o/", "--strategy", "marge"], 'did you mean "merge"'),
        (["orders.csv", "duckdb:x.duckdb", "--strategy", "merge"], "no primary key"),
        (["*/a.csv", "duckdb:x.duckdb"], "two files"),
        (["*.tsv", "duckdb:x.duckdb"], "nothing in the source"),
        (["duckdb:shop.duckdb?table=*", "o.csv"], "has 2 tables"),
        (["duckdb:shop.duckdb?table=*.*", "o/"], "one schema at a time"),
        (["duckdb:shop.duckdb?table=z*", "o/"], "nothing in the source"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(desk, arguments, words):
    desk.db.run("CREATE TABLE a (n INT); CREATE TABLE b (n INT)")
    desk.write("x/a.csv", ORDERS)
    desk.write("y/a.csv", ORDERS)
    before = desk.files()
    outcome = desk.copy(*(text.replace("PW", PASSWORD) for text in arguments), expect=2)
    assert words in outcome.stderr
    assert desk.files() == before


def test_a_numeric_with_no_scale_is_never_rounded_to_that_of_the_first_copy(desk, postgres):
    command = (f"{postgres.url}?table=a", f"{postgres.url}?table=b")
    postgres.run("CREATE TABLE a (n numeric); INSERT INTO a VALUES (1.5), (2.25)")
    desk.copy(*command)
    postgres.run("INSERT INTO a VALUES (3.125)")
    assert "PZ0708" in desk.copy(*command, expect=1).text
    assert postgres.rows("SELECT n::text FROM b ORDER BY 1") == [("1.50",), ("2.25",)]


def test_wrong_usage_has_its_code(desk):
    assert desk.copy("orders.csv", "./orders.csv", expect=2).codes == ["PZ0787"]
