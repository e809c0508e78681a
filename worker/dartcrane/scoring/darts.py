"""Validates and solves dart jobs, and says what is wrong with the others."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dartcrane.chunk import Line, Problem
from dartcrane.games.dart.solver import solve_darts
from dartcrane.scoring.lines import Scored, scored
from dartcrane.scoring.rows import Rows, is_given, quoted, rejected, shortened
from dartcrane.scoring.validation import RELAXED_HINT, common_problem, refusals
from dartcrane_schemas.columns import dart_columns
from dartcrane_schemas.limits import (
    NUMBER_PATTERN,
    RELAXED,
    SPACE_PATTERN,
    THROW_NUMBER,
    THROW_PATTERN,
    Sizes,
)

THROW = re.compile(THROW_PATTERN)
_NUMBER = re.compile(NUMBER_PATTERN)
_FIRST_FAULT = re.compile(f"{SPACE_PATTERN}((?:{THROW_PATTERN})*+)(-?[0-9]*)(.?)", re.DOTALL)


def score_darts(rows: Rows, sizes: Sizes) -> tuple[Scored, list[Line]]:
    """The outcomes of the jobs that were scored, and of those that were rejected."""
    texts = zip(rows.board, rows.moves, strict=True) if any(rows.board) or any(rows.moves) else ()
    refused = refusals(
        dart_columns(sizes),
        rows,
        has_crane_fields=[is_given(board) or is_given(moves) for board, moves in texts],
        dart_result=rows.dart_result,
    )
    rejections = [
        rejected(rows.row[place], rows.id[place], _problem(rows, place, column, sizes))
        for place, column in refused.items()
    ]
    valid = rows.without(refused)
    return scored(valid, "dart", play(valid.dart_result)[0]), rejections


def play(games: Sequence[str]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    text = ";".join([*games, ""]).upper().encode()
    return solve_darts(np.frombuffer(text, np.uint8), len(games))


def _problem(rows: Rows, place: int, column: str, sizes: Sizes) -> Problem:
    game = rows.dart_result[place]
    if column != "dart_result":
        if column == "has_crane_fields":
            return Problem(
                "conflict", "dart_result", "the job has dart_result and a board or moves; give one game"
            )
        return common_problem(rows, place, column) or Problem(
            "conflict",
            "kind",
            'kind is "crane", but the job has dart_result; a crane job has board and moves',
        )
    if not isinstance(game, str):
        message = f'dart_result is {quoted(game)}; a game is a string, such as "1S2D*3T"'
        return Problem("wrong_type", "dart_result", message)
    return _game_problem(game, sizes)


def _game_problem(game: str, sizes: Sizes) -> Problem:
    whole_throws, number, letter = _FIRST_FAULT.findall(game, 0, 1 << 16)[0]
    throws = len(THROW.findall(whole_throws))
    if (not number and not letter) or throws > RELAXED.throws.high:
        count = throws if throws <= RELAXED.throws.high else f"over {RELAXED.throws.high:,}"
        message = f"the game has {count} throw{'s' * (throws != 1)}; a game has {sizes.throws}"
        return Problem("wrong_size", "dart_result", message + RELAXED_HINT * (throws in RELAXED.throws))
    if number.strip("-") and not _NUMBER.fullmatch(number):
        message = f"throw {throws + 1} is {shortened(number)}; a throw is {THROW_NUMBER}"
        return Problem("out_of_range", "dart_result", message)
    if number.strip("-"):
        found = quoted(letter) if letter else "nothing"
        message = f"throw {throws + 1} has {found} after its number; it needs S, D or T"
    elif throws and letter in ("*", "#"):
        message = (
            f'throw {throws} has a stray "{letter}"; a throw has one option at most, right after its letter'
        )
    else:
        message = (
            f"throw {throws + 1} starts with {quoted(number or letter)}; a throw starts with {THROW_NUMBER}"
        )
    return Problem("malformed", "dart_result", message)
