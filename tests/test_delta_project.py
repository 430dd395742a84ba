"""The Delta connector in a project and in `pz copy`: its package, its root and its options."""

from datetime import datetime

import pytest
from deltas import MERGE, Table, call
from harness import CONNECTIONS, pz


def test_a_project_written_for_the_packaged_connector(project):
    project.write(
        "project.yml",
        """\
        name: round_trip
        version: 0.1.0

        connectors:
          - package: Pz.Connector.DeltaLake
            version: 0.2.0
        """,
    )
    project.write(
        "connections.yml",
        """\
        seed:
          connector: localfiles
          entities:
            sales:
              read:
                path: data/sales.csv
                format: csv
                columns: {id: bigint, day: varchar, sold_at: timestamp, price: double}
        lake:
          connector: deltalake
          root: ${LAKE}
        report:
          connector: localfiles
          root: out/report
        """,
    )
    project.pipeline(
        "keep",
        "INSERT INTO {{ sink('lake', 'sales', strategy: 'merge', keys: ['id']) }}\n"
        "select id, day, sold_at, price from {{ source('seed', 'sales') }}",
    )
    project.pipeline(
        "sum_up",
        "INSERT INTO {{ sink('report', 'daily', strategy: 'replace', format: 'csv') }}\n"
        "select day, count(*) as sales, sum(price) as takings, max(sold_at) as closed\n"
        "from {{ source('lake', 'sales') }} group by day order by day",
    )
    env = {"LAKE": str(project.dir / "out/lake")}
    assert project.pz("restore", env=env).stderr == ""
    assert project.pz("run", env=env, expect=2).codes == ["PZ0215"]
    for price in (1.5, 4.25):
        project.write(
            "data/sales.csv",
            "id,day,sold_at,price\n1,mon,2025-06-02 09:00:00,2\n"
            f"2,mon,2025-06-02 17:30:00,{price}\n3,tue,2025-06-03 08:15:00,7\n",
        )
        assert project.run("keep", env=env).stderr == ""
        project.run("sum_up", env=env)
        assert project.rows("out/report/daily/*.csv") == [
            ("mon", 2, 2 + price, datetime(2025, 6, 2, 17, 30)),
            ("tue", 1, 7, datetime(2025, 6, 3, 8, 15)),
        ]
    assert Table(project.dir / "out/lake/sales").peer_rows(columns=["id"]) == [(1,), (2,), (3,)]


def test_a_read_waits_for_the_write_in_the_same_run(both_ways):
    both_ways.write("connections.yml", "lake: {connector: deltalake, root: lake}")
    both_ways.pipeline(
        "a", f"INSERT INTO {call('sink', 'lake', 'b')} FROM {call('source', 'lake', 'c')}"
    )
    both_ways.pipeline("z", f"INSERT INTO {call('sink', 'lake', 'c')} SELECT 5 AS id")
    both_ways.run()
    assert Table(both_ways.dir / "lake/b").peer_rows() == [(5,)]


def test_a_table_is_written_from_itself(lake):
    lake.write([(1, "a"), (2, "b")])
    itself = call("source", "lake", "t")
    lake.write(f"SELECT id + 2 AS id, v FROM {itself}")
    lake.write(f"SELECT id, upper(v) AS v FROM {itself} WHERE id > 1", "strategy: 'replace'")
    assert lake.rows() == [(2, "B"), (3, "A"), (4, "B")]


@pytest.mark.parametrize(
    ("root", "path", "place"),
    [
        ("here", None, "project/here/t"),
        ("file://<tmp>/there", None, "there/t"),
        ("<tmp>/it's [a] *b? 100%41 k=v/", None, "it's [a] *b? 100%41 k=v/t"),
        ("here", "a/b", "project/here/a/b"),
        ("here", "<tmp>/apart", "apart"),
    ],
)
def test_where_a_table_lives(project, tmp_path, root, path, place):
    root = root.replace("<tmp>", str(tmp_path))
    project.write("connections.yml", f'{CONNECTIONS}lake: {{connector: deltalake, root: "{root}"}}')
    option = f"path: '{path.replace('<tmp>', str(tmp_path))}', " if path else ""
    sink = call("sink", "lake", "t", options=option + MERGE)
    for value in "ab":
        project.pipeline("p", f"INSERT INTO {sink} SELECT 1 AS id, '{value}' AS v")
        pz("run", "--all", "--project", project.dir, cwd=tmp_path)
    assert Table(tmp_path / place).version == 1
    source = call("source", "lake", "t", options=option + "union_by_name: true")
    project.pipeline("p", f"INSERT INTO {call('sink', 'out', 'q')} FROM {source}")
    project.run()
    assert project.rows("out/q/*.parquet") == [(1, "b")]


@pytest.mark.parametrize(
    ("keys", "code"),
    [
        ("", "PZDL0101"),
        (", root: 'ftp://bucket/x'", "PZDL0101"),
        (", root: 'gs://b/x', access_key_id: k", "PZDL0102"),
        (", root: x, key_file: k", "PZDL0102"),
        (", root: x, rot: y", "PZDL0101"),
    ],
)
def test_a_wrong_connection(project, keys, code):
    project.write("connections.yml", f"lake: {{connector: deltalake{keys}}}")
    project.pipeline("p", f"INSERT INTO {call('sink', 'lake', 't')} SELECT 1 AS id")
    assert project.pz("validate", expect=2).codes == [code]


@pytest.mark.parametrize(
    ("how", "code"),
    [
        ("version: 1", "PZDL0105"),
        ("partiton_by: 'v'", "PZDL0108"),
        ("partition_by: []", "PZDL0108"),
        ("partition_by: ['v', 'v']", "PZDL0108"),
        ("target_file_bytes: 0", "PZDL0108"),
        (f"{MERGE}, merge_predicate: ' '", "PZDL0107"),
        (f"{MERGE}, merge_predicate: 'id > 1'", "PZDL0107"),
        (f"{MERGE}, merge_predicate: 'target.id > (SELECT 1)'", "PZDL0107"),
        (f"{MERGE}, merge_predicate: 'target.id > 1; SELECT 1'", "PZDL0107"),
        (f"{MERGE}, merge_predicate: 'target.id > 1) OR (TRUE'", "PZDL0107"),
        (f"{MERGE}, merge_predicate: 'target.id > 1 -- why'", "PZDL0107"),
        (f"{MERGE}, merge_predicate: 'length(target.v) > 1'", "PZDL0107"),
    ],
)
def test_a_wrong_write_option(lake, how, code):
    lake.prepare([(1, "a")], how)
    assert lake.project.pz("validate", expect=2).codes == [code]


def test_copy_to_and_from_a_table(project, tmp_path):
    def copy(*words, expect=0):
        env = {"XDG_STATE_HOME": str(tmp_path / "state")}
        return pz("copy", *words, cwd=tmp_path, env=env, expect=expect)

    (tmp_path / "one.csv").write_text("id,day\n1,mon\n2,tue\n")
    (tmp_path / "two.csv").write_text("id,day\n2,wed\n3,wed\n")
    copy("one.csv", "delta:lake/t?partition_by=day")
    copy("two.csv", f"delta:{tmp_path}/lake/t", "--keys", "id")
    table = Table(tmp_path / "lake/t")
    assert table.latest("metaData")["partitionColumns"] == ["day"]
    assert table.peer_rows() == [(1, "mon"), (2, "wed"), (3, "wed")]
    copy("delta:lake/t?version=0", "old.csv")
    assert sorted((tmp_path / "old.csv").read_text().split()) == ["1,mon", "2,tue", "id,day"]
    for _ in range(2):
        copy("delta:lake/t", "delta:lake/u", "--cursor", "id")
    assert Table(tmp_path / "lake/u").peer_rows() == table.peer_rows()
    assert "PZDL0201" in copy("delta:lake/none", "none.csv", expect=1).text
