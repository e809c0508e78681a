"""How a result comes about."""

from typing import Any, NamedTuple

import numpy as np

from dartcrane.chunk import Chunk
from dartcrane.formats.readers import read_rows
from dartcrane.games import GAMES
from dartcrane.games.game import Game
from dartcrane.scoring import only_result
from dartcrane.scoring.judge import judge
from dartcrane.scoring.score_sheet import KINDS, packed_job, some_of
from dartcrane.scoring.shared_fields import answers_of
from dartcrane_schemas.base import BaseJob


class Story(NamedTuple):
    game: Game
    result: int
    expected: int | None
    steps: dict[str, Any]


def explain(chunk: Chunk) -> Story:
    """The steps of a chunk of one job. Raises `InvalidJobError` if it breaks the rules."""
    result = only_result(chunk)
    [rows] = read_rows(chunk)
    [job] = judge(some_of(rows, np.arange(1)), 1, chunk.head.relaxed)
    assert isinstance(job, BaseJob)
    [expected] = answers_of(rows.columns, np.ones(1, np.bool_)) or [None]
    game = GAMES[KINDS.index(job.kind)]
    return Story(game, result, expected, game.steps(**packed_job(job)))
