"""Reads a chunk of a table, turning cells as people type them into the values that JSON would give."""

import csv
import re
from collections.abc import Sequence
from itertools import accumulate

from dartcrane.chunk import MAX_ROW_BYTES, Chunk, Head, Line, Problem
from dartcrane.scoring.json_rows import NOT_TEXT
from dartcrane.scoring.rows import Rows, Text, rejected

_WRAPPING = " \t\r\n\u00a0\u3000\"'`\u2018\u2019\u201c\u201d"
_BLANKS = frozenset(["", "-", "na", "n/a", "#n/a", "nan", "null", "none"])
_UNDECODED = re.compile("[\udc80-\udcff]")
_JAVA_PREFIX = re.compile(r"^new\s+int\s*(?:\[\s*\]\s*)+")
_ZERO_FRACTION = re.compile(r"(?<=\d)\.00?(?!\d)")
_BETWEEN_NUMBERS = re.compile(r"(?<=\d) +(?=\d)")
_LIST_SPELLINGS = str.maketrans("{}\n\u00a0", "[]  ")
# `1,000` and `1.000` are left out: they are one in some countries and a thousand in others.
_WHOLE_NUMBER = re.compile(
    r"(?![+-]?\d+[.,]000$)([+-]?(?:\d{1,100}|[1-9]\d{0,2}(?:[,. \u00a0\u202f]\d{3}){1,9}))(?:[.,]0+)?",
    re.ASCII,
)

csv.field_size_limit(MAX_ROW_BYTES)


def read_table(chunk: Chunk) -> tuple[Rows, list[Line]]:
    """The rows that can be read, and an outcome for each other row that is not blank."""
    layout = chunk.head.layout
    text = chunk.data.decode(errors="surrogateescape")
    records = layout.split_cells(text)
    numbers = _row_numbers(chunk.head, records)
    problems: dict[int, Problem | None] = {}
    for place, cells in enumerate(records) if set(map(len, records)) != {layout.width} else ():
        if any(map(str.strip, cells[layout.width :])):
            message = f"the row has {len(cells)} cells and the header {layout.width}"
            problems[place] = Problem("malformed", None, f"{message}; quote a cell that holds the separator")
        cells.extend([""] * (layout.width - len(cells)))

    given = {field: [cells[place] for cells in records] for field, place in layout.columns.items()}
    for column in given.values() if not text.isascii() and _UNDECODED.search(text) else ():
        for place in [place for place, cell in enumerate(column) if _UNDECODED.search(cell)]:
            problems[place], column[place] = NOT_TEXT, ""
    rows = _as_values(numbers, given)
    for place, game in enumerate(rows.dart_result) if None in rows.dart_result else ():
        if game is None and not rows.board[place] and not any(map(str.strip, records[place])):
            problems[place] = None
    rejections = [rejected(numbers[at], rows.id[at], found) for at, found in problems.items() if found]
    return rows.without(problems), rejections


def _row_numbers(head: Head, records: list[list[str]]) -> Sequence[int]:
    if len(records) == head.lines:
        return range(head.first_row, head.first_row + len(records))
    heights = [1 + "".join(cells).count("\n") for cells in records[:-1]]
    return list(accumulate(heights, initial=head.first_row))


def _as_values(numbers: Sequence[int], given: dict[str, list[str]]) -> Rows:
    nothing, no_text = [None] * len(numbers), list[Text]([b""] * len(numbers))
    kinds = {cell: _bare(cell.lower()) for cell in set(given.get("kind", ()))}
    answers = {cell: _whole_number(cell) for cell in set(given.get("expected", ()))}
    games = given.get("dart_result", ())
    return Rows(
        numbers,
        [cell or None for cell in given.get("id", ())] or nothing,
        [kinds[cell] for cell in given.get("kind", ())] or nothing,
        [cell if cell[:1].isdigit() and cell[-1] in "SDT*#" else _bare(cell) for cell in games] or nothing,
        [_list_text(cell) for cell in given.get("board", ())] or no_text,
        [_list_text(cell) for cell in given.get("moves", ())] or no_text,
        [answers[cell] for cell in given.get("expected", ())] or nothing,
    )


def _bare(cell: str) -> str | None:
    cell = cell.strip(_WRAPPING)
    return None if len(cell) < 5 and cell.lower() in _BLANKS else cell


def _whole_number(cell: str) -> int | str | None:
    """The cell as a number, or else as text for the schema to refuse."""
    bare = _bare(cell.replace("\u2212", "-"))
    found = bare and _WHOLE_NUMBER.fullmatch(bare)
    return int(re.sub(r"[^\d+-]", "", found[1])) if found else bare


def _list_text(cell: str) -> Text:
    """A board or moves in JSON's spelling."""
    if cell[:1] == "[" and cell[-1] == "]" and cell.isascii() and "\n" not in cell and "." not in cell:
        return cell.encode()
    bare = _bare(cell)
    if bare is None:
        return b""
    text = _ZERO_FRACTION.sub("", _JAVA_PREFIX.sub("", bare)).translate(_LIST_SPELLINGS).rstrip(";")
    return (text if text.startswith("[") else f"[{_BETWEEN_NUMBERS.sub(',', text)}]").encode()
