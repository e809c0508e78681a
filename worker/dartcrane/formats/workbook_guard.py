"""Looks through each part of a workbook before openpyxl does, since a tiny file can cost it gigabytes."""

from contextlib import suppress
from typing import IO, Any
from xml.parsers import expat
from zipfile import ZipFile

from dartcrane.chunk import MAX_ROW_BYTES
from dartcrane.errors import InputError, InputTooLargeError

MAX_MEMORY_BYTES = 320 << 20
ROW_TOO_LARGE = f"it has a row over {MAX_ROW_BYTES >> 20} MiB, the limit for a row"
_STREAMED = {"worksheet": "row", "sst": "si"}  # the element that openpyxl takes one at a time


class GuardedArchive(ZipFile):
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self.scans: dict[str, _Scan] = {}
        self._room = MAX_MEMORY_BYTES

    def open(self, name: Any, *arguments: Any, **options: Any) -> IO[bytes]:
        if name not in self.scans:
            scan = self.scans[name] = _Scan(self._room)
            with super().open(name) as part, suppress(expat.ExpatError):  # openpyxl will stop there too
                scan.run(part)
            self._room = scan.room
        return super().open(name, *arguments, **options)


class _Scan:
    """Counts down, roughly, the bytes that openpyxl would hold."""

    def __init__(self, room: int) -> None:
        self.room = room
        self.unsaved: dict[str, str] = {}  # by column, a cell whose formula has no saved value
        self._streamed = self._tag = self._formula = ""
        self._cell: dict[str, str] = {}
        self._depth = self._elements = self._unbroken = 0  # depth and elements are within a row

    def run(self, part: IO[bytes]) -> None:
        parser = expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = self._text, self._doctype
        while block := part.read(1 << 16):
            self._unbroken += len(block)
            parser.Parse(block)
            if self._unbroken > MAX_ROW_BYTES or self._elements > 1 << 17:
                raise InputTooLargeError(ROW_TOO_LARGE)
            if self.room < 0:
                raise InputTooLargeError(
                    f"it needs over {MAX_MEMORY_BYTES >> 20} MiB of memory, the limit for a workbook; "
                    "save it as CSV"
                )

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        tag = self._tag = name.rpartition(":")[2]
        if self._depth:
            self._depth += 1
            self._elements += 1
            if tag == "c":
                self._cell = attributes
            elif tag == "f" and self._cell.get("t") != "str":
                self._formula = self._cell.get("r", "")
        elif tag == self._streamed:
            self._depth, self._elements = 1, 0
            self.room -= 160 + (110 * len(attributes) if attributes.keys() - {"r", "spans"} else 0)
        else:
            self._streamed, self._unbroken = self._streamed or _STREAMED.get(tag, "?"), 0
            self.room -= 1500 + sum(100 + 4 * len(value) for value in attributes.values())

    def _text(self, text: str) -> None:
        if self._tag == "v":
            self._formula = ""
        if not (self._depth and self._streamed == "row"):
            self.room -= len(text) * (1 if text.isascii() else 4)

    def _end(self, name: str) -> None:
        self._tag = ""
        if self._formula and name.rpartition(":")[2] == "c":
            self.unsaved[self._formula.rstrip("0123456789")], self._formula = self._formula, ""
        if self._depth:
            self._depth -= 1
            if not self._depth and self._elements <= 1 << 17:
                self._unbroken = 0

    def _doctype(self, *_: object) -> None:
        raise InputError("it declares XML entities, which no workbook does")
