"""Turns a column of any Arrow type into JSON, or into the text of cells."""

from typing import TypeAlias

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from dartcrane.formats.output.columns import JSON, end_to_end, holds_any, json_column, text_bytes

_ESCAPED = bytes(range(32)) + b'"\\'
_LISTS = pa.ListType, pa.LargeListType, pa.FixedSizeListType
_STRINGS = pa.string(), pa.large_string(), pa.string_view()
Piece: TypeAlias = "pa.Array | str"


def json_values(column: pa.Array) -> pa.Array:
    """Each value's JSON, or null."""
    type_ = column.type
    if type_ == JSON:
        return column.storage
    if pa.types.is_dictionary(type_):
        return json_values(column.dictionary).take(column.indices)
    if pa.types.is_integer(type_) or pa.types.is_boolean(type_) or pa.types.is_null(type_):
        return column.cast(pa.string())
    if isinstance(type_, _LISTS):
        return _json_lists(column)
    if pa.types.is_struct(type_) and type_.num_fields:
        members = dict(zip(type_.names, column.flatten(), strict=True))
        return json_objects(members, where=column.is_valid()).storage
    if type_ in _STRINGS or pa.types.is_temporal(type_):
        column = cell_texts(column)
        if not holds_any(column, _ESCAPED):
            return joined('"', column, '"')
    return json_column(column.to_pylist()).storage


def json_objects(columns: dict[str, pa.Array], where: pa.Array) -> pa.Array:
    """A JSON column with an object for each row where `where` is true."""
    return JSON.wrap_array(pc.if_else(where, joined(*object_pieces(columns)), None))


def object_pieces(columns: dict[str, pa.Array]) -> list[Piece]:
    """Joined, they make an object of each row."""
    return ["{", *member_pieces(columns, with_nulls=True), "}"]


def member_pieces(columns: dict[str, pa.Array], *, with_nulls: bool) -> list[Piece]:
    """Without nulls, the first column must hold none."""
    pieces: list[Piece] = []
    for name, column in columns.items():
        key = ("," if pieces else "") + msgspec.json.encode(name).decode() + ":"
        if not column.null_count and _is_plain_text(column):
            pieces += [key, '"', column, '"']
        elif not column.null_count or with_nulls:
            pieces += [key, json_values(column).fill_null("null")]
        elif column.null_count < len(column):
            pieces.append(joined(key, json_values(column)).fill_null(""))
    return pieces


def json_value_lines(column: pa.Array) -> bytes:
    if len(column) and not column.null_count and _is_plain_text(column):
        return b'"' + end_to_end(column, '"\n"') + b'"\n'
    return text_bytes(joined(json_values(column).fill_null("null"), "\n"))


def cell_texts(column: pa.Array) -> pa.Array:
    """Each value as a cell shows it, or null: a string bare, and a list or an object as JSON."""
    type_ = column.type
    if pa.types.is_dictionary(type_):
        return cell_texts(column.dictionary).take(column.indices)
    if pa.types.is_boolean(type_):
        return pc.if_else(column, "True", "False")
    if pa.types.is_duration(type_):
        return joined(column.cast(pa.string()), f" {type_.unit}")
    if type_ == pa.month_day_nano_interval():
        return json_values(pa.array(column.to_pylist(), pa.list_(pa.int64())))
    if type_ in _STRINGS or pa.types.is_primitive(type_) or pa.types.is_decimal(type_):
        return column.cast(pa.string())
    return _bare(json_values(column))


def joined(*pieces: Piece) -> pa.Array:
    """Row by row. A null in any piece makes the row null."""
    fewer: list[Piece] = []  # each piece costs as much as a column
    for piece in pieces:
        if fewer and isinstance(piece, str) and isinstance(fewer[-1], str):
            fewer[-1] += piece
        else:
            fewer.append(piece)
    return pc.binary_join_element_wise(*fewer, "")


def _is_plain_text(column: pa.Array) -> bool:
    return column.type == pa.string() and not holds_any(column, _ESCAPED)


def _json_lists(column: pa.Array) -> pa.Array:
    lengths = column.value_lengths().fill_null(0).cast(pa.int32())
    offsets = pa.concat_arrays([pa.array([0], pa.int32()), pc.cumulative_sum(lengths)])
    items = json_values(column.flatten()).fill_null("null")
    lists = pa.ListArray.from_arrays(offsets, items, mask=column.is_null())
    return joined("[", pc.binary_join(lists, ","), "]")


def _bare(texts: pa.Array) -> pa.Array:
    is_string = pc.starts_with(texts, '"').fill_null(False)
    strings = [msgspec.json.decode(text) for text in texts.filter(is_string).to_pylist()]
    return pc.replace_with_mask(texts, is_string, pa.array(strings, pa.string()))
