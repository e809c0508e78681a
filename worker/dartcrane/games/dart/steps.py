"""How a dart game's result comes about. Every figure comes from the solver."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from msgspec import Struct

from dartcrane.games.dart.solver import play
from dartcrane.games.game import END, Texts
from dartcrane_schemas.dart import THROW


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


def steps(dart_result: Texts) -> dict[str, Any]:
    [game] = dart_result.listed()
    texts = [text.strip().upper() for text in THROW.findall(game)]
    final = _points(game)
    throws = []
    for place, text in enumerate(texts):
        # Stop the solver just before the option and just after it, and see what differs.
        plain, earlier = text.rstrip("*#"), "".join(texts[:place])
        before, after = _points(earlier + plain), _points(earlier + text)
        pairs = enumerate(zip(before, after, strict=True), 1)
        changes = [Change(throw, old, new) for throw, (old, new) in pairs if old != new]
        throws.append(Throw(place + 1, text, before[-1], text[len(plain) :] or None, changes, final[place]))
    return {"steps": throws}


def _points(game: str) -> list[int]:
    _, points = play(np.frombuffer(game.encode() + bytes([END]), np.uint8), 1)
    return list(points.tolist())


def draw(steps: list[Throw]) -> Iterator[str]:
    table = [("throw", "", "value", "option", "points")]
    table += [
        (str(step.throw), step.text, str(step.value), _option(step), str(step.points)) for step in steps
    ]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    header, *lines = (
        "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(row, "<<><>", widths, strict=True))
        for row in table
    )
    yield f"[bold]{header}[/]"
    yield from lines


def _option(throw: Throw) -> str:
    if throw.option is None:
        return ""
    changes = " and ".join(
        f"throw {change.throw} ({change.before} -> {change.after})" for change in throw.changes
    )
    return f"{throw.option} {'doubles' if throw.option == '*' else 'negates'} {changes or 'only zeros'}"
