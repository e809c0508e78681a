"""How long one job takes, and how long the commands take to start."""

import time
from contextlib import closing
from statistics import median, quantiles

from celery import Celery

from benchmarks import report
from benchmarks.checks import check_results
from benchmarks.processes import running_service
from benchmarks.queues import running_queue
from benchmarks.workloads import Workload
from dartcrane import Client
from tests.stack import DARTCRANE

ROUND_TRIPS = 1_000
STOCK = "a stock Celery task"


def run(options):
    with running_service() as service:
        _round_trips(service, options.workload("dart", ROUND_TRIPS))
        _commands(service, Workload("mixed", 10, options.seed), 2 * options.rounds - 1)


def round_trips(workload, *ways):
    """Each way's seconds for each job. The ways take turns, and each gives a job's result."""
    seconds, results = [[] for _ in ways], [[] for _ in ways]
    for job in workload.jobs():
        for place, way in enumerate(ways):
            start = time.perf_counter()
            results[place].append(way(job))
            seconds[place].append(time.perf_counter() - start)
    for column in results:
        check_results(workload, column)
    return seconds


def _round_trips(service, workload):
    with (
        running_queue("Celery") as rival,
        Client(service.url) as client,
        closing(Celery(broker=rival.url, backend=rival.url)) as theirs,
        closing(Celery(broker=service.url, backend=service.url)) as ours,
    ):
        ways = {
            STOCK: lambda job: theirs.send_task("score", [job]).get(60)["result"],
            "`Client.score`": lambda job: client.score(job).result,
            "`dartcrane.score` from plain Celery": lambda job: ours.send_task("dartcrane.score", [job]).get(
                60
            )["result"],
        }
        round_trips(Workload("dart", 20, seed=0), *ways.values())
        seconds = dict(zip(ways, round_trips(workload, *ways.values()), strict=True))
    report.table(
        f"One dart job's round trip, {workload.count:,} times, on idle workers.",
        ["", "median", "99th percentile", "median over stock"],
        [
            [
                way,
                report.duration(median(runs)),
                report.duration(quantiles(runs, n=100, method="inclusive")[-1]),
                report.times(median(runs) / median(seconds[STOCK])),
            ]
            for way, runs in seconds.items()
        ],
    )


def _commands(service, small, rounds):
    commands = {
        "`score` of 10 jobs, with nothing running": lambda: service.score(small, redis_url=""),
        "`score` of 10 jobs, on a running worker": lambda: service.score(small),
        "`--help`": lambda: service.measure(DARTCRANE, "--help"),
        "`health`": lambda: service.measure(DARTCRANE, "health"),
    }
    rows = []
    for name, command in commands.items():
        command()
        seconds = [command().seconds for _ in range(rounds)]
        rows.append([name, report.duration(median(seconds)), report.duration(max(seconds))])
    report.table(f"Whole commands, {rounds} times after a first run.", ["", "median", "slowest"], rows)
