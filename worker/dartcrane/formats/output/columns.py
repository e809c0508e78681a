"""Makes Arrow columns of Python's and JSON's values.

Values that share no Arrow type, such as the ids 7 and "a7", make a column of their JSON, which loses nothing.
"""

from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

JSON = pa.json_()

_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
_encode_lines = msgspec.json.Encoder(enc_hook=str).encode_lines


def column_of_ids(values: list[Any]) -> pa.Array:
    """For strings and integers. Arrow refuses a mix of these, so there is no need to look at each."""
    if is_all_none(values):
        return pa.nulls(len(values))
    first = next(value for value in values if value is not None)
    try:
        return pa.array(values, _TYPES[type(first)])
    except (pa.ArrowException, OverflowError):
        return json_column(values)


def column_of(values: list[Any], type_: pa.DataType) -> pa.Array:
    return pa.nulls(len(values)) if is_all_none(values) else pa.array(values, type_)


def is_all_none(values: list[Any]) -> bool:
    return values == [None] * len(values)  # stops at the first value


def column_of_scalars(values: list[Any]) -> pa.Array:
    types = set(map(type, values)) - {type(None)}
    if types <= {str, int}:
        return column_of_ids(values)
    if len(types) == 1:
        return pa.array(values, _TYPES[types.pop()])
    return json_column(values)


def json_column(values: list[Any]) -> pa.Array:
    texts = pa.array(_encode_lines(values).splitlines(), pa.string())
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


def end_to_end(texts: pa.Array, separator: str) -> bytes:
    as_one_list = pa.ListArray.from_arrays([0, len(texts)], texts)
    return text_bytes(pc.binary_join(as_one_list, separator))


def holds_any(texts: pa.Array, characters: bytes) -> bool:
    """Far quicker than a search of each string, which it spares most columns."""
    data = text_bytes(texts)
    return any(character in data for character in characters)
