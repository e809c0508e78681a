"""Makes columns of kept JSON objects, a column for each key."""

from contextlib import suppress
from itertools import chain
from operator import attrgetter
from typing import Any

import msgspec
import pyarrow as pa
from msgspec import Raw

from dartcrane.formats.output.columns import column_of_scalars, json_column
from dartcrane.formats.output.names import OWN_COLUMNS, distinct

OTHER_FIELDS = "other_fields"  # holds a row's keys past MOST_KEYS
MOST_KEYS = 256  # or rows that each have a key of their own would make a square table

_Scalar = str | int | float | bool | None
_NULL = Raw(b"null")
_objects = msgspec.json.Decoder(dict[str, Raw] | None)


def columns_of_objects(lines: bytes) -> dict[str, pa.Array]:
    """`lines` holds an object, or null, a line."""
    try:
        columns = _columns_like_the_first(lines)
    except (msgspec.DecodeError, ValueError):  # the rows differ, or a Struct cannot have such a key
        columns = _columns_of_any(lines)
    return {key: column for key, column in columns.items() if key not in OWN_COLUMNS}


def _columns_like_the_first(lines: bytes) -> dict[str, pa.Array]:
    """Mostly the first row shows all the keys. Decoding for those alone takes a third of the time."""
    first = _objects.decode(lines.partition(b"\n")[0])
    if not first or len(first) > MOST_KEYS:
        raise ValueError("the first row is no model for the others")
    keys = {f"key_{place}": key for place, key in enumerate(first)}
    nested = {name for name, key in keys.items() if bytes(first[key]).startswith((b"[", b"{"))}
    fields: list[Any] = [(name, Raw, _NULL) if name in nested else (name, _Scalar, None) for name in keys]
    row = msgspec.defstruct("Row", fields, rename=keys, forbid_unknown_fields=True, gc=False)
    rows = msgspec.json.Decoder(row).decode_lines(lines)
    columns = {}
    for name, key in keys.items():
        values = list(map(attrgetter(name), rows))
        columns[key] = json_column(values) if name in nested else column_of_scalars(values)
    return columns


def _columns_of_any(lines: bytes) -> dict[str, pa.Array]:
    objects = [members or {} for members in _objects.decode_lines(lines)]
    keys = list(dict.fromkeys(chain.from_iterable(objects)))
    values = {key: [members.get(key, _NULL) for members in objects] for key in keys[:MOST_KEYS]}
    if len(keys) > MOST_KEYS:
        others = [{key: members[key] for key in members if key not in values} for members in objects]
        values[distinct([*values, OTHER_FIELDS])[-1]] = [Raw(msgspec.json.encode(row)) for row in others]
    return {key: _column(texts) for key, texts in values.items()}


def _column(texts: list[Raw]) -> pa.Array:
    with suppress(msgspec.DecodeError):  # unless a list or an object is among them
        return column_of_scalars(msgspec.json.decode(msgspec.json.encode(texts), type=list[_Scalar]))
    return json_column(texts)
