"""Reads boards and moves, still as text, into flat arrays, and measures them for the schemas.

Making a Python object of every cell would take longer than all the rest of a crane job.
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
    numbers, spans, measures = _read_all(joined, len(texts), nested)
    return Lists(numbers, spans, *measures)


@njit(cache=True)
def _read_all(text: Bytes, count: int, nested: bool) -> tuple[Numbers, Column, Column]:
    numbers = np.empty(len(text) // 2 + 1, np.int32)
    spans = np.empty((count, 2), np.int64)
    measures = np.empty((6, count), np.int64)
    at = end = 0
    for job in range(count):
        line, start = at, end
        if nested:
            at, end, whole, rows, shortest, longest = _read_rows(text, _skip_spaces(text, at), numbers, end)
        else:
            at, end, whole = _read_row(text, _skip_spaces(text, at), numbers, end)
            rows = shortest = longest = 0
        lowest = highest = numbers[start] if end > start else np.int32(1)
        for number in numbers[start:end]:
            lowest, highest = min(lowest, number), max(highest, number)
        stray = -1 if whole and text[at] == NEWLINE else at - line
        spans[job, 0], spans[job, 1] = start, end
        measures[0, job], measures[1, job], measures[2, job] = rows, shortest, longest
        measures[3, job], measures[4, job], measures[5, job] = lowest, highest, stray
        while text[at] != NEWLINE:
            at += 1
        at += 1
    return numbers, spans, measures


@njit(inline="always")
def _read_rows(text: Bytes, at: int, numbers: Numbers, end: int) -> tuple[int, int, bool, int, int, int]:
    rows = shortest = longest = 0
    whole = text[at] == OPEN
    if whole:
        at = _skip_spaces(text, at + 1)
    while whole and text[at] != CLOSE:
        start = end
        at, end, whole = _read_row(text, at, numbers, end)
        if whole:
            shortest = min(shortest, end - start) if rows else end - start
            longest = max(longest, end - start)
            rows += 1
            at, whole = _pass_comma(text, at)
    if whole:
        at = _skip_spaces(text, at + 1)
    return at, end, whole, rows, shortest, longest


@njit(inline="always")
def _read_row(text: Bytes, at: int, numbers: Numbers, end: int) -> tuple[int, int, bool]:
    """Append one list to `numbers`. Returns the new places in both, and whether the list was whole."""
    whole = text[at] == OPEN
    if whole:
        at = _skip_spaces(text, at + 1)
    while whole and text[at] != CLOSE:
        start = at
        sign = -1 if text[at] == MINUS else 1
        at += sign < 0
        whole = 0 <= text[at] - ZERO <= 9
        number = 0
        while 0 <= text[at] - ZERO <= 9:
            number = min(number * 10 + text[at] - ZERO, CEILING)
            at += 1
        if whole:
            at, whole = _pass_comma(text, _skip_spaces(text, at))
        if whole:
            numbers[end] = sign * number
            end += 1
        else:
            at = start
    if whole:
        at = _skip_spaces(text, at + 1)
    return at, end, whole


@njit(inline="always")
def _pass_comma(text: Bytes, at: int) -> tuple[int, bool]:
    if text[at] == COMMA:
        return _skip_spaces(text, at + 1), True
    return at, text[at] == CLOSE


@njit(inline="always")
def _skip_spaces(text: Bytes, at: int) -> int:
    while text[at] in (SPACE, TAB, RETURN):
        at += 1
    return at
