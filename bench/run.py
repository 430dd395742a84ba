"""Measures pz beside its peer and compares each ratio with its target. Fails if one is missed."""

import argparse
import os
import platform
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import server
from api_pages import ApiWorkloads
from delta_lake import DeltaWorkloads
from expressions import ExpressionWorkloads
from external import ExternalWorkloads
from measure import interleave
from object_store import ObjectStoreWorkloads
from postgres import PostgresWorkloads
from races import FULL_ROWS, RACES
from spark import SparkWorkloads
from task_runs import TaskWorkloads
from tools import ToolWorkloads
from workloads import Workloads

BUILD = Path(__file__).resolve().parent.parent / "build"

# These ask a running server, and so measure and print for themselves.
SERVER_TRIALS = {"server_lists": server.lists, "server_crowd": server.crowd}


def judge(what, ratio, target):
    """Prints a ratio beside its target. False if it misses."""
    met = target is None or ratio <= target
    verdict = f"target <= {target:.3g}x  {'ok' if met else 'MISSED'}" if target else "no target"
    print(f"  {what:<26}{ratio:8.3f}x   {verdict}", flush=True)
    return met


def hold(race, workloads, rounds):
    """Runs a race and prints it. True if every target is met."""
    print(f"\n{race.title} (medians of {rounds})", flush=True)
    jobs = [job for job in (race.ours, race.peer, race.also) if job]
    ours, peer, *_ = costs = interleave(jobs, rounds)
    for job, rows in zip(jobs, race.input_rows, strict=False):
        workloads.check_rows(job, rows)
    for job, cost in zip(jobs, costs, strict=True):
        if race.new_rows is not None:
            workloads.check_count(job, race.new_rows)
        if race.check:
            race.check(job)
        print(f"  {job.label:<26}{cost.seconds:8.3f} s{cost.mebibytes:8.0f} MiB")
    in_time = judge("time", ours.seconds / peer.seconds, race.time)
    in_memory = judge("memory", ours.mebibytes / peer.mebibytes, race.memory)
    return in_time and in_memory


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    names = [*RACES, *SERVER_TRIALS, "one_machine"]
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the 5M rows")
    parser.add_argument("--rounds", type=int, help="measured runs of each side")
    parser.add_argument("--pz", type=Path, default=BUILD / "pz", help="the binary to measure")
    return parser.parse_args()


def make_workloads(files, servers):
    """A server starts on first use, and ends with the ExitStack `servers`."""
    postgres = servers.enter_context(PostgresWorkloads(files.pz, files.work))
    return {
        "files": files,
        "postgres": postgres,
        "delta": DeltaWorkloads(files),
        "store": ObjectStoreWorkloads(files, servers),
        "expressions": ExpressionWorkloads(files),
        "tasks": TaskWorkloads(files),
        "api": servers.enter_context(ApiWorkloads(files.pz, files.work)),
        "external": ExternalWorkloads(files),
        "spark": SparkWorkloads(files, servers),
        "tools": ToolWorkloads(files, postgres),
    }


def main():
    args = parse_arguments()
    rows = max(10, round(FULL_ROWS * args.scale))
    missed = []
    # Under build/, since /tmp may be in memory, where a commit's fsync would cost nothing.
    with tempfile.TemporaryDirectory(prefix="bench-", dir=BUILD) as work, ExitStack() as servers:
        files = Workloads(args.pz.resolve(), Path(work))
        workloads = make_workloads(files, servers)
        version = files.query("SELECT version()")
        print(f"{platform.machine()}, {len(os.sched_getaffinity(0))} cores, DuckDB {version}")
        if args.scale != 1:
            print(f"A trial with {rows:,} rows; the targets are set for {FULL_ROWS:,}.")
        for name in args.only:
            if name == "one_machine":
                met = workloads["spark"].compare_engines(20 * rows)
            elif name in SERVER_TRIALS:
                met = SERVER_TRIALS[name](files.pz, files.work, args.scale, judge)
            else:
                kind, make_race = RACES[name]
                race = make_race(workloads[kind], rows)
                met = hold(race, workloads[kind], args.rounds or race.rounds)
            if not met:
                missed.append(name)
    print(f"\nMissed: {', '.join(missed)}" if missed else "\nEvery target is met.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
