"""Reads a sheet of an `.xlsx` workbook, as a JSON array of strings for each row.

openpyxl streams. The faster readers hold the whole sheet as a grid, which for a tiny file with one
far-off cell is gigabytes.
"""

import re
import warnings
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from itertools import islice
from tempfile import TemporaryFile
from typing import IO, Any

import msgspec
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import get_column_letter

from dartcrane.chunk import MAX_ROW_BYTES
from dartcrane.errors import DartcraneError, InputError, InputTooLargeError
from dartcrane.formats.headers import NO_HEADER, header_columns
from dartcrane.formats.names import SHEET_ROWS
from dartcrane.formats.workbook_guard import ROW_TOO_LARGE, GuardedArchive

MAX_UNPACKED_BYTES = 256 << 20
_MOST_PARTS = 1 << 16
_HEADER_WITHIN_ROWS = 200
_TOO_LARGE = f"it unpacks to over {MAX_UNPACKED_BYTES >> 20} MiB, the limit for a workbook; save it as CSV"
_LEADING_ZEROS = re.compile(r'(?=.*00)(?:[0 -]|"[^"0]*"|\\[^0])+')  # such as 000, 00-000 and "S"000
_CONTROL_CHARACTER = re.compile("_x(00[01][0-9A-F])_")  # openpyxl leaves these escaped

warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions that we never read


def sheet_blocks(file: IO[bytes], name: str | None) -> Iterator[bytes]:
    with TemporaryFile() as copy:
        try:
            archive = _opened(file, copy)
            reader = ExcelReader(copy, read_only=True, data_only=True, keep_links=False)
            reader.archive = archive
            reader.read()
            sheet = _choose(reader.wb.worksheets, name)
            yield from _lines(sheet, archive.scans[sheet._worksheet_path].unsaved)
        except DartcraneError:
            raise
        except Exception as error:  # openpyxl has no error of its own for a damaged file
            raise InputError(
                f"it is not an .xlsx workbook, is damaged, or has a password ({error!r:.100})"
            ) from None


def _opened(file: IO[bytes], copy: IO[bytes]) -> GuardedArchive:
    parts = 0
    while block := file.read(1 << 20):  # a zip file is read from its end, and `file` may be a pipe
        copy.write(block)
        parts += block.count(b"PK\1\2")
        if copy.tell() > MAX_UNPACKED_BYTES or parts > _MOST_PARTS:
            raise InputTooLargeError(_TOO_LARGE)
    archive = GuardedArchive(copy)
    if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise InputTooLargeError(_TOO_LARGE)
    return archive


def _choose(sheets: list[Any], name: str | None) -> Any:
    if name is not None:
        for sheet in sheets:
            if sheet.title.casefold() == name.casefold():
                return sheet
        raise InputError(f"it has no sheet {name!r}; its sheets are {_titles(sheets)}")
    with_jobs = [sheet for sheet in sheets if sheet.sheet_state == "visible" and _header(sheet)]
    if len(with_jobs) > 1:
        raise InputError(f"the sheets {_titles(with_jobs)} all hold jobs; choose one with --sheet")
    if not with_jobs:
        raise InputError(NO_HEADER)
    return with_jobs[0]


def _titles(sheets: list[Any]) -> str:
    return ", ".join(repr(sheet.title) for sheet in sheets)


def _header(sheet: Any) -> dict[str, int]:
    return next(filter(None, map(header_columns, islice(_rows(sheet), _HEADER_WITHIN_ROWS))), {})


def _lines(sheet: Any, unsaved: dict[str, str]) -> Iterator[bytes]:
    size = 0
    for row, cells in enumerate(_rows(sheet), 1):
        if row > SHEET_ROWS:
            raise ValueError(f"a sheet ends at row {SHEET_ROWS:,}")
        for place in header_columns(cells).values() if unsaved else ():
            if cell := unsaved.get(get_column_letter(place + 1)):
                raise InputError(
                    f"cell {cell!r} is a formula with no saved value; save the file from a spreadsheet"
                )
        line = msgspec.json.encode(cells) + b"\n" if any(cells) else b"\n"
        if (size := size + len(line)) > MAX_UNPACKED_BYTES:  # many cells can share one long text
            raise InputTooLargeError(_TOO_LARGE)
        yield line


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs write wrong ones, and rows would be dropped
    for row in sheet.iter_rows():
        cells = ["" if cell.value is None else _text(cell) for cell in row]
        if sum(map(len, cells)) > MAX_ROW_BYTES:
            raise InputTooLargeError(ROW_TOO_LARGE)
        yield cells


def _text(cell: Any) -> str:
    """What a person sees in the cell."""
    match value := cell.value:
        case str():
            return _CONTROL_CHARACTER.sub(lambda found: chr(int(found[1], 16)), value)
        case bool():
            return str(value).upper()
        case int() | float():
            digits = f"{Decimal(f'{value:.15g}'):f}" if isinstance(value, float) else str(value)
            is_padded = digits.isdigit() and _LEADING_ZEROS.fullmatch(cell.number_format)
            return _padded(digits, cell.number_format) if is_padded else digits
        case datetime():
            return str(value).removesuffix(" 00:00:00")
    return str(value)


def _padded(digits: str, number_format: str) -> str:
    start, *gaps = re.sub(r'["\\]', "", number_format).split("0")
    digits = digits.zfill(len(gaps))
    return start + digits[: -len(gaps)] + "".join(map(str.__add__, digits[-len(gaps) :], gaps))
