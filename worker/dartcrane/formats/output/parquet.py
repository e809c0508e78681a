"""Writes Parquet."""

from collections.abc import Iterable, Iterator
from io import BytesIO
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from dartcrane.chunk import Output
from dartcrane.errors import OutputError
from dartcrane.formats.output.names import PREFIX
from dartcrane.formats.output.uniting import Columns, spooled

GROUP_BYTES = 8 << 20
_TABLE_BYTES = 4096  # what a table takes besides its data
_REPEATED = ("file", "kind", "error_code", "error_field")


def parquet_file(tables: Iterable[pa.Table], output: Output) -> Iterator[bytes]:
    columns, sink = Columns(output), _Sink()
    with spooled(tables, columns) as ready:
        schema = columns.schema()
        with parquet_writer(sink, schema, output) as writer:
            for group in row_groups(columns.conformed(table, schema) for table in ready):
                writer.write_table(group)
                yield sink.take()
        yield sink.take()


def parquet_writer(
    file: IO[bytes], schema: pa.Schema, output: Output, *, store_schema: bool = True
) -> pq.ParquetWriter:
    """Arrow's defaults, with a dictionary and statistics for every column, take twice the time."""
    prefix = PREFIX if output.keep else ""
    try:
        return pq.ParquetWriter(
            file,
            schema,
            compression="snappy",
            use_dictionary=[prefix + name for name in _REPEATED],
            column_encoding={prefix + name: "DELTA_BINARY_PACKED" for name in ("row", "result", "expected")},
            store_schema=store_schema,
            write_statistics=False,
            write_batch_size=1 << 16,
        )
    except pa.ArrowNotImplementedError as error:
        raise OutputError(f"Parquet cannot hold a kept column: {error}") from None


def row_groups(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """A chunk may hold one job, and a file of such small groups would be slow to read."""
    group: list[pa.Table] = []
    size = 0
    for table in tables:
        group.append(table)
        size += table.get_total_buffer_size() + _TABLE_BYTES
        if size >= GROUP_BYTES:
            yield pa.concat_tables(group)
            group, size = [], 0
    if group:
        yield pa.concat_tables(group)


class _Sink(BytesIO):
    """Hands over what was written to it. Arrow counts the bytes itself."""

    def take(self) -> bytes:
        written = self.getvalue()
        self.seek(0)
        self.truncate()
        return written
