"""Delta tables in MinIO and Azurite, beside delta-rs and other writers."""

from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake
from deltas import MARKING, MERGE, REPLACE, tuples, values
from gateway import lose_answer
from harness import CONNECTIONS, Project
from places import far_read, far_write
from servers import connection_block

pytestmark = pytest.mark.parametrize("place", ["s3", "azure"], indirect=True)

ENTRY = r"PUT .*_delta_log/\d+\.json"


def connect(project, place, through=None, **settings):
    own = {"connector": "deltalake", "retry": {"base_delay": "1ms"}}
    own |= place.lake_settings((through or place).port)
    project.write("connections.yml", CONNECTIONS + connection_block("far", own | settings))
    return project


def peer(place):
    url, options = place.peer("t")
    return DeltaTable(url, storage_options=options)


def peer_write(place, rows, **how):
    url, options = place.peer("t")
    table = pa.table({"id": pa.array([r[0] for r in rows], pa.int32()), "v": [r[1] for r in rows]})
    write_deltalake(url, table, storage_options=options, mode="append", **how)


def peer_rows(place):
    return tuples(peer(place).to_pyarrow_table(columns=["id", "v"]))


def test_delta_rs_reads_each_strategy(project, place):
    connect(project, place)
    far_write(project, values((1, "a b"), (2, "5%/é")), "partition_by: ['v']")
    far_write(project, values((1, "x=y"), (3, "a b")), MERGE)
    assert peer_rows(place) == [(1, "x=y"), (2, "5%/é"), (3, "a b")]
    far_write(project, values((4, "d")), REPLACE)
    assert peer_rows(place) == [(4, "d")]
    assert far_read(project, "version: 0") == [(1, "a b"), (2, "5%/é")]
    assert not [key for key in place.keys if ".pz-" in key]


def test_checkpoints_and_many_files_go_both_ways(project, place):
    rows = [(n, f"p {n}%") for n in range(40)]
    peer_write(place, rows, partition_by=["v"], configuration={"delta.checkpointInterval": "1"})
    peer(place).create_checkpoint()
    far_write(connect(project, place), values((40, "last")))
    assert f"t/_delta_log/{1:020}.checkpoint.parquet" in place.keys
    assert far_read(project) == peer_rows(place) == [*rows, (40, "last")]


def test_deletion_vectors_and_upkeep(project, place):
    connect(project, place)
    far_write(project, values((1, "a"), (2, "b")), f"{MERGE}, {MARKING}")
    far_write(project, values((2, "new")), f"{MERGE}, {MARKING}")
    assert any(key.endswith(".bin") for key in place.keys)
    project.pz("delta", "optimize", "far.t")
    before = place.keys
    project.pz("delta", "vacuum", "far.t")
    assert place.keys == before
    project.pz("delta", "vacuum", "far.t", "--retain", "0s", "--force")
    assert len([key for key in place.keys if "_delta_log" not in key]) == 1
    assert far_read(project) == [(1, "a"), (2, "new")]


def test_racing_writers_lose_no_commit(tmp_path, place):
    def write(n):
        if n == 0:
            return peer_write(place, [(0, "w")])
        return far_write(connect(Project(tmp_path / str(n)), place), values((n, "w")))

    peer_write(place, [(-1, "w")])
    with ThreadPoolExecutor(5) as pool:
        list(pool.map(write, range(5)))
    assert (peer(place).version(), peer_rows(place)) == (5, [(n, "w") for n in range(-1, 5)])


def test_the_loser_of_a_race_follows_the_winner(project, place, gateway):
    def let_another_win(exchange):
        peer_write(place, [(2, "won"), (3, "won")])
        return exchange.forward()

    peer_write(place, [(1, "start")])
    gateway.on(ENTRY, let_another_win)
    far_write(connect(project, place, gateway), values((2, "lost")), MERGE)
    assert (peer(place).version(), peer_rows(place)) == (2, [(1, "start"), (2, "lost"), (3, "won")])


def test_a_commit_whose_answer_is_lost_lands_once(project, place, gateway):
    gateway.on(ENTRY, lose_answer)
    far_write(connect(project, place, gateway), values((1, "a")))
    assert (gateway.faults, peer(place).version(), peer_rows(place)) == (1, 0, [(1, "a")])


def test_a_server_that_ignores_the_condition_is_refused(project, place, gateway):
    def unconditional(exchange):
        del exchange.headers["if-none-match"]
        return exchange.forward()

    peer_write(place, [(1, "start")])
    before = place.keys
    gateway.on(r"PUT .*(probe|\.json)", unconditional, times=99)
    # Azure's shared key would sign the header that is dropped.
    signed = place.signed(gateway.port) if hasattr(place, "signed") else {}
    login = {k: v for k, v in signed.items() if k == "connection_string"}
    said = far_write(connect(project, place, gateway, **login), values((2, "b")), expect=1).text
    assert "PZ0762" in said
    assert "if-none-match" in said
    assert place.keys == before


def test_hadoops_spelling_of_the_root(project, place):
    root = place.lake_settings(place.port)["root"].replace("s3:", "s3a:")
    if root.startswith("az:"):
        root = f"abfss://{place.name}@{place.account}.dfs.core.windows.net/base"
    far_write(connect(project, place, root=root), values((1, "a")))
    assert peer_rows(place) == [(1, "a")]
