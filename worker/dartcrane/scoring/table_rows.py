"""Reads a chunk of a table, turning cells as people type them into the values that JSON would give."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate

from dartcrane.chunk import Chunk, Head, Line, Problem
from dartcrane.scoring.json_rows import NOT_TEXT
from dartcrane.scoring.rows import Rows, Text, rejected

_WRAPPING = " \t\r\n\u00a0\u3000\"'`\u2018\u2019\u201c\u201d"
_BLANKS = frozenset(["", "-", "na", "n/a", "#n/a", "nan", "null", "none"])
_UNDECODED = re.compile("[\udc80-\udcff]")
_JAVA_PREFIX = re.compile(r"^new\s+int\s*(?:\[\s*\]\s*)+")
_HTML_BREAK = re.compile(r"<br ?/?>")  # the only line break that a Markdown cell can hold
_ZERO_FRACTION = re.compile(r"(?<=\d)\.00?(?!\d)")
_BETWEEN_NUMBERS = re.compile(r"(?<=\d) +(?=\d)")
_LIST_SPELLINGS = str.maketrans("{}\n\u00a0", "[]  ")
_PLAIN_SIGNS = str.maketrans("\u2212\u2013\uff0d\u00a0\u202f", "---  ") | {
    0xFF10 + n: 48 + n for n in range(10)
}
_IN_BRACKETS = re.compile(r"^\((.*)\)$")  # how accountants write a minus
# `1,000` and `1.000` are left out: they are one in some countries and a thousand in others.
_WHOLE_NUMBER = re.compile(
    r"(?![+-]?\d+[.,]000$)([+-]?(?:\d{1,100}|[1-9]\d{0,2}(?:[,. ]\d{3}){1,9}))(?:[.,]0+)?",
    re.ASCII,
)


def read_table(chunk: Chunk) -> tuple[Rows, list[Line]]:
    """The rows that can be read, and an outcome for each other row that is not blank."""
    head, layout = chunk.head, chunk.head.layout
    text = chunk.data.decode(errors="surrogateescape")
    given = _regular_columns(text, head)
    records = [] if given else layout.split_cells(text)
    given = given or {
        field: [cells[place] if place < len(cells) else "" for cells in records]
        for field, place in layout.columns.items()
    }
    problems: dict[int, Problem | None] = {}
    if layout.syntax != "cells":  # a sheet's cells cannot shift, so what stands beside the table is a note
        problems.update(_too_wide(records, layout.width))
    for column in given.values() if not text.isascii() and _UNDECODED.search(text) else ():
        for place in [place for place, cell in enumerate(column) if _UNDECODED.search(cell)]:
            problems[place], column[place] = NOT_TEXT, ""
    rows = _as_values(_row_numbers(head, records), given)
    for place in _jobless(rows):
        records = records or layout.split_cells(text)
        if not any(map(str.strip, records[place])):
            problems[place] = None
    rejections = [rejected(rows.row[at], rows.id[at], found) for at, found in problems.items() if found]
    return rows.without(problems), rejections


def _regular_columns(text: str, head: Head) -> dict[str, list[str]] | None:
    """Each field's cells, several times quicker than `split_cells`, if the table is as programs write it.

    Each row has to be one line as wide as the header, with quotes only round whole cells.
    """
    layout, step = head.layout, head.layout.width + 1
    is_markdown = layout.syntax == "markdown" and '"' not in text and "\\" not in text
    if not (is_markdown or layout.syntax == "csv"):
        return None
    pieces, delimiter = text.split('"'), layout.delimiter
    outline, quoted = '"'.join(pieces[::2]), pieces[1::2]  # in the outline, a quote stands for its cell
    line_end = "\r\n" if outline.endswith("\r\n") else "\n"
    outline = delimiter + outline.replace(line_end, f"{delimiter}\n{delimiter}")
    if "\r" in outline or (not is_markdown and " " in outline and f"{delimiter} " in outline):
        return None
    cells = outline.split(delimiter)
    if len(cells) != head.lines * step + 2 or cells[step::step].count("\n") != head.lines:
        return None
    if is_markdown:
        cells = list(map(str.strip, cells))
    elif quoted:
        if cells.count('"') != len(quoted):
            return None
        contents = iter(quoted)
        cells = [next(contents) if cell == '"' else cell for cell in cells]
    return {field: cells[place + 1 : -1 : step] for field, place in layout.columns.items()}


def _too_wide(records: list[list[str]], width: int) -> Iterator[tuple[int, Problem]]:
    for place, cells in enumerate(records):
        if len(cells) > width and any(map(str.strip, cells[width:])):
            message = f"the row has {len(cells)} cells and the header {width}"
            yield place, Problem("malformed", None, f"{message}; quote a cell that holds the separator")


def _jobless(rows: Rows) -> list[int]:
    if all(rows.dart_result) or all(rows.board):
        return []
    return [place for place, game in enumerate(rows.dart_result) if not game and not rows.board[place]]


def _row_numbers(head: Head, records: list[list[str]]) -> Sequence[int]:
    if not records or len(records) == head.lines:
        return range(head.first_row, head.first_row + head.lines)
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
    bare = _bare(cell)
    found = bare and _WHOLE_NUMBER.fullmatch(
        _IN_BRACKETS.sub(r"-\1", bare.strip("*").translate(_PLAIN_SIGNS))
    )
    return int(re.sub(r"[^\d+-]", "", found[1])) if found else bare


def _list_text(cell: str) -> Text:
    """A board or moves in JSON's spelling."""
    if (
        cell[:1] == "["
        and cell[-1] == "]"
        and cell.isascii()
        and not ("\n" in cell or "." in cell or "<" in cell)
    ):
        return cell.encode()
    bare = _bare(_HTML_BREAK.sub(" ", cell))
    if bare is None:
        return b""
    text = _ZERO_FRACTION.sub("", _JAVA_PREFIX.sub("", bare)).translate(_LIST_SPELLINGS).rstrip(";")
    return (text if text.startswith("[") else f"[{_BETWEEN_NUMBERS.sub(',', text)}]").encode()
