"""Peak memory as batches grow tenfold, and a file far larger than Redis may hold."""

from benchmarks import report
from benchmarks.files import job_file
from benchmarks.processes import peak_mib, running_service
from tests.stack import DARTCRANE

COUNTS = (2_000_000, 20_000_000)
MAXMEMORY = "64mb"


def run(options):
    smaller, larger = (options.workload("dart", count) for count in COUNTS)
    with running_service() as service:
        before, after = _peaks(service, smaller), _peaks(service, larger)
    report.table(
        "Peak resident memory in MiB. The worker's processes share much of theirs.",
        ["", f"{smaller.count:,} dart jobs", f"{larger.count:,} dart jobs", "ratio"],
        [
            [part, f"{peak:.0f}", f"{after[part]:.0f}", report.times(after[part] / peak)]
            for part, peak in before.items()
        ],
    )
    _through_small_redis(larger)


def _peaks(service, workload):
    score = service.score(workload)
    submit = service.measure(DARTCRANE, "submit", job_file(workload))
    with service.outcomes_of(workload) as out:
        results = service.measure(DARTCRANE, "results", submit.output.strip(), "--wait", "-o", out)
    return {
        "`score`": score.peak_mib,
        "`submit`": submit.peak_mib,
        "`results`": results.peak_mib,
        "worker's parent": peak_mib(service.worker.popen.pid),
        "worker's largest pool process": max(map(peak_mib, service.worker.children())),
    }


def _through_small_redis(workload):
    with running_service("--maxmemory", MAXMEMORY) as service:
        run = service.score(workload)
        keys = sorted(key.decode() for key in service.redis.scan_iter())
        redis_peak = service.redis.info("memory")["used_memory_peak"] / 2**20
    gigabytes = job_file(workload).stat().st_size / 1e9
    report.table(
        f"`score` of a {gigabytes:.2f} GB file through `maxmemory {MAXMEMORY}`.",
        ["", "measured"],
        [
            ["time", report.duration(run.seconds)],
            ["client's peak", f"{run.peak_mib:.0f} MiB"],
            ["Redis's peak, by its own count", f"{redis_peak:.0f} MiB"],
            ["keys of batches left behind", sum(key.startswith("dartcrane:batch:") for key in keys)],
        ],
    )
    print(f"All keys left, with the worker still up: {', '.join(f'`{key}`' for key in keys)}.\n")
