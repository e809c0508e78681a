"""The Polars script's solver of cranes, which no expression can play. Boards are square."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True)
def vanished(cells, sides, moves, move_counts):
    results = np.zeros(len(sides), np.int64)
    depths, basket = np.zeros(sides.max(), np.int64), np.zeros(move_counts.max() + 1, np.int64)
    first_cell = first_move = 0
    for job, side in enumerate(sides):
        depths[:] = 0
        height = 0
        for move in moves[first_move : first_move + move_counts[job]]:
            column, doll = move - 1, 0
            while doll == 0 and depths[column] < side:
                doll = cells[first_cell + depths[column] * side + column]
                depths[column] += 1
            if doll == 0:
                continue
            if doll == basket[height]:
                height -= 1
                results[job] += 2
            else:
                height += 1
                basket[height] = doll
        first_cell += side * side
        first_move += move_counts[job]
    return results
