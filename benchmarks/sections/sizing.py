"""What a file costs each part of the service, and so how far one producer and one Redis reach."""

from typing import NamedTuple

from benchmarks import report
from benchmarks.files import job_file
from benchmarks.processes import cpu_seconds, family, running_service
from benchmarks.workloads import SIZES

TRILLION = 10**12
TIMES_THE_USUAL_SIZE = 5  # so that chunks are as large as in a long run


class Cost(NamedTuple):
    jobs: int
    file_bytes: int
    producer_cpu: float
    worker_cpu: float
    redis_cpu: float
    redis_bytes: int


def run(options):
    costs = {}
    with running_service() as service:
        for name in ("dart", "crane"):
            workload = options.workload(name, SIZES[name] * TIMES_THE_USUAL_SIZE)
            costs[f"{name}, in place"] = _measure(service, workload, service.score_in_place)
            costs[f"{name}, uploaded"] = _measure(service, workload, service.score)

    report.heading("Sizing")
    report.table(
        ["", "worker µs/job", "cores a Redis feeds", "bytes through Redis", "producer's CPU"],
        [[title, *_cells(cost)] for title, cost in costs.items()],
    )
    dart = costs["dart, in place"]
    cores = dart.worker_cpu / dart.redis_cpu
    seconds = dart.worker_cpu / dart.jobs * TRILLION / cores
    size = dart.file_bytes / dart.jobs * TRILLION
    report.paragraph(
        f"On paper, a trillion darts in place are {size / 1e12:.0f} TB. The {cores:,.0f} cores that one "
        f"Redis feeds take {seconds / 60:.0f} minutes, if the storage gives {size / seconds / 1e9:.0f} GB a "
        "second."
    )


def _measure(service, workload, score):
    """The cost of `score(workload)`, which runs the producer."""
    file_bytes = job_file(workload).stat().st_size
    before = _counters(service)
    producer = score(workload)
    used = [now - earlier for now, earlier in zip(_counters(service), before, strict=True)]
    return Cost(workload.count, file_bytes, producer.cpu_seconds, *used)


def _counters(service):
    traffic = service.redis.info("stats")
    return (
        cpu_seconds(*family(service.worker)),
        cpu_seconds(service.server.popen.pid),
        traffic["total_net_input_bytes"] + traffic["total_net_output_bytes"],
    )


def _cells(cost):
    return (
        report.short(cost.worker_cpu / cost.jobs * 1e6),
        f"{cost.worker_cpu / cost.redis_cpu:,.0f}",
        f"{report.short(100 * cost.redis_bytes / cost.file_bytes)}%",
        f"{cost.producer_cpu:.2f} s",
    )
