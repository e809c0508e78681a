"""from_dicts WORKLOAD COUNT SEED OUT: dicts in and typed outcomes out, through the Python client.

It prints the seconds from loading the client to reading the last outcome, which leave out making
the dicts before and saving the outcomes after.
"""

import gc
import sys
import time
from pathlib import Path

import orjson

import dartcrane
from benchmarks.workloads import Workload

if __name__ == "__main__":
    name, count, seed, out = sys.argv[1:]
    gc.disable()
    jobs = list(Workload(name, int(count), int(seed)).jobs())
    gc.freeze()
    gc.enable()

    start = time.perf_counter()
    ids, results = [], []
    with dartcrane.Client() as client:
        batch = client.submit(jobs)
        for outcome in batch.results():
            ids.append(outcome.id)
            results.append(outcome.result)
        print(time.perf_counter() - start)
        batch.delete()

    with Path(out).open("wb") as file:
        for job_id, result in zip(ids, results, strict=True):
            file.write(orjson.dumps({"id": job_id, "result": result}, None, orjson.OPT_APPEND_NEWLINE))
