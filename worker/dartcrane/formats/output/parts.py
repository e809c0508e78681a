"""Writes a folder's CSV and Parquet parts, and reads them back.

No worker sees the other parts, so a part's schema depends on neither its ids nor its errors.
"""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from io import StringIO
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from dartcrane.chunk import Block, Output
from dartcrane.errors import OutputError
from dartcrane.formats.output.columns import JSON, column_of_ids, whole
from dartcrane.formats.output.delimited import delimited_file
from dartcrane.formats.output.formulas import without_apostrophes
from dartcrane.formats.output.lines import read_lines
from dartcrane.formats.output.names import PREFIX
from dartcrane.formats.output.parquet import parquet_writer, row_groups
from dartcrane.formats.output.table import packed, table_of_outcomes
from dartcrane.formats.output.uniting import EXPECTED, ID, OWN_TYPES, Columns, spooled
from dartcrane.outcomes import INT64, Outcomes

INTEGER_IDS = "integer_ids"  # how many of a part's ids were integers
_INTEGER = r"^(?:0|-?[1-9]\d*)$"
_ROWS_AT_ONCE = 16_384


def write_table_part(outcomes: Iterable[Outcomes], output: Output, file: IO[bytes]) -> dict[str, int]:
    tally = Counter[str]()
    tables = _tables(outcomes, output, tally)
    if output.format == "csv":
        for piece in delimited_file(tables, ",", output, mark=b""):
            file.write(piece)
    else:
        _write_parquet(tables, output, file)
    return {name: count for name, count in tally.items() if count}


def read_table_part(file: IO[bytes], output: Output, tally: dict[str, int]) -> Iterator[Block]:
    tables = _read_csv(file) if output.format == "csv" else _read_parquet(file)
    for table in tables:
        if not output.keep:
            table = table.rename_columns([PREFIX + name for name in table.column_names])
        if tally.get(INTEGER_IDS):
            table = _with_integers(table, ID)
        yield Block("arrow", packed(_with_integers(_with_own_types(table), EXPECTED)))


def _tables(outcomes: Iterable[Outcomes], output: Output, tally: Counter[str]) -> Iterator[pa.Table]:
    for piece in outcomes:
        table = table_of_outcomes(piece, output)
        if output.integer_ids and output.format == "parquet":
            _check_integers(piece, table[ID].type)
        tally[INTEGER_IDS] += _count_integers(whole(table[ID]))
        yield table


def _check_integers(outcomes: Outcomes, id_type: pa.DataType) -> None:
    """A cast would make 7 of "007"."""
    if outcomes.ids is None or pa.types.is_signed_integer(id_type):
        return
    ids = outcomes.ids if isinstance(outcomes.ids, list) else outcomes.ids.to_pylist()
    for row, job_id in zip(outcomes.rows, ids, strict=True):
        if job_id is not None and (isinstance(job_id, str) or job_id not in INT64):
            where = f"row {row} of {outcomes.file!r}" if outcomes.file else f"row {row}"
            raise OutputError(
                f"the id of {where} is no 64-bit integer, as this folder's ids are; write jsonl or csv parts"
            )


def _count_integers(ids: pa.Array) -> int:
    if ids.type == JSON:
        return int(pc.starts_with(ids.storage, '"').false_count)
    return int(len(ids) - ids.null_count) if pa.types.is_integer(ids.type) else 0


def _write_parquet(tables: Iterable[pa.Table], output: Output, file: IO[bytes]) -> None:
    columns = Columns(output)
    # Only kept columns have to be seen before the schema is known.
    with spooled(tables, columns) if output.keep else nullcontext(tables) as ready:
        schema = _part_schema(columns, output)
        with parquet_writer(file, schema, output, store_schema=output.keep) as writer:
            for group in row_groups(columns.conformed(table, schema) for table in ready):
                writer.write_table(group)


def _part_schema(columns: Columns, output: Output) -> pa.Schema:
    types = columns.types()
    types[ID] = pa.int64() if output.integer_ids else pa.string()
    if not output.keep:  # quicker to write, and with no Arrow schema in the file it is read as text
        types[PREFIX + "kind"] = pa.dictionary(pa.int8(), pa.string())
    return pa.schema(zip(columns.headings(), types.values(), strict=True))


def _read_parquet(file: IO[bytes]) -> Iterator[pa.Table]:
    for rows in pq.ParquetFile(file, pre_buffer=False).iter_batches(_ROWS_AT_ONCE, use_threads=False):
        yield pa.table(rows)


def _read_csv(file: IO[bytes]) -> Iterator[pa.Table]:
    names: list[str] = []
    for rows in _whole_rows(file):
        has_header = not names
        if has_header:
            names = next(csv.reader(StringIO(rows.decode(), newline="")))
        table = pyarrow.csv.read_csv(
            pa.BufferReader(rows),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=len(rows), column_names=names),
            pyarrow.csv.ParseOptions(newlines_in_values=True),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
            ),
        )
        if has_header:
            table = table[1:]
        headings = without_apostrophes(pa.array(names)).to_pylist()
        yield pa.table([without_apostrophes(whole(column)) for column in table.columns], names=headings)


def _whole_rows(file: IO[bytes]) -> Iterator[bytes]:
    """In CSV that we wrote, a line ends a row if an even number of quotes precede its end."""
    begun = b""
    for lines in read_lines(file):
        data = begun + lines
        end, quotes = len(data), data.count(b'"')
        while quotes % 2:
            line_start = data.rfind(b"\n", 0, end - 1) + 1
            quotes -= data.count(b'"', line_start, end)
            end = line_start
        begun = data[end:]
        if end:
            yield data[:end]


def _with_own_types(table: pa.Table) -> pa.Table:
    for name in ("row", "result", "match"):
        place = table.column_names.index(PREFIX + name)
        table = table.set_column(place, PREFIX + name, table[place].cast(OWN_TYPES[PREFIX + name]))
    return table


def _with_integers(table: pa.Table, name: str) -> pa.Table:
    """The column's texts that spell an integer become one."""
    texts = whole(table[name])
    if texts.type != pa.string():
        return table
    is_integer = pc.match_substring_regex(texts, _INTEGER)
    if not is_integer.false_count and (pc.max(pc.binary_length(texts)).as_py() or 0) <= 18:
        column = texts.cast(pa.int64())
    else:
        pairs = zip(texts.to_pylist(), is_integer.to_pylist(), strict=True)
        column = column_of_ids([int(text) if integer else text for text, integer in pairs])
    return table.set_column(table.column_names.index(name), name, column)
