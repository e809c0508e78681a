"""How a result comes about. Every figure comes from the solvers that the workers use."""

from collections.abc import Iterator

from msgspec import Struct

from dartcrane.chunk import Chunk
from dartcrane.scoring import cranes, darts, read_rows
from dartcrane.scoring.direct import result_of
from dartcrane.scoring.numbers import read_lists
from dartcrane.scoring.rows import Rows


class Change(Struct):
    throw: int
    before: int
    after: int


class Throw(Struct):
    throw: int
    text: str
    value: int  # before any option
    option: str | None
    changes: list[Change]  # what its option did
    points: int  # what it is worth in the end


class Move(Struct):
    move: int
    column: int
    doll: int | None
    vanished: int
    basket_size: int
    basket: list[int]  # bottom first; the top BASKET_SHOWN dolls at most


class DartStory(Struct, tag="dart", tag_field="kind"):
    result: int
    expected: int | None
    steps: list[Throw]


class CraneStory(Struct, tag="crane", tag_field="kind"):
    result: int
    expected: int | None
    board: list[list[int]]
    steps: list[Move]


BASKET_SHOWN = 900  # all of an official board


def explain(chunk: Chunk) -> DartStory | CraneStory:
    """The steps of a chunk of one job. Raises `InvalidJobError` if it breaks the rules."""
    result = result_of(chunk)
    [(rows, _)] = read_rows(chunk)
    if rows.dart_result[0] is None:
        return _crane_story(rows, result)
    return DartStory(result, rows.expected[0], list(_throws(rows.dart_result[0])))


def _throws(game: str) -> Iterator[Throw]:
    texts = [text.strip().upper() for text in darts.THROW.findall(game)]
    final = _points(game)
    for place, text in enumerate(texts):
        # Stop the solver just before the option and just after it, and see what differs.
        plain, earlier = text.rstrip("*#"), "".join(texts[:place])
        before, after = _points(earlier + plain), _points(earlier + text)
        changes = [
            Change(n, old, new)
            for n, (old, new) in enumerate(zip(before, after, strict=True), 1)
            if old != new
        ]
        yield Throw(place + 1, text, before[-1], text[len(plain) :] or None, changes, final[place])


def _points(game: str) -> list[int]:
    return list(darts.play([game])[1].tolist())


def _crane_story(rows: Rows, result: int) -> CraneStory:
    boards, moves = read_lists(rows.board, nested=True), read_lists(rows.moves, nested=False)
    _, taken, depths = cranes.play(boards, moves, slice(None))
    basket: list[int] = []
    steps = []
    for turn, (doll, depth) in enumerate(zip(taken.tolist(), depths.tolist(), strict=True)):
        basket += [doll] if doll else []
        vanished = len(basket) - depth
        del basket[depth:]
        steps.append(
            Move(turn + 1, int(moves.numbers[turn]), doll or None, vanished, depth, basket[-BASKET_SHOWN:])
        )
    board = boards.numbers[: boards.spans[0, 1]].reshape(boards.rows[0], -1)
    return CraneStory(result, rows.expected[0], board.tolist(), steps)
