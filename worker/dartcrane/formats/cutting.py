"""Cuts text into chunks of whole rows, without parsing them."""

import re
from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace

from dartcrane.chunk import MAX_ROW_BYTES, Chunk, Head, Layout
from dartcrane.errors import InputError
from dartcrane.formats.text import PAUSE

# Short rows make a smaller chunk, so that every chunk takes a worker about as long.
USUAL_LINES = 20_000
MOST_LINES = 2 * USUAL_LINES
_NOT_BLANK = re.compile(rb"\S")

# Where the last whole row ends, between the start of a row and a limit. With none, at the start.
RowsEnd = Callable[[bytes | bytearray, int, int], int]


def lines_end(data: bytes | bytearray, start: int, limit: int) -> int:
    return data.rfind(b"\n", start, limit) + 1 or start


def line_end(data: bytes, start: int) -> int:
    return data.find(b"\n", start) + 1 or start


def count_lines(data: bytes) -> int:
    # `replace` jumps from one newline to the next, and is 2 to 6 times quicker than `count`.
    return len(data) - len(data.replace(b"\n", b""))


def oversized_chunk(row: int, start: bytes) -> Chunk:
    """Stands for a row past the limit, with enough of it to hold an id."""
    return Chunk(Head(Layout("oversized"), row, 1), start[:1024])


def line_halves(chunk: Chunk) -> tuple[Chunk, Chunk] | None:
    return halves(chunk, lines_end)


def halves(chunk: Chunk, rows_end: RowsEnd) -> tuple[Chunk, Chunk] | None:
    """The chunk split between two rows, or None if it has only one."""
    head, data = chunk
    middle = rows_end(data, 0, len(data) // 2) or rows_end(data, 0, len(data) - 1)
    if not middle:
        return None
    lines = data.count(b"\n", 0, middle)
    first = replace(head, lines=lines)
    second = replace(head, first_row=head.first_row + lines, lines=head.lines - lines)
    return Chunk(first, data[:middle]), Chunk(second, data[middle:])


def cut(
    blocks: Iterable[bytes], layout: Layout, chunk_bytes: int, rows_end: RowsEnd = lines_end
) -> Iterator[Chunk]:
    cutter = _Cutter(layout, chunk_bytes, rows_end)
    for block in blocks:
        cutter.add(block)
        yield from cutter.chunks(hurry=block == PAUSE)
    if not cutter.pending.endswith(b"\n"):
        cutter.add(b"\n")
    yield from cutter.chunks(hurry=True)
    if cutter.pending:
        raise cutter.unclosed_quote()


class _Cutter:
    """A keyed batch is compared chunk by chunk, so every release has to cut at the same places."""

    def __init__(self, layout: Layout, chunk_bytes: int, rows_end: RowsEnd) -> None:
        self.pending = bytearray()
        self._layout = layout
        self._chunk_bytes = chunk_bytes
        self._rows_end = rows_end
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
            if end := self._rows_end(self.pending, 0, self._size):
                chunk = self._take(end)
                if _NOT_BLANK.search(chunk.data):
                    yield chunk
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

    def _take(self, end: int) -> Chunk:
        with memoryview(self.pending) as view:
            data = bytes(view[:end])
        lines = count_lines(data)
        while lines > MOST_LINES and (shorter := self._rows_end(data, 0, len(data) // 2)):
            data = data[:shorter]
            lines = count_lines(data)
        head = Head(self._layout, self._row, lines)
        del self.pending[: len(data)]
        self._row += lines
        self._size = min(self._chunk_bytes, len(data) * USUAL_LINES // lines + 1)
        return Chunk(head, data)

    def _skip_row(self) -> Chunk:
        if self.pending.find(b"\n", 0, self._size) >= 0:
            raise self.unclosed_quote()
        rest = bytes(self.pending)
        chunk = oversized_chunk(self._row, rest)
        self.pending.clear()
        self._skipping = True
        self._size = self._chunk_bytes
        self._row += 1
        self.add(rest)
        return chunk
