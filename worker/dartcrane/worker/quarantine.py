"""Scores a chunk that may kill its process, by letting forked copies of this one take the risk."""

import os
from collections.abc import Callable

import msgspec

from dartcrane.chunk import Chunk, Outcomes, Problem
from dartcrane.scoring import joined, read_rows, sample_chunk, score_chunk
from dartcrane.scoring.lines import merged
from dartcrane.scoring.rows import rejected

TRIES_ALONE = 3
_CRASHED = Problem(
    "crashed", None, f"the job ended the process that was scoring it, {TRIES_ALONE} times over"
)


def score_in_quarantine(chunk: Chunk) -> Outcomes:
    """Halve the chunk until each row that kills a process stands alone, and reject only those."""
    if outcomes := _in_a_fork(score_chunk, chunk):
        return outcomes
    rows_end, size = chunk.head.layout.rows_end, len(chunk.data)
    if middle := rows_end(chunk.data, 0, size // 2) or rows_end(chunk.data, 0, size - 1):
        return joined(map(score_in_quarantine, chunk.split(middle)))
    for _ in range(TRIES_ALONE - 1):
        if outcomes := _in_a_fork(score_chunk, chunk):
            return outcomes
    if not _in_a_fork(score_chunk, sample_chunk(relaxed=True)):
        raise RuntimeError("this worker cannot score even a harmless job, so it blames none")
    nameless = rejected(chunk.head.first_row, None, _CRASHED)
    return _in_a_fork(_reject_by_id, chunk) or merged([], [nameless])


def _reject_by_id(chunk: Chunk) -> Outcomes:
    [(rows, _)] = read_rows(chunk)
    return merged([], [rejected(rows.row[0], rows.id[0], _CRASHED)])


def _in_a_fork(work: Callable[[Chunk], Outcomes], chunk: Chunk) -> Outcomes | None:
    """The outcomes, or None if the work raised an exception or its process died."""
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as answer, os.fdopen(writing, "wb") as report:
        child = os.fork()
        if not child:
            try:
                answer.close()
                report.write(msgspec.msgpack.encode(work(chunk)))
                report.close()
                os._exit(0)
            finally:
                os._exit(1)
        report.close()
        packed = answer.read()
    _, status = os.waitpid(child, 0)
    return None if status else msgspec.msgpack.decode(packed, type=Outcomes)
