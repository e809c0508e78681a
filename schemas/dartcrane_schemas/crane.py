"""Every rule of a crane job."""

from typing import Annotated, ClassVar, Literal, NamedTuple, Self

from pydantic import FailFast, Field, ValidationInfo, model_validator

from dartcrane_schemas.base import BaseJob
from dartcrane_schemas.faults import fault, quoted
from dartcrane_schemas.limits import RELAXED_HINT, Span, is_relaxed


class Sizes(NamedTuple):
    side: Span
    moves: Span
    square: bool


CELL = Span(0, 100)
FIRST_COLUMN = 1
OFFICIAL = Sizes(side=Span(5, 30), moves=Span(1, 1_000), square=True)
RELAXED = Sizes(side=Span(1, 500), moves=Span(1, 100_000), square=False)

# `_is_a_game` checks these limits, so as to word the errors. Here they are for the JSON Schema.
_Cell = Annotated[int, Field(json_schema_extra={"minimum": CELL.low, "maximum": CELL.high})]
_Move = Annotated[int, Field(json_schema_extra={"minimum": FIRST_COLUMN, "maximum": RELAXED.side.high})]
_SIDE = Field(json_schema_extra={"minItems": RELAXED.side.low, "maxItems": RELAXED.side.high})
_MOVES = Field(json_schema_extra={"minItems": RELAXED.moves.low, "maxItems": RELAXED.moves.high})


def sizes_allowed(relaxed: bool) -> Sizes:
    return RELAXED if relaxed else OFFICIAL


class CraneJob(BaseJob):
    """A crane game."""

    allowed: ClassVar = BaseJob.allowed | {
        "board": [
            "a board is a list of rows, such as [[0,1],[2,3]]",
            "a board is a list of rows, with commas between",
            f"a cell is a whole number, {CELL}",
        ],
        "moves": ["moves are a list of column numbers, such as [1,5,3]", "a move is a whole number"],
    }

    kind: Literal["crane"] = "crane"
    board: Annotated[list[Annotated[list[_Cell], _SIDE, FailFast()]], _SIDE, FailFast()] = Field(
        description=f"Top row first; 0 is empty. Unless relaxed, square with sides of {OFFICIAL.side}.",
        examples=[[[0, 0, 0, 0, 0], [0, 0, 1, 0, 3], [0, 2, 5, 0, 1], [4, 2, 4, 4, 2], [3, 5, 1, 3, 1]]],
    )
    moves: Annotated[list[_Move], _MOVES, FailFast()] = Field(
        description=f"Columns of the board, counted from 1. Unless relaxed, {OFFICIAL.moves} of them.",
        examples=[[1, 5, 3, 5, 1, 2, 1, 4]],
    )

    @model_validator(mode="after")
    def _is_a_game(self, info: ValidationInfo) -> Self:
        # Sizes come last, so a job that is blamed for its size has nothing else wrong with it.
        width = len(self.board[0]) if self.board else 0
        _check_board(self.board, width)
        if width:
            _check_moves(self.moves, width)
        _check_sizes(len(self.board), width, len(self.moves), sizes_allowed(is_relaxed(info)))
        return self


_CELLS = frozenset(range(CELL.low, CELL.high + 1))


def _check_board(board: list[list[int]], width: int) -> None:
    for row, cells in enumerate(board):
        if len(cells) != width:
            message = (
                f"board[{row}] has {len(cells)} cells and board[0] has {width}; all rows are equally long"
            )
            raise fault("malformed", "board", message)
    for row, cells in enumerate(board):
        if not _CELLS.issuperset(cells):
            column = next(column for column, cell in enumerate(cells) if cell not in _CELLS)
            message = f"board[{row}][{column}] is {quoted(cells[column])}; a cell is {CELL}"
            raise fault("out_of_range", "board", message)


def _check_moves(moves: list[int], width: int) -> None:
    if outside := set(moves).difference(range(FIRST_COLUMN, width + 1)):
        turn = next(turn for turn, move in enumerate(moves) if move in outside)
        message = f"moves[{turn}] is {quoted(moves[turn])}; a move is a column, {FIRST_COLUMN} to {width}"
        raise fault("out_of_range", "moves", message)


def _check_sizes(height: int, width: int, move_count: int, sizes: Sizes) -> None:
    fits_relaxed = height in RELAXED.side and width in RELAXED.side and move_count in RELAXED.moves
    hint = RELAXED_HINT if fits_relaxed else ""
    if height not in sizes.side or width not in sizes.side or (sizes.square and height != width):
        shape = "is square, with" if sizes.square else "has"
        message = f"the board is {height}x{width}; a board {shape} sides of {sizes.side}{hint}"
        raise fault("wrong_size", "board", message)
    if move_count not in sizes.moves:
        raise fault("wrong_size", "moves", f"there are {move_count:,} moves; a game has {sizes.moves}{hint}")
