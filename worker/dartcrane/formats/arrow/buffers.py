"""NumPy's views of Arrow's columns. Arrow's own `to_numpy` would load pandas, which is slow."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


def is_text(type_: pa.DataType) -> bool:
    return bool(pa.types.is_string(type_) or pa.types.is_large_string(type_))


def is_list(type_: pa.DataType) -> bool:
    return bool(pa.types.is_list(type_) or pa.types.is_large_list(type_))


def is_ascii(texts: pa.Array) -> bool:
    return bool(np.frombuffer(texts.buffers()[2] or b"", np.uint8).max(initial=0) < 128)


def present(column: pa.Array) -> NDArray[np.bool_]:
    if not column.null_count:
        return np.ones(len(column), np.bool_)
    if column.null_count == len(column):
        return np.zeros(len(column), np.bool_)
    bits = np.unpackbits(np.frombuffer(column.buffers()[0], np.uint8), bitorder="little")
    return bits[column.offset : column.offset + len(column)].view(np.bool_)


def numbers_of(column: pa.Array) -> NDArray[Any]:
    """A column of integers or floats. In the place of a null it may hold anything."""
    if pa.types.is_floating(column.type):
        sort = "f"
    else:
        sort = "i" if pa.types.is_signed_integer(column.type) else "u"
    return _view(column, np.dtype(f"{sort}{column.type.byte_width}"), len(column))


def offsets_of(column: pa.Array) -> NDArray[np.int64]:
    """Where each string or list starts, and where the last one ends."""
    if not len(column):
        return np.zeros(1, np.int64)
    is_large = column.type in (pa.large_string(), pa.large_binary()) or pa.types.is_large_list(column.type)
    return _view(column, np.dtype(np.int64 if is_large else np.int32), len(column) + 1).astype(np.int64)


def without_empty(texts: pa.Array) -> pa.Array:
    """The strings, with null in place of each empty one."""
    offsets = offsets_of(texts)
    filled = offsets[1:] > offsets[:-1]
    if filled.all():
        return texts
    bits = np.concatenate([np.zeros(texts.offset, np.bool_), filled & present(texts)])
    buffers = [pa.py_buffer(np.packbits(bits, bitorder="little")), *texts.buffers()[1:]]
    return pa.Array.from_buffers(texts.type, len(texts), buffers, offset=texts.offset)


def _view(column: pa.Array, dtype: np.dtype[Any], count: int) -> NDArray[Any]:
    if not count:
        return np.zeros(0, dtype)
    return np.frombuffer(column.buffers()[1], dtype, count, column.offset * dtype.itemsize)
