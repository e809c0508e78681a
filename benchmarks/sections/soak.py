"""10 GB in 200 mixed files on an S3 server, through a small Redis, while workers die and storage stops."""

import os
import time
from dataclasses import replace
from itertools import cycle, groupby, islice, product

import polars as pl

from benchmarks import report
from benchmarks.checks import check_frames
from benchmarks.files import job_file
from benchmarks.processes import LONGEST_SECONDS, PROCESSES, running_service
from benchmarks.workloads import Workload
from tests.bucket import Bucket
from tests.stack import eventually

FILES, FILE_BYTES = 200, 50_000_000
EXTENSIONS = ("jsonl", "jsonl.gz", "csv", "parquet")
SEEDS = 3  # so 12 distinct files, each stored under many names
MAXMEMORY = "64mb"
KILLS_AT = (0.1, 0.2, 0.3, 0.4, 0.6, 0.7, 0.8, 0.9)
OUTAGE_AT, OUTAGE_SECONDS = 0.5, 20


def run(options):
    with running_service("--maxmemory", MAXMEMORY, processes=0) as service:
        bucket = Bucket(service)
        os.environ.update(bucket.variables)
        workloads, size = _fill(bucket, options)
        workers = service.add_workers(PROCESSES, processes=1, storage=bucket.url)
        with service.client(storage=bucket.url) as client:
            start = time.perf_counter()
            batch = client.submit(f"{bucket.url}/jobs", to=f"{bucket.url}/outcomes", output_format="parquet")
            _cause_faults(service, bucket, batch, workers)
            status = batch.wait(LONGEST_SECONDS)
            seconds = time.perf_counter() - start
            if not client.status().recoveries:
                raise SystemExit("no fault met a chunk")
        if status.state != "done":
            raise SystemExit(f"the batch is {status.state}: {status.error}")
        _check(bucket, workloads)
        redis_peak = service.redis.info("memory")["used_memory_peak"] / 2**20
    report.paragraph(
        f"`soak`: {size / 1e9:.1f} GB in {FILES} mixed files on S3 take {seconds:.0f} s and "
        f"{redis_peak:.0f} MiB of Redis, through {len(KILLS_AT)} killed workers and a storage outage."
    )


def _fill(bucket, options):
    """Each file's workload by its URL, in order of name, and their bytes in all."""
    seeds = range(options.seed, options.seed + SEEDS)
    distinct = [
        (_of_size(options.scaled(FILE_BYTES), seed, extension), extension)
        for seed, extension in product(seeds, EXTENSIONS)
    ]
    workloads, size = {}, 0
    for number, (workload, extension) in enumerate(islice(cycle(distinct), FILES)):
        source = job_file(workload, extension)
        workloads[bucket.put(f"jobs/{number:03}.{extension}", source)] = workload
        size += source.stat().st_size
    return workloads, size


def _of_size(size, seed, extension):
    sample = Workload("mixed", 8_000, seed)
    return replace(sample, count=1 + sample.count * size // job_file(sample, extension).stat().st_size)


def _cause_faults(service, bucket, batch, workers):
    for share in sorted([*KILLS_AT, OUTAGE_AT]):
        _await_progress(batch, share)
        if share == OUTAGE_AT:
            bucket.freeze()
            time.sleep(OUTAGE_SECONDS)
            waiting_for = batch.status().waiting_for
            bucket.thaw()
            if waiting_for != "storage":
                raise SystemExit(f"with the storage stopped, the batch was waiting for {waiting_for}")
        else:
            workers.pop(0).kill()
            workers += service.add_workers(1, processes=1, storage=bucket.url)


def _await_progress(batch, share):
    def is_there():
        status = batch.status()
        return status.ended or (status.progress or 0) >= share

    eventually(is_there, LONGEST_SECONDS)
    if (status := batch.status()).ended:
        raise SystemExit(f"the batch is {status.state} before all the faults: {status.error or 'too short'}")


def _check(bucket, workloads):
    parts = [name for name in bucket.names("outcomes") if name.startswith("part-")]
    frames = (pl.read_parquet(bucket.read(f"outcomes/{part}")) for part in parts)
    pieces = (piece for frame in frames for piece in frame.partition_by("file"))
    files = []
    for file, its_pieces in groupby(pieces, lambda piece: piece["file"][0]):
        check_frames(workloads[file], its_pieces)
        files.append(file)
    if files != list(workloads):
        raise SystemExit("some files' outcomes are missing, doubled or out of order")
