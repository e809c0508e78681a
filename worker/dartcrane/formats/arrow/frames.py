"""pandas' frames. Their own way to Arrow refuses a whole frame for one cell of an odd type."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from dartcrane.formats.objects import as_json

_ROWS_AT_ONCE = 1 << 15
_LISTS_AT_ONCE = 1 << 11


def frame_columns(frame: Any) -> list[tuple[str, Any]]:
    """Each column's name and values. The index counts where it has a name, as after `set_index("id")`."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    index = [(str(name), frame.index.get_level_values(name).to_series()) for name in levels]
    return index + [(str(name), column) for name, column in frame.items()]


def frame_batches(columns: list[tuple[str, Any]]) -> Iterator[pa.RecordBatch]:
    """A few rows at a time, so that the frame is never copied whole."""
    names = [name for name, _ in columns]
    step = _LISTS_AT_ONCE if any(column.dtype == object for _, column in columns) else _ROWS_AT_ONCE
    for start in range(0, len(columns[0][1]), step):
        arrays = [_array(column.iloc[start : start + step]) for _, column in columns]
        yield from pa.Table.from_arrays(arrays, names=names).to_batches()


def _array(column: Any) -> pa.Array:
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError, ValueError):
        # The values share no type. As text they are read as a spreadsheet's cells are, each for itself.
        cells = zip(column, column.isna(), strict=True)
        texts = [None if is_missing else _text(value) for value, is_missing in cells]
        return pa.array(texts, pa.large_string())


def _text(value: object) -> bytes:
    return value.encode(errors="surrogatepass") if isinstance(value, str) else as_json(value)
