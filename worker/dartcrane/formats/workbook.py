"""Reads a sheet of an `.xlsx` workbook, as a JSON array of strings for each row.

The ready-made readers hold a whole row, all styles or the whole grid, which for a tiny file can be
gigabytes. So the parts are streamed here, and openpyxl only says what their values mean.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator
from itertools import islice, takewhile
from tempfile import TemporaryFile
from typing import IO
from xml.etree.ElementTree import Element
from zipfile import ZipFile

import msgspec
from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH

from dartcrane.errors import DartcraneError, InputError, InputTooLargeError
from dartcrane.formats.headers import NO_HEADER, header_columns
from dartcrane.formats.sheet import UNSAVED, CellReader, SharedStrings
from dartcrane.formats.xml_parts import children

MAX_UNPACKED_BYTES = 256 << 20
_MOST_PARTS = 1 << 16  # of a workbook's files, sheets and styles
_HEADER_WITHIN_ROWS = 200
_EAST_ASIAN_DATES = dict.fromkeys([*range(27, 37), *range(50, 59)], "yyyy-mm-dd")
_TOO_LARGE = f"it unpacks to over {MAX_UNPACKED_BYTES >> 20} MiB, the limit for a workbook; save it as CSV"


def sheet_blocks(file: IO[bytes], name: str | None) -> Iterator[bytes]:
    with TemporaryFile() as copy, TemporaryFile() as strings:
        try:
            book = _Workbook(_opened(file, copy), strings)
            part = book.part_with_jobs(name)
            yield from _blocks(book.rows(part), book.header(part).values())
        except DartcraneError:
            raise
        except Exception as error:  # a damaged file can fail in the zip, in the XML or in any value
            raise InputError(
                f"it is not an .xlsx workbook, is damaged, or has a password ({error!r:.100})"
            ) from None


def _opened(file: IO[bytes], copy: IO[bytes]) -> ZipFile:
    parts = 0
    while block := file.read(1 << 20):  # a zip file is read from its end, and `file` may be a pipe
        copy.write(block)
        parts += block.count(b"PK\1\2")
        if copy.tell() > MAX_UNPACKED_BYTES or parts > _MOST_PARTS:
            raise InputTooLargeError(_TOO_LARGE)
    archive = ZipFile(copy)
    if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise InputTooLargeError(_TOO_LARGE)
    return archive


def _blocks(rows: Iterable[tuple[int, list[str]]], job_columns: Iterable[int]) -> Iterator[bytes]:
    block, last, size = bytearray(), 0, 0
    for number, cells in rows:
        if UNSAVED in cells and any(cells[at : at + 1] == [UNSAVED] for at in job_columns):
            raise InputError(
                f"row {number} has a formula with no saved value; open and save the file in a spreadsheet"
            )
        block += b"\n" * (number - last - 1) + msgspec.json.encode(cells) + b"\n"
        last = number
        if len(block) >= 1 << 18:
            if (size := size + len(block)) > MAX_UNPACKED_BYTES:  # many cells can share one long text
                raise InputTooLargeError(_TOO_LARGE)
            yield bytes(block)
            block.clear()
    yield bytes(block)


class _Workbook:
    def __init__(self, archive: ZipFile, strings_file: IO[bytes]) -> None:
        self._archive = archive
        main = self._links("")["officeDocument"]
        links = self._links(main)
        self._sheets = {
            links[next(link for key, link in sheet.items() if key.endswith(":id"))]: sheet.attrib
            for sheet in self._list(main, "sheets", "sheet")
        }
        strings = SharedStrings(self._children(links.get("sharedStrings"), "sst", "si"), strings_file)
        with archive.open(main) as part:
            epoch = MAC_EPOCH if re.search(rb"date1904=.[1t]", part.read(1 << 16)) else WINDOWS_EPOCH
        self._reader = CellReader(strings, self._number_formats(links.get("styles")), epoch)

    def part_with_jobs(self, name: str | None) -> str:
        if name is not None:
            for part, sheet in self._sheets.items():
                if sheet["name"].casefold() == name.casefold():
                    return part
            raise InputError(f"it has no sheet {name!r}; its sheets are {self._names(self._sheets)}")
        visible = [part for part, sheet in self._sheets.items() if sheet.get("state", "visible") == "visible"]
        with_jobs = list(filter(self.header, visible))
        if len(with_jobs) > 1:
            raise InputError(f"the sheets {self._names(with_jobs)} all hold jobs; choose one with --sheet")
        if not with_jobs:
            raise InputError(NO_HEADER)
        return with_jobs[0]

    def header(self, part: str) -> dict[str, int]:
        top = takewhile(lambda row: row[0] <= _HEADER_WITHIN_ROWS, self.rows(part))
        return next(filter(None, (header_columns(cells) for _, cells in top)), {})

    def rows(self, part: str) -> Iterator[tuple[int, list[str]]]:
        return self._reader.rows(self._children(part, "sheetData", "row"))

    def _names(self, parts: Iterable[str]) -> str:
        return ", ".join(repr(self._sheets[part]["name"]) for part in parts)

    def _links(self, part: str) -> dict[str, str]:
        """The parts that a part refers to, each by its id and by its type."""
        folder, name = posixpath.split(part)
        found = self._list(posixpath.join(folder, "_rels", f"{name}.rels"), "Relationships", "Relationship")
        return {
            key: posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/")
            for link in found
            for key in (link.attrib["Id"], posixpath.basename(link.attrib["Type"]))
        }

    def _number_formats(self, styles: str | None) -> list[str]:
        codes = BUILTIN_FORMATS | _EAST_ASIAN_DATES
        for own in self._list(styles, "numFmts", "numFmt"):
            codes[int(own.attrib["numFmtId"])] = own.attrib["formatCode"]
        return [codes.get(int(style.get("numFmtId", 0)), "") for style in self._list(styles, "cellXfs", "xf")]

    def _list(self, name: str | None, parent: str, child: str) -> Iterator[Element]:
        return islice(self._children(name, parent, child), _MOST_PARTS)

    def _children(self, name: str | None, parent: str, child: str) -> Iterator[Element]:
        if name is not None:
            with self._archive.open(name) as part:
                yield from children(part, parent, child)
