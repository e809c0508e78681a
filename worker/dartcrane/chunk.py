"""What travels between producers and workers: chunks of raw input, and their outcomes."""

from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dartcrane.formats.delimited import csv_cells, csv_rows, markdown_cells
from dartcrane_schemas import ErrorCode

FORMAT_VERSION = 2
MAX_ROW_BYTES = 4 << 20


class Layout(Struct, frozen=True, omit_defaults=True):
    """How a worker reads a chunk. Every syntax but `arrow` is UTF-8, with a newline after each row."""

    syntax: Literal[
        "json",  # a JSON object a line
        "games",  # a dart game a line
        "csv",  # delimited cells, which may be quoted
        "markdown",  # cells between pipes
        "cells",  # a JSON array of strings a line
        "oversized",  # only the start of one row that was past MAX_ROW_BYTES
        "arrow",  # an Arrow IPC stream
        "unreadable",  # no rows, but the reason why a file could not be read
    ]
    delimiter: str = ","
    columns: dict[str, int] = {}  # each field's place in a row
    width: int = 0  # cells in the header
    names: list[str] = []  # the header's cells; format 1 has none

    def split_cells(self, text: str) -> list[list[str]]:
        """The cells of each row of a table."""
        if self.syntax == "games":
            return [[line] for line in text.split("\n")[:-1]]
        if self.syntax == "cells":
            return [msgspec.json.decode(line or "[]") for line in text.split("\n")[:-1]]
        if self.syntax == "markdown":
            return [markdown_cells(line) for line in text.split("\n")[:-1]]
        return csv_cells(text, self.delimiter)

    def rows_end(self, data: bytes | bytearray, start: int, limit: int) -> int:
        """Where the last whole row ends, between the start of a row and `limit`. With none, `start`."""
        if self.syntax == "csv" and data.find(b'"', start, limit) >= 0:
            rows = csv_rows(self.delimiter, "*+").match(data, start, limit)
            return rows.end() if rows else start
        return data.rfind(b"\n", start, limit) + 1 or start

    def row_end(self, data: bytes, start: int) -> int:
        """Where the row that begins at `start` ends. If it does not, `start`."""
        if self.syntax == "csv":
            row = csv_rows(self.delimiter, "").match(data, start)
            return row.end() if row else start
        return data.find(b"\n", start) + 1 or start


class Head(Struct, frozen=True, omit_defaults=True):
    """All that is known of a chunk without reading it."""

    layout: Layout
    first_row: int
    lines: int
    relaxed: bool = False
    keep: bool = False  # whether each outcome comes with its row's own fields
    columns: dict[str, str] = {}  # by field, the column or key that the user named; "" for none
    file: str | None = None  # set in a batch of several files


class Chunk(NamedTuple):
    head: Head
    data: bytes

    @classmethod
    def oversized(cls, row: int, start: bytes) -> "Chunk":
        """Stands for a row past the limit, with enough of it to hold an id."""
        return cls(Head(Layout("oversized"), row, 1), start[:1024])

    def split(self, place: int) -> tuple["Chunk", "Chunk"]:
        """The rows before and after a place where one starts."""
        lines = self.data.count(b"\n", 0, place)
        rest = replace(self.head, first_row=self.head.first_row + lines, lines=self.head.lines - lines)
        return Chunk(replace(self.head, lines=lines), self.data[:place]), Chunk(rest, self.data[place:])


class Output(Struct, frozen=True, omit_defaults=True):
    """How and where workers put a batch's outcomes."""

    format: Literal["jsonl", "arrow", "csv", "parquet"] = "jsonl"  # the last two only in a folder
    folder: str | None = None  # with none, they go to Redis
    keep: bool = False
    with_file: bool = False
    integer_ids: bool = False  # in Parquet parts, which must all have one schema


class Block(NamedTuple):
    """Some outcomes in a row, as they are stored."""

    format: Literal["jsonl", "arrow"]
    data: bytes


class Problem(Struct, gc=False):
    code: ErrorCode
    field: str | None
    message: str


class Line(Struct, gc=False, omit_defaults=True):
    """An `Outcome`, in the form that is quickest to read and write."""

    row: int
    id: Any = None
    kind: str | None = None
    result: int | None = None
    expected: int | None = None
    match: bool | None = None
    error: Problem | None = None


class Outcomes(NamedTuple):
    """A chunk's outcomes as JSON Lines, and their counts: those of `BatchStatus`, and `error:CODE`."""

    lines: bytes
    tally: dict[str, int]
