"""Arrow's columns on their way to the games. Only rows that are not plain become Python objects.

A string is a cell as it was typed: one that is not plain is cleaned as in any table.
"""

import math
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

import msgspec
import numpy as np
import pyarrow as pa

from dartcrane.formats.arrow.buffers import is_list, is_text, numbers_of, offsets_of, present, without_empty
from dartcrane.formats.cells import bare, list_text, whole_number
from dartcrane.formats.fields import LIST_SORTS, SORTS, Sort
from dartcrane.formats.rows import A_LIST, AN_OBJECT
from dartcrane.games.game import END, Bytes, Integers, Mask, Numbers, Texts, read_only
from dartcrane.scoring.numbers import NEWLINE, measure_lists, read_lists, separate
from dartcrane.scoring.packing import Packed, pack


def pack_array(column: pa.Array, sort: Sort) -> Packed:
    if sort == "text" and is_text(column.type):
        data, given, whole = _separated(column, END)
        return Packed(Texts(data[:-1], len(column)), given, whole)
    if sort in LIST_SORTS and is_text(column.type):
        data, given, one_line = _separated(column, NEWLINE)
        lists, _, whole = read_lists(data, len(column), nested=sort == "lists")
        return Packed(lists, given, whole & one_line)
    if sort in LIST_SORTS and (packed := _pack_lists(column, nested=sort == "lists")):
        return packed
    return pack(_listed(column, sort), sort)


def listed(column: pa.Array, field: str, places: Integers) -> list[Any]:
    """Some rows of a column, as the reader of a text format would give them."""
    taken = column.take(pa.Array.from_buffers(pa.int64(), len(places), [None, pa.py_buffer(places)]))
    if field == "kind":
        return [value.lower() if isinstance(value, str) else value for value in _listed(taken, "text")]
    return _listed(taken, SORTS[field])


def distinct(column: pa.Array, field: str) -> tuple[list[Any], Integers]:
    """The column's values, each once if that is quick to do, and each row's place among them."""
    if is_text(column.type) or column.type == pa.float64():
        column = column.dictionary_encode()
    if not pa.types.is_dictionary(column.type):
        everywhere = np.arange(len(column))
        return listed(column, field, everywhere), everywhere
    values = listed(column.dictionary, field, np.arange(len(column.dictionary)))
    return [*values, None], np.where(present(column), numbers_of(column.indices), len(values))


def all_are(word: str, column: pa.Array) -> bool:
    """True only if no row has another value. It looks no further than the column's dictionary."""
    return bool(pa.types.is_dictionary(column.type) and column.dictionary.to_pylist() == [word])


def integers(column: pa.Array) -> pa.Array | None:
    """The column as 64-bit integers, if its type shows that nothing else is in it."""
    if not pa.types.is_integer(column.type) or column.type == pa.uint64():
        return None
    return column if column.type == pa.int64() else column.cast(pa.int64())


def plain_ids(column: pa.Array) -> pa.Array | None:
    return without_empty(column) if is_text(column.type) else integers(column)


def _listed(column: pa.Array, sort: Sort) -> list[Any]:
    values = column.to_pylist()
    if sort in LIST_SORTS:
        return [list_text(value) if isinstance(value, str) else _json(value) for value in values]
    if sort != "id" and is_text(getattr(column.type, "value_type", column.type)):
        clean = bare if sort == "text" else whole_number
        return [clean(value) if isinstance(value, str) else _scalar(value) for value in values]
    return [_scalar(value) for value in values]


def _scalar(value: object) -> object:
    if isinstance(value, float) and math.isnan(value):
        return None
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, date | time | timedelta | UUID):
        return str(value)
    return A_LIST if isinstance(value, list) else AN_OBJECT


def _json(value: object) -> bytes:
    # As in any table, 1.0 is a whole number.
    return list_text(_encode(value).decode()) if isinstance(value, list) else _encode(value)


_encode = msgspec.json.Encoder(enc_hook=str, decimal_format="number").encode


def _separated(column: pa.Array, separator: int) -> tuple[Bytes, Mask, Mask]:
    """The strings, each followed by the separator, with one more at the end.

    Also returns which are not empty, and which of those do not hold the separator themselves.
    """
    offsets = offsets_of(column)
    given = present(column) & (offsets[1:] > offsets[:-1])
    data = read_only(np.frombuffer(column.buffers()[2] or b"", np.uint8))
    out = np.empty(offsets[-1] - offsets[0] + len(column) + 1, np.uint8)
    whole = given.copy()
    end = separate(data, offsets, separator, whole, out)
    return read_only(out[:end]), given, whole


def _pack_lists(column: pa.Array, *, nested: bool) -> Packed | None:
    """None unless the column's type is lists of numbers, as deep as the field's."""
    rows = column.values if nested and is_list(column.type) else column
    if not is_list(rows.type):
        return None
    cells = rows.values
    if not (pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)):
        return None
    first_rows = offsets_of(column) if nested else np.arange(len(column) + 1)
    row_starts = offsets_of(rows)
    numbers, odd_cells = _narrowed(cells)
    given = present(column)
    whole = given.copy()
    _clear_owners(whole, row_starts[first_rows], odd_cells)
    if rows.null_count:
        _clear_owners(whole, first_rows, np.flatnonzero(~present(rows)))
    return Packed(measure_lists(numbers, row_starts, first_rows), given, whole)


def _narrowed(cells: pa.Array) -> tuple[Numbers, Integers]:
    """The cells as bytes or 32-bit numbers, and the places of those that are null, fractions or too large."""
    numbers = numbers_of(cells)
    if cells.type == pa.int8() and not cells.null_count:
        return numbers, np.zeros(0, np.int64)
    with np.errstate(invalid="ignore", over="ignore"):
        narrow = numbers.astype(np.int32)
    return narrow, np.flatnonzero((narrow != numbers) | ~present(cells))


def _clear_owners(whole: Mask, starts: Integers, places: Integers) -> None:
    inside = places[(places >= starts[0]) & (places < starts[-1])]
    whole[np.searchsorted(starts, inside, side="right") - 1] = False
