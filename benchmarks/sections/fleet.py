"""Whether adding workers adds speed, on a model of a fleet in which everything is 16 times slower."""

import os
import signal
import time
from contextlib import contextmanager

from benchmarks import report
from benchmarks.files import job_file
from benchmarks.idle import IDLE_WORKERS, idle_share
from benchmarks.processes import LONGEST_SECONDS, core_set_aside, family, pin, running_service
from tests.stack import free_port

FLEET_SIZES = (1, 2, 4, 8, 16)
SLOWDOWN = max(FLEET_SIZES)
LINK_BITS_A_SECOND = 10 * 10**9
JOBS_A_WORKER = 16_000


def run(options):
    in_place, uploaded = [], []
    with running_service(processes=0) as service:
        port = free_port()
        link = service.start_program("slow_link", port, service.port, LINK_BITS_A_SECOND // 8 // SLOWDOWN)
        url = f"redis://127.0.0.1:{port}/0"
        workers = []
        for size in FLEET_SIZES:
            workers += service.add_workers(size - len(workers), processes=1, redis_url=url)
            workload = options.workload("crane", JOBS_A_WORKER * size)
            _in_place(service, url, workload)  # warms the new workers, at their full speed
            with _slowed(service, link, workers):
                in_place.append(_in_place(service, url, workload))
                uploaded.append(_uploaded(service, url, workload))

    report.heading("A fleet")
    report.table(
        ["Workers", *FLEET_SIZES], [["in place", *_cells(in_place)], ["uploaded", *_cells(uploaded)]]
    )
    each = [rate / size for rate, size in zip(in_place, FLEET_SIZES, strict=True)]
    report.paragraph(
        f"In place reaches {each[-1] / max(each):.0%} of linear, taken from the best rate a worker. "
        f"{IDLE_WORKERS:,} simulated idle workers cost Redis {idle_share():.1%} of a core."
    )


@contextmanager
def _slowed(service, link, workers):
    """The workers take turns on one core, and all else keeps off it."""
    with core_set_aside() as core:
        pin([pid for worker in workers for pid in family(worker)], core)
        slicer = service.start_program("time_slicer", SLOWDOWN, *(worker.popen.pid for worker in workers))
        pin([service.server.popen.pid, link.popen.pid], os.sched_getaffinity(0))
        yield
        slicer.kill()
    for worker in workers:
        worker.signal_group(signal.SIGCONT)


def _in_place(service, url, workload):
    """Jobs a second."""
    source = job_file(workload)
    with (
        service.client(redis_url=url, storage=service.roots) as client,
        service.outcomes_of(workload, f"parts-{len(service.processes)}") as out,
    ):
        start = time.perf_counter()
        client.submit(source, to=out).wait(LONGEST_SECONDS)
        return workload.count / (time.perf_counter() - start)


def _uploaded(service, url, workload):
    source = job_file(workload)
    with service.client(redis_url=url) as client, service.outcomes_of(workload, "outcomes.jsonl") as out:
        start = time.perf_counter()
        with client.stream(source) as batch, out.open("wb") as file:
            file.writelines(batch.json_lines(timeout=LONGEST_SECONDS))
        return workload.count / (time.perf_counter() - start)


def _cells(rates):
    return map(report.short, rates)
