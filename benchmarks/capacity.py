"""What a job costs each part of the service, and so how far one producer and one Redis reach."""

from dataclasses import replace
from statistics import median
from typing import NamedTuple

from benchmarks import report
from benchmarks.checks import check_blocks
from benchmarks.files import job_file
from benchmarks.latency import ROUND_TRIPS, round_trips
from benchmarks.processes import PROCESSES, cpu_seconds, running_service
from benchmarks.workloads import SIZES
from dartcrane import Client
from tests.stack import DARTCRANE

SYNCED = ("--appendonly", "yes", "--appendfsync", "always")


class Cost(NamedTuple):
    """Seconds a job: on the clock, and then of each part's CPU."""

    clock: float
    producer: float
    redis: float
    parent: float
    pool: float

    @property
    def worker(self):
        return self.parent + self.pool


def run(options):
    workloads = [options.workload(name) for name in SIZES]
    singles = options.workload("dart", ROUND_TRIPS)
    with running_service(processes=1) as one, running_service() as usual, running_service(*SYNCED) as syncing:
        by_workload = [_costs([one, usual, syncing], workload, options.rounds) for workload in workloads]
        script = [usual.run_script(workload).seconds / workload.count for workload in workloads]
        trip, synced_trip = _round_trips(usual, syncing, singles)
    alone, costs, synced = zip(*by_workload, strict=True)

    _table("Jobs a second through `dartcrane score`.", map(_rates, alone, costs, synced))
    print(
        f"`appendfsync always`, on the disk of the temporary folder, takes one job's round trip from "
        f"{report.duration(trip)} to {report.duration(synced_trip)}.\n"
    )
    _table("Microseconds of CPU a job, without the producer's start-up.", map(_microseconds, costs))
    _table("How far one producer and one Redis reach, on a core each.", map(_reach, costs, script))
    _table("Bytes a job.", [_bytes(replace(workload, count=workload.count // 5)) for workload in workloads])


def _table(caption, columns):
    columns = list(columns)
    report.table(caption, ["", *SIZES], [[row, *(column[row] for column in columns)] for row in columns[0]])


def _costs(services, workload, rounds):
    """Each service's median costs. The services take turns."""
    start_up = median(service.score(replace(workload, count=1)).cpu_seconds for service in services)
    turns = [[_cost(service, workload, start_up) for service in services] for _ in range(rounds)]
    return [Cost(*map(median, zip(*runs, strict=True))) for runs in zip(*turns, strict=True)]


def _cost(service, workload, start_up):
    source = job_file(workload)
    parts = [[service.server.popen.pid], [service.worker.popen.pid], service.worker.children()]
    with service.outcomes_of(workload) as out:
        before = [cpu_seconds(*pids) for pids in parts]
        run = service.measure(DARTCRANE, "score", source, "-o", out)
        used = [cpu_seconds(*pids) - earlier for pids, earlier in zip(parts, before, strict=True)]
    return Cost(*(seconds / workload.count for seconds in (run.seconds, run.cpu_seconds - start_up, *used)))


def _round_trips(usual, syncing, workload):
    with Client(usual.url) as first, Client(syncing.url) as second:
        ways = lambda job: first.score(job).result, lambda job: second.score(job).result
        return map(median, round_trips(workload, *ways))


def _rates(alone, cost, synced):
    return {
        "1 worker process": f"{1 / alone.clock:,.0f}",
        f"{PROCESSES} worker processes": f"{1 / cost.clock:,.0f}",
        f"{PROCESSES} over 1": report.times(alone.clock / cost.clock),
        f"{PROCESSES}, with `appendfsync always`": f"{1 / synced.clock:,.0f}",
        "with it over without": report.times(cost.clock / synced.clock),
    }


def _microseconds(cost):
    parts = {
        "producer": cost.producer,
        "Redis": cost.redis,
        "worker's parent": cost.parent,
        "worker's pool": cost.pool,
    }
    return {part: f"{seconds * 1e6:.3f}" for part, seconds in parts.items()}


def _reach(cost, script):
    rows = {}
    for part, seconds in (("producer", cost.producer), ("Redis", cost.redis)):
        figures = {
            "jobs a CPU second": f"{1 / seconds:,.0f}",
            "that over the script's jobs a second": report.times(script / seconds),
            "worker cores that it can feed": f"{cost.worker / seconds:.1f}",
        }
        # On a tiny workload, the start-up that was taken off can be all that there was.
        rows |= {
            f"{part}: {name}": figure if seconds > 0 else "too few jobs" for name, figure in figures.items()
        }
    return rows


def _bytes(workload):
    """Submitting, scoring and reading happen in turn here, so that Redis's counters tell them apart."""
    with running_service(processes=0) as service, Client(service.url) as client:
        empty = service.redis.info()
        batch = client.submit(job_file(workload))
        waiting, held_waiting = service.redis.info(), _held(service)
        service.start_worker(PROCESSES)
        batch.wait(600)
        done, held_done = service.redis.info(), _held(service)
        check_blocks(workload, batch.json_lines())
        read = service.redis.info()
    received, sent = "total_net_input_bytes", "total_net_output_bytes"
    totals = {
        "in the file": job_file(workload).stat().st_size,
        "producer to Redis": waiting[received] - empty[received],
        "Redis to worker": done[sent] - waiting[sent],
        "worker to Redis": done[received] - waiting[received],
        "Redis to producer": read[sent] - done[sent],
        "held in Redis while waiting": held_waiting,
        "held in Redis when done": held_done,
    }
    return {name: f"{total / workload.count:,.1f}" for name, total in totals.items()}


def _held(service):
    return sum(service.redis.memory_usage(key, samples=0) or 0 for key in service.redis.scan_iter())
