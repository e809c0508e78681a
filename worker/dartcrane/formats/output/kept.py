"""Each row's own fields, which come as JSON objects or as a table, and may have to leave as the other."""

from typing import TYPE_CHECKING

import msgspec

from dartcrane.formats.output.names import OWN_COLUMNS, distinct

if TYPE_CHECKING:
    import pyarrow as pa

    from dartcrane.outcomes import Kept

RAW_ROW = "raw_row"  # holds the text of a row that is no JSON object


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
        from dartcrane.formats.output.objects import columns_of_objects

        return columns_of_objects(kept_json_lines(kept))
    from dartcrane.formats.output.columns import whole

    named = zip(distinct(kept.column_names), kept.columns, strict=True)
    return {name: whole(column) for name, column in named if name not in OWN_COLUMNS}


def _objects(rows: list[bytes | str | None]) -> list[bytes]:
    return [row if type(row) is bytes else _stand_in(row) for row in rows]


def _stand_in(row: object) -> bytes:
    return msgspec.json.encode(None if row is None else {RAW_ROW: row})
