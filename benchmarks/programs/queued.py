"""What the rival queues share: the body of their task, and the producer that feeds it."""

import os
import sys
import time
from pathlib import Path
from typing import Annotated, Literal

import orjson
from pydantic import Field, TypeAdapter
from typing_extensions import TypedDict

from benchmarks.programs.games import solve

REDIS_URL = os.environ["DARTCRANE_REDIS_URL"]
CHUNK_BYTES = 256 << 10


class Dart(TypedDict):
    id: str
    kind: Literal["dart"]
    dart_result: Annotated[str, Field(pattern=r"^(?:(?:10|\d)[SDT][*#]?){3}$")]


class Crane(TypedDict):
    id: str
    kind: Literal["crane"]
    board: list[list[Annotated[int, Field(ge=0, le=100)]]]
    moves: list[Annotated[int, Field(ge=1, le=30)]]


_JOB = TypeAdapter(Annotated[Dart | Crane, Field(discriminator="kind")]).validator


def score(work):
    """The outcome of a job, those of a list of jobs, or those of JSON Lines as JSON Lines."""
    if isinstance(work, str):
        outcomes = [_outcome(_JOB.validate_python(orjson.loads(line))) for line in work.splitlines()]
        return _as_lines(outcomes).decode()
    if isinstance(work, list):
        return [_outcome(_JOB.validate_python(job)) for job in work]
    return _outcome(_JOB.validate_python(work))


def produce(send, fetch):
    """Take `IN OUT jobs|lists|text` from the command line, and print the seconds that the work took."""
    source, out, packing = sys.argv[1:]
    pack, unpack = _PACKINGS[packing]
    fetch(send([]))  # connecting is part of starting up
    start = time.perf_counter()
    with Path(source).open() as jobs, Path(out).open("wb") as outcomes:
        handles = [send(work) for work in pack(jobs)]
        outcomes.writelines(unpack(fetch(handle)) for handle in handles)
    print(time.perf_counter() - start)


def _outcome(job):
    return {"id": job["id"], "result": solve(job)}


def _as_lines(outcomes):
    lines = bytearray()
    for outcome in outcomes:
        lines += orjson.dumps(outcome, None, orjson.OPT_APPEND_NEWLINE)
    return lines


def _texts(file):
    while text := file.read(CHUNK_BYTES):
        yield text + file.readline()


_PACKINGS = {
    "jobs": (lambda file: map(orjson.loads, file), lambda outcome: _as_lines([outcome])),
    "lists": (lambda file: ([*map(orjson.loads, text.splitlines())] for text in _texts(file)), _as_lines),
    "text": (_texts, str.encode),
}
