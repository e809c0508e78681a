"""Tables from pandas, Polars, Arrow and DuckDB, as chunks of Arrow. Parquet files take the same way."""

import sys
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa

from dartcrane.chunk import Chunk
from dartcrane.errors import InputError
from dartcrane.formats.arrow.cutting import cut_batches, plan
from dartcrane.formats.arrow.frames import frame_batches, frame_columns
from dartcrane.formats.fields import JOB_COLUMNS


def table_chunks(table: Any, options: Mapping[str, Any], chunk_bytes: int) -> Iterator[Chunk]:
    """`table` is anything with `__arrow_c_stream__`."""
    named, keep = options.get("columns") or {}, options.get("keep", False)
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(table, pandas.DataFrame):
        columns = frame_columns(table)
        places, layout = plan([name for name, _ in columns], named, keep)
        batches = frame_batches([columns[place] for place in places])
    else:
        reader = _reader(table)
        places, layout = plan(reader.schema.names, named, keep)
        batches = (batch.select(places) for batch in reader)
    try:
        yield from cut_batches(batches, layout, 1, chunk_bytes, keep=keep)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"cannot read the table: {error}") from None


def _reader(table: Any) -> pa.RecordBatchReader:
    polars = sys.modules.get("polars")
    if polars and isinstance(table, polars.DataFrame):
        table = table.to_arrow()  # its stream would first copy the whole frame into one piece
    try:
        return pa.RecordBatchReader.from_stream(table)
    except pa.ArrowException:
        message = f"the {type(table).__name__} is not a table; give one with the columns {JOB_COLUMNS}"
        raise InputError(message) from None
