"""Says what is wrong with a crane job that the schema refused, and where."""

import re

from dartcrane.chunk import Problem
from dartcrane.scoring.numbers import CEILING, Lists
from dartcrane.scoring.rows import Rows, Text, is_given, shortened
from dartcrane.scoring.validation import RELAXED_HINT, common_problem
from dartcrane_schemas.limits import CELL, FIRST_COLUMN, RELAXED, Sizes

_VALUE = re.compile(rb'"[^"]*"?|[\[{][^\]}]*[\]}]?|[^,\]]+|.?', re.DOTALL)
_ROW = re.compile(rb"\[([^\[\]]*)\]")
_NUMBER = re.compile(rb"-?\d+")
_NO_JOB = Problem("missing_field", None, "the row has no job; give dart_result, or board and moves")


def crane_problem(rows: Rows, boards: Lists, moves: Lists, place: int, column: str, sizes: Sizes) -> Problem:
    width = int(boards.longest[place])
    match column:
        case "board_is_unreadable" if is_given(rows.board[place]):
            return _unreadable_board(bytes(rows.board[place]), int(boards.rows[place]), boards.stray[place])
        case "moves_are_unreadable" if is_given(rows.moves[place]):
            return _unreadable_moves(bytes(rows.moves[place]), moves.stray[place])
        case "longest_row_minus_shortest":
            return _ragged(bytes(rows.board[place]))
        case "lowest_cell" | "highest_cell":
            index, cell = _extreme(boards, place, rows.board[place], lowest=column == "lowest_cell")
            message = f"board[{index // width}][{index % width}] is {cell}; a cell is {CELL}"
            return Problem("out_of_range", "board", message)
        case "lowest_move" | "highest_move_minus_width" if width:
            index, move = _extreme(moves, place, rows.moves[place], lowest=column == "lowest_move")
            message = f"moves[{index}] is {move}; a move is a column, {FIRST_COLUMN} to {width}"
            return Problem("out_of_range", "moves", message)
        case "id" | "expected" | "kind" | "board_is_unreadable" | "moves_are_unreadable":
            return common_problem(rows, place, column) or _missing(rows, place)
    start, end = moves.spans[place].tolist()
    return _wrong_size(column, int(boards.rows[place]), width, end - start, sizes)


def _missing(rows: Rows, place: int) -> Problem:
    kind, has_board, has_moves = rows.kind[place], is_given(rows.board[place]), is_given(rows.moves[place])
    if kind == "dart" and (has_board or has_moves):
        return Problem(
            "conflict", "kind", 'kind is "dart", but the job has a board or moves; a dart job has dart_result'
        )
    if kind == "dart":
        return Problem("missing_field", "dart_result", "dart_result is missing; a dart job needs it")
    if not (kind or has_board or has_moves):
        return _NO_JOB
    field = "moves" if has_board else "board"
    return Problem("missing_field", field, f"{field} is missing; a crane job has board and moves")


def _unreadable_board(text: bytes, row: int, stray: int) -> Problem:
    before = _before_item(text, stray)
    depth = before.count(b"[") - before.count(b"]")
    if depth == 2:
        cell = before.count(b",", before.rindex(b"["))
        message = f"board[{row}][{cell}] is {_value_at(text, len(before))}; a cell is a whole number, {CELL}"
    elif depth == 1:
        message = (
            f"board[{row}] is {_value_at(text, len(before))}; a board is a list of rows, with commas between"
        )
    else:
        message = f"board is {_shown(text)}; a board is a list of rows, such as [[0,1],[2,3]]"
    return Problem("wrong_type", "board", message)


def _unreadable_moves(text: bytes, stray: int) -> Problem:
    before = _before_item(text, stray)
    if b"[" in before and b"]" not in before:
        message = f"moves[{before.count(b',')}] is {_value_at(text, len(before))}; a move is a whole number"
    else:
        message = f"moves is {_shown(text)}; moves are a list of column numbers, such as [1,5,3]"
    return Problem("wrong_type", "moves", message)


def _before_item(text: bytes, stray: int) -> bytes:
    """The text up to the item that the stray byte is part of, such as the 1 of 1.5."""
    return text[:stray].rstrip(b"-0123456789 ")


def _value_at(text: bytes, start: int) -> str:
    return _shown(_VALUE.findall(text[start : start + 100].lstrip())[0]) or "missing"


def _shown(text: bytes) -> str:
    return shortened(text[:200].decode(errors="replace").strip())


def _ragged(text: bytes) -> Problem:
    lengths = [cells.rstrip(b" ,").count(b",") + bool(cells.strip()) for cells in _ROW.findall(text)]
    row = next((row for row, length in enumerate(lengths) if length != lengths[0]), 0)
    message = (
        f"board[{row}] has {lengths[row]} cells and board[0] has {lengths[0]}; all rows are equally long"
    )
    return Problem("malformed", "board", message)


def _extreme(lists: Lists, place: int, text: Text, *, lowest: bool) -> tuple[int, str]:
    start, end = lists.spans[place].tolist()
    numbers = lists.numbers[start:end]
    index = int(numbers.argmin() if lowest else numbers.argmax())
    number = int(numbers[index])
    return index, str(number) if abs(number) < CEILING else _shown(_NUMBER.findall(bytes(text))[index])


def _wrong_size(column: str, height: int, width: int, move_count: int, sizes: Sizes) -> Problem:
    hint = RELAXED_HINT * (height in RELAXED.side and width in RELAXED.side and move_count in RELAXED.moves)
    if column == "move_count":
        return Problem(
            "wrong_size", "moves", f"there are {move_count:,} moves; a game has {sizes.moves}{hint}"
        )
    shape = "is square, with" if sizes.square else "has"
    return Problem(
        "wrong_size", "board", f"the board is {height}x{width}; a board {shape} sides of {sizes.side}{hint}"
    )
