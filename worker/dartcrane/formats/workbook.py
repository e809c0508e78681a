"""Reads a sheet of an `.xlsx` workbook, as a JSON array of strings for each row.

openpyxl streams. The faster readers hold the whole sheet as a grid, which for a tiny file with one
far-off cell is gigabytes.
"""

import warnings
from collections.abc import Iterator
from itertools import islice
from tempfile import TemporaryFile
from typing import IO, Any
from zipfile import ZipFile

import msgspec
import openpyxl

from dartcrane.errors import DartcraneError, InputError, InputTooLargeError
from dartcrane.formats.headers import NO_HEADER, header_columns
from dartcrane.formats.names import SHEET_ROWS

MAX_UNPACKED_BYTES = 256 << 20
_HEADER_WITHIN_ROWS = 200
_TOO_LARGE = f"it unpacks to over {MAX_UNPACKED_BYTES >> 20} MiB, the limit for a workbook; save it as CSV"

warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions that we never read


def sheet_blocks(file: IO[bytes], name: str | None) -> Iterator[bytes]:
    with TemporaryFile() as copy:  # a zip file is read from its end, and `file` may be a pipe
        while block := file.read(1 << 20):
            if copy.tell() > MAX_UNPACKED_BYTES:
                raise InputTooLargeError(_TOO_LARGE)
            copy.write(block)
        try:
            if sum(part.file_size for part in ZipFile(copy).infolist()) > MAX_UNPACKED_BYTES:
                raise InputTooLargeError(_TOO_LARGE)
            book = openpyxl.load_workbook(copy, read_only=True, data_only=True, keep_links=False)
            for cells in _rows(_choose(book.worksheets, name), SHEET_ROWS):
                yield msgspec.json.encode(cells) + b"\n" if any(cells) else b"\n"
        except DartcraneError:
            raise
        except Exception as error:  # openpyxl has no error of its own for a damaged file
            raise InputError(
                f"it is not an .xlsx workbook, is damaged, or has a password ({error!r:.100})"
            ) from None


def _choose(sheets: list[Any], name: str | None) -> Any:
    if name is not None:
        for sheet in sheets:
            if sheet.title.casefold() == name.casefold():
                return sheet
        raise InputError(f"it has no sheet {name!r}; its sheets are {_titles(sheets)}")
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    with_jobs = [sheet for sheet in visible if any(map(header_columns, _rows(sheet, _HEADER_WITHIN_ROWS)))]
    if len(with_jobs) > 1:
        raise InputError(f"the sheets {_titles(with_jobs)} all hold jobs; choose one with --sheet")
    if not with_jobs:
        raise InputError(NO_HEADER)
    return with_jobs[0]


def _titles(sheets: list[Any]) -> str:
    return ", ".join(repr(sheet.title) for sheet in sheets)


def _rows(sheet: Any, most: int) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs write wrong ones, and rows would be dropped
    for values in islice(sheet.iter_rows(values_only=True), most):
        yield [_text(value) for value in values]


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)
