"""Writes an Excel workbook, in which text is always text."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
import pyarrow as pa
from xlsxwriter import Workbook
from xlsxwriter.exceptions import XlsxFileError

from dartcrane.chunk import Output
from dartcrane.errors import OutputError
from dartcrane.formats.output.columns import JSON
from dartcrane.formats.output.json_text import cell_texts
from dartcrane.formats.output.names import PREFIX, SHEET_ROWS
from dartcrane.formats.output.uniting import Columns, spooled

_LARGEST_EXACT = 10**15  # Excel rounds longer numbers
_LONGEST_CELL = 32_767


def workbook_file(tables: Iterable[pa.Table], output: Output) -> Iterator[bytes]:
    columns = Columns(output)
    with TemporaryDirectory() as folder, spooled(_within_a_sheet(tables), columns) as ready:
        path = Path(folder, "outcomes.xlsx")
        try:
            with Workbook(path, {"constant_memory": True, "tmpdir": folder}) as book:
                _fill(book.add_worksheet("outcomes"), ready, columns)
        except XlsxFileError as error:
            raise OutputError(f"cannot write the workbook: {error}") from None
        with path.open("rb") as file:
            while piece := file.read(1 << 20):
                yield piece


def _within_a_sheet(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Count the outcomes first: filling a sheet, only to find it too small, takes half a minute."""
    rows = 1
    for table in tables:
        rows += len(table)
        if rows > SHEET_ROWS:
            raise OutputError(
                f"a sheet holds {SHEET_ROWS - 1:,} outcomes, and there are more; write CSV instead"
            )
        yield table


def _fill(sheet: Any, tables: Iterable[pa.Table], columns: Columns) -> None:
    headings = columns.headings()
    row_column = list(columns.types()).index(PREFIX + "row")
    for column, heading in enumerate(headings):
        _write_cell(sheet, 0, column, heading)
    sheet.freeze_panes(1, 0)
    rows = (row for table in tables for row in zip(*map(_values, columns.of(table)), strict=True))
    for place, row in enumerate(rows, 1):
        for column, value in enumerate(row):
            if isinstance(value, str) and len(value) > _LONGEST_CELL:
                what = f"the {headings[column][:40]} of row {row[row_column]}"
                raise OutputError(f"{what} is too long for a cell; write CSV instead")
            if value is not None and value != "":
                _write_cell(sheet, place, column, value)


def _values(column: pa.Array) -> list[Any]:
    """Numbers and booleans as they are, and the rest as text."""
    type_ = column.type
    if pa.types.is_dictionary(type_):
        return _values(column.dictionary_decode())
    if type_ == JSON:
        return [_json_value(text) for text in column.storage.to_pylist()]
    if pa.types.is_integer(type_) or pa.types.is_floating(type_) or pa.types.is_boolean(type_):
        return list(column.to_pylist())
    return list(cell_texts(column).to_pylist())


def _json_value(text: str | None) -> object:
    try:
        return msgspec.json.decode(text or "null", type=str | int | float | bool | None)
    except msgspec.DecodeError:  # a list or an object
        return text


def _write_cell(sheet: Any, row: int, column: int, value: str | float) -> None:
    # Not `write`, which would take "{=...}" for a formula.
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif not isinstance(value, str) and abs(value) < _LARGEST_EXACT:
        sheet.write_number(row, column, value)
    elif isinstance(value, str) and value.startswith("<r>") and value.endswith("</r>"):
        sheet.write_rich_string(row, column, "<", "r", value[2:])  # whole, XlsxWriter would take it for XML
    else:
        sheet.write_string(row, column, str(value))
