"""Makes Arrow columns of Python's and JSON's values.

Values that share no Arrow type, such as the ids 7 and "a7", make a column of their JSON, which loses nothing.
"""

from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Raw

JSON = pa.json_()

_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
_encode_lines = msgspec.json.Encoder().encode_lines


def column_of_ids(values: list[Any]) -> pa.Array:
    """For strings and integers. Arrow refuses a mix of these, so there is no need to look at each."""
    first = next((value for value in values if value is not None), None)
    if first is None:
        return pa.nulls(len(values))
    try:
        return pa.array(values, _TYPES[type(first)])
    except (pa.ArrowException, OverflowError):
        return _json_column(values)


def column_of_json(texts: list[Raw]) -> pa.Array:
    array = b"[" + b",".join(texts) + b"]"
    try:
        values = msgspec.json.decode(array, type=list[str | int | float | bool | None])
    except msgspec.DecodeError:  # a list or an object is among them
        return _json_column(texts)
    types = set(map(type, values)) - {type(None)}
    if types <= {str, int}:
        return column_of_ids(values)
    if len(types) == 1:
        return pa.array(values, _TYPES[types.pop()])
    return _json_column(texts)


def _json_column(values: list[Any]) -> pa.Array:
    return as_json_column(pa.array(_encode_lines(values).splitlines(), pa.string()))


def as_json_column(texts: pa.Array) -> pa.Array:
    return JSON.wrap_array(pc.if_else(pc.equal(texts, "null"), None, texts))


def whole(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def text_bytes(texts: pa.Array) -> bytes:
    """The strings of a column, end to end."""
    if not len(texts):
        return b""
    _, offsets, data = texts.buffers()
    places = memoryview(offsets).cast("B")[: 4 * (texts.offset + len(texts) + 1)].cast("i")
    return bytes(data[places[texts.offset] : places[-1]])


def holds_any(texts: pa.Array, characters: bytes) -> bool:
    """Far quicker than a search of each string, which it spares most columns."""
    data = text_bytes(texts)
    return any(character in data for character in characters)
