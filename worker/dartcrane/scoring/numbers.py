"""Reads boards and moves, still as text, into flat arrays, and measures them for the schemas.

Making a Python object of every cell would take longer than all the rest of a crane job.
The hot loops index with `np.uint64`, which spares Numba its test for counting from the end.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from dartcrane.scoring.rows import Text

OPEN, CLOSE, COMMA, MINUS, ZERO, NEWLINE, SPACE, TAB, RETURN = b"[],-0\n \t\r"
CEILING = 10**9  # larger numbers are read as this, so they stay out of range and never wrap round

Bytes = NDArray[np.uint8]
Numbers = NDArray[np.int32]
Column = NDArray[np.int64]


class Lists(NamedTuple):
    """Many boards, or many lists of moves. All but `numbers` have an entry for each."""

    numbers: Numbers
    spans: Column  # where its numbers start and end
    rows: Column  # whole rows read
    shortest: Column
    longest: Column
    lowest: Column  # 1 where it has no numbers, so that emptiness is a fault of size alone
    highest: Column
    stray: Column  # the place of the first byte that does not belong, or -1


def read_lists(texts: Sequence[Text], *, nested: bool) -> Lists:
    """Read `[[1,2],[3,4]]` if nested, else `[1,2]`. No text may hold a newline."""
    joined = np.frombuffer(b"\n".join([*texts, b"\n"]), np.uint8)
    numbers = np.empty(len(joined) // 2, np.int32)
    spans, measures = np.empty((len(texts), 2), np.int64), np.empty((6, len(texts)), np.int64)
    _read_all(joined, 2 if nested else 1, numbers, spans, measures)
    return Lists(numbers, spans, *measures)


@njit(cache=True)
def _read_all(text: Bytes, levels: int, numbers: Numbers, spans: Column, measures: Column) -> None:
    at = end = 0
    for job in range(len(spans)):
        line, start = at, end
        at, end, whole, rows, shortest, longest = _read_one(text, at, levels, numbers, end)
        lowest = highest = numbers[start] if end > start else np.int32(1)
        for place in range(start, end):
            number = numbers[np.uint64(place)]
            lowest, highest = min(lowest, number), max(highest, number)
        spans[job, 0], spans[job, 1] = start, end
        measures[0, job], measures[1, job], measures[2, job] = rows, shortest, longest
        measures[3, job], measures[4, job], measures[5, job] = lowest, highest, -1 if whole else at - line
        while text[at] != NEWLINE:
            at += 1
        at += 1


@njit(inline="always")
def _read_one(
    text: Bytes, at: int, levels: int, numbers: Numbers, end: int
) -> tuple[int, int, bool, int, int, int]:
    """Append the numbers of the text at `at`, up to its newline or its first stray byte."""
    depth = rows = longest = 0
    shortest, row_start, wants_item, sign = CEILING, end, True, 1
    while True:
        while wants_item and depth == levels and _is_digit(text[np.uint64(at)]):
            number, at = _read_number(text, at)
            numbers[np.uint64(end)], sign, end = sign * number, 1, end + 1
            if text[np.uint64(at)] != COMMA:
                wants_item = False
                break
            at += 1
        byte = text[np.uint64(at)]
        if byte == CLOSE and depth == levels:
            rows, shortest, longest = rows + 1, min(shortest, end - row_start), max(longest, end - row_start)
        if byte == CLOSE and depth:
            depth, wants_item = depth - 1, False
        elif byte == COMMA and depth and not wants_item:
            wants_item = True
        elif byte == OPEN and depth < levels and wants_item:
            depth, row_start = depth + 1, end
        elif byte == MINUS and depth == levels and wants_item and _is_digit(text[at + 1]):
            sign = -1
        elif byte != SPACE and byte != TAB and byte != RETURN:
            whole = byte == NEWLINE and not depth and not wants_item
            return at, end, whole, rows, min(shortest, longest), longest
        at += 1


@njit(inline="always")
def _read_number(text: Bytes, at: int) -> tuple[int, int]:
    first, second = text[np.uint64(at)] - ZERO, text[np.uint64(at + 1)] - ZERO
    two_digits = int(_is_digit(second + ZERO))  # no `if`: the processor cannot guess this one
    number = first + two_digits * (9 * first + second)
    at += 1 + two_digits
    while _is_digit(text[np.uint64(at)]):
        number = min(number * 10 + text[at] - ZERO, CEILING)
        at += 1
    return number, at


@njit(inline="always")
def _is_digit(byte: int) -> bool:
    return bool(np.uint8(byte - ZERO) <= 9)
