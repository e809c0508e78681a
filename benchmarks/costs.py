"""What a file costs each part of the service, and so how far one producer and one Redis reach."""

from typing import NamedTuple

from benchmarks import report
from benchmarks.processes import cpu_seconds, family

TRILLION, FLEET_CORES = 10**12, 1_000


class Cost(NamedTuple):
    jobs: int
    file_bytes: int
    seconds: float
    producer_cpu: float
    worker_cpu: float
    redis_cpu: float
    redis_bytes: int


def measure(service, workload, source, score):
    """The cost of `score()`, which runs the producer."""
    before = _counters(service)
    producer = score()
    used = [now - earlier for now, earlier in zip(_counters(service), before, strict=True)]
    return Cost(workload.count, source.stat().st_size, producer.seconds, producer.cpu_seconds, *used)


def print_sizing(costs):
    """`costs` holds each way's cost for each workload."""
    report.heading("Sizing")
    report.table(
        ["", "worker µs/job", "cores a Redis feeds", "bytes through Redis", "producer's CPU"],
        [[f"{name}, {way}", *_cells(costs[way][name])] for name in ("dart", "crane") for way in costs],
    )
    dart = costs["in place"]["dart"]
    seconds = dart.worker_cpu / dart.jobs * TRILLION / FLEET_CORES
    size = dart.file_bytes / dart.jobs * TRILLION
    report.paragraph(
        f"On paper, a trillion darts in place are {size / 1e12:.0f} TB, and take {FLEET_CORES:,} cores "
        f"{seconds / 60:.0f} minutes, if the storage gives {size / seconds / 1e9:.0f} GB a second."
    )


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
