"""Reads a chunk of JSON Lines.

Lines whose keys are those of the lines before them are decoded together, into `records`. Any other
line is read by `odd_lines`, which takes whatever comes. Both give the same columns.
"""

import re
from collections.abc import Iterator, Sequence
from io import BytesIO
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dartcrane.chunk import Chunk, Head
from dartcrane.formats.jsonl.keys import missing
from dartcrane.formats.jsonl.odd_lines import read_odd_lines
from dartcrane.formats.jsonl.records import Records, records_with
from dartcrane.formats.rows import Rows

_LINES_AT_ONCE = 4096  # their objects stay in the processor's cache
_FEW_LINES = 8
_SAMPLE_LINES, _SAMPLE_BYTES = 16, 8192
_NEWLINE, _RETURN, _OPEN, _CLOSE = b"\n\r{}"
# A quote that follows a letter ends a string, so this NaN stands outside all strings.
_NAN_VALUE = re.compile(rb'NaN(?:(?<=[\w\x80-\xff]": NaN)|(?<=[\w\x80-\xff]":NaN))')


def read_jsonl(chunk: Chunk) -> Iterator[Rows]:
    head, data = chunk
    if head.lines <= _FEW_LINES:
        numbers, lines = _not_blank(range(head.first_row, head.first_row + head.lines), data)
        yield read_odd_lines(numbers, lines, head)[0]
        return
    sample = [line for line in islice(BytesIO(data[:_SAMPLE_BYTES]), _SAMPLE_LINES) if line.endswith(b"\n")]
    keys = read_odd_lines(range(len(sample) or 1), sample or [next(BytesIO(data))], head)[1]
    records = records_with(keys, head.columns)
    text = np.frombuffer(data, np.uint8)
    ends = np.flatnonzero(text == _NEWLINE)
    one_object_a_line = _cannot_span_lines(text, ends)
    for first in range(0, len(ends), _LINES_AT_ONCE):
        last = min(first + _LINES_AT_ONCE, len(ends))
        piece = data[ends[first - 1] + 1 if first else 0 : ends[last - 1] + 1]
        numbers = range(head.first_row + first, head.first_row + last)
        rows = _read_at_once(numbers, piece, records, head) if one_object_a_line else None
        if rows is None:
            rows, new_keys = _read_by_line(numbers, _NAN_VALUE.sub(b"null", piece), records, head)
            records = records_with([*records.keys, *new_keys], head.columns)
        yield rows


def _cannot_span_lines(text: NDArray[np.uint8], ends: NDArray[np.intp]) -> bool:
    """Whether every newline stands between a } and a {, where JSON allows none inside a value."""
    last = text[ends - 1]
    if not (last == _CLOSE).all():
        last = np.where(last == _RETURN, text[ends - 2], last)
    return bool((last == _CLOSE).all() and (text[ends[:-1] + 1] == _OPEN).all())


def _read_at_once(numbers: range, piece: bytes, records: Records, head: Head) -> Rows | None:
    decoded = records.decode_all(piece)
    if decoded is None and b"NaN" in piece:
        piece = _NAN_VALUE.sub(b"null", piece)
        decoded = records.decode_all(piece)
    if decoded is None or len(decoded) != len(numbers):
        return None
    rows = records.rows(numbers, decoded)
    if head.keep:
        rows.kept = _kept(piece)
    return rows


def _read_by_line(
    numbers: Sequence[int], piece: bytes, records: Records, head: Head
) -> tuple[Rows, list[str]]:
    numbers, lines = _not_blank(numbers, piece)
    decoded, failed = records.decode_each(lines)
    rows = records.rows(numbers, decoded)
    odd, keys = read_odd_lines(failed, [lines[place] for place in failed], head)
    for field, values in odd.columns.items():
        _put(values, rows.columns.setdefault(field, [missing(field)] * len(lines)), failed)
    rows.problems.update({failed[place]: problem for place, problem in odd.problems.items()})
    if head.keep:
        rows.kept = _kept(b"\n".join([*lines, b""]))
        _put(odd.kept, rows.kept, failed)
    return rows, keys


def _not_blank(numbers: Sequence[int], text: bytes) -> tuple[Sequence[int], list[bytes]]:
    lines = text.split(b"\n")[:-1]
    if all(map(bytes.strip, lines)):
        return numbers, lines
    places = [place for place, line in enumerate(lines) if line.strip()]
    return [numbers[place] for place in places], [lines[place] for place in places]


def _kept(piece: bytes) -> list[Any]:
    if not piece.isascii():
        piece = piece.decode(errors="replace").encode()  # keys that stand for no field have not been checked
    return list(map(bytes.strip, piece.split(b"\n")[:-1]))


def _put(values: Any, column: Any, places: list[int]) -> None:
    for place, value in zip(places, values, strict=True):
        column[place] = value
