"""One job at a time: from many callers at once, on an idle service, and behind batches."""

import time
from contextlib import closing
from statistics import median

from celery import Celery

from benchmarks import report
from benchmarks.checks import check_results
from benchmarks.files import job_file, long_gzip_file
from benchmarks.processes import HERE, PROCESSES, cpu_seconds, running_service
from benchmarks.queues import running_queue, score_through
from benchmarks.workloads import Workload
from tests.gateway.harness import Gateway
from tests.stack import eventually

QUEUED_JOBS, GATHERED_JOBS, ROUND_TRIPS = 3_000, 40_000, 1_000
ASYNC_CALLERS, THREADS, CONNECTIONS = 500, 200, 128
LOAD_SECONDS = 4
OPEN_BATCHES, JOBS_BEHIND = 3_000, 100
IDLE_WINDOW_SECONDS, IDLE_SHARE = 0.1, 0.1


def run(options):
    rates, workload = {}, options.workload("dart", QUEUED_JOBS)
    for queue in ("Celery", "Dramatiq", "Huey"):
        with running_queue(queue) as rival:
            rates[queue] = workload.count / score_through(rival, queue, "jobs", workload)
    with running_service() as service:
        rates |= _our_rates(service, options.workload("dart", GATHERED_JOBS))
        ours, stock = _idle_round_trips(service, options.workload("dart", ROUND_TRIPS))
        behind_gzip, cancelling = _behind_gzip_files(service, options.seed)
    open_batches = options.scaled(OPEN_BATCHES)
    behind_batches = _behind_batches(open_batches, options)

    report.heading("Single jobs")
    report.table(
        ["One dart a call", "jobs a second", "over Celery"],
        [[way, report.short(rate), report.times(rate / rates["Celery"])] for way, rate in rates.items()],
    )
    report.paragraph(
        f"A lone job's median round trip is {report.duration(ours)}, {report.times(ours / stock)} Celery's. "
        f"Of {JOBS_BEHIND} jobs, the median and slowest take {_spread(behind_batches)} behind "
        f"{open_batches:,} open batches, and {_spread(behind_gzip)} behind long gzip files, which `cancel` "
        f"stops in {report.duration(cancelling)}."
    )


def _our_rates(service, workload):
    with_asyncio = service.run_program("callers", workload, "asyncio", ASYNC_CALLERS)
    with_threads = service.run_program("callers", workload, "threads", THREADS)
    return {
        f"`AsyncClient`, {ASYNC_CALLERS} callers": workload.count / with_asyncio.own_seconds,
        f"`Client`, {THREADS} threads": workload.count / with_threads.own_seconds,
        f"HTTP, {CONNECTIONS} connections": _over_http(service, workload),
    }


def _over_http(service, workload):
    answers = service.folder / "answers"
    answers.write_text("".join(f"{answer}\n" for answer in workload.answers()))
    wrk = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{LOAD_SECONDS}s", "-s", HERE / "programs" / "post_jobs.lua"]
    with Gateway(service) as gateway:
        load = service.measure(*wrk, f"{gateway.url}/v1/score", "--", job_file(workload), answers)
        gateway.process.kill()
    right, wrong, seconds = map(float, load.output.split()[-3:])
    if wrong:
        raise SystemExit(f"{wrong:.0f} requests failed or got a wrong result:\n{load.output}")
    return right / seconds


def _idle_round_trips(service, workload):
    """The medians, ours and stock Celery's."""
    with (
        running_queue("Celery") as rival,
        service.client() as client,
        closing(Celery(broker=rival.url, backend=rival.url)) as celery,
    ):
        seconds = _round_trips(
            workload,
            lambda job: client.score(job).result,
            lambda job: celery.send_task("score", [job]).get(60)["result"],
        )
    return map(median, seconds)


def _behind_batches(count, options):
    source = job_file(Workload("dart", 1_000_000, options.seed))
    with running_service() as service, service.client(storage=service.roots) as client:
        batches = [client.submit(source) for _ in range(count)]
        return _round_trips_behind(batches[-1], client, options.seed)


def _behind_gzip_files(service, seed):
    """The round trips while every process is in a long file, and then how soon `cancel` has them idle."""
    files = [long_gzip_file(service.folder, seed)] * 2 * PROCESSES
    with service.client(storage=service.roots) as client:
        batch = client.submit(files, to=service.folder / "parts")
        eventually(lambda: batch.status().progress)
        seconds = _round_trips_behind(batch, client, seed)
        pool = service.worker.children()
        start = time.perf_counter()
        batch.cancel()
        return seconds, _idle_from(pool) - start


def _round_trips_behind(batch, client, seed):
    [seconds] = _round_trips(Workload("dart", JOBS_BEHIND, seed), lambda job: client.score(job).result)
    if batch.status().ended:
        raise SystemExit("the batches ended before the single jobs did")
    return seconds


def _round_trips(workload, *ways):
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


def _idle_from(pids):
    while True:
        start, before = time.perf_counter(), cpu_seconds(*pids)
        time.sleep(IDLE_WINDOW_SECONDS)
        if cpu_seconds(*pids) - before < IDLE_SHARE * IDLE_WINDOW_SECONDS:
            return start


def _spread(seconds):
    return f"{median(seconds) * 1000:.1f} and {max(seconds) * 1000:.1f} ms"
