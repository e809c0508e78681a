"""pool_script IN OUT PROCESSES: what a user would write instead of a service. No queue, no validation."""

import sys
from multiprocessing import Pool
from pathlib import Path

from orjson import OPT_APPEND_NEWLINE, dumps, loads

from benchmarks.programs.games import solve


def score(lines):
    outcomes = bytearray()
    for line in lines.splitlines():
        job = loads(line)
        outcomes += dumps({"id": job["id"], "result": solve(job)}, None, OPT_APPEND_NEWLINE)
    return outcomes


def blocks(file):
    while block := file.read(256 << 10):
        yield block + file.readline()


if __name__ == "__main__":
    source, out, processes = sys.argv[1:]
    with Pool(int(processes)) as pool, Path(source).open("rb") as jobs, Path(out).open("wb") as outcomes:
        outcomes.writelines(pool.imap(score, blocks(jobs)))
