"""dartcrane against what a user could run instead, from a file of jobs to its outcomes on disk."""

from collections import defaultdict
from functools import partial

from benchmarks import chart, report
from benchmarks.files import job_file
from benchmarks.processes import PROCESSES, running_service
from benchmarks.queues import running_queue, score_through
from benchmarks.workloads import SIZES, Workload
from tests.stack import DURABLE

IN_PLACE, UPLOADED = "in place", "uploaded"
SYNCED = [f"{IN_PLACE}, synced", f"{UPLOADED}, synced"]
OURS = [IN_PLACE, UPLOADED, *SYNCED]
# Lists of parsed jobs are how Celery is usually given bulk work. Raw text is the fastest way to use a queue.
QUEUES = {"Celery": "lists", "Huey": "text"}
QUEUED_SHARE = 10


def run(options):
    rates, runs = defaultdict(dict), {}
    with running_service() as service, running_service(*DURABLE) as synced:
        for warm_up in _contenders(service, synced, Workload("crane", 1_000, seed=0), "parquet").values():
            warm_up()
        for title, (workload, extension) in files(options).items():
            runs[title] = options.in_turns(_contenders(service, synced, workload, extension), once=SYNCED)
            for contender, typical in runs[title].items():
                rates[contender][title] = workload.count / typical.seconds
    for queue, packing in QUEUES.items():
        rates[f"{queue}, chunked"] = _queued_rates(queue, packing, options)

    report.heading("Files")
    rows = [[contender, *(_cell(row, title) for title in runs)] for contender, row in rates.items()]
    report.table(["Jobs a second", *runs], rows)
    if options.chart:
        title = f"Jobs a second, file to file, on {PROCESSES} cores; dartcrane is in blue"
        options.chart.write_text(chart.draw(rates, OURS, title))


def files(options):
    """Each file's title, with its workload and its extension."""
    json_lines = {name: (options.workload(name), "jsonl") for name in SIZES}
    parquet = {f"{name}, Parquet": (options.workload(name), "parquet") for name in SIZES}
    return json_lines | parquet


def _contenders(service, synced, workload, extension):
    source = job_file(workload, extension)

    def in_place(service):
        return service.score_in_place(workload, extension)

    def uploaded(service):
        return service.score(workload, source=source, output_format=extension)

    ways = [partial(way, which) for which in (service, synced) for way in (in_place, uploaded)]
    contenders = dict(zip(OURS, ways, strict=True))
    game = workload.sample()[0]["kind"]
    contenders["Polars"] = partial(service.run_program, "polars_script", workload, game, extension=extension)
    if extension == "jsonl":
        contenders["multiprocessing"] = partial(service.run_program, "pool_script", workload, PROCESSES)
    return contenders


def _queued_rates(queue, packing, options):
    workloads = [options.workload(name, count // QUEUED_SHARE) for name, count in SIZES.items()]
    with running_queue(queue) as service:
        return {
            workload.name: workload.count / score_through(service, queue, packing, workload)
            for workload in workloads
        }


def _cell(rates, title):
    return report.short(rates[title]) if title in rates else ""
