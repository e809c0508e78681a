"""Jobs on their way through scoring, held by column."""

from collections.abc import Collection, Sequence
from itertools import compress
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw

from dartcrane.chunk import Line, Problem

Text = bytes | Raw


class Rows(NamedTuple):
    """Values as the producer gave them, not yet validated. What is missing is None, or empty text."""

    row: Sequence[int]
    id: list[Any]
    kind: list[Any]
    dart_result: list[Any]
    board: list[Text]
    moves: list[Text]
    expected: list[Any]

    def where(self, keep: Sequence[bool]) -> "Rows":
        return Rows(*[list[Any](compress(column, keep)) for column in self])

    def without(self, places: Collection[int]) -> "Rows":
        return self.where(all_but(places, len(self.row))) if places else self


def all_but(places: Collection[int], count: int) -> list[bool]:
    keep = [True] * count
    for place in places:
        keep[place] = False
    return keep


def rejected(row: int, job_id: object, problem: Problem) -> Line:
    return Line(row, job_id if type(job_id) in (str, int) else None, error=problem)


def is_given(text: Text) -> bool:
    return len(text) > 0 and (len(text) != 4 or bytes(text) != b"null")


def quoted(value: object) -> str:
    """A producer's value as it may stand in a message."""
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    return shortened(msgspec.json.encode(value[:50] if isinstance(value, str) else value).decode())


def shortened(text: str) -> str:
    text = text if len(text) <= 40 else f"{text[:37]}..."
    return text if text.isprintable() else ascii(text)[1:-1]
