"""Validates and solves crane jobs."""

from dartcrane.chunk import Line
from dartcrane.games.crane.solver import solve_cranes
from dartcrane.scoring.crane_problems import crane_problem
from dartcrane.scoring.lines import Scored, scored
from dartcrane.scoring.numbers import Column, Lists, Numbers, read_lists
from dartcrane.scoring.rows import Rows, all_but, rejected
from dartcrane.scoring.validation import refusals
from dartcrane_schemas.columns import crane_columns
from dartcrane_schemas.limits import Sizes


def score_cranes(rows: Rows, sizes: Sizes) -> tuple[Scored, list[Line]]:
    """The outcomes of the jobs that were scored, and of those that were rejected."""
    boards, moves = read_lists(rows.board, nested=True), read_lists(rows.moves, nested=False)
    refused = refusals(
        crane_columns(sizes),
        rows,
        board_is_unreadable=boards.stray + 1,
        moves_are_unreadable=moves.stray + 1,
        longest_row_minus_shortest=boards.longest - boards.shortest,
        lowest_cell=boards.lowest,
        highest_cell=boards.highest,
        lowest_move=moves.lowest,
        highest_move_minus_width=moves.highest - boards.longest,
        height=boards.rows,
        width=boards.longest,
        height_minus_width=boards.rows - boards.longest,
        move_count=moves.spans[:, 1] - moves.spans[:, 0],
    )
    rejections = [
        rejected(rows.row[place], rows.id[place], crane_problem(rows, boards, moves, place, column, sizes))
        for place, column in refused.items()
    ]
    if len(refused) == len(rows.row):
        return Scored([], b"", 0, 0), rejections
    results, _, _ = play(boards, moves, all_but(refused, len(rows.row)) if refused else slice(None))
    return scored(rows.without(refused), "crane", results), rejections


def play(boards: Lists, moves: Lists, games: list[bool] | slice) -> tuple[Column, Numbers, Numbers]:
    return solve_cranes(
        boards.numbers, boards.spans[games], boards.longest[games], moves.numbers, moves.spans[games]
    )
