"""Outcomes as an Arrow table, from which every format but JSON is written.

The user's columns come first, if they are kept. Ours follow, always with their prefix, until `uniting`
gives the table the names and types that a user sees.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dartcrane.chunk import Output
from dartcrane.formats.output.columns import column_of, column_of_ids, text_bytes, whole
from dartcrane.formats.output.json_text import joined, json_objects, member_pieces, object_pieces
from dartcrane.formats.output.kept import kept_columns
from dartcrane.formats.output.lines import decode_lines, encode_lines
from dartcrane.formats.output.names import OWN_COLUMNS, PREFIX
from dartcrane.formats.output.objects import columns_of_objects
from dartcrane.outcomes import Outcomes, Values

_ERROR_FIELDS = ("code", "field", "message")


def table_of_outcomes(outcomes: Outcomes, output: Output) -> pa.Table:
    count, answers = len(outcomes), outcomes.answers
    own = {}
    if output.with_file:
        own["file"] = _labels(np.zeros(count, np.uint8), [outcomes.file or ""], np.ones(count, np.bool_))
    own |= {
        "row": pa.array(outcomes.rows),
        "id": _ids(outcomes.ids, count),
        "kind": _labels(outcomes.kinds, list(outcomes.kind_names), outcomes.scored),
        "result": _where(outcomes.scored, outcomes.results),
        "expected": _expected(outcomes),
        "match": _where(answers.given, outcomes.matches),
        **_errors(outcomes.errors, count),
    }
    return _table(kept_columns(outcomes.kept) if output.keep else {}, own)


def table_of_lines(data: bytes, output: Output) -> pa.Table:
    lines = decode_lines(data)
    own = {}
    if output.with_file:
        own["file"] = pa.array([line.file for line in lines], pa.string())
    own |= {
        "row": pa.array([line.row for line in lines], pa.int64()),
        "id": column_of_ids([line.id for line in lines]),
        "kind": pa.array([line.kind for line in lines], pa.string()),
        "result": pa.array([line.result for line in lines], pa.int64()),
        "expected": column_of_ids([line.expected for line in lines]),
        "match": column_of([line.match for line in lines], pa.bool_()),
        **_errors({place: line.error for place, line in enumerate(lines) if line.error}, len(lines)),
    }
    kept = columns_of_objects(encode_lines([line.input for line in lines])) if output.keep else {}
    return _table(kept, own)


def lines_of_table(table: pa.Table) -> bytes:
    if not len(table):
        return b""
    columns = dict(zip(table.column_names, map(whole, table.columns), strict=True))
    own = {name.removeprefix(PREFIX): columns.pop(name) for name in OWN_COLUMNS if name in columns}
    error = {name: own.pop(f"error_{name}") for name in _ERROR_FIELDS}
    if error["code"].null_count < len(table):
        own["error"] = json_objects(error, where=error["code"].is_valid())
    pieces = member_pieces(own, with_nulls=False)
    if columns:
        pieces += [',"input":', *object_pieces(columns)]
    return text_bytes(joined("{", *pieces, "}\n"))


def only_problems(table: pa.Table) -> pa.Table:
    mismatched = pc.invert(table[PREFIX + "match"].cast(pa.bool_())).fill_null(False)
    wanted = pc.or_(table[PREFIX + "error_code"].is_valid(), mismatched)
    filterable = pa.schema([_without_views(field) for field in table.schema])
    return table.cast(filterable).filter(wanted).cast(table.schema)


def _without_views(field: pa.Field) -> pa.Field:
    """Arrow cannot filter the views in which Polars holds its strings."""
    type_ = field.type
    if pa.types.is_string_view(type_):
        type_ = pa.large_string()
    elif pa.types.is_binary_view(type_):
        type_ = pa.large_binary()
    elif pa.types.is_struct(type_):
        type_ = pa.struct([_without_views(member) for member in type_])
    elif pa.types.is_large_list(type_) or pa.types.is_list(type_) or pa.types.is_fixed_size_list(type_):
        type_ = pa.large_list(_without_views(type_.value_field))
    return field.with_type(type_)


def packed(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue())


def unpacked(data: bytes) -> pa.Table:
    return pa.ipc.open_stream(data).read_all()


def _table(kept: dict[str, pa.Array], own: dict[str, pa.Array]) -> pa.Table:
    return pa.table(kept | {PREFIX + name: column for name, column in own.items()})


def _ids(ids: Values, count: int) -> pa.Array:
    if ids is None:
        return pa.nulls(count)
    return column_of_ids(ids) if isinstance(ids, list) else ids


def _expected(outcomes: Outcomes) -> pa.Array:
    column = _where(outcomes.answers.given, outcomes.answers.numbers)
    if not outcomes.answers.oversized:
        return column
    numbers = dict(enumerate(column.to_pylist())) | outcomes.answers.oversized
    return column_of_ids(list(numbers.values()))


def _errors(errors: dict[int, Any], count: int) -> dict[str, pa.Array]:
    if not errors:
        return {f"error_{name}": pa.nulls(count) for name in _ERROR_FIELDS}
    places = np.full(count, -1)
    places[list(errors)] = np.arange(len(errors))
    sources = _where(places >= 0, places)
    columns = {name: [getattr(error, name) for error in errors.values()] for name in _ERROR_FIELDS}
    return {f"error_{name}": pa.array(texts, pa.string()).take(sources) for name, texts in columns.items()}


def _where(present: NDArray[np.bool_], values: NDArray[Any]) -> pa.Array:
    """A column of only nulls has no type, and so takes no room in Redis."""
    if present.all():
        return pa.array(values)
    if not present.any():
        return pa.nulls(len(values))
    return pa.array(values, mask=~present)


def _labels(places: NDArray[np.uint8], names: list[str], present: NDArray[np.bool_]) -> pa.Array:
    if not present.any():
        return pa.nulls(len(places))
    return pa.DictionaryArray.from_arrays(
        _where(present, places.view(np.int8)), pa.array(names, pa.string()), safe=False
    )
