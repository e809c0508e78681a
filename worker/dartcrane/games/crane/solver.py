"""Scores crane games."""

import numpy as np

from dartcrane.compiled import compiled
from dartcrane.games.game import Integers, Lists, Numbers


def solve(board: Lists, moves: Lists) -> Integers:
    return play(board, moves)[0]


def play(board: Lists, moves: Lists) -> tuple[Integers, Numbers, Numbers]:
    """The results of valid games. For a lone game, also the doll taken at each move (0 for none), and
    how many dolls were in the basket after each one that was dropped there."""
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
        dolls_left = 0
        bottom_row = board_starts[game] + (height - 1) * width
        for column in range(width):
            top = column * room
            for row in range(height):
                doll = cells[np.uint64(bottom_row + column - row * width)]
                piles[np.uint64(top + 1)] = doll
                top += doll != 0
            tops[np.uint64(column + 1)] = top
            dolls_left += top - column * room

        turns, first_move, move_count = 0, move_starts[game], move_counts[game]
        while turns < move_count and dolls_left:
            pile = np.uint64(moves[np.uint64(first_move + turns)])
            doll = piles[tops[pile]]
            tops[pile] -= np.uint64(doll != 0)
            taken[np.uint64(turns)] = doll
            dolls_left -= doll != 0
            turns += 1

        # Within the loop above, each move would wait for this to know where to write.
        count = 0
        for turn in range(turns):
            doll = taken[np.uint64(turn)]
            dropped[np.uint64(count)] = doll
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
