"""callers IN OUT asyncio|threads COUNT: so many callers share a client, and each scores a job at a time.

It prints the seconds that the jobs took.
"""

import asyncio
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import orjson

from dartcrane import AsyncClient, Client


async def with_asyncio(jobs, callers):
    async def call(share):
        return [await client.score(job) for job in share]

    async with AsyncClient() as client:
        await client.score(jobs[0])
        start = time.perf_counter()
        outcomes = await asyncio.gather(*map(call, shares(jobs, callers)))
        print(time.perf_counter() - start)
    return outcomes


def with_threads(jobs, callers):
    def call(share):
        return [client.score(job) for job in share]

    with Client() as client, ThreadPoolExecutor(callers) as threads:
        client.score(jobs[0])
        start = time.perf_counter()
        outcomes = list(threads.map(call, shares(jobs, callers)))
        print(time.perf_counter() - start)
    return outcomes


def shares(jobs, callers):
    return [jobs[len(jobs) * n // callers : len(jobs) * (n + 1) // callers] for n in range(callers)]


if __name__ == "__main__":
    source, out, way, callers = sys.argv[1:]
    jobs = [orjson.loads(line) for line in Path(source).read_bytes().splitlines()]
    if way == "asyncio":
        outcomes = asyncio.run(with_asyncio(jobs, int(callers)))
    else:
        outcomes = with_threads(jobs, int(callers))
    Path(out).write_text("".join(f"{outcome.model_dump_json()}\n" for share in outcomes for outcome in share))
