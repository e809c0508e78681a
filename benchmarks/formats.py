"""Each format in and out, through the command line, Python and HTTP, from ten jobs to millions."""

import time
from contextlib import contextmanager
from functools import partial

from benchmarks import report
from benchmarks.files import job_file
from benchmarks.processes import peak_mib, program, running_service
from benchmarks.workloads import Workload
from dartcrane.formats.names import INPUT_FORMATS, OUTPUT_FORMATS
from dartcrane.gateway.media import INPUT_TYPES
from tests.gateway.harness import Gateway

# The last size is ten times the one before it. Workbooks are slow, and a sheet holds only a million rows.
TEXT_COUNTS = (100_000, 300_000, 3_000_000)
WORKBOOK_COUNTS = (10_000, 100_000)
MEDIA_TYPES = {name: media_type for media_type, name in INPUT_TYPES.items()}
PAIRS = [
    *((name, "jsonl") for name in (*INPUT_FORMATS, "jsonl.gz")),
    *(("jsonl", name) for name in OUTPUT_FORMATS if name != "jsonl"),
]


def run(options):
    print(
        "Dart jobs, from a file to a file, run once: the time, and the producer's peak memory. Over HTTP "
        "the producer is a gateway that is already running, so those times include no start-up.\n"
    )
    with running_service() as service:
        _table(service, options, "Text formats.", TEXT_COUNTS, [pair for pair in PAIRS if "xlsx" not in pair])
        _table(service, options, "Workbooks.", WORKBOOK_COUNTS, [pair for pair in PAIRS if "xlsx" in pair])


def _table(service, options, caption, counts, pairs):
    workloads = [Workload("dart", 10, options.seed), *(options.workload("dart", count) for count in counts)]
    rows = []
    for way, opened in {"command line": _command_line, "Python": _python, "HTTP": _http}.items():
        for given, wanted in pairs:
            with opened(service) as score:
                runs = [score(workload, given, wanted) for workload in workloads]
            cells = [f"{report.duration(seconds)}, {peak:.0f} MiB" for seconds, peak in runs]
            rows.append([f"{given} to {wanted}, {way}", *cells])
    report.table(caption, ["", *(f"{workload.count:,} jobs" for workload in workloads)], rows)


@contextmanager
def _command_line(service):
    def score(workload, given, wanted):
        run = service.score(workload, job_file(workload, given), wanted)
        return run.seconds, run.peak_mib

    yield score


@contextmanager
def _python(service):
    def score(workload, given, wanted):
        with service.outcomes_of(workload, wanted) as out:
            run = service.measure(*program("from_file"), job_file(workload, given), out)
        return run.seconds, run.peak_mib

    yield score


@contextmanager
def _http(service):
    """A new gateway for each row. The sizes rise, so its peak so far is that of the latest."""
    with Gateway(service) as gateway:
        score = partial(_post_and_fetch, service, gateway)
        score(Workload("dart", 10, seed=0), "jsonl", "jsonl")
        yield score
    gateway.process.kill()


def _post_and_fetch(service, gateway, workload, given, wanted):
    headers = {"Content-Type": MEDIA_TYPES[given.removesuffix(".gz")]}
    if given.endswith(".gz"):
        headers["Content-Encoding"] = "gzip"
    with job_file(workload, given).open("rb") as jobs, service.outcomes_of(workload, wanted) as out:
        start = time.perf_counter()
        batch = gateway.submit(jobs, headers)
        out.write_bytes(gateway.outcomes(batch, {"Accept": MEDIA_TYPES[wanted]}).content)
        seconds = time.perf_counter() - start
    gateway.delete(batch).raise_for_status()
    return seconds, peak_mib(gateway.process.popen.pid)
