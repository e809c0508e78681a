"""Writes outcomes as JSON Lines.

Those of scored jobs are put together from their columns, as `Line` would write them. Making an
object of each would add a fifth to the cost of a dart job.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import msgspec
import numpy as np
from numba import njit

from dartcrane.chunk import Line, Outcomes
from dartcrane.scoring.numbers import MINUS, NEWLINE, ZERO, Bytes, Column
from dartcrane.scoring.rows import Rows

_encode_lines = msgspec.json.Encoder().encode_lines


def _bytes(text: bytes) -> Bytes:
    return np.frombuffer(text, np.uint8)


ROW, ID, EXPECTED, END = map(_bytes, [b'{"row":', b',"id":', b',"expected":', b"}\n"])
MATCH, MISMATCH = _bytes(b',"match":true'), _bytes(b',"match":false')
NULL = ord("n")
_LONGEST_REST = 128  # of a line, besides its id and its expected answer


class Scored(NamedTuple):
    rows: Sequence[int]
    lines: bytes
    checked: int
    mismatched: int


def scored(rows: Rows, kind: str, results: Column) -> Scored:
    ids, answers = _bytes(_encode_lines(rows.id)), _bytes(_encode_lines(rows.expected))
    out = np.empty(len(ids) + len(answers) + _LONGEST_REST * len(results), np.uint8)
    row = rows.row
    numbers = np.arange(row.start, row.stop) if isinstance(row, range) else np.array(row, np.int64)
    middle = _bytes(f',"kind":"{kind}","result":'.encode())
    end, checked, mismatched = _write(out, numbers, ids, middle, results, answers)
    return Scored(row, out[:end].tobytes(), checked, mismatched)


def merged(games: list[Scored], rejections: list[Line]) -> Outcomes:
    """All the lines in the order of their rows, and their counts."""
    codes = Counter([line.error.code for line in rejections if line.error])
    tally = {
        "scored": sum(len(game.rows) for game in games),
        "rejected": len(rejections),
        "checked": sum(game.checked for game in games),
        "mismatched": sum(game.mismatched for game in games),
        **{f"error:{code}": count for code, count in codes.items()},
    }
    if len(games) == 1 and not rejections:
        return Outcomes(games[0].lines, tally)
    rows = [*chain(*(game.rows for game in games)), *(line.row for line in rejections)]
    lines = b"".join([*(game.lines for game in games), _encode_lines(rejections)]).splitlines(keepends=True)
    return Outcomes(b"".join([lines[place] for place in np.argsort(rows, kind="stable").tolist()]), tally)


@njit(cache=True)
def _write(
    out: Bytes, rows: Column, ids: Bytes, middle: Bytes, results: Column, answers: Bytes
) -> tuple[int, int, int]:
    """`ids` and `answers` hold a JSON value a line. Returns the length written, and the two counts."""
    at = next_id = next_answer = checked = mismatched = 0
    for job in range(len(results)):
        at = _put_number(out, _put(out, at, ROW), rows[job])
        at, next_id = _put_unless_null(out, at, ID, ids, next_id)
        start = _put(out, at, middle)
        end = _put_number(out, start, results[job])
        at, next_answer = _put_unless_null(out, end, EXPECTED, answers, next_answer)
        if at > end:
            same = np.array_equal(out[start:end], out[end + len(EXPECTED) : at])  # an answer may be any size
            at = _put(out, at, MATCH if same else MISMATCH)
            checked, mismatched = checked + 1, mismatched + (not same)
        at = _put(out, at, END)
    return at, checked, mismatched


@njit(inline="always")
def _put(out: Bytes, at: int, text: Bytes) -> int:
    for place in range(len(text)):
        out[np.uint64(at + place)] = text[place]
    return at + len(text)


@njit(inline="always")
def _put_unless_null(out: Bytes, at: int, key: Bytes, values: Bytes, place: int) -> tuple[int, int]:
    if values[place] == NULL:
        return at, place + len("null\n")
    at = _put(out, at, key)
    while values[np.uint64(place)] != NEWLINE:
        out[np.uint64(at)] = values[np.uint64(place)]
        at, place = at + 1, place + 1
    return at, place + 1


@njit(inline="always")
def _put_number(out: Bytes, at: int, number: int) -> int:
    out[at] = MINUS  # the first digit overwrites it, unless the number is negative
    start = at + (number < 0)
    rest, ten = np.uint64(abs(number)), np.uint64(10)
    end, power = start + 1, ten
    while power <= rest:
        end, power = end + 1, power * ten
    for place in range(end - 1, start - 1, -1):
        out[np.uint64(place)], rest = ZERO + rest % ten, rest // ten
    return end
