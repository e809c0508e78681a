"""Whether a huge batch, among very many others, blocks Redis or delays recovery."""

import time
from contextlib import closing

import msgspec
import polars as pl

from benchmarks import report
from benchmarks.checks import check_frames
from benchmarks.files import job_file, long_gzip_file
from benchmarks.processes import LONGEST_SECONDS, core_set_aside, pin, running_service
from benchmarks.workloads import Workload
from dartcrane.formats.objects import single_chunk
from dartcrane.store import keys, uploads
from dartcrane.store.server import Server
from dartcrane.store.service import status
from tests.stack import eventually

FILES, CHUNKS_A_FILE, JOBS_A_FILE = 100_000, 10, 17
OPEN_BATCHES, QUEUED_BATCHES = 50_000, 20_000
JOBS_WORKED_ON = 4_000
STORED_SPAN_CHUNKS = 32  # a chunk in place may be this many times the setting `chunk_bytes`
SHORTEST_LOGGED_MICROSECONDS = 500
SLOWLOG = ("--slowlog-log-slower-than", SHORTEST_LOGGED_MICROSECONDS, "--slowlog-max-len", 100_000)


def run(options):
    files, open_batches, queued = map(options.scaled, (FILES, OPEN_BATCHES, QUEUED_BATCHES))
    chunks, longest = _longest_commands(files, open_batches, options.seed)
    step = max(longest, key=longest.get)
    report.paragraph(
        f"While a batch of {files:,} files and {chunks:,} chunks is added, worked on, listed, cancelled and "
        f"deleted beside {open_batches:,} open ones, Redis's longest command takes "
        f"{report.duration(longest[step])} ({step}). Behind {queued:,} batches, a killed worker's chunk is "
        f"claimed again in {report.duration(_recovery(queued, options.seed))}."
    )


def _longest_commands(files, open_batches, seed):
    """The huge batch's chunks, and each step's longest command in seconds."""
    workload, longest = Workload("dart", JOBS_A_FILE, seed), {}
    jobs = job_file(workload).read_bytes()
    with core_set_aside() as core, running_service(*SLOWLOG) as service:
        pin([service.server.popen.pid], core)  # SLOWLOG would count the time spent waiting for a core
        folder = service.folder / "jobs"
        folder.mkdir()
        for number in range(files):
            (folder / f"{number:06}.jsonl").write_bytes(jobs)
        chunk_bytes = len(jobs) // CHUNKS_A_FILE // STORED_SPAN_CHUNKS + 1
        with service.client(storage=service.roots, chunk_bytes=chunk_bytes) as client:
            _leave_open(service, open_batches, next(workload.jobs()))
            longest["opening"] = _take_longest(service)
            batch = client.submit(folder)
            longest["adding"] = _take_longest(service)
            eventually(lambda: batch.status().scored >= min(JOBS_WORKED_ON, files), LONGEST_SECONDS)
            longest["working"] = _take_longest(service)
            client.status()
            longest["listing"] = _take_longest(service)
            chunks = int(service.redis.hget(keys.of_batch(batch.id).record, "chunks"))
            batch.cancel()
            longest["cancelling"] = _take_longest(service)
            outcomes = pl.from_arrow(batch.to_arrow(wait=False))
            batch.delete()
            longest["deleting"] = _take_longest(service)
    for whole_file in outcomes.partition_by("file")[:-1]:
        check_frames(workload, [whole_file])
    return chunks, longest


def _leave_open(service, count, job):
    """Batches of one job so far, whose uploads go on. Closed ones would end, or take the huge one's turns."""
    chunk = single_chunk(job, relaxed=False)
    entry = uploads.Entry(msgspec.json.encode(chunk.head), chunk.data, lines=1)
    with closing(Server(service.url)) as server:
        for _ in range(count):
            batch = uploads.NewBatch(uploads.new_id(), "stored", retention_seconds=3600)
            uploads.open_batch(server, batch)
            uploads.append(server, batch.id, 0, [entry])


def _take_longest(service):
    entries = service.redis.slowlog_get(-1)
    durations = [entry["duration"] for entry in entries if not entry["command"].startswith(b"SLOWLOG")]
    service.redis.slowlog_reset()
    return max(durations, default=SHORTEST_LOGGED_MICROSECONDS) / 1e6


def _recovery(queued, seed):
    workload = Workload("dart", 100_000, seed)
    with (
        running_service(processes=0) as service,
        service.client(storage=service.roots) as client,
        closing(Server(service.url)) as server,
    ):
        long = client.submit(long_gzip_file(service.folder, seed))
        batches = [client.submit(job_file(workload, "jsonl.gz")) for _ in range(queued)]
        [victim] = service.add_workers(1, processes=1)
        eventually(lambda: long.status().state == "running")
        service.add_workers(1, processes=1)
        victim.kill()
        start = time.perf_counter()
        eventually(lambda: status(server, with_batches=False).recoveries, LONGEST_SECONDS)
        seconds = time.perf_counter() - start
        check_frames(workload, [pl.from_arrow(batches[0].to_arrow())])
    return seconds
