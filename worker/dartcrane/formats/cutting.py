"""Cuts text into chunks of whole rows, without parsing them."""

import re
from collections.abc import Iterable, Iterator

from dartcrane.chunk import MAX_ROW_BYTES, Chunk, Head, Layout
from dartcrane.errors import InputError
from dartcrane.formats.text import PAUSE

# Short rows make a smaller chunk, so that every chunk takes a worker about as long.
USUAL_LINES = 20_000
MOST_LINES = 2 * USUAL_LINES
_NOT_BLANK = re.compile(rb"\S")


def cut(blocks: Iterable[bytes], layout: Layout, chunk_bytes: int) -> Iterator[Chunk]:
    cutter = _Cutter(layout, chunk_bytes)
    for block in blocks:
        cutter.add(block)
        yield from cutter.chunks(hurry=block == PAUSE)
    if not cutter.pending.endswith(b"\n"):
        cutter.add(b"\n")
    yield from cutter.chunks(hurry=True)
    if cutter.pending:
        raise cutter.unclosed_quote()


class _Cutter:
    def __init__(self, layout: Layout, chunk_bytes: int) -> None:
        self.pending = bytearray()
        self._layout = layout
        self._chunk_bytes = chunk_bytes
        self._size = chunk_bytes // 8 + 1  # small until the length of the rows is known
        self._row = 1
        self._skipping = False

    def add(self, block: bytes) -> None:
        if self._skipping:
            _, newline, block = block.partition(b"\n")
            self._skipping = not newline
        self.pending += block

    def chunks(self, *, hurry: bool) -> Iterator[Chunk]:
        while self.pending and (hurry or len(self.pending) >= self._size):
            if end := self._layout.rows_end(self.pending, 0, self._size):
                yield from self._take(end)
            elif len(self.pending) < self._size:
                return
            elif self._size <= MAX_ROW_BYTES:
                self._size = min(self._size * 2, MAX_ROW_BYTES + 1)
            else:
                yield self._skip_row()

    def unclosed_quote(self) -> InputError:
        return InputError(
            f'the row at line {self._row} opens a quote (") and does not close it at the end of a cell'
        )

    def _take(self, end: int) -> Iterator[Chunk]:
        lines = self.pending.count(b"\n", 0, end)
        while lines > MOST_LINES and (shorter := self._layout.rows_end(self.pending, 0, end // 2)):
            end, lines = shorter, self.pending.count(b"\n", 0, shorter)
        with memoryview(self.pending) as view:
            chunk = Chunk(Head(self._layout, self._row, lines), bytes(view[:end]))
        del self.pending[:end]
        self._row += lines
        self._size = min(self._chunk_bytes, end * USUAL_LINES // lines + 1)
        if _NOT_BLANK.search(chunk.data):
            yield chunk

    def _skip_row(self) -> Chunk:
        if self.pending.find(b"\n", 0, self._size) >= 0:
            raise self.unclosed_quote()
        rest, self.pending = bytes(self.pending), bytearray()
        self._skipping, self._size = True, self._chunk_bytes
        self.add(rest)
        self._row += 1
        return Chunk.oversized(self._row - 1, rest)
