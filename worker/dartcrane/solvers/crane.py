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
    most_cells = (board_spans[:, 1] - board_spans[:, 0]).max()
    dolls = np.empty(most_cells + widths.max(), np.int32)
    tops = np.empty(widths.max(), np.int64)
    basket = np.zeros(most_moves + 2, np.int32)  # basket[0] stays 0: the floor matches no doll
    taken = np.zeros(most_moves, np.int32)
    depths = np.zeros(most_moves, np.int32)
    results = np.empty(len(widths), np.int64)

    for game, width in enumerate(widths):
        # Stack each column's dolls without gaps, bottom first, on a floor of zeros.
        # They are `width` apart in `dolls`, and `tops` points at each column's highest.
        for column in range(width):
            dolls[column] = 0
            tops[column] = column
        for row in range(board_spans[game, 1] - width, board_spans[game, 0] - 1, -width):
            for column in range(width):
                doll = cells[row + column]
                dolls[tops[column] + width] = doll
                tops[column] += width * (doll != 0)

        depth = vanished = 0
        first_move = move_spans[game, 0]
        for turn in range(move_spans[game, 1] - first_move):
            column = moves[first_move + turn] - 1
            doll = dolls[tops[column]]
            # Arithmetic in place of `if`: the processor cannot guess these, and would stall.
            found = doll != 0
            vanishes = found & (basket[depth] == doll)
            tops[column] -= width * found
            basket[depth + 1] = doll
            depth += found - 2 * vanishes
            vanished += 2 * vanishes
            taken[turn], depths[turn] = doll, depth
        results[game] = vanished
    return results, taken, depths
