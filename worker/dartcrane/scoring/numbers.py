"""Reads lists of numbers into flat arrays, and measures them for the screens.

Making a Python object of every number would take longer than all the rest of such a job.
The hot loops index with `np.uint64`, which spares Numba its test for counting from the end.
"""

import numpy as np
from numba import njit

from dartcrane.compiled import compiled
from dartcrane.games.game import CEILING, Bytes, Integers, Lists, Mask, Numbers

OPEN, CLOSE, COMMA, MINUS, ZERO, NEWLINE, SPACE, TAB, RETURN = b"[],-0\n \t\r"
_NULL = np.frombuffer(b"null\n", np.uint8)
_STARTS, _ENDS, _ROWS, _SHORTEST, _LONGEST, _LOWEST, _HIGHEST = range(7)  # as in `Lists`


def read_lists(text: Bytes, count: int, *, nested: bool) -> tuple[Lists, Mask, Mask]:
    """Read `count` lines like `[[1,2],[3,4]]` if nested, else like `[1,2]`. One more newline follows them.

    Also returns which lines are neither empty nor `null`, and which were read to their end.
    """
    numbers, measures = np.empty(len(text) // 2, np.int32), np.empty((7, count), np.int64)
    given, whole = np.empty(count, np.bool_), np.empty(count, np.bool_)
    _read_all(text, 2 if nested else 1, numbers, measures, given, whole)
    return Lists(numbers, *measures), given, whole


def measure_lists(numbers: Numbers, row_starts: Integers, first_rows: Integers) -> Lists:
    """From where each row starts among the numbers, and each job among the rows. Both also give the end."""
    measures = np.empty((7, len(first_rows) - 1), np.int64)
    _measure_all(numbers, row_starts, first_rows, measures)
    return Lists(numbers, *measures)


@compiled
def separate(data: Bytes, starts: Integers, separator: int, wanted: Mask, out: Bytes) -> int:
    """Copy the wanted strings, each followed by the separator, and add one more. Returns the length.

    A string that holds the separator is no longer wanted. Those that are not wanted are left empty.
    """
    at = 0
    for job in range(len(wanted)):
        start, length = starts[job], starts[job + 1] - starts[job]
        is_clean = wanted[job]
        for place in range(length):
            byte = data[np.uint64(start + place)]
            out[np.uint64(at + place)] = byte
            is_clean &= byte != separator
        wanted[job] = is_clean
        if is_clean:
            at += length
        out[np.uint64(at)] = separator
        at += 1
    out[at] = separator
    return at + 1


@compiled
def _measure_all(numbers: Numbers, row_starts: Integers, first_rows: Integers, measures: Integers) -> None:
    for job in range(len(first_rows) - 1):
        first, last = first_rows[job], first_rows[job + 1]
        shortest, longest = CEILING, 0
        for row in range(first, last):
            length = row_starts[np.uint64(row + 1)] - row_starts[np.uint64(row)]
            shortest, longest = min(shortest, length), max(longest, length)
        measures[_ROWS, job], measures[_LONGEST, job] = last - first, longest
        measures[_SHORTEST, job] = min(shortest, longest)
        _measure_numbers(numbers, row_starts[first], row_starts[last], measures, job)


@compiled
def _read_all(
    text: Bytes, levels: int, numbers: Numbers, measures: Integers, given: Mask, whole: Mask
) -> None:
    at = end = 0
    for job in range(len(given)):
        line, start = at, end
        at, end, whole[job], rows, shortest, longest = _read_one(text, at, levels, numbers, end)
        measures[_ROWS, job], measures[_SHORTEST, job], measures[_LONGEST, job] = rows, shortest, longest
        _measure_numbers(numbers, start, end, measures, job)
        while text[at] != NEWLINE:
            at += 1
        given[job] = whole[job] or (at > line and not np.array_equal(text[line : at + 1], _NULL))
        at += 1


@njit(inline="always")
def _measure_numbers(numbers: Numbers, start: int, end: int, measures: Integers, job: int) -> None:
    lowest = highest = numbers[start] if end > start else np.int32(0)
    for place in range(start, end):
        number = numbers[np.uint64(place)]
        lowest, highest = min(lowest, number), max(highest, number)
    measures[_STARTS, job], measures[_ENDS, job] = start, end
    measures[_LOWEST, job], measures[_HIGHEST, job] = lowest, highest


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
            numbers[np.uint64(end)] = sign * number
            sign, end = 1, end + 1
            if text[np.uint64(at)] != COMMA:
                wants_item = False
                break
            at += 1
        byte = text[np.uint64(at)]
        if byte == CLOSE and depth == levels:
            rows += 1
            shortest, longest = min(shortest, end - row_start), max(longest, end - row_start)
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
