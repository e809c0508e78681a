"""Writes a file of outcomes from blocks that are handed over one by one, so that no thread waits for one."""

from collections import deque
from collections.abc import Iterator

from dartcrane.chunk import Block, Output
from dartcrane.formats.output import encode_outcomes
from dartcrane.formats.output.names import OutputFormat

_EMPTY = Block("jsonl", b"")


def needs_every_outcome(format_name: OutputFormat, output: Output) -> bool:
    """Whether the file's first bytes depend on its last row."""
    return format_name in ("xlsx", "parquet") or (output.keep and format_name in ("csv", "tsv"))


class Encoder:
    """For the formats that do not need every outcome first. Their writers give one piece for each block."""

    def __init__(self, format_name: OutputFormat, output: Output) -> None:
        self._given: deque[Block] = deque()
        self._format_name, self._output = format_name, output
        self._pieces = self._write()

    def piece(self, block: Block) -> bytes:
        self._given += [block, _EMPTY]  # the second makes the writer let go of the first
        return next(self._pieces) + next(self._pieces)

    def ending(self) -> bytes:
        return b"".join(self._pieces)

    def _write(self) -> Iterator[bytes]:
        yield from encode_outcomes(self._blocks(), self._format_name, self._output)

    def _blocks(self) -> Iterator[Block]:
        while self._given:
            yield self._given.popleft()
