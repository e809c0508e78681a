"""A chunk of raw input becomes a chunk of outcomes. Batches, single jobs and direct calls all come here."""

import msgspec
import numpy as np

from dartcrane.chunk import Chunk, Head, Layout, Output
from dartcrane.errors import InvalidJobError
from dartcrane.formats.output import to_block
from dartcrane.formats.readers import read_rows
from dartcrane.games import GAMES
from dartcrane.games.game import END, Lists
from dartcrane.outcomes import Outcomes, Problem
from dartcrane.scoring.numbers import measure_lists, separate
from dartcrane.scoring.score_sheet import packed_job, score_rows
from dartcrane.scoring.shared_fields import ids_of, listed
from dartcrane_schemas.base import GAME_FIELDS, MODELS

_SAMPLE_REPEATS = 5  # a chunk of very few rows is read in another way


def score_chunk(chunk: Chunk) -> Outcomes:
    return Outcomes.joined(score_rows(rows, chunk.head) for rows in read_rows(chunk))


def only_result(chunk: Chunk) -> int:
    """The result of a chunk of one job. Raises `InvalidJobError` if it breaks the rules."""
    outcomes = score_chunk(chunk)
    if problem := outcomes.errors.get(0):
        raise InvalidJobError(problem.message, problem.code, problem.field)
    return int(outcomes.results[0])


def crashed(chunk: Chunk, message: str) -> Outcomes:
    """Reject a chunk of one row, with its id."""
    [rows] = read_rows(chunk)
    ids = ids_of(rows.columns.get("id"), np.ones(len(rows.numbers), np.bool_))
    [job_id] = [None] if ids is None else listed(ids, "id", np.arange(1))
    problem = Problem("crashed", None, message)
    return Outcomes.rejection(rows.numbers[0], job_id, problem, chunk.head.file, rows.kept)


def crashed_unread(chunk: Chunk, message: str) -> Outcomes:
    """Reject a chunk of one row that is not safe even to read."""
    return Outcomes.rejection(chunk.head.first_row, None, Problem("crashed", None, message), chunk.head.file)


def warm_up() -> None:
    """Compile the kernels, or load them from Numba's cache, and build the validators."""
    for relaxed in (False, True):
        to_block(score_chunk(sample_chunk(relaxed=relaxed)), Output())
    _warm_up_for_arrow()


def _warm_up_for_arrow() -> None:
    """Its lists come as bytes that cannot be written to, for which Numba compiles each loop again."""
    starts, no_bytes = np.zeros(1, np.int64), np.frombuffer(b"", np.int8)
    measure_lists(no_bytes, starts, starts)
    measure_lists(no_bytes.astype(np.int32), starts, starts)
    separate(np.frombuffer(b"", np.uint8), starts, END, np.zeros(0, np.bool_), np.zeros(1, np.uint8))
    for game in GAMES:
        job = packed_job(MODELS[game.kind].model_validate(_example(game.kind)))
        for field, values in job.items():
            if isinstance(values, Lists):
                as_bytes = values.numbers.astype(np.int8).tobytes()
                job[field] = values._replace(numbers=np.frombuffer(as_bytes, np.int8))
        game.solve(**job)


def _example(kind: str) -> dict[str, object]:
    fields = MODELS[kind].model_fields
    return {field: (fields[field].examples or [None])[0] for field in GAME_FIELDS[kind]}


def sample_chunk(*, relaxed: bool) -> Chunk:
    """Each game's example from its model, and a job of each that lacks its fields."""
    jobs = [job for kind in MODELS for job in (_example(kind), {"kind": kind})] * _SAMPLE_REPEATS
    return Chunk(Head(Layout("json"), 1, len(jobs), relaxed), msgspec.json.Encoder().encode_lines(jobs))
