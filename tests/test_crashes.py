"""No failure and no crash loses a row, or doubles one under replace or exactly_once."""

import itertools
import json
import os
import random
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager

import pytest
from harness import PZ_TESTING, Project, environment
from increments import (
    ACCEPT,
    ONCE,
    add,
    declare,
    declare_reads,
    landed,
    load,
    unfinished,
    watermark,
)
from state_cases import run_with_fault

READ = "{{ source('raw', '%s') }}"


class Shop:
    """Two incremental sources that meet in one sink, and each kind of sink around them."""

    def __init__(self, directory, threads=1, server=None):
        self.server = server
        state = f"state: {{backend: http, url: '{server.url}'}}" if server else ""
        self.project = project = Project(directory)
        project.binary = PZ_TESTING
        project.settings(f"threads: {threads}", extra=state)
        sync = "sync: {mode: incremental, cursor: c}"
        reads = {name: f"path: '{name}/*.csv', {sync}" for name in "ab"}
        declare_reads(project, reads | {"whole": "path: 'a/*.csv'"})
        load(project, "a", f"FROM {READ % 'a'}")
        load(project, "both", f"FROM {{{{ ref('load_a') }}}} UNION ALL FROM {READ % 'b'}")
        load(
            project,
            "parts",
            "SELECT *, id % 2 AS odd FROM {{ ref('load_a') }}",
            f"{ONCE}, partition_by: 'odd'",
        )
        load(project, "loose", "FROM {{ ref('load_a') }}", ACCEPT)
        load(project, "whole", f"FROM {READ % 'whole'}", "strategy: 'replace'")
        self.ids = {"a": [], "b": []}
        self.grow()

    def grow(self, count=2):
        for entity, ids in self.ids.items():
            first = sum(map(len, self.ids.values()))
            add(self.project, *((n, n) for n in range(first, first + count)), entity=entity)
            ids += range(first, first + count)

    @contextmanager
    def branch(self):
        """Undoes on exit whatever happened inside."""
        saved, ids = self.project.dir.with_name("saved"), {k: [*v] for k, v in self.ids.items()}
        shutil.copytree(self.project.dir, saved)
        entries = dict(self.server.entries) if self.server else None
        yield
        if self.server:
            self.server.entries = entries
        shutil.rmtree(self.project.dir)
        saved.rename(self.project.dir)
        self.ids = ids

    def fault(self, plan):
        return run_with_fault(self.project, plan)

    def check(self):
        project, a, b = self.project, self.ids["a"], self.ids["b"]
        assert [landed(project, name) for name in ("a", "parts", "whole")] == [a, a, a]
        assert landed(project, "both") == sorted(a + b)
        assert sorted(set(landed(project, "loose"))) == a
        assert not (self.server.scope("slices") if self.server else unfinished(project))
        patterns = ("out/**/.pz-*", ".pz/tmp/*", ".pz/state/slices/*", ".pz/state/*.tmp")
        assert [path for pattern in patterns for path in project.dir.glob(pattern)] == []


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path / "project")


def sweep(shop, action, recover):
    """Faults each point in turn. New rows arrive before every recovery."""
    points = set()
    for number in itertools.count(1):
        with shop.branch():
            point = shop.fault(f"{action}:{number}")
            if not point:
                return points
            points.add(point)
            shop.grow()
            if recover == "retry":
                assert shop.project.pz("retry", expect=None).codes in ([], ["PZ0502"], ["PZ0504"])
            shop.project.run()
            shop.check()


# The two sweeps after this one follow a kill with `run`.
@pytest.mark.parametrize(("action", "recover"), [("fail", "run"), ("kill", "retry")])
def test_a_fault_at_every_point(shop, action, recover):
    if recover == "run":  # the other faults a project's very first run
        shop.project.run()
        shop.grow()
    assert sweep(shop, action, recover) >= {
        "state-locked",
        "before-read",
        "after-read",
        "before-write",
        "before-rows-kept",
        "before-slice-recorded",
        "before-commit",
        "file-published",
        "after-commit",
        "before-slice-marked",
        "before-watermark-saved",
        "before-slice-dropped",
        "before-rows-dropped",
        "before-results-saved",
    }


def test_a_second_crash_at_every_point_of_the_recovery(shop):
    assert shop.fault("kill:after-commit")
    shop.grow()
    assert "before-watermark-saved" in sweep(shop, "kill", "run")


def test_a_crash_at_every_point_with_state_in_a_service(tmp_path, state_server):
    shop = Shop(tmp_path / "project", server=state_server)
    assert "before-watermark-saved" in sweep(shop, "kill", "run")


def test_another_machine_finishes_an_unfinished_read(tmp_path, state_server):
    shop = Shop(tmp_path / "project", server=state_server)
    assert shop.fault("kill:before-slice-marked")
    shutil.rmtree(shop.project.dir / ".pz")
    shop.grow()
    assert "state backend: http" in shop.project.run().stdout
    shop.check()


def test_sigkill_at_random_moments(tmp_path):
    shop = Shop(tmp_path / "project", threads=4)
    began = time.monotonic()
    shop.project.run()
    usual = time.monotonic() - began
    chance, kills = random.Random(3), 0
    for turn in range(60):
        shop.grow(chance.choice([1, 50, 2000]))
        verb = ["retry"] if turn % 4 == 3 else ["run", "--all"]
        with subprocess.Popen(
            [PZ_TESTING, *verb], cwd=shop.project.dir, env=environment(), stdout=subprocess.DEVNULL
        ) as process:
            time.sleep(chance.uniform(0, usual * 1.5))
            process.kill()
            assert process.wait() in (0, -signal.SIGKILL)
            kills += process.returncode != 0
    shop.project.run()
    shop.check()
    assert kills


def test_a_replay_gives_the_rows_that_were_read_though_the_source_has_changed(shop):
    shop.fault("kill:after-commit")
    for entity in shop.ids:
        shop.project.write(f"data/{entity}/0000.csv", "id,c\n-1,-1\n")
    shop.project.run()
    assert landed(shop.project, "parts") == landed(shop.project, "a") == [0, 1]


@pytest.mark.parametrize("harm", ["delete", "truncate", "scramble"])
def test_kept_rows_that_are_gone_are_read_again(shop, harm):
    shop.fault("kill:after-commit")
    (kept,) = shop.project.dir.glob(".pz/state/slices/*")
    content = kept.read_bytes()
    kept.unlink()
    if harm != "delete":
        kept.write_bytes(
            content[:20000] + (b"\x55" * (len(content) - 20000) if harm == "scramble" else b"")
        )
    shop.grow()
    assert "PZ0735" in shop.project.run().stdout
    shop.check()


def test_a_query_that_is_mended_gets_the_columns_that_it_now_needs(project):
    project.binary = PZ_TESTING
    source = "{{ source('raw', 't', sync: {mode: 'incremental', cursor: 'c'}) }}"
    project.write("data/t.csv", "id,c,extra\n1,1,10\n")
    load(project, "t", f"SELECT id FROM {source}")
    load(project, "u", "FROM {{ ref('load_t') }}")
    project.settings("threads: 1")
    project.run(env={"PZ_FAULT": "kill:after-commit"}, expect=-signal.SIGKILL)
    project.write("data/t.csv", "id,c,extra\n1,1,10\n2,2,20\n")
    load(project, "t", f"SELECT id, extra FROM {source}")
    project.run()
    assert landed(project, "t") == landed(project, "u") == [1, 2]


def test_a_sink_that_keeps_failing_holds_the_slice_and_no_other_repeats_it(shop):
    load(shop.project, "late", "SELECT error('no') AS id FROM {{ ref('load_a') }}")
    for _ in range(3):
        shop.project.run(expect=1)
        shop.grow()
    assert shop.project.nodes()["out.a"]["provenance"] == "carried_forward"
    assert (landed(shop.project, "a"), unfinished(shop.project)) == ([0, 1], ["raw.a", "raw.b"])
    load(shop.project, "late", "FROM {{ ref('load_a') }}")
    shop.project.run()
    shop.check()
    assert landed(shop.project, "late") == shop.ids["a"]


def test_a_sink_that_is_run_alone_does_not_get_its_rows_twice(shop):
    for name in ("a", "parts", "a", "both"):
        shop.project.run("--select", f"+out.{name}")
        shop.grow()
    shop.project.run()
    shop.check()


def test_an_edited_watermark_gives_up_the_unfinished_read(shop):
    shop.project.run()
    shop.grow()
    shop.fault("kill:before-commit")
    shop.project.pz("state", "set", "raw.a", "--value", 4, "--yes")
    shop.project.pz("state", "set", "raw.b", "--value", 3, "--yes")
    assert "PZ0735" in shop.project.run().stdout
    assert landed(shop.project, "a") == [0, 1, 5]


@pytest.mark.parametrize(
    ("edit", "of_a"),
    [
        (("set", "raw.a", "--value", 8), [0, 1, 4, 5, 9]),
        (("clear", "raw.a"), [0, 1, 4, 5] * 2 + [8, 9]),
    ],
)
def test_an_edit_of_one_watermark_waits_for_the_read_that_others_share(shop, edit, of_a):
    project = shop.project
    project.run()
    shop.grow()
    load(project, "late", "SELECT *, error('no') AS e FROM {{ ref('load_both') }} WHERE id = 4")
    project.run(expect=1)
    assert landed(project, "both") == [*range(8)]
    load(project, "late", "FROM {{ ref('load_both') }} WHERE id = 4")
    shop.grow()
    assert "first completes" in project.pz("state", *edit, "--yes").stdout
    assert "applies once" in project.run().stdout
    assert landed(project, "both") == sorted(of_a + shop.ids["b"])
    assert (watermark(project, "raw.a"), unfinished(project)) == ("9", [])


def test_a_second_run_fails_before_any_write_while_the_first_holds_the_entity(shop):
    project = shop.project
    command, env = [PZ_TESTING, "run", "--all"], environment({"PZ_FAULT": "stop:1"})
    with subprocess.Popen(command, cwd=project.dir, env=env, stdout=subprocess.DEVNULL) as first:
        try:
            os.waitpid(first.pid, os.WUNTRACED)
            project.run(expect=1)
            assert project.nodes()["src_raw__a"]["error"]["code"] == "PZ0520"
            assert (landed(project, "a"), landed(project, "whole")) == ([], [0, 1])
        finally:
            first.send_signal(signal.SIGCONT)
        assert first.wait(120) == 0
    shop.check()


def test_runs_that_overlap_write_each_slice_once(tmp_path):
    shop = Shop(tmp_path / "project", threads=4)
    for _ in range(5):
        shop.grow(500)
        runs = [
            subprocess.Popen(
                [PZ_TESTING, "run", "--all"],
                cwd=shop.project.dir,
                env=environment(),
                stdout=subprocess.DEVNULL,
            )
            for _ in range(3)
        ]
        assert {run.wait(120) for run in runs} <= {0, 1}
    shop.project.run()
    shop.check()
    assert landed(shop.project, "loose") == shop.ids["a"]


@pytest.mark.parametrize("file", ["watermarks", "slices"])
@pytest.mark.parametrize("harm", ["empty", "cut", "entry"])
def test_damaged_state_stops_the_run_and_is_left_alone(shop, file, harm):
    project = shop.project
    project.run()
    shop.grow()
    shop.fault("kill:after-commit")
    path = project.dir / f".pz/state/{file}.json"
    sound = path.read_text()
    damaged = {"empty": "", "cut": sound[:60], "entry": sound.replace('"bigint"', '"big"')}[harm]
    path.write_text(damaged)
    before = landed(project, "both")
    outcome = project.run(expect=3)
    assert outcome.codes == ["PZ0730"]
    assert f"{file}.json" in outcome.stderr
    assert (path.read_text(), landed(project, "both")) == (damaged, before)
    path.write_text(sound)
    project.run()
    shop.check()


def run_in_namespace(project, script):
    """Runs `script`, then pz, where mounts are private and root's privileges are only pretended."""
    command = ["unshare", "-rm", "sh", "-ec", script, "sh", PZ_TESTING, "run", "--all"]
    done = subprocess.run(
        command, cwd=project.dir, env=environment(), capture_output=True, text=True, check=False
    )
    assert "Sanitizer" not in done.stderr, done.stderr
    return done.stdout + done.stderr


def can_mount():
    return not subprocess.run(
        ["unshare", "-rm", "mount", "-t", "tmpfs", "none", "/mnt"], check=False
    ).returncode


@pytest.mark.parametrize("folder", ["out", ".pz/state", ".pz/state/slices", ".pz/runs"])
@pytest.mark.parametrize("trouble", ["full", "read-only"])
def test_a_real_disk_that_takes_no_writes(shop, folder, trouble):
    if not can_mount():
        pytest.skip("this machine allows no user namespace to mount a small disk in")
    shop.project.run()
    shop.grow()
    fill = f"cat /dev/zero >{folder}/filler 2>/dev/null || true"
    script = f"""
        cp -a {folder} held; mount -t tmpfs -o size=4m none {folder}; cp -a held/. {folder}
        {fill if trouble == "full" else f"mount -o remount,ro {folder}"}
        "$@" || true
        rm -r held; cp -a {folder} held; rm -f held/filler"""
    text = run_in_namespace(shop.project, script)
    shutil.rmtree(shop.project.dir / folder)
    (shop.project.dir / "held").rename(shop.project.dir / folder)
    assert ("PZ0532" if trouble == "full" else "PZ0531") in text
    assert watermark(shop.project, "raw.a") == "1"
    shop.project.run()
    shop.check()


def test_a_watermark_that_cannot_be_saved_is_a_warning_and_repeats_nothing(shop):
    text = shop.project.run(env={"PZ_FAULT": "full:before-watermark-saved"}).stdout
    assert "PZ0527" in text
    assert "No space left" in text
    shop.grow()
    shop.project.run()
    shop.check()
    assert landed(shop.project, "loose") == shop.ids["a"]


@pytest.mark.parametrize("point", ["file-published", "after-commit"])
@pytest.mark.parametrize("partition", ["id % 2", "'{{ run_id }}' || id % 2"])
@pytest.mark.parametrize("where", ["true", "id NOT IN (FROM %s)"])
def test_a_partitioned_replay_whose_query_now_gives_other_rows(project, point, partition, where):
    project.binary = PZ_TESTING
    declare(project)
    project.write("out/t/p=none/empty.csv", "id,c\n")
    target = "{{ source('out', 'seen', path: 't/*/*.csv', columns: {id: 'bigint'}) }}"
    sql = f"SELECT *, {partition} AS p FROM {READ % 't'} WHERE {where.replace('%s', target)}"
    load(project, sql=sql, how=f"{ONCE}, partition_by: 'p', format: 'csv'")
    add(project, (1, 1), (2, 2), (3, 3), (4, 4))
    project.run(env={"PZ_FAULT": f"kill:{point}"}, expect=-signal.SIGKILL)
    project.run()
    assert sorted(project.rows("out/t/*/t-*.csv", "id")) == [(1,), (2,), (3,), (4,)]


def test_partitions_keep_their_rows_when_the_source_has_lost_them(shop):
    shop.grow()
    shop.fault("kill:before-slice-marked")
    shutil.rmtree(shop.project.dir / ".pz/state/slices")
    shop.project.write("data/a/0000.csv", "id,c\n")
    assert "sinks that had committed it keep the earlier rows" in shop.project.run().stdout
    assert landed(shop.project, "parts") == landed(shop.project, "a") == shop.ids["a"]


def sql_window(project, size):
    mark = "coalesce({{ watermark('raw', 't') }}, 0)"
    source = "{{ source('raw', 't', path: 't/*.csv') }}"
    load(project, sql=f"FROM {source} WHERE c > {mark} AND c <= least({mark} + {size}, 4)")


@pytest.mark.parametrize("rows_are_kept", [True, False])
def test_a_replay_is_refused_while_the_query_would_cut_it_short(project, rows_are_kept):
    project.binary = PZ_TESTING
    add(project, (1, 1), (2, 2), (3, 3), (4, 4))
    sql_window(project, 3)
    project.run(env={"PZ_FAULT": "kill:before-commit"}, expect=-signal.SIGKILL)
    if not rows_are_kept:
        shutil.rmtree(project.dir / ".pz/state/slices")
    sql_window(project, 1)
    assert "goes up to 3, but the query now stops at 1" in project.run(expect=1).text
    sql_window(project, 3)
    project.run()
    assert landed(project) == [1, 2, 3, 4]


def test_a_retry_with_a_smaller_window_reads_again(project):
    project.binary = PZ_TESTING
    add(project, (1, 1), (2, 2), (3, 3), (4, 4))
    sql_window(project, 3)
    project.run(env={"PZ_FAULT": "fail:before-write"}, expect=1)
    sql_window(project, 1)
    assert "raw.t is read again" in project.pz("retry").stdout
    assert (landed(project), watermark(project)) == ([1], "1")


def test_a_retry_writes_what_failed_in_a_run_that_also_finished_a_groups_advance(shop):
    shop.fault("kill:before-watermark-saved")
    shop.grow()
    shop.fault("fail:before-write")
    shop.project.pz("retry")
    shop.check()


def test_a_freshness_gate_judges_a_replay_by_when_it_was_read(project):
    project.binary = PZ_TESTING
    declare(project, "id: bigint, c: timestamp")
    load(project)
    add(project, (1, "2020-01-01 12:00:00"))
    project.run(env={"PZ_FAULT": "kill:before-commit"}, expect=-signal.SIGKILL)
    gate = "checks: [{freshness: {column: c, max_age: 1d, gate: true}}]"
    project.write("pipelines/configs/load_t.yml", f"pipeline: load_t\n{gate}")
    project.run(expect=1)
    state = project.json(".pz/state/slices.json")
    read = state["slices"]["raw.t"]
    assert read["readAtUs"] > 1_600_000_000_000_000
    read["readAtUs"] = 1_577_923_200_000_000  # 2020-01-02
    project.write(".pz/state/slices.json", json.dumps(state))
    add(project, (2, "9000-01-01 00:00:00"))
    project.run()
    assert landed(project) == [1, 2]


def test_a_sink_cannot_change_its_sources_under_an_unfinished_read(shop):
    shop.fault("kill:before-slice-marked")
    pipeline = shop.project.dir / "pipelines/load_both.sql"
    as_it_was = pipeline.read_text()
    load(shop.project, "both", "FROM {{ ref('load_a') }}")
    assert "PZ0731" in shop.project.run(expect=1).stdout
    pipeline.write_text(as_it_was)
    shop.project.run()
    shop.check()
