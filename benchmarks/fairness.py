"""What small jobs, other batches, new workers and `cancel` meet while a huge batch runs."""

import time
from contextlib import contextmanager
from dataclasses import replace
from statistics import median

from benchmarks import report
from benchmarks.checks import check_blocks
from benchmarks.files import job_file
from benchmarks.latency import round_trips
from benchmarks.processes import PROCESSES, cpu_seconds, running_service
from benchmarks.spellings import bare
from benchmarks.workloads import Workload
from dartcrane import Client
from tests.stack import eventually

HUGE, LARGE, SMALL = 40_000_000, 10_000_000, 1_000
TRIES = 40
BUSY_CPU_SECONDS = 0.05
IDLE_WINDOW_SECONDS, IDLE_SHARE = 0.1, 0.1
TOO_SHORT = "the batch ended first"


def run(options):
    # Without ids a chunk holds the most jobs, and so keeps others waiting longest.
    huge, large = (replace(options.workload("dart", count), edit=bare) for count in (HUGE, LARGE))
    single, small = _waits(huge)
    after_launch, after_connecting = _added_worker(huge)
    report.table(
        f"While a batch of {huge.count:,} dart jobs runs on {PROCESSES} processes.",
        ["", "measured"],
        [
            ["a single job's round trip", single],
            [f"a batch of {SMALL:,}, from submitting to its last outcome", small],
            ["the second process, added as a new worker, is busy: after its launch", after_launch],
            ["the same, after it has connected", after_connecting],
            ["the worker is idle after `cancel`", _cancel(huge)],
            [f"shares of two batches of {large.count:,}, when half the work is done", _shares(large)],
        ],
    )


@contextmanager
def _under_way(*workloads, processes=PROCESSES):
    """Batches that a worker has just begun. Afterwards, the outcomes that they have by then are checked."""
    with running_service(processes=0) as service, Client(service.url) as client:
        batches = [client.submit(job_file(workload)) for workload in workloads]
        service.worker = service.start_worker(processes)
        eventually(lambda: any(batch.status().scored for batch in batches))
        yield service, client, *batches
        for batch in batches:
            batch.cancel()
        for batch, workload in zip(batches, workloads, strict=True):
            status = batch.status()
            check_blocks(
                replace(workload, count=status.scored + status.rejected), batch.json_lines(wait=False)
            )


def _waits(huge):
    single, small = [], []
    with _under_way(huge) as (_, client, batch):
        for attempt in range(TRIES):
            [[one]] = round_trips(Workload("dart", 1, attempt), lambda job: client.score(job).result)
            many = _time_batch(client, Workload("dart", SMALL, attempt))
            if batch.status().ended:
                break
            single.append(one)
            small.append(many)
    return _spread(single), _spread(small)


def _time_batch(client, workload):
    jobs = list(workload.jobs())
    start = time.perf_counter()
    blocks = list(client.submit(jobs).json_lines())
    seconds = time.perf_counter() - start
    check_blocks(workload, blocks)
    return seconds


def _spread(seconds):
    if not seconds:
        return TOO_SHORT
    typical, slowest = report.duration(median(seconds)), report.duration(max(seconds))
    return f"median {typical}, slowest {slowest}, of {len(seconds)} tries"


def _added_worker(huge):
    with _under_way(huge, processes=1) as (service, _, batch):
        launched = time.perf_counter()
        worker = service.start_worker(1)
        connected = time.perf_counter()
        pool = worker.children()
        before = cpu_seconds(*pool)
        eventually(lambda: cpu_seconds(*pool) - before > BUSY_CPU_SECONDS or batch.status().ended, 600)
        busy = time.perf_counter()
        if batch.status().ended:
            return TOO_SHORT, TOO_SHORT
    return report.duration(busy - launched), report.duration(busy - connected)


def _cancel(huge):
    with _under_way(huge) as (service, _, batch):
        pool = service.worker.children()
        start = time.perf_counter()
        batch.cancel()
        while True:
            idle_from, before = time.perf_counter(), cpu_seconds(*pool)
            time.sleep(IDLE_WINDOW_SECONDS)
            if cpu_seconds(*pool) - before < IDLE_SHARE * IDLE_WINDOW_SECONDS:
                break
        if batch.status().state != "cancelled":
            return TOO_SHORT
    return f"within {report.duration(idle_from - start)}"


def _shares(large):
    with _under_way(large, large) as (_, _, *batches):
        eventually(lambda: sum(batch.status().scored for batch in batches) >= large.count, 600)
        scored = [batch.status().scored for batch in batches]
    if min(scored) == large.count:
        return TOO_SHORT
    return " and ".join(f"{count / sum(scored):.1%}" for count in scored)
