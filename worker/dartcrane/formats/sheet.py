"""The cells of a workbook's sheets, as the text that a person sees in them."""

import os
import re
from array import array
from collections.abc import Iterable, Iterator
from datetime import datetime
from decimal import Decimal
from typing import IO
from xml.etree.ElementTree import Element

from openpyxl.styles.numbers import is_date_format
from openpyxl.utils.cell import column_index_from_string
from openpyxl.utils.datetime import from_excel
from openpyxl.utils.escape import unescape

from dartcrane.chunk import MAX_ROW_BYTES
from dartcrane.errors import InputTooLargeError
from dartcrane.formats.names import SHEET_ROWS
from dartcrane.formats.xml_parts import ROW_TOO_LARGE

UNSAVED = "\0"  # stands for a formula whose value the file does not hold
_LEADING_ZEROS = re.compile(r'(?=.*00)(?:[0 -]|"[^"0]*"|\\[^0])+')  # such as 000, 00-000 and "S"000


class SharedStrings:
    """A workbook's texts, which cells name by number. They wait in a file, since they can be all of it."""

    def __init__(self, items: Iterable[Element], file: IO[bytes]) -> None:
        self._starts, self._file = array("I", [0]), file
        for item in items:
            self._starts.append(self._starts[-1] + file.write(_string(item).encode()))
        file.flush()

    def __getitem__(self, number: int) -> str:
        start = self._starts[number]
        return os.pread(self._file.fileno(), self._starts[number + 1] - start, start).decode()


class CellReader:
    def __init__(self, strings: SharedStrings, number_formats: list[str], epoch: datetime) -> None:
        self._strings, self._epoch = strings, epoch
        styles = [(str(style), code) for style, code in enumerate(number_formats) if len(code) < 256]
        self._dates = {style for style, code in styles if is_date_format(code)}
        self._padded = {style: code for style, code in styles if _LEADING_ZEROS.fullmatch(code)}

    def rows(self, elements: Iterable[Element]) -> Iterator[tuple[int, list[str]]]:
        """The number and the cells of each row that is not empty."""
        number = 0
        for row in elements:
            last, number = number, int(row.get("r") or number + 1)
            if not last < number <= SHEET_ROWS:
                raise ValueError(f"row {number} follows row {last}")
            if cells := self._cells(row):
                yield number, cells

    def _cells(self, row: Element) -> list[str]:
        cells: list[str] = []
        column = size = 0
        for cell in row:
            name = cell.get("r")
            column = column_index_from_string(name.rstrip("0123456789")) if name else column + 1
            if len(cell) and (text := self._text(cell)):
                if column != len(cells) + 1:
                    cells += [""] * (column - len(cells))
                    cells[column - 1] = text
                else:
                    cells.append(text)
                if (size := size + len(text)) > MAX_ROW_BYTES:
                    raise InputTooLargeError(ROW_TOO_LARGE)
        return cells

    def _text(self, cell: Element) -> str:
        kind, value = cell.get("t", "n"), cell.findtext("v")
        if kind == "inlineStr":
            return "".join(map(_string, cell.findall("is")))
        if not value:
            return UNSAVED if cell.find("f") is not None and (kind != "str" or value is None) else ""
        if kind == "s":
            return self._strings[int(value)]
        if kind == "n":
            return self._number(value, cell.get("s", "0"))
        return ("FALSE", "TRUE")[int(value)] if kind == "b" else unescape(value)

    def _number(self, value: str, style: str) -> str:
        if style in self._dates and 0 <= float(value) < 2_900_000:  # up to about the year 9999
            return str(from_excel(float(value), self._epoch)).removesuffix(" 00:00:00")
        if not value.isdigit():
            value = f"{Decimal(f'{float(value):.15g}'):f}"  # a spreadsheet shows 15 digits
        return _padded(value, self._padded[style]) if style in self._padded and value.isdigit() else value


def _string(item: Element) -> str:
    text = item.findtext("t") or "".join([run.findtext("t", "") for run in item.findall("r")])
    return unescape(text) if "_x" in text else text


def _padded(digits: str, number_format: str) -> str:
    start, *gaps = re.sub(r'["\\]', "", number_format).split("0")
    digits = digits.zfill(len(gaps))
    return start + digits[: -len(gaps)] + "".join(map(str.__add__, digits[-len(gaps) :], gaps))
