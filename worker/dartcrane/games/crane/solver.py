"""Scores crane games."""

import numpy as np

from dartcrane.compiled import compiled
from dartcrane.games.game import Integers, Lists, Numbers


def solve(board: Lists, moves: Lists) -> Integers:
    return play(board, moves)[0]


def play(board: Lists, moves: Lists) -> tuple[Integers, Numbers, Numbers]:
    """The results of valid games, and two things about the last: the doll taken at each move (0 for
    none), and how many dolls were in the basket after each one that was dropped there."""
    return _play(
        board.numbers, board.starts, board.rows, board.longest, moves.numbers, moves.starts, moves.longest
    )


@compiled
def _play(
    cells: Numbers,
    board_starts: Integers,
    heights: Integers,
    widths: Integers,
    moves: Numbers,
    move_starts: Integers,
    move_counts: Integers,
) -> tuple[Integers, Numbers, Numbers]:
    most_moves = move_counts.max()
    # The piles lie one after another. Each stands on a floor of 0, which is no doll and matches none,
    # and so does the basket.
    room = heights.max() + 2
    piles = np.zeros(widths.max() * room, np.int32)
    tops = np.zeros(widths.max() + 1, np.uint64)  # by column, from 1
    basket = np.zeros(most_moves + 2, np.int32)
    taken, depths = np.zeros(most_moves, np.int32), np.zeros(most_moves, np.int32)
    dropped = np.zeros(most_moves + 1, np.int32)
    results = np.empty(len(widths), np.int64)

    # A doll is always put on top, and then counted or not. An `if` there, which the processor
    # cannot guess, would be slower; so would signed places, which may count from the end.
    for game in range(len(widths)):
        width, height = widths[game], heights[game]
        bottom_row = board_starts[game] + (height - 1) * width
        for column in range(width):
            top = column * room
            for row in range(height):
                doll = cells[np.uint64(bottom_row + column - row * width)]
                piles[np.uint64(top + 1)] = doll
                top += doll != 0
            tops[np.uint64(column + 1)] = top

        count, first_move = 0, move_starts[game]
        for turn in range(move_counts[game]):
            pile = np.uint64(moves[np.uint64(first_move + turn)])
            doll = piles[tops[pile]]
            tops[pile] -= np.uint64(doll != 0)
            taken[np.uint64(turn)] = dropped[np.uint64(count)] = doll
            count += doll != 0

        depth = 0
        for drop in range(count):
            doll = dropped[np.uint64(drop)]
            vanishes = doll == basket[np.uint64(depth)]
            basket[np.uint64(depth + 1)] = doll
            depth += 1 - 2 * vanishes
            depths[np.uint64(drop)] = depth
        results[game] = count - depth
    return results, taken, depths
