"""on_dask IN OUT PROCESSES: a Dask bag for JSON Lines, or a data frame for Parquet. No validation.

It prints the seconds that the work took on a cluster that is already running.
"""

import sys
import time

import dask.bag as db
import dask.dataframe as dd
import orjson
import pyarrow as pa
from dask.distributed import Client

from benchmarks.programs.games import solve

BLOCK = "16MB"


def score_line(line):
    job = orjson.loads(line)
    return orjson.dumps({"id": job["id"], "result": solve(job)}).decode()


def score_frame(frame):
    jobs = pa.Table.from_pandas(frame).to_pylist()
    return frame[["id"]].assign(result=[solve(job) for job in jobs])


def part_name(number):
    return f"part-{number:05}"


def score(source, out):
    if source.endswith(".parquet"):
        jobs = dd.read_parquet(source, split_row_groups=True, dtype_backend="pyarrow")
        outcomes = jobs.map_partitions(score_frame, meta={"id": "string", "result": "int64"})
        outcomes.to_parquet(out, write_index=False, name_function=lambda n: f"{part_name(n)}.parquet")
    else:
        outcomes = db.read_text(source, blocksize=BLOCK).map(score_line)
        outcomes.to_textfiles(f"{out}/*.jsonl", name_function=part_name, last_endline=True)


if __name__ == "__main__":
    source, out, processes = sys.argv[1:]
    with Client(n_workers=int(processes), threads_per_worker=1, host="127.0.0.1", dashboard_address=None):
        start = time.perf_counter()
        score(source, out)
        seconds = time.perf_counter() - start
    print(seconds)
