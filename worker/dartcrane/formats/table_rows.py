"""The cells of any table of text, as the columns that scoring takes. It loads Arrow, so producers do not."""

import re
from collections.abc import Sequence
from itertools import accumulate, compress

import pyarrow as pa

from dartcrane.chunk import Chunk, Head
from dartcrane.formats import fields
from dartcrane.formats.headers import Grammar, twins
from dartcrane.formats.rows import NOT_TEXT, Rows
from dartcrane.outcomes import Problem

_UNDECODED = re.compile("[\udc80-\udcff]")


def read_table(chunk: Chunk, grammar: Grammar, *, cells_can_shift: bool = True) -> Rows:
    """Where cells cannot shift, what stands beside the table is a note, and no fault."""
    head, layout = chunk.head, chunk.head.layout
    text = chunk.data.decode(errors="surrogateescape")
    numbers, records = _filled(grammar.split(text), head)
    problems = _too_wide(records, layout.width) if cells_can_shift else {}
    columns = {
        place: [cells[place] if place < len(cells) else "" for cells in records] for place in needed(head)
    }
    if not text.isascii() and _UNDECODED.search(text):
        problems |= _clear_undecoded(columns, head)
    arrays = {place: pa.array(column, pa.string()) for place, column in columns.items()}
    return as_rows(head, numbers, arrays, problems)


def needed(head: Head) -> Sequence[int]:
    """The places of the columns that are read or kept."""
    return range(head.layout.width) if head.keep else sorted(_read(head))


def _read(head: Head) -> set[int]:
    return set(head.layout.columns.values()).union(*twins(head.layout.names, head.columns))


def as_rows(
    head: Head, numbers: Sequence[int], arrays: dict[int, pa.Array], problems: dict[int, Problem]
) -> Rows:
    layout = head.layout
    kept = pa.table(list(arrays.values()), names=layout.names) if head.keep else None
    for places in twins(layout.names, head.columns):
        arrays[places[0]] = _united({layout.names[place]: arrays[place] for place in places}, problems)
    columns = {field: arrays[place] for field, place in layout.columns.items()}
    return Rows(numbers, columns, problems, kept, fields.unread(layout.names, _read(head)))


def _united(columns: dict[str, pa.Array], problems: dict[int, Problem]) -> pa.Array:
    """Each row's one cell that is not empty. A row with several that differ is added to `problems`."""
    conflict = Problem("conflict", None, f"{fields.listed(list(columns))} differ; give one of them")
    united = []
    for place, cells in enumerate(zip(*(column.to_pylist() for column in columns.values()), strict=True)):
        given = set(cells) - {""}
        if len(given) > 1:
            problems.setdefault(place, conflict)
        united.append(min(given, default=""))
    return pa.array(united, pa.string())


def _filled(records: list[list[str]], head: Head) -> tuple[Sequence[int], list[list[str]]]:
    """The rows that are not blank, and the line on which each starts."""
    texts = list(map("".join, records))
    numbers: Sequence[int] = range(head.first_row, head.first_row + head.lines)
    if len(records) != head.lines:
        numbers = list(accumulate([1 + text.count("\n") for text in texts[:-1]], initial=head.first_row))
    filled = list(map(str.strip, texts))
    if all(filled):
        return numbers, records
    return list(compress(numbers, filled)), list(compress(records, filled))


def _too_wide(records: list[list[str]], width: int) -> dict[int, Problem]:
    problems = {}
    for place, cells in enumerate(records):
        if len(cells) > width and "".join(cells[width:]).strip():
            message = f"the row has {len(cells)} cells and the header {width}"
            problems[place] = Problem("malformed", None, f"{message}; quote a cell that holds the separator")
    return problems


def _clear_undecoded(columns: dict[int, list[str]], head: Head) -> dict[int, Problem]:
    """Bytes that are no text cost a row its result only in a column that is read."""
    problems = {}
    read = _read(head)
    for column_place, column in columns.items():
        for place, cell in enumerate(column):
            if not _UNDECODED.search(cell):
                continue
            if column_place in read:
                problems[place] = NOT_TEXT
            is_id = column_place == head.layout.columns.get("id")
            column[place] = "" if is_id else _UNDECODED.sub("\ufffd", cell)
    return problems
