"""Writes outcomes: into blocks for Redis, into parts for a folder, and from blocks into a user's file.

Arrow, NumPy and Numba are slow to load, and a client that reads JSON Lines needs none of them. So each
function imports the writer that it is asked for.
"""

from collections.abc import Iterable, Iterator
from typing import IO, TYPE_CHECKING

from dartcrane.chunk import Block, Output
from dartcrane.formats.output import blocks as stored
from dartcrane.formats.output.blocks import count, select, to_block
from dartcrane.formats.output.lines import json_array, read_lines
from dartcrane.formats.output.names import OutputFormat

if TYPE_CHECKING:
    import pyarrow as pa

    from dartcrane.outcomes import Outcomes

__all__ = ["count", "encode_outcomes", "read_part", "select", "to_block", "to_table", "write_part"]


def encode_outcomes(blocks: Iterable[Block], format_name: OutputFormat, output: Output) -> Iterator[bytes]:
    """One file, in pieces. The formats of text give a piece, perhaps empty, for each block."""
    match format_name:
        case "jsonl":
            return stored.as_json_lines(blocks)
        case "json":
            return json_array(stored.as_json_lines(blocks))
        case "csv" | "tsv":
            from dartcrane.formats.output.delimited import delimited_file

            delimiter = "," if format_name == "csv" else "\t"
            return delimited_file(stored.as_tables(blocks, output), delimiter, output)
        case "xlsx":
            from dartcrane.formats.output.workbook import workbook_file

            return workbook_file(stored.as_tables(blocks, output), output)
        case "parquet":
            from dartcrane.formats.output.parquet import parquet_file

            return parquet_file(stored.as_tables(blocks, output), output)


def to_table(blocks: Iterable[Block], output: Output) -> "pa.Table":
    """The table that a Parquet file of these outcomes holds."""
    from dartcrane.formats.output.uniting import one_table

    return one_table(stored.as_tables(blocks, output), output)


def write_part(outcomes: Iterable["Outcomes"], output: Output, file: IO[bytes]) -> dict[str, int]:
    """Write one part of a folder, in flat memory. Returns counts that `read_part` needs."""
    if output.format == "jsonl":
        for piece in outcomes:
            file.write(to_block(piece, output).data)
        return {}
    from dartcrane.formats.output.parts import write_table_part

    return write_table_part(outcomes, output, file)


def read_part(file: IO[bytes], output: Output, tally: dict[str, int]) -> Iterator[Block]:
    if output.format == "jsonl":
        return (Block("jsonl", lines) for lines in read_lines(file))
    from dartcrane.formats.output.parts import read_table_part

    return read_table_part(file, output, tally)
