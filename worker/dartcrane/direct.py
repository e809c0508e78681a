"""Scoring in this process, with no queue. Jobs take the same path as in a worker."""

from collections.abc import Sequence

from dartcrane.formats.objects import single_chunk


def score_dart(game: str, *, relaxed: bool = False) -> int:
    """The score of a dart game such as `1S2D*3T`. Raises `InvalidJobError` if it breaks the rules."""
    return _result_of({"kind": "dart", "dart_result": game}, relaxed)


def score_crane(board: Sequence[Sequence[int]], moves: Sequence[int], *, relaxed: bool = False) -> int:
    """How many dolls vanish in a crane game. Raises `InvalidJobError` if it breaks the rules."""
    return _result_of({"kind": "crane", "board": board, "moves": moves}, relaxed)


def _result_of(job: object, relaxed: bool) -> int:
    from dartcrane.scoring import only_result  # loads Numba, which importing these functions must not

    return only_result(single_chunk(job, relaxed=relaxed))
