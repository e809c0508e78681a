"""What travels between producers and workers: chunks of raw input, and their outcomes."""

import csv
import re
from functools import cache
from io import StringIO
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dartcrane_schemas import ErrorCode

FORMAT_VERSION = 1
MAX_ROW_BYTES = 4 << 20
_QUOTED = re.compile(r' *"([^"]*+(?:""[^"]*+)*+)"[ \r]*')
_ESCAPED = re.compile(r"\\([!-/:-@\[-`{-~])")  # in Markdown, a backslash escapes only punctuation


class Layout(Struct, frozen=True, omit_defaults=True):
    """How a worker reads a chunk. Every syntax is UTF-8, with a newline after each row."""

    syntax: Literal[
        "json",  # a JSON object a line
        "games",  # a dart game a line
        "csv",  # delimited cells, which may be quoted
        "markdown",  # cells between pipes
        "cells",  # a JSON array of strings a line
        "oversized",  # only the start of one row that was past MAX_ROW_BYTES
    ]
    delimiter: str = ","
    columns: dict[str, int] = {}
    width: int = 0  # cells in the header

    def split_cells(self, text: str) -> list[list[str]]:
        """The cells of each row of a table."""
        if self.syntax == "games":
            return [[line] for line in text.split("\n")[:-1]]
        if self.syntax == "cells":
            return [msgspec.json.decode(line or "[]") for line in text.split("\n")[:-1]]
        if self.syntax == "markdown":
            return [_markdown_cells(line) for line in text.split("\n")[:-1]]
        try:
            lines = StringIO(text, newline="\n")
            return list(csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True))
        except csv.Error:
            return _sloppy_cells(text, self.delimiter)

    def rows_end(self, data: bytes | bytearray, start: int, limit: int) -> int:
        """Where the last whole row ends, between the start of a row and `limit`. With none, `start`."""
        if self.syntax == "csv" and data.find(b'"', start, limit) >= 0:
            rows = _csv_rows(self.delimiter, "*+").match(data, start, limit)
            return rows.end() if rows else start
        return data.rfind(b"\n", start, limit) + 1 or start

    def row_end(self, data: bytes, start: int) -> int:
        """Where the row that begins at `start` ends. If it does not, `start`."""
        if self.syntax == "csv":
            row = _csv_rows(self.delimiter, "").match(data, start)
            return row.end() if row else start
        return data.find(b"\n", start) + 1 or start


def _markdown_cells(line: str) -> list[str]:
    if "\\" not in line:
        return [cell.strip() for cell in line.split("|")]
    return [_ESCAPED.sub(r"\1", cell.strip()) for cell in re.split(r"(?<!\\)\|", line)]


def _csv_cell(delimiter: str) -> str:
    # A line break belongs to a cell only if the quote is properly closed. Otherwise one stray
    # quote would swallow the rows up to the next quote.
    rest = rf"[^{delimiter}\n]*+"
    not_a_ditto = r'(?!\r?\n[^"\t\n]*+\t)' * (delimiter == "\t")  # a lone quote that ends a pasted row
    quoted = rf'"{not_a_ditto}[^"]*+(?:""[^"]*+)*+"[ \r]*+(?=[{delimiter}\n])'
    sloppy = rf'"[^"\n]*+(?:""[^"\n]*+)*+"{rest}'
    return rf' *+(?:(?!"){rest}|{quoted}|{sloppy})'


@cache
def _csv_rows(delimiter: str, repeat: str) -> re.Pattern[bytes]:
    cell = _csv_cell(delimiter)
    return re.compile(rf'(?:[^"\n]*+\n|{cell}(?:[{delimiter}]{cell})*+\n){repeat}'.encode())


def _sloppy_cells(text: str, delimiter: str) -> list[list[str]]:
    """For CSV that breaks the standard, where the csv module would drop the quotes of `"Bob" Smith`."""
    rows: list[list[str]] = [[]]
    for cell, end in re.findall(rf"({_csv_cell(delimiter)})([{delimiter}\n])", text):
        quoted = _QUOTED.fullmatch(cell)
        plain = cell.lstrip(" ").rstrip("\r" if end == "\n" else "")
        rows[-1].append(quoted[1].replace('""', '"') if quoted else plain)
        rows += [[]] * (end == "\n")
    return rows[:-1]


class Head(Struct, frozen=True):
    """All that is known of a chunk without reading it."""

    layout: Layout
    first_row: int
    lines: int
    relaxed: bool = False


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
