"""A kill or a failure at any point leaves a whole version, and exactly-once appends stay so."""

import itertools
import shutil

import pyarrow as pa
import pytest
from deltas import MARKING, MERGE, REPLACE, call
from increments import ONCE, add
from state_cases import run_with_fault

EVERY_COMMIT = {"delta.checkpointInterval": "1"}
POINTS = [
    "delta-publish",
    "delta-before-log",
    "delta-after-log",
    "delta-checkpoint",
    "delta-before-hint",
]
BEFORE = [(1, "a"), (2, "a"), (3, "b")]
INPUT = [(1, "c"), (4, "a")]
MERGED = [(1, "c"), (2, "a"), (3, "b"), (4, "a")]


@pytest.mark.parametrize("action", ["kill", "fail"])
@pytest.mark.parametrize(
    ("how", "after"),
    [(REPLACE, INPUT), (MERGE, MERGED), (f"{MERGE}, {MARKING}", MERGED)],
    ids=["replace", "merge", "marking"],
)
def test_a_fault_at_every_point_of_a_commit(lake, action, how, after):
    reader = lake.rival()
    for point in POINTS:
        shutil.rmtree(lake.root, ignore_errors=True)
        lake.peer_write(BEFORE, partition_by=["v"], configuration=EVERY_COMMIT)
        files = lake.files
        outcome = lake.write(INPUT, how, env={"PZ_FAULT": f"{action}:{point}"}, expect=None)
        assert f"fault at {point}" in outcome.stderr
        is_committed = point not in POINTS[:2]
        assert reader.rows() == (after if is_committed else BEFORE), point
        if action == "fail" and not is_committed:
            assert (outcome.status, lake.files) == (1, files)
        if action == "fail" and point in POINTS[3:]:
            assert outcome.status == 0, "the rows are committed, with or without a checkpoint"
            assert "PZDL0408" in outcome.text
        lake.project.run()
        assert lake.peer_rows() == after, point
        assert is_committed or list(lake.root.rglob(".*")) == [], point


def test_a_kill_before_the_first_commit_leaves_no_table(lake):
    lake.write(BEFORE, env={"PZ_FAULT": "kill:delta-before-log"}, expect=-9)
    assert "PZDL0201" in lake.unreadable()
    lake.write(INPUT)
    assert (lake.version, lake.rows()) == (0, INPUT)


def increments(lake):
    read = "path: 't/*.csv', sync: {mode: 'incremental', cursor: 'c'}"
    lake.prepare(f"FROM {call('source', 'raw', 't', options=read)}", ONCE)
    ids = []

    def grow():
        ids.extend([len(ids), len(ids) + 1])
        add(lake.project, *((n, n) for n in ids[-2:]))
        return [(n, n) for n in ids]

    return grow


def test_exactly_once_with_a_kill_at_every_point(lake):
    grow, points = increments(lake), set()
    grow()
    lake.project.run()
    lake.peer().alter.set_table_properties(EVERY_COMMIT)
    for number in itertools.count(1):
        grow()
        point = run_with_fault(lake.project, f"kill:{number}")
        rows = grow()
        lake.project.run()
        assert lake.peer_rows() == rows, point
        if not point:
            break
        points.add(point)
    assert points >= {*POINTS, "after-commit", "before-watermark-saved"}


def test_exactly_once_with_a_failure_at_every_point_of_a_commit(lake):
    grow = increments(lake)
    lake.peer_write(pa.table({"id": [-1], "c": [-1]}), configuration=EVERY_COMMIT)
    for point in POINTS:
        rows = grow()
        assert run_with_fault(lake.project, f"fail:{point}") == point
        lake.project.run()
        assert lake.peer_rows() == [(-1, -1), *rows], point


def test_a_slice_is_recognised_from_a_checkpoint_of_delta_rs(lake):
    grow = increments(lake)
    grow()
    lake.project.run(env={"PZ_FAULT": "kill:delta-after-log"}, expect=-9)
    (txn,) = lake.actions("txn")
    assert txn["appId"].startswith("pz-")
    lake.peer().alter.set_table_description("kept")
    lake.peer().create_checkpoint()
    lake.forget_before(1)
    rows = grow()
    lake.project.run()
    assert lake.peer_rows() == rows


def test_a_run_with_nothing_new_commits_nothing(lake):
    rows = increments(lake)()
    for _ in range(2):
        lake.project.run()
    assert (lake.version, lake.peer_rows()) == (0, rows)


def test_two_sinks_bring_one_slice_to_one_table(lake):
    grow = increments(lake)
    sink = call("sink", "lake", "again", options=f"path: 't', {ONCE}")
    lake.project.pipeline("again", f"INSERT INTO {sink} FROM {call('ref', 'load')}")
    lake.project.settings("threads: 1")
    grow()
    lake.project.run(env={"PZ_FAULT": "kill:delta-after-log"}, expect=-9)
    rows = grow()
    lake.project.run()
    assert lake.peer_rows() == sorted(rows * 2)
