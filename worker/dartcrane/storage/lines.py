"""The lines of one span of a JSON Lines file.

A line belongs to the span that holds the newline before it. So a span passes over all up to its first
newline, and reads on past its end up to the next.
"""

from collections.abc import Iterator

import numpy as np

from dartcrane.chunk import MAX_ROW_BYTES
from dartcrane.storage.files import Reader
from dartcrane.storage.spans import Span

BLOCK_BYTES = 1 << 20
_COUNTED_BYTES = 1 << 18  # stays in the processor's cache
_NEWLINE = ord("\n")


def count_newlines(reader: Reader, span: Span) -> int:
    reader.expect(span.start, span.end + _COUNTED_BYTES)
    blocks = _blocks(reader, span.start, span.end, _COUNTED_BYTES)
    return sum(int(np.count_nonzero(np.frombuffer(block, np.uint8) == _NEWLINE)) for block in blocks)


def own_blocks(reader: Reader, span: Span) -> Iterator[bytes]:
    start = _first_line(reader, span)
    if start is None:
        return
    yield from _blocks(reader, start, span.end, BLOCK_BYTES)
    # Of a line that is past the limit, it is enough to read that much.
    for block in _blocks(reader, span.end, min(span.end + MAX_ROW_BYTES + 1, span.file.size), _COUNTED_BYTES):
        rest, newline, _ = block.partition(b"\n")
        yield rest + newline
        if newline:
            return


def _first_line(reader: Reader, span: Span) -> int | None:
    if span.place == 0:
        return 0
    place = span.start
    for block in _blocks(reader, span.start, span.end, _COUNTED_BYTES):
        if (found := block.find(b"\n")) >= 0:
            return place + found + 1
        place += len(block)
    return None


def _blocks(reader: Reader, start: int, end: int, size: int) -> Iterator[bytes]:
    for place in range(start, end, size):
        yield reader.read_at(place, min(size, end - place))
