"""Cuts record batches of any size, and of any of Arrow's layouts, into chunks of plain columns."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dartcrane.chunk import MAX_ROW_BYTES, Chunk, Head, Layout
from dartcrane.errors import InputError
from dartcrane.formats import fields
from dartcrane.formats.arrow.buffers import is_list, is_text, numbers_of, offsets_of, present
from dartcrane.formats.arrow.reading import arrow_chunk
from dartcrane.formats.cutting import MOST_LINES, oversized_chunk

_SMALL_DICTIONARY_BYTES = 256
_NARROWED_AT_ONCE = 1 << 16  # they are read twice, the second time from the processor's cache


def plan(names: Sequence[str], named: Mapping[str, str], keep: bool) -> tuple[list[int], Layout]:
    """The places of the columns that are read or kept, and the layout of a chunk that holds those."""
    found = fields.settle(names, named)
    if not fields.names_a_game(names, named):
        message = f"a table needs {fields.needed_names(named)}, and the columns are {fields.listed(names)}"
        raise InputError(message, option="column")
    places = list(range(len(names))) if keep else sorted(set(found.values()))
    columns = {field: places.index(place) for field, place in found.items()}
    left_out = fields.unread(names, set(places))
    header = [names[place] for place in places] + left_out
    return places, Layout("arrow", columns=columns, width=len(places), names=header)


def cut_batches(
    batches: Iterable[pa.RecordBatch], layout: Layout, first_row: int, chunk_bytes: int, *, keep: bool
) -> Iterator[Chunk]:
    kinds = None if keep else layout.columns.get("kind")  # they are quicker to check as a dictionary
    slices = (
        batch.slice(start, MOST_LINES) for batch in batches for start in range(0, len(batch), MOST_LINES)
    )
    pieces = (
        (_written_out(piece, kinds), size)
        for batch in slices
        for piece, size in _pieces(_plain(batch, keep), chunk_bytes)
    )
    for batch, size in _gathered(pieces, chunk_bytes):
        if len(batch) == 1 and size > MAX_ROW_BYTES:
            yield oversized_chunk(first_row, _id_alone(batch, layout))
        else:
            yield arrow_chunk(Head(layout, first_row, len(batch)), batch)
        first_row += len(batch)


def _plain(batch: pa.RecordBatch, keep: bool) -> pa.RecordBatch:
    """Without views, and as small as is quick to make it. Dictionaries stay until the batch is cut."""
    columns = []
    for column in batch.columns:
        plain = _plain_type(column.type)
        if pa.types.is_dictionary(column.type):
            plain = pa.dictionary(pa.int32(), plain)
        if plain != column.type:
            column = column.cast(plain)
        columns.append(column if keep else _narrowed(column))
    return pa.RecordBatch.from_arrays(columns, names=batch.schema.names)


def _plain_type(type_: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(type_):
        return _plain_type(type_.value_type)
    if pa.types.is_string_view(type_):
        return pa.large_string()
    if pa.types.is_binary_view(type_) or pa.types.is_binary(type_):
        return pa.large_binary()
    if pa.types.is_struct(type_):
        return pa.struct([field.with_type(_plain_type(field.type)) for field in type_])
    if is_list(type_) and _plain_type(type_.value_type) == type_.value_type:
        return type_
    if is_list(type_) or pa.types.is_fixed_size_list(type_):
        return pa.large_list(_plain_type(type_.value_type))
    return type_


def _narrowed(column: pa.Array) -> pa.Array:
    """Lists of integers with a byte for each, where that loses nothing."""
    if not is_list(column.type):
        return column
    offsets = offsets_of(column)
    items = column.values[offsets[0] : offsets[-1]]
    if pa.types.is_integer(items.type) and not items.null_count:
        narrow = _as_bytes(numbers_of(items))
        if narrow is None:
            return column
        items = pa.Array.from_buffers(pa.int8(), len(items), [None, pa.py_buffer(narrow)])
    elif is_list(items.type):
        items = _narrowed(items)
    else:
        return column
    valid = pa.py_buffer(np.packbits(present(column), bitorder="little")) if column.null_count else None
    buffers = [valid, pa.py_buffer(offsets - offsets[0])]
    return pa.Array.from_buffers(pa.large_list(items.type), len(column), buffers, children=[items])


def _as_bytes(numbers: NDArray[Any]) -> NDArray[np.int8] | None:
    """None if a number is negative, or over 127."""
    narrow = np.empty(len(numbers), np.int8)
    for start in range(0, len(numbers), _NARROWED_AT_ONCE):
        some = numbers[start : start + _NARROWED_AT_ONCE]
        narrow[start : start + _NARROWED_AT_ONCE] = some
        if np.bitwise_or.reduce(some) >> 7:
            return None
    return narrow


def _pieces(batch: pa.RecordBatch, chunk_bytes: int) -> Iterator[tuple[pa.RecordBatch, int]]:
    """Slices that are one row, or at most `chunk_bytes` long once their dictionaries are written out."""
    size = sum(map(_size, batch.columns))
    if size <= chunk_bytes or len(batch) == 1:
        yield batch, size
        return
    step = math.ceil(len(batch) / math.ceil(size / chunk_bytes))
    for start in range(0, len(batch), step):
        yield from _pieces(batch.slice(start, step), chunk_bytes)


def _size(column: pa.Array) -> int:
    if not pa.types.is_dictionary(column.type):
        return int(column.nbytes)
    words = column.dictionary
    varies = is_text(words.type) or pa.types.is_large_binary(words.type)
    if _is_small(words) or not varies:
        return int(len(column) * (4 + words.nbytes // max(1, len(words))))
    offsets, used = offsets_of(words), numbers_of(column.indices)[present(column)]
    return int((offsets[used + 1] - offsets[used]).sum() + 4 * len(column))


def _is_small(dictionary: pa.Array) -> bool:
    return bool(dictionary.nbytes <= _SMALL_DICTIONARY_BYTES)


def _written_out(batch: pa.RecordBatch, spared: int | None) -> pa.RecordBatch:
    """With no dictionary but a small one at the place `spared`."""
    for place, column in enumerate(batch.columns):
        if pa.types.is_dictionary(column.type) and not (place == spared and _is_small(column.dictionary)):
            batch = batch.set_column(place, batch.schema.names[place], column.dictionary_decode())
    return batch


def _gathered(
    pieces: Iterable[tuple[pa.RecordBatch, int]], chunk_bytes: int
) -> Iterator[tuple[pa.RecordBatch, int]]:
    """Joins small pieces, so that a table of many small batches makes few chunks."""
    held: list[pa.RecordBatch] = []
    rows = total = 0
    for piece, size in pieces:
        fits = total + size <= min(chunk_bytes, MAX_ROW_BYTES) and rows + len(piece) <= MOST_LINES
        if held and not (fits and piece.schema == held[0].schema):
            yield _joined(held), total
            held, rows, total = [], 0, 0
        held.append(piece)
        rows, total = rows + len(piece), total + size
    if held:
        yield _joined(held), total


def _joined(batches: list[pa.RecordBatch]) -> pa.RecordBatch:
    return batches[0] if len(batches) == 1 else pa.concat_batches(batches)


def _id_alone(batch: pa.RecordBatch, layout: Layout) -> bytes:
    with suppress(KeyError, TypeError, UnicodeDecodeError):
        return msgspec.json.encode({"id": batch.column(layout.columns["id"])[0].as_py()})
    return b""
