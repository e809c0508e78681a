"""Finds the headers of any table of text, and gives each row the layout of the one above it."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from heapq import merge
from typing import NamedTuple

from msgspec.structs import replace

from dartcrane.chunk import Chunk, Layout
from dartcrane.errors import InputError
from dartcrane.formats import fields
from dartcrane.formats.cutting import RowsEnd, cut, line_end, lines_end
from dartcrane_schemas.base import plain_name

_JOB_CELL = re.compile(
    r"""[\s"'`]*+(?:(?:\d+[SDT][*#]?\s*+){3}[\s"'`]*$|[\[{]\s*[\[{]\s*\d)""", re.IGNORECASE
)


class Grammar(NamedTuple):
    """How a format's rows and cells are told apart. Producers and workers must agree on it."""

    layout: Layout
    split: Callable[[str], list[list[str]]]  # whole rows into their cells
    rows_end: RowsEnd = lines_end
    row_end: Callable[[bytes, int], int] = line_end  # of the row that starts there; if it has none, the start

    def cells(self, rows: bytes) -> list[list[str]]:
        return self.split(rows.decode(errors="replace"))


class Header(NamedTuple):
    start: int
    end: int
    names: list[str]


def no_header(named: Mapping[str, str], cause: str = "no row is a header") -> InputError:
    return InputError(f"{cause}; a table needs a column {fields.needed_names(named)}", option="column")


def holds_a_job(cells: list[str]) -> bool:
    return any(map(_JOB_CELL.match, cells))


def is_header(cells: list[str], named: Mapping[str, str]) -> bool:
    return not holds_a_job(cells) and fields.names_a_game(cells, named)


def is_sent_again(names: list[str]) -> bool:
    """Whether the header is that of outcomes which were written with `keep`."""
    return f"{fields.OUTCOME_PREFIX}row" in names


def twins(names: list[str], named: Mapping[str, str]) -> list[list[int]]:
    """The places of columns that hold one field, in outcomes that unite tables which named it differently."""
    if not is_sent_again(names):
        return []
    return [best for best, *_ in fields.candidates(names, named).values() if len(best) > 1]


def find_headers(data: bytes, grammar: Grammar, named: Mapping[str, str]) -> Iterator[Header]:
    """The headers among some rows. Only a row that seems to name a game's field is parsed."""
    one_of_each_game = [list(game)[-1] for game in fields.GAME_FIELDS.values()]
    names = [named.get(field) or field for field in one_of_each_game]
    end = 0
    for place in merge(*(_places_of(name, data) for name in names)):
        if place < end:
            continue
        start = grammar.rows_end(data, end, place)
        end = grammar.row_end(data, start)
        if end == start:
            return
        [cells] = grammar.cells(data[start:end])
        if is_header(cells, named):
            yield Header(start, end, cells)


def _places_of(name: str, data: bytes) -> Iterator[int]:
    """Where a cell ends with the name, in any letter case and with any punctuation."""
    letters = [_spellings(letter) for letter in plain_name(name) or name]
    # Looking for one letter is many times quicker than for a word, and rows of jobs have few letters.
    if not all(any(spelling in data for spelling in letter) for letter in letters):
        return
    patterns = [b"(?:%s)" % b"|".join({re.escape(one.lower()) for one in letter}) for letter in letters]
    to_the_end_of_the_cell = rb"[^a-z0-9,;|\t\n]{0,200}+[,;|\t\n]"
    for found in re.finditer(rb"[^a-z0-9]{0,6}".join(patterns) + to_the_end_of_the_cell, data.lower()):
        yield found.start()


def _spellings(letter: str) -> set[bytes]:
    cases = (letter, letter.upper(), unicodedata.normalize("NFD", letter))
    return {case.encode(errors="replace") for case in cases}


def table_chunks(
    blocks: Iterable[bytes], grammar: Grammar, named: Mapping[str, str], chunk_bytes: int
) -> Iterator[Chunk]:
    """Chunks of the rows under each header. Titles above the first are passed over."""
    layout = None
    for chunk in cut(blocks, grammar.layout, chunk_bytes, grammar.rows_end):
        if chunk.head.layout.syntax == "oversized":
            yield chunk
            continue
        start, row = 0, chunk.head.first_row
        for header in find_headers(chunk.data, grammar, named):
            found = _layout(header.names, grammar, named, is_first=layout is None)
            if layout and _is_a_note(found, layout):
                continue
            yield from _section(chunk, chunk.data[start : header.start], row, layout, grammar)
            row += chunk.data.count(b"\n", start, header.end)
            start, layout = header.end, found
        yield from _section(chunk, chunk.data[start:], row, layout, grammar)
    if layout is None:
        raise no_header(named)


def _layout(names: list[str], grammar: Grammar, named: Mapping[str, str], *, is_first: bool) -> Layout:
    if not is_first:  # a later table may be of another game, with other columns
        present = fields.candidates(names, named)
        named = {field: name for field, name in named.items() if field in present or not name}
    passed_over = {place for _, *later in twins(names, named) for place in later}
    columns = fields.settle(["" if place in passed_over else name for place, name in enumerate(names)], named)
    return replace(grammar.layout, columns=columns, width=len(names), names=names)


def _is_a_note(found: Layout, current: Layout) -> bool:
    """Whether a supposed header is a row of the current table, with a field's name in a column of notes."""
    if found.width != current.width or len(found.columns) != 1:
        return False
    [(field, place)] = found.columns.items()
    return field in current.columns and current.columns[field] != place


def _section(chunk: Chunk, rows: bytes, row: int, layout: Layout | None, grammar: Grammar) -> Iterator[Chunk]:
    if layout is None:
        if any(map(holds_a_job, grammar.cells(rows))):
            raise no_header({}, "there are jobs with no header above them")
    elif not _is_blank(rows, layout.delimiter):
        lines = chunk.head.lines if len(rows) == len(chunk.data) else rows.count(b"\n")
        yield Chunk(replace(chunk.head, layout=layout, first_row=row, lines=lines), rows)


def _is_blank(rows: bytes, delimiter: str) -> bool:
    return bool(re.fullmatch(rf'(?:(?:"")?[ \r]*+[{delimiter}\n])*+'.encode(), rows))
