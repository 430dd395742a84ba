"""Wall time and peak memory of whole processes.

A child's peak RSS starts at its parent's, so the benchmark keeps this process small: data is made
and compared by DuckDB's shell, never by a library loaded here.
"""

import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Job:
    """A command that runs in `folder` and may write `out` and `.pz` there. Each run starts with
    a copy of `state` as `.pz/state`, after a call of `reset`. One that `times_itself` prints
    the seconds that count as its last line."""

    label: str
    folder: Path
    command: list
    state: Path | None = None
    reset: Callable | None = None
    times_itself: bool = False
    counts_cpu: bool = False  # user and system time, in place of the wall's


@dataclass(frozen=True)
class Cost:
    seconds: float
    mebibytes: float


def start_server(servers, command, **options):
    """The process is killed when the ExitStack `servers` closes."""
    process = servers.enter_context(subprocess.Popen(command, **options))
    servers.callback(process.kill)
    return process


def run_once(job):
    for leftover in ("out", ".pz"):
        shutil.rmtree(job.folder / leftover, ignore_errors=True)
    (job.folder / "out").mkdir()
    if job.state:
        shutil.copytree(job.state, job.folder / ".pz/state")
    if job.reset:
        job.reset()
    log = job.folder / "log"
    with log.open("wb") as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            job.command, cwd=job.folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"{job.label} ended with status {process.returncode}:\n{log.read_text()}")
    if job.counts_cpu:
        seconds = usage.ru_utime + usage.ru_stime
    if job.times_itself:
        seconds = float(log.read_text().splitlines()[-1])
    return Cost(seconds, usage.ru_maxrss / 1024)


def median(costs):
    return Cost(
        statistics.median(cost.seconds for cost in costs),
        statistics.median(cost.mebibytes for cost in costs),
    )


def interleave(jobs, rounds):
    """Each job's median cost. The jobs take turns, in an order that flips every round, so that
    drift in the machine's speed falls on all alike. A first, unmeasured round warms the caches."""
    os.sync()  # or writing out the freshly made input would compete with the jobs
    for job in jobs:
        run_once(job)
    costs = [[] for _ in jobs]
    turns = list(zip(jobs, costs, strict=True))
    for _ in range(rounds):
        turns.reverse()
        for job, its_costs in turns:
            its_costs.append(run_once(job))
    return [median(its_costs) for its_costs in costs]
