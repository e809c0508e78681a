"""The tasks for producers that have only Celery: jobs go in the message, and outcomes in its result."""

from contextlib import suppress
from typing import Any

import msgspec

from dartcrane.chunk import Chunk, Output
from dartcrane.formats.objects import single_chunk
from dartcrane.formats.output import to_block
from dartcrane.formats.source import Source
from dartcrane.outcomes import Outcomes
from dartcrane.scoring import score_chunk
from dartcrane.worker.quarantine import score_in_quarantine

_decode_lines = msgspec.json.Decoder().decode_lines


def score(task: Any, job: object, relaxed: bool = False) -> Any:
    """One job in, its outcome out."""
    [outcome] = _outcomes_of(task, single_chunk(job, relaxed=bool(relaxed)))
    return outcome


def score_many(task: Any, jobs: object, relaxed: bool = False) -> list[Any]:
    """A list of jobs in, the list of their outcomes out."""
    if not isinstance(jobs, list):  # a Source would take a string for a path
        raise TypeError(f"{task.name} takes a list of jobs, not {type(jobs).__name__}")
    source = Source(jobs, {"relaxed": bool(relaxed)})
    outcomes = []
    for chunk in source.chunks(task.app.dartcrane_settings.chunk_bytes, live=False):
        outcomes += _outcomes_of(task, chunk)
    return outcomes


def _outcomes_of(task: Any, chunk: Chunk) -> list[Any]:
    return _decode_lines(to_block(_scored(task, chunk), Output()).data)


def _scored(task: Any, chunk: Chunk) -> Outcomes:
    may_have_killed_a_process = (task.request.delivery_info or {}).get("redelivered")
    if not may_have_killed_a_process:
        with suppress(MemoryError):
            return score_chunk(chunk)
    return score_in_quarantine(chunk)
