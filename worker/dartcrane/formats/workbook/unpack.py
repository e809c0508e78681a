"""The child process that opens a workbook: its argument is a folder, and its input a sheet's name as JSON.

calamine holds a whole sheet as a grid, which for a tiny file with one far-off cell is gigabytes, and
it ends its process when memory runs out. So it runs here, under limits.

It reads the folder's `book` and writes each sheet beside it, as a JSON array of strings for each row. It
prints a `Report`.
"""

import re
import resource
import sys
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from zipfile import ZipFile, is_zipfile

import msgspec
from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

MOST_MEMORY_BYTES = 512 << 20
MOST_UNPACKED_BYTES = 256 << 20
MOST_SECONDS = 60
UNSAVED = "\ue000unsaved formula\ue000"  # stands for a formula with no saved value
_UNSAVED_IN_XLSX = re.compile(
    rb"""<(?P<prefix>\w+:|)c\b(?![^<>]*\bt="str")(?:[^<>]*?(?P<place>\sr="\w+"))?[^<>]*+>\s*+
    <(?P=prefix)f\b[^<>]*+>(?:[^<]*+</(?P=prefix)f>)?\s*+
    (?:<(?P=prefix)v\s*/>|<(?P=prefix)v></(?P=prefix)v>)?\s*+</(?P=prefix)c>""",
    re.VERBOSE,
)
_MARKED = rb'<\g<prefix>c\g<place> t="str"><\g<prefix>v>%s</\g<prefix>v></\g<prefix>c>' % UNSAVED.encode()
_UNSAVED_IN_ODS = re.compile(rb"<table:table-cell\b(?![^<>]*value-type=)(?=[^<>]*table:formula=)")
_MARKED_IN_ODS = rb'\g<0> office:value-type="string" office:string-value="%s"' % UNSAVED.encode()


class Report(msgspec.Struct):
    names: list[str] = []  # of all the sheets
    written: dict[str, str] = {}  # by a sheet's name, its file
    too_large: bool = False
    damage: str | None = None


class _TooLargeError(Exception):
    pass


def _unpack(folder: Path, wanted: str | None) -> Report:
    book = CalamineWorkbook.from_path(_checked(folder / "book"))
    report, room = Report(book.sheet_names), MOST_UNPACKED_BYTES
    for place, sheet in enumerate(book.sheets_metadata):
        if wanted is None:
            is_wanted = sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
        else:
            is_wanted = sheet.name.casefold() == wanted.casefold()
        if is_wanted:
            path = folder / f"sheet-{place}"
            room -= _write(book, place, path, room)
            report.written[sheet.name] = str(path)
    return report


def _checked(path: Path) -> Path:
    """The workbook, or a copy that marks the formulas with no saved value, which calamine takes for empty."""
    if not is_zipfile(path):
        return path
    with ZipFile(path) as book:
        if sum(part.file_size for part in book.infolist()) > MOST_UNPACKED_BYTES:
            raise _TooLargeError
        if not any(UNSAVED.encode() in _marked(book.read(part)) for part in book.infolist()):
            return path
        with ZipFile(path.with_name("marked"), "w") as copy:
            for part in book.infolist():
                copy.writestr(part.filename, _marked(book.read(part)))
    return path.with_name("marked")


def _marked(part: bytes) -> bytes:
    if b"table:formula=" in part:
        return _UNSAVED_IN_ODS.sub(_MARKED_IN_ODS, part)
    if b"f>" in part:
        return _UNSAVED_IN_XLSX.sub(_MARKED, part)
    return part


def _write(book: CalamineWorkbook, place: int, path: Path, room: int) -> int:
    encode, size = msgspec.json.Encoder().encode, 0
    with path.open("wb") as file:
        for row in book.get_sheet_by_index(place, load_merged_cells=False).iter_rows(preserve_errors=True):
            cells = [cell if type(cell) is str else _text(cell) for cell in row]
            size += file.write(encode(cells) + b"\n" if any(cells) else b"\n")
            if size > room:  # many cells can share one long text
                raise _TooLargeError
    return size


def _text(value: object) -> str:
    match value:
        case float():
            digits = f"{value:.15g}"  # all that a spreadsheet shows
            return f"{Decimal(digits):f}" if "e" in digits else digits
        case bool():
            return str(value).upper()
        case datetime():
            return str(value).removesuffix(" 00:00:00")
        case CellError():
            return value.value
    return str(value)


def _limit(which: int, most: int) -> None:
    with suppress(ValueError):  # a lower limit is set already
        resource.setrlimit(which, (most, most))


def _main() -> None:
    _limit(resource.RLIMIT_AS, MOST_MEMORY_BYTES)
    _limit(resource.RLIMIT_CPU, MOST_SECONDS)
    _limit(resource.RLIMIT_CORE, 0)
    try:
        report = _unpack(Path(sys.argv[1]), msgspec.json.decode(sys.stdin.buffer.read()))
    except (_TooLargeError, MemoryError):
        report = Report(too_large=True)
    except BaseException as error:  # a panic in calamine is no Exception
        report = Report(too_large="limit exceeded" in str(error), damage=f"{error!r:.100}")
    sys.stdout.buffer.write(msgspec.json.encode(report))


if __name__ == "__main__":
    _main()
