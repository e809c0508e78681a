"""Scores a chunk that may kill its process, by letting forked copies of this one take the risk."""

import os
import pickle
from collections.abc import Callable

from dartcrane import scoring
from dartcrane.chunk import Chunk
from dartcrane.formats.readers import halves
from dartcrane.outcomes import Outcomes

TRIES_ALONE = 3
_CRASHED = f"the job ended the process that was scoring it, {TRIES_ALONE} times over"


def score_in_quarantine(chunk: Chunk) -> Outcomes:
    """Halve the chunk until each row that kills a process stands alone, and reject only those."""
    outcomes = _in_a_fork(lambda: scoring.score_chunk(chunk))
    if outcomes is not None:
        return outcomes
    if both := halves(chunk):
        return Outcomes.joined(map(score_in_quarantine, both))
    for _ in range(TRIES_ALONE - 1):
        outcomes = _in_a_fork(lambda: scoring.score_chunk(chunk))
        if outcomes is not None:
            return outcomes
    if _in_a_fork(lambda: scoring.score_chunk(scoring.sample_chunk(relaxed=True))) is None:
        raise RuntimeError("this worker cannot score even a harmless job, so no job is marked as crashed")
    with_its_id = _in_a_fork(lambda: scoring.crashed(chunk, _CRASHED))
    if with_its_id is None:
        return scoring.crashed_unread(chunk, _CRASHED)
    return with_its_id


def _in_a_fork(work: Callable[[], Outcomes]) -> Outcomes | None:
    """The outcomes, or None if the work raised an exception or its process died."""
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as answer, os.fdopen(writing, "wb") as report:
        child = os.fork()
        if not child:
            try:
                answer.close()
                pickle.dump(work(), report)
                report.close()
                os._exit(0)
            finally:
                os._exit(1)
        report.close()
        pickled = answer.read()
    _, status = os.waitpid(child, 0)
    if status:
        return None
    outcomes: Outcomes = pickle.loads(pickled)
    return outcomes
