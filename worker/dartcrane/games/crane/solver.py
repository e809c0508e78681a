"""The crane game."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

Numbers = NDArray[np.int32]
Places = NDArray[np.int64]


@njit(cache=True)
def solve_cranes(
    cells: Numbers, board_spans: Places, widths: Places, moves: Numbers, move_spans: Places
) -> tuple[Places, Numbers, Numbers]:
    """Score many games. Game n has its board and moves between the two places in row n of the spans.

    Returns the results and, for each move of the last game, the doll taken (0 for none) and how
    many dolls were in the basket afterwards.
    """
    most_moves = (move_spans[:, 1] - move_spans[:, 0]).max()
    most_rows = ((board_spans[:, 1] - board_spans[:, 0]) // widths).max()
    # Piles and the basket stand on a floor of 0, which is no doll and matches none.
    piles = np.zeros((widths.max(), most_rows + 2), np.int32)
    basket = np.zeros(most_moves + 2, np.int32)
    heights = np.zeros(widths.max(), np.uint32)
    taken, depths = np.zeros(most_moves, np.int32), np.zeros(most_moves, np.int32)
    results = np.empty(len(widths), np.int64)

    # A doll is always put on top, and then counted or not. An `if` there, which the processor
    # cannot guess, would be slower; so would signed places, which may count from the end.
    for game, width in enumerate(widths):
        board = cells[board_spans[game, 0] : board_spans[game, 1]]
        heights[:width] = 0
        for row in range(len(board) - width, -1, -width):  # from the bottom up
            for column, doll in enumerate(board[row : row + width]):
                piles[column, heights[column] + 1] = doll
                heights[column] += doll != 0

        depth, vanished = np.uint32(0), 0
        for turn, move in enumerate(moves[move_spans[game, 0] : move_spans[game, 1]]):
            pile = np.uint32(move - 1)
            doll = piles[pile, heights[pile]]
            found = doll != 0
            gone = 2 * (found & (doll == basket[depth]))
            heights[pile] -= found
            basket[depth + 1] = doll
            depth = np.uint32(depth + found - gone)
            vanished += gone
            taken[turn], depths[turn] = doll, depth
        results[game] = vanished
    return results, taken, depths
