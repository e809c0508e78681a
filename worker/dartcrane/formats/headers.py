"""Recognises the header of a table of jobs."""

import re
from collections.abc import Iterator
from heapq import merge
from typing import NamedTuple

from msgspec.structs import replace

from dartcrane.chunk import Layout
from dartcrane.errors import InputError

NO_HEADER = "no row is a header; a table needs a column dartResult, or the columns board and moves"
_FIELDS = {
    "dartresult": "dart_result",
    **{field: field for field in ("id", "kind", "board", "moves")},
    **dict.fromkeys(("expected", "answer", "result", "expectedanswer", "expectedresult"), "expected"),
}
_NOT_A_LETTER = re.compile(r"[\W_]+")
_JOB_CELL = re.compile(r"""[\s"'`]*(?:(?:\d+[SDT][*#]?\s*+){3}[\s"'`]*$|[\[{]\s*[\[{]\s*\d)""", re.IGNORECASE)


class Header(NamedTuple):
    start: int
    end: int
    layout: Layout


def holds_a_job(cells: list[str]) -> bool:
    return any(map(_JOB_CELL.match, cells))


def header_columns(cells: list[str]) -> dict[str, int]:
    """Each field's place, if the cells are a header; else nothing."""
    fields = [_FIELDS.get(_NOT_A_LETTER.sub("", cell[:100]).lower()) for cell in cells]
    if not ("dart_result" in fields or ("board" in fields and "moves" in fields)) or holds_a_job(cells):
        return {}
    columns: dict[str, int] = {}
    for place, field in enumerate(fields):
        if field and columns.setdefault(field, place) != place:
            first, second = cells[columns[field]].strip(), cells[place].strip()
            raise InputError(
                f"the columns {first!r} and {second!r} both stand for {field}; rename or remove one"
            )
    return columns


def find_headers(data: bytes, layout: Layout) -> Iterator[Header]:
    """The headers among some rows. Only a row with a word that every header has is parsed."""
    # Looking for one letter is many times quicker than for a word, and rows of jobs have few letters.
    words = [word for word in (b"result", b"moves") if all(c in data or c - 32 in data for c in word)]
    lowered, end = data.lower() if words else b"", 0
    for place in merge(*(_places(lowered, word) for word in words)):
        if place < end:
            continue
        start = layout.rows_end(data, end, place)
        end = layout.row_end(data, start)
        if end == start:
            return
        [cells] = cells_of(data[start:end], layout)
        if columns := header_columns(cells):
            yield Header(start, end, replace(layout, columns=columns, width=len(cells)))


def cells_of(rows: bytes, layout: Layout) -> list[list[str]]:
    return layout.split_cells(rows.decode(errors="replace"))


def _places(data: bytes, word: bytes) -> Iterator[int]:
    place = -1
    while (place := data.find(word, place + 1)) >= 0:
        yield place
