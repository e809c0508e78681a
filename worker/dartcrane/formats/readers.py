"""Picks a chunk's reader by its syntax. Those of tables load Arrow, so each is imported when it is needed."""

from collections.abc import Iterator

from dartcrane.chunk import MAX_ROW_BYTES, Chunk
from dartcrane.formats.csv.cutting import csv_halves
from dartcrane.formats.cutting import line_halves
from dartcrane.formats.jsonl.odd_lines import leading_id
from dartcrane.formats.jsonl.reading import read_jsonl
from dartcrane.formats.rows import Rows
from dartcrane.outcomes import Problem

_OVERSIZED = Problem("too_large", None, f"the row is over {MAX_ROW_BYTES >> 20} MiB, the limit for a row")


def read_rows(chunk: Chunk) -> Iterator[Rows]:
    """The chunk's rows, in one part or several."""
    row = [chunk.head.first_row]
    match chunk.head.layout.syntax:
        case "json":
            yield from read_jsonl(chunk)
        case "oversized":
            yield Rows(row, {"id": [leading_id(chunk.data)]}, {0: _OVERSIZED})
        case "unreadable":
            yield Rows(row, {}, {0: Problem("unreadable_file", None, chunk.data.decode(errors="replace"))})
        case "arrow":
            from dartcrane.formats.arrow.reading import read_arrow

            yield read_arrow(chunk)
        case "csv":
            from dartcrane.formats.csv.reading import read_csv

            yield read_csv(chunk)
        case "markdown":
            from dartcrane.formats.markdown import read_markdown

            yield read_markdown(chunk)
        case "cells":
            from dartcrane.formats.workbook.sheets import read_sheet

            yield read_sheet(chunk)
        case "games":
            from dartcrane.formats.txt import read_games

            yield read_games(chunk)


def halves(chunk: Chunk) -> tuple[Chunk, Chunk] | None:
    """The chunk split between two rows, or None if it has only one."""
    match chunk.head.layout.syntax:
        case "oversized" | "unreadable":
            return None
        case "csv":
            return csv_halves(chunk)
        case "arrow":
            from dartcrane.formats.arrow.reading import arrow_halves

            return arrow_halves(chunk)
        case _:
            return line_halves(chunk)
