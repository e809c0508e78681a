"""How a crane game's result comes about. Every figure comes from the solver."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from dartcrane.games.crane.solver import play
from dartcrane.games.game import Lists

BASKET_GIVEN = 900  # all of an official board
BASKET_DRAWN = 8
_COLOURS = (
    "red",
    "green",
    "yellow",
    "blue",
    "magenta",
    "cyan",
    "dark_orange",
    "orchid",
    "spring_green2",
    "tan",
)


class Move(Struct):
    move: int
    column: int
    doll: int | None
    vanished: int
    basket_size: int
    basket: list[int]  # bottom first; the top BASKET_GIVEN dolls at most


def steps(board: Lists, moves: Lists) -> dict[str, Any]:
    _, taken, depths = play(board, moves)
    columns = moves.numbers[moves.starts[0] : moves.ends[0]].tolist()
    basket: list[int] = []
    made = []
    after_each_drop = iter(depths.tolist())
    depth = 0
    for turn, doll in enumerate(taken.tolist()):
        if doll:
            basket.append(doll)
            depth = next(after_each_drop)
        vanished = len(basket) - depth
        del basket[depth:]
        made.append(Move(turn + 1, columns[turn], doll or None, vanished, depth, basket[-BASKET_GIVEN:]))
    cells = board.numbers[board.starts[0] : board.ends[0]]
    return {"board": cells.reshape(board.rows[0], -1).tolist(), "steps": made}


def draw(board: list[list[int]], steps: list[Move]) -> Iterator[str]:
    columns = range(1, len(board[0]) + 1)
    width = len(str(max(len(columns), *map(max, board)))) + 2
    header = "".join(f"{column:>{width}}" for column in columns)
    yield f"[underline]{header}[/]"
    for row in board:
        yield "".join(_doll(doll, width) for doll in row)
    yield "\n[bold]move  column  doll  basket[/]"
    yield from map(_move, steps)


def _move(move: Move) -> str:
    basket = " ".join(_doll(doll, 1) for doll in move.basket[-BASKET_DRAWN:]) or "empty"
    if move.basket_size > BASKET_DRAWN:
        basket = f"... {basket}"
    line = f"{move.move:>4}{move.column:>8}{_doll(move.doll or 0, 6)}  {basket}"
    if move.vanished:
        return f"{line}  (two {move.doll}s vanish)"
    if move.doll is None:
        return f"{line}  (the column is empty)"
    return line


def _doll(doll: int, width: int) -> str:
    style = f"bold {_COLOURS[(doll - 1) % len(_COLOURS)]}" if doll else "dim"
    return f"[{style}]{doll or '.':>{width}}[/]"
