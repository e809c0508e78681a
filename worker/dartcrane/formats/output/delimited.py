"""Writes CSV and TSV, with text that a spreadsheet shows and does not run."""

import codecs
from collections.abc import Iterable, Iterator
from tempfile import TemporaryFile

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import WriteOptions, write_csv

from dartcrane.chunk import Output
from dartcrane.formats.output.columns import end_to_end, holds_any
from dartcrane.formats.output.formulas import with_apostrophes
from dartcrane.formats.output.json_text import cell_texts, joined
from dartcrane.formats.output.uniting import Columns, Spool


def delimited_file(
    tables: Iterable[pa.Table], delimiter: str, output: Output, mark: bytes = codecs.BOM_UTF8
) -> Iterator[bytes]:
    """Excel needs the byte order mark to read UTF-8."""
    columns = Columns(output)
    if not output.keep:
        yield from _with_header(tables, columns, delimiter, mark)
        return
    with TemporaryFile() as file:  # the header depends on every row
        spool = Spool(file, columns)
        for table in tables:
            spool.add(table)
            yield b""
        yield from _with_header(spool, columns, delimiter, mark)


def _with_header(
    tables: Iterable[pa.Table], columns: Columns, delimiter: str, mark: bytes
) -> Iterator[bytes]:
    # The header waits for the first rows, so that a failure before them writes nothing.
    header = mark + _rows([pa.array([heading]) for heading in columns.headings()], delimiter)
    for table in tables:
        yield header + _rows(columns.of(table), delimiter)
        header = b""
    if header:
        yield header


def _rows(columns: list[pa.Array], delimiter: str) -> bytes:
    filled = [place for place, column in enumerate(columns) if column.null_count < len(column)]
    if not filled:
        return b""
    width = filled[-1] + 1  # the last columns are mostly empty, and then only their delimiters are needed
    end = delimiter * (len(columns) - width) + "\r\n"
    cells = [_cells(column, delimiter) for column in columns[:width]]
    if any(holds_any(column, b'"') for column in cells):
        # Arrow's writer quotes every string or none, and refuses cells that are quoted already.
        return end_to_end(pc.binary_join_element_wise(*cells, delimiter), end) + end.encode()
    sink = pa.BufferOutputStream()
    options = WriteOptions(include_header=False, batch_size=4096, delimiter=delimiter, quoting_style="none")
    write_csv(pa.table(cells, names=[""] * width), sink, options)
    return bytes(sink.getvalue()).replace(b"\n", end.encode())


def _cells(column: pa.Array, delimiter: str) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        return _cells(column.dictionary, delimiter).take(column.indices).fill_null("")
    texts = cell_texts(column).fill_null("")
    if pa.types.is_primitive(column.type):
        return texts
    return _quoted(with_apostrophes(texts), delimiter)


def _quoted(texts: pa.Array, delimiter: str) -> pa.Array:
    special = f'"\r\n{delimiter}'
    if not holds_any(texts, special.encode()):
        return texts
    quoted = joined('"', pc.replace_substring(texts, '"', '""'), '"')
    return pc.if_else(pc.match_substring_regex(texts, f"[{special}]"), quoted, texts)
