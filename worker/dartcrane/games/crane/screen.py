"""Which crane jobs are plainly valid. A list is within bounds when its extremes are."""

from dartcrane.games.game import Lists, Mask
from dartcrane.games.screens import within
from dartcrane_schemas.crane import CELL, FIRST_COLUMN, RELAXED, sizes_allowed
from dartcrane_schemas.limits import Span

_NONE = Span(0, 0)
_COLUMN = Span(FIRST_COLUMN, RELAXED.side.high)
_COLUMNS_TO_SPARE = Span(0, RELAXED.side.high)


def screen(board: Lists, moves: Lists, relaxed: bool) -> Mask:
    sizes = sizes_allowed(relaxed)
    height, width = board.rows, board.longest
    limits = [
        (height, sizes.side),
        (width, sizes.side),
        (width - board.shortest, _NONE),
        (board.lowest, CELL),
        (board.highest, CELL),
        (moves.longest, sizes.moves),
        (moves.lowest, _COLUMN),
        (width - moves.highest, _COLUMNS_TO_SPARE),
    ]
    if sizes.square:
        limits.append((height - width, _NONE))
    return within(limits)
