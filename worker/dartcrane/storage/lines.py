"""The lines of one span of a JSON Lines file.

A line belongs to the span that holds the newline before it. So a span passes over all up to its first
newline, and reads on past its end up to the next.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from dartcrane.chunk import MAX_ROW_BYTES, Chunk, Head, Layout
from dartcrane.formats.cutting import MOST_LINES, cut
from dartcrane.storage.files import Reader
from dartcrane.storage.spans import PIECE_BYTES, Span

_BLOCK_BYTES = 1 << 18  # stays in the processor's cache
_NEWLINE = ord("\n")
_JSON = Layout("json")


class Mark(NamedTuple):
    """A place where a line starts, and how many of the span's newlines come before it."""

    place: int
    newlines: int


def survey(reader: Reader, span: Span) -> list[Mark]:
    """Where the span's first line starts, and then a line in each block. The last mark counts them all."""
    reader.expect(span.start, span.end + _BLOCK_BYTES)
    marks = [Mark(0, 0)] if span.place == 0 else []
    place, newlines = span.start, 0
    for block in _blocks(reader, span.start, span.end):
        if count := int(np.count_nonzero(np.frombuffer(block, np.uint8) == _NEWLINE)):
            if not marks:
                marks.append(Mark(place + block.index(b"\n") + 1, 1))
            newlines += count
            marks.append(Mark(place + block.rindex(b"\n") + 1, newlines))
        place += len(block)
    return marks


def newlines_in(marks: list[Mark]) -> int:
    return marks[-1].newlines if marks else 0


def chunks(reader: Reader, marks: list[Mark], lines_before: int) -> Iterator[Chunk]:
    """The span's own lines. `lines_before` is the number of newlines in the file before the span."""
    if not marks:
        return
    start = marks[0]
    for mark in marks[1:]:
        if mark.place - start.place >= PIECE_BYTES or (mark is marks[-1] and mark != start):
            yield from _between(reader, start, mark, lines_before)
            start = mark
    yield from _cut(_last_line(reader, start.place), lines_before + start.newlines)


def _between(reader: Reader, start: Mark, end: Mark, lines_before: int) -> Iterator[Chunk]:
    size, lines = end.place - start.place, end.newlines - start.newlines
    rows_before = lines_before + start.newlines
    if size > MAX_ROW_BYTES or lines > MOST_LINES:
        yield from _cut(_blocks(reader, start.place, end.place), rows_before)
    else:
        yield Chunk(Head(_JSON, rows_before + 1, lines), reader.read_at(start.place, size))


def _last_line(reader: Reader, start: int) -> Iterator[bytes]:
    # Of a line that is past the limit, it is enough to read that much.
    for block in _blocks(reader, start, min(start + MAX_ROW_BYTES + 1, reader.file.size)):
        line, newline, _ = block.partition(b"\n")
        yield line + newline
        if newline:
            return


def _cut(blocks: Iterable[bytes], rows_before: int) -> Iterator[Chunk]:
    for head, data in cut(blocks, _JSON, PIECE_BYTES):
        yield Chunk(replace(head, first_row=rows_before + head.first_row), data)


def _blocks(reader: Reader, start: int, end: int) -> Iterator[bytes]:
    for place in range(start, end, _BLOCK_BYTES):
        yield reader.read_at(place, min(_BLOCK_BYTES, end - place))
