"""dartcrane against what a user could run instead, from a file of jobs to a file of outcomes."""

from collections import defaultdict
from dataclasses import replace
from itertools import product
from statistics import median

from benchmarks import chart, report
from benchmarks.processes import PROCESSES, running_service
from benchmarks.queues import running_queue, score_through
from benchmarks.workloads import SIZES

OURS, SCRIPT = "dartcrane", "multiprocessing script"
PACKINGS = {"text": "chunks of raw text", "lists": "chunks of parsed jobs", "jobs": "one task a job"}
QUEUES = {"Celery": ["text", "lists", "jobs"], "Dramatiq": ["text", "jobs"], "Huey": ["text", "jobs"]}
CHUNKED_SHARE = 10
SINGLE_JOBS = 1_500


def run(options):
    workloads = [options.workload(name) for name in SIZES]
    rates = defaultdict(dict)
    for contender, workload, seconds in (
        *_on_whole_files(workloads, options),
        *_on_prefixes(workloads, options),
    ):
        rates[contender][workload.name] = workload.count / median(seconds)

    report.table(
        f"Jobs a second, with {PROCESSES} processes each. The script validates nothing. The rival queues "
        f"score the first 1/{CHUNKED_SHARE} of a file in chunks, or its first "
        f"{options.scaled(SINGLE_JOBS):,} jobs singly (once); that time is scaled to the whole file, and "
        "their start-up is added once.",
        ["", *(f"{workload.name} ({workload.count:,})" for workload in workloads)],
        [[contender, *(f"{rate:,.0f}" for rate in row.values())] for contender, row in rates.items()],
    )
    report.table(
        "dartcrane's rate over each rival's. Under 1x, the rival wins.",
        ["", *SIZES],
        [
            [contender, *(report.times(rates[OURS][name] / rate) for name, rate in row.items())]
            for contender, row in rates.items()
            if contender != OURS
        ],
    )
    if options.chart:
        options.chart.write_text(
            chart.draw(rates, OURS, f"Jobs a second, file to file, {PROCESSES} processes")
        )


def _on_whole_files(workloads, options):
    with running_service() as service:
        for workload in workloads:
            pairs = [(service.score(workload), service.run_script(workload)) for _ in range(options.rounds)]
            yield OURS, workload, [ours.seconds for ours, _ in pairs]
            yield SCRIPT, workload, [script.seconds for _, script in pairs]


def _on_prefixes(workloads, options):
    for queue, packings in QUEUES.items():
        with running_queue(queue) as service:
            for packing, workload in product(packings, workloads):
                if packing == "jobs":
                    count, rounds = options.scaled(SINGLE_JOBS), 1
                else:
                    count, rounds = max(1, workload.count // CHUNKED_SHARE), options.rounds
                runs = [
                    score_through(service, queue, packing, replace(workload, count=count))
                    for _ in range(rounds)
                ]
                seconds = [start_up + working * workload.count / count for start_up, working in runs]
                yield f"{queue}, {PACKINGS[packing]}", workload, seconds
