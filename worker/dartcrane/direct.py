"""Scoring in this process, with no queue. Jobs take the same path as in a worker."""

from collections.abc import Sequence

from dartcrane.chunk import Chunk
from dartcrane.errors import InvalidJobError
from dartcrane.formats.objects import single_chunk
from dartcrane_schemas import Outcome


def score_dart(game: str, *, relaxed: bool = False) -> int:
    """The score of a dart game such as `1S2D*3T`. Raises `InvalidJobError` if it breaks the rules."""
    return result_of(single_chunk({"kind": "dart", "dart_result": game}, relaxed=relaxed))


def score_crane(board: Sequence[Sequence[int]], moves: Sequence[int], *, relaxed: bool = False) -> int:
    """How many dolls vanish in a crane game. Raises `InvalidJobError` if it breaks the rules."""
    return result_of(single_chunk({"kind": "crane", "board": board, "moves": moves}, relaxed=relaxed))


def result_of(chunk: Chunk) -> int:
    from dartcrane.scoring import score_chunk  # loads Numba, which importing these functions must not

    outcome = Outcome.model_validate_json(score_chunk(chunk).lines)
    if outcome.error:
        raise InvalidJobError(outcome.error.message, outcome.error.code, outcome.error.field)
    assert outcome.result is not None
    return outcome.result
