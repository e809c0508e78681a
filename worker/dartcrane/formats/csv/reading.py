"""Reads a chunk of CSV into columns."""

import codecs

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from dartcrane.chunk import Chunk
from dartcrane.formats.csv.grammar import csv_grammar, has_only_whole_quotes
from dartcrane.formats.headers import is_sent_again
from dartcrane.formats.output.columns import whole
from dartcrane.formats.output.formulas import without_apostrophes
from dartcrane.formats.rows import Rows
from dartcrane.formats.table_rows import as_rows, needed, read_table


def read_csv(chunk: Chunk) -> Rows:
    head = chunk.head
    if columns := _standard_columns(chunk):
        rows = as_rows(head, range(head.first_row, head.first_row + head.lines), columns, {})
    else:
        rows = read_table(chunk, csv_grammar(head.layout.delimiter))
    if is_sent_again(head.layout.names):
        _drop_apostrophes(rows)
    return rows


def _standard_columns(chunk: Chunk) -> dict[int, pa.Array] | None:
    """The columns by Arrow's reader, which is ten times quicker, if the table is as programs write it.

    Each row has to be one line as wide as the header, with quotes only round whole cells.
    """
    head, data = chunk
    delimiter = head.layout.delimiter
    has_quotes = b'"' in data
    if data.startswith(codecs.BOM_UTF8) or (has_quotes and not has_only_whole_quotes(data, delimiter)):
        return None
    names = [str(place) for place in range(head.layout.width)]
    wanted = {names[place]: pa.string() for place in needed(head)}
    try:
        table = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
            csv.ConvertOptions(column_types=wanted, include_columns=list(wanted)),
        )
    except pa.ArrowInvalid:
        return None
    columns = {int(name): table[name].combine_chunks() for name in wanted}
    if b" " in data:  # spaces after a separator are no part of a cell, unless they are inside its quotes
        spaced = [place for place, cells in columns.items() if pc.any(pc.starts_with(cells, " ")).as_py()]
        if spaced and has_quotes:
            return None
        columns |= {place: pc.ascii_ltrim(columns[place], " ") for place in spaced}
    # Arrow also ends a row at a lone carriage return, and passes no blank row over.
    return columns if len(table) == head.lines and not _has_a_blank_row(list(columns.values())) else None


def _has_a_blank_row(columns: list[pa.Array]) -> bool:
    blank = None
    for cells in columns:
        is_empty = pc.invert(pc.cast(pc.binary_length(cells), "bool"))
        is_blank = pc.or_(is_empty, pc.utf8_is_space(cells))
        blank = is_blank if blank is None else pc.and_(blank, is_blank)
        if not blank.true_count:
            return False
    return True


def _drop_apostrophes(rows: Rows) -> None:
    """In a file of ours that is sent again, they only kept a spreadsheet from running the text."""
    rows.columns = {field: without_apostrophes(cells) for field, cells in rows.columns.items()}
    if isinstance(rows.kept, pa.Table):
        kept = [without_apostrophes(whole(cells)) for cells in rows.kept.columns]
        rows.kept = pa.table(kept, names=rows.kept.column_names)
