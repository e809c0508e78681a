"""Writes a worker's outcomes as JSON Lines.

The lines are put together from the columns by a compiled loop. Making an object of each outcome would
add half to the cost of a dart job.
"""

from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec import Struct
from numba import njit
from numpy.typing import NDArray

from dartcrane.compiled import compiled
from dartcrane.formats.output.kept import kept_json_lines
from dartcrane.formats.output.lines import encode_lines
from dartcrane.outcomes import Outcomes, Problem, Values

Bytes = NDArray[np.uint8]

_LONGEST_REST = 160  # of a line, besides the texts that the loop is given


def _bytes(text: bytes) -> Bytes:
    return np.frombuffer(text, np.uint8)


ID, EXPECTED, INPUT, END = map(_bytes, [b',"id":', b',"expected":', b',"input":', b"}\n"])
MATCH, MISMATCH = _bytes(b',"match":true'), _bytes(b',"match":false')
COMMA, MINUS, NEWLINE, NULL = b",-\nn"
GROUP = np.uint64(10_000)
DIGITS = _bytes(b"".join([b"%04d" % group for group in range(GROUP)]))
WIDTHS = np.repeat([1, 2, 3, 4], [10, 90, 900, 9000])  # of each group, without its leading zeros


class _Rejected(Struct, gc=False):
    error: Problem


class _Texts(NamedTuple):
    """The JSON that the loop copies. The last three hold a value a line."""

    opening: Bytes  # up to the row's number
    kinds: Bytes  # for each kind, from its key up to the result's number
    kind_starts: NDArray[np.int64]
    ids: Bytes  # empty if no job has one
    rare: Bytes  # an object for each rare outcome, with the members that follow its id
    inputs: Bytes  # empty if nothing is kept


def json_lines(outcomes: Outcomes, *, keep: bool) -> bytes:
    opening = b'{"row":'
    if outcomes.file is not None:
        opening = b'{"file":%b,"row":' % msgspec.json.encode(outcomes.file)
    kinds = [f',"kind":"{name}","result":'.encode() for name in outcomes.kind_names]
    rare = _rare_outcomes(outcomes)
    is_rare = np.zeros(len(outcomes), np.bool_)
    is_rare[list(rare)] = True
    texts = _Texts(
        _bytes(opening),
        _bytes(b"".join(kinds)),
        np.cumsum([0, *map(len, kinds)]),
        _bytes(_value_lines(outcomes.ids)),
        _bytes(encode_lines([rare[place] for place in sorted(rare)])),
        _bytes(kept_json_lines(outcomes.kept) if keep else b""),
    )
    longest = _LONGEST_REST + len(opening) + len(texts.kinds)
    out = np.empty(len(texts.ids) + len(texts.rare) + len(texts.inputs) + longest * len(outcomes), np.uint8)
    answers = outcomes.answers
    columns: tuple[NDArray[Any], ...] = (
        outcomes.rows,
        outcomes.kinds,
        outcomes.results,
        answers.numbers,
        answers.given,
        outcomes.matches,
    )
    end = _write(out, *texts, is_rare, *map(_read_only, columns))
    return out[:end].tobytes()


def _read_only(column: NDArray[Any]) -> NDArray[Any]:
    """Numba would compile the loop again for each mix of writable, read-only and strided columns."""
    view = np.ascontiguousarray(column).view()
    view.flags.writeable = False
    return view


def _value_lines(values: Values) -> bytes:
    if values is None:
        return b""
    if isinstance(values, list):
        return encode_lines(values)
    from dartcrane.formats.output.json_text import json_value_lines

    return json_value_lines(values)


def _rare_outcomes(outcomes: Outcomes) -> dict[int, object]:
    """By place, those that the loop's numbers cannot tell: errors, and answers past 64 bits."""
    rare: dict[int, object] = {place: _Rejected(problem) for place, problem in outcomes.errors.items()}
    for place, expected in outcomes.answers.oversized.items():
        kind, result = outcomes.kind_names[outcomes.kinds[place]], int(outcomes.results[place])
        rare[place] = {"kind": kind, "result": result, "expected": expected, "match": False}
    return rare


@compiled
def _write(
    out: Bytes,
    opening: Bytes,
    kind_texts: Bytes,
    kind_starts: NDArray[np.int64],
    ids: Bytes,
    rare: Bytes,
    inputs: Bytes,
    is_rare: NDArray[np.bool_],
    rows: NDArray[np.int64],
    kinds: Bytes,
    results: NDArray[np.int64],
    expected: NDArray[np.int64],
    checked: NDArray[np.bool_],
    matches: NDArray[np.bool_],
) -> int:
    """Returns the length written."""
    at = next_id = next_rare = next_input = 0
    for job in range(len(rows)):
        at = _put_number(out, _put(out, at, opening), rows[job])
        if len(ids):
            at, next_id = _put_member(out, at, ID, ids, next_id)
        if is_rare[job]:
            brace = at
            at, next_rare = _put_line(out, at, rare, next_rare)
            out[brace] = COMMA  # the object's members join ours, without its braces
            at -= 1
        else:
            at = _put_span(out, at, kind_texts, kind_starts[kinds[job]], kind_starts[kinds[job] + 1])
            at = _put_number(out, at, results[job])
            if checked[job]:
                at = _put_number(out, _put(out, at, EXPECTED), expected[job])
                at = _put(out, at, MATCH) if matches[job] else _put(out, at, MISMATCH)
        if len(inputs):
            at, next_input = _put_member(out, at, INPUT, inputs, next_input)
        at = _put(out, at, END)
    return at


# Unsigned indexes spare Numba's check for negative ones.


@njit(inline="always")
def _put_span(out: Bytes, at: int, text: Bytes, start: int, end: int) -> int:
    for place in range(end - start):
        out[np.uint64(at + place)] = text[np.uint64(start + place)]
    return at + end - start


@njit(inline="always")
def _put(out: Bytes, at: int, text: Bytes) -> int:
    return _put_span(out, at, text, 0, len(text))


@njit(inline="always")
def _put_line(out: Bytes, at: int, lines: Bytes, place: int) -> tuple[int, int]:
    while lines[np.uint64(place)] != NEWLINE:
        out[np.uint64(at)] = lines[np.uint64(place)]
        at, place = at + 1, place + 1
    return at, place + 1


@njit(inline="always")
def _put_member(out: Bytes, at: int, key: Bytes, lines: Bytes, place: int) -> tuple[int, int]:
    """The key and the next line's value, unless that is null."""
    if lines[place] == NULL:
        return at, place + len("null\n")
    return _put_line(out, _put(out, at, key), lines, place)


@njit(inline="always")
def _put_number(out: Bytes, at: int, number: int) -> int:
    """Four digits at a time, which takes a third of the time of one at a time."""
    out[np.uint64(at)] = MINUS  # the first digit overwrites it, unless the number is negative
    at += number < 0
    rest = first = np.uint64(abs(number))
    groups = 0
    while first >= GROUP:
        first, groups = first // GROUP, groups + 1
    at = _put_group(out, at, np.int64(first), WIDTHS[first])
    for group in range(groups - 1, -1, -1):
        _put_group(out, at + 4 * group, np.int64(rest % GROUP), 4)
        rest //= GROUP
    return at + 4 * groups


@njit(inline="always")
def _put_group(out: Bytes, at: int, group: np.int64, width: int) -> int:
    """Always writes four bytes. What follows overwrites those past `width`."""
    start = 4 * group + 4 - width
    for place in range(4):
        out[np.uint64(at + place)] = DIGITS[np.uint64(start + place)]
    return at + width
