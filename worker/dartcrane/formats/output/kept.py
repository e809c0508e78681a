"""Each row's own fields, which come as JSON objects or as a table, and may have to leave as the other."""

from itertools import chain, count
from typing import TYPE_CHECKING

import msgspec
from msgspec import Raw

from dartcrane.formats.output.names import OWN_COLUMNS

if TYPE_CHECKING:
    import pyarrow as pa

    from dartcrane.outcomes import Kept

RAW_ROW = "raw_row"  # holds the text of a row that is no JSON object
OTHER_FIELDS = "other_fields"  # holds a row's keys past MOST_KEYS
MOST_KEYS = 256  # or rows that each have a key of their own would make a square table

_decode_objects = msgspec.json.Decoder(dict[str, Raw] | None).decode_lines
_NULL = Raw(b"null")


def kept_json_lines(kept: "Kept") -> bytes:
    """An object, or null, for each row."""
    if kept is None:
        return b""
    if isinstance(kept, list):
        lines = b"\n".join([*_objects(kept), b""]).replace(b"\r", b"")
        return lines if lines.isascii() else lines.decode(errors="replace").encode()
    from dartcrane.formats.output.columns import text_bytes
    from dartcrane.formats.output.json_text import joined, object_pieces

    columns = kept_columns(kept)
    return text_bytes(joined(*object_pieces(columns), "\n")) if columns else b""


def kept_columns(kept: "Kept") -> dict[str, "pa.Array"]:
    """Each under a name of its own. The outcomes of an earlier run are left out."""
    if kept is None:
        return {}
    if isinstance(kept, list):
        return columns_of_objects(kept_json_lines(kept))
    from dartcrane.formats.output.columns import whole

    named = zip(_distinct(kept.column_names), kept.columns, strict=True)
    return {name: whole(column) for name, column in named if name not in OWN_COLUMNS}


def columns_of_objects(lines: bytes) -> dict[str, "pa.Array"]:
    from dartcrane.formats.output.columns import column_of_json

    objects = [members or {} for members in _decode_objects(lines)]
    keys = [key for key in dict.fromkeys(chain.from_iterable(objects)) if key not in OWN_COLUMNS]
    values = {key: [members.get(key, _NULL) for members in objects] for key in keys[:MOST_KEYS]}
    if len(keys) > MOST_KEYS:
        others = [{key: members[key] for key in members if key not in values} for members in objects]
        values[_distinct([*values, OTHER_FIELDS])[-1]] = [Raw(msgspec.json.encode(row)) for row in others]
    return {key: column_of_json(column) for key, column in values.items()}


def _objects(rows: list[bytes | str | None]) -> list[bytes]:
    return [row if type(row) is bytes else _stand_in(row) for row in rows]


def _stand_in(row: object) -> bytes:
    return msgspec.json.encode(None if row is None else {RAW_ROW: row})


def _distinct(names: list[str]) -> list[str]:
    """The second `note` becomes `note_2`, and a third column with no name `column_3`."""
    given, distinct = set(names), dict[str, None]()
    for place, name in enumerate(names, 1):
        if not name or name in distinct:
            numbered = (f"{name or 'column'}_{number}" for number in count(2 if name else place))
            name = next(other for other in numbered if other not in given and other not in distinct)
        distinct[name] = None
    return list(distinct)
