"""Reads a chunk of JSON Lines.

Lines whose keys are those of the lines before them are decoded together, into `records`. Any other
line is read by `odd_lines`, which takes whatever comes. Both give the same columns.
"""

import re
from collections.abc import Iterator, Sequence
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dartcrane.chunk import Chunk, Head
from dartcrane.compiled import compiled
from dartcrane.formats.jsonl.keys import missing
from dartcrane.formats.jsonl.odd_lines import OddLines, read_odd_lines
from dartcrane.formats.jsonl.records import Records, records_for
from dartcrane.formats.rows import Rows

_LINES_AT_ONCE = 10_000  # keys that are met in one piece are known in the next
_FEW_LINES = 8
_BLOCK = 128
_SAMPLE_LINES, _SAMPLE_BYTES = 16, 8192
_NEWLINE, _RETURN, _OPEN, _CLOSE = b"\n\r{}"
# A quote that follows a letter ends a string, so this NaN stands outside all strings.
_NAN_VALUE = re.compile(rb'NaN(?:(?<=[\w\x80-\xff]": NaN)|(?<=[\w\x80-\xff]":NaN))')


def read_jsonl(chunk: Chunk) -> Iterator[Rows]:
    head, data = chunk
    if head.lines <= _FEW_LINES:
        numbers, lines = _not_blank(range(head.first_row, head.first_row + head.lines), data)
        yield read_odd_lines(numbers, lines, head).rows
        return
    records = _records_like_the_first(chunk)
    first_row = head.first_row
    for piece in _pieces(chunk):
        count, between_objects = _count_newlines(np.frombuffer(piece, np.uint8))
        numbers = range(first_row, first_row + count)
        rows = _read_at_once(numbers, piece, records, head) if between_objects == count - 1 else None
        if rows is None:
            rows, odd = _read_by_line(numbers, _NAN_VALUE.sub(b"null", piece), records, head)
            records = records_for(odd, head.columns, records)
        yield rows
        first_row += count


def _records_like_the_first(chunk: Chunk) -> Records:
    text = BytesIO(chunk.data)
    sample: list[bytes] = []
    while len(sample) < _SAMPLE_LINES and text.tell() < _SAMPLE_BYTES:
        sample.append(text.readline())
    return records_for(read_odd_lines(range(len(sample)), sample, chunk.head), chunk.head.columns)


def _pieces(chunk: Chunk) -> Iterator[bytes]:
    data, start = chunk.data, 0
    size = len(data) // (chunk.head.lines // _LINES_AT_ONCE + 1)
    while start < len(data):
        end = data.find(b"\n", start + size) + 1 or len(data)
        yield data[start:end]
        start = end


@compiled
def _count_newlines(text: NDArray[np.uint8]) -> tuple[int, int]:
    """All of them, and those between a } and a {. JSON allows none of those inside a value, so where
    all but the last are such, no record spans two lines."""
    newlines = between_objects = 0
    for start in range(0, len(text), _BLOCK):
        # Counts of one byte let the processor take 32 bytes at a time.
        block, in_block = text[start : start + _BLOCK], np.uint8(0)
        for place in range(len(block)):
            in_block = np.uint8(in_block + (block[place] == _NEWLINE))
        newlines += int(in_block)
        block, in_block = text[start : start + _BLOCK + 3], np.uint8(0)
        for place in range(len(block) - 3):
            closes = (block[place + 1] == _CLOSE) | ((block[place + 1] == _RETURN) & (block[place] == _CLOSE))
            opens = (block[place + 2] == _NEWLINE) & (block[place + 3] == _OPEN)
            in_block = np.uint8(in_block + (closes & opens))
        between_objects += int(in_block)
    return newlines, between_objects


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
) -> tuple[Rows, OddLines]:
    numbers, lines = _not_blank(numbers, piece)
    decoded, failed = records.decode_each(lines)
    rows = records.rows(numbers, decoded)
    odd = read_odd_lines(failed, [lines[place] for place in failed], head)
    for field, values in odd.rows.columns.items():
        _put(values, rows.columns.setdefault(field, [missing(field)] * len(lines)), failed)
    rows.problems.update({failed[place]: problem for place, problem in odd.rows.problems.items()})
    if head.keep:
        rows.kept = _kept(b"\n".join([*lines, b""]))
        _put(odd.rows.kept, rows.kept, failed)
    return rows, odd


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
