"""Writes outcomes, which arrive as blocks of JSON Lines, in the other formats."""

import codecs
import csv
import re
from collections.abc import Iterable, Iterator
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, Any

import msgspec

from dartcrane.chunk import Line
from dartcrane.errors import OutputError
from dartcrane.formats.names import SHEET_ROWS, OutputFormat

COLUMNS = ("row", "id", "kind", "result", "expected", "match", "error_code", "error_field", "error_message")
_FORMULA = re.compile(r"(?!-\d+$)(?:[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])")
_LARGEST_EXACT = 10**15  # Excel rounds longer numbers

decode_lines = msgspec.json.Decoder(Line).decode_lines


def encode_outcomes(blocks: Iterable[bytes], format_name: OutputFormat) -> Iterator[bytes]:
    match format_name:
        case "jsonl":
            return iter(blocks)
        case "json":
            return _array(blocks)
        case "csv" | "tsv":
            return _delimited(blocks, "," if format_name == "csv" else "\t")
        case "xlsx":
            return _workbook(blocks)


def _array(blocks: Iterable[bytes]) -> Iterator[bytes]:
    before = b"[\n"
    for block in blocks:
        yield before + block[:-1].replace(b"\n", b",\n")
        before = b",\n"
    yield b"[]\n" if before == b"[\n" else b"\n]\n"


def _cells(line: Line, job_id: object) -> tuple[object, ...]:
    if error := line.error:
        return line.row, job_id, None, None, None, None, error.code, error.field, error.message
    return line.row, job_id, line.kind, line.result, line.expected, line.match, None, None, None


def _delimited(blocks: Iterable[bytes], delimiter: str) -> Iterator[bytes]:
    # Excel needs the byte order mark to read UTF-8. The header waits for the first block, so that
    # a failure before it writes nothing.
    header = codecs.BOM_UTF8 + delimiter.join(COLUMNS).encode() + b"\r\n"
    for block in blocks:
        text = StringIO()
        csv.writer(text, delimiter=delimiter).writerows(
            [_cells(line, _inert(line.id)) for line in decode_lines(block)]
        )
        yield header + text.getvalue().encode()
        header = b""
    if header:
        yield header


def _inert(job_id: object) -> object:
    """An apostrophe makes a spreadsheet show what it would otherwise run."""
    if isinstance(job_id, str) and not job_id[:1].isalnum() and _FORMULA.match(job_id):
        return f"'{job_id}"
    return job_id


def _workbook(blocks: Iterable[bytes]) -> Iterator[bytes]:
    from xlsxwriter import Workbook  # slow to load
    from xlsxwriter.exceptions import XlsxFileError

    with TemporaryDirectory() as folder, TemporaryFile() as lines:
        _gather(blocks, lines)
        path = Path(folder, "outcomes.xlsx")
        try:
            with Workbook(path, {"constant_memory": True, "tmpdir": folder}) as book:
                _fill(book.add_worksheet("outcomes"), map(msgspec.json.Decoder(Line).decode, lines))
        except XlsxFileError as error:
            raise OutputError(f"cannot write the workbook: {error}") from None
        with path.open("rb") as file:
            yield from iter(lambda: file.read(1 << 20), b"")


def _gather(blocks: Iterable[bytes], lines: IO[bytes]) -> None:
    """Count the outcomes first: filling a sheet, only to find it too small, takes half a minute."""
    rows = 1
    for block in blocks:
        if (rows := rows + block.count(b"\n")) > SHEET_ROWS:
            raise OutputError(
                f"a sheet holds {SHEET_ROWS - 1:,} outcomes, and there are more; write CSV instead"
            )
        lines.write(block)
    lines.seek(0)


def _fill(sheet: Any, lines: Iterable[Line]) -> None:
    sheet.write_row(0, 0, COLUMNS)
    sheet.freeze_panes(1, 0)
    for row, line in enumerate(lines, 1):
        for column, value in enumerate(_cells(line, line.id)):
            if type(value) is bool:
                sheet.write_boolean(row, column, value)
            elif type(value) is int and abs(value) < _LARGEST_EXACT:
                sheet.write_number(row, column, value)
            elif value is not None and _write_text(sheet, row, column, str(value)):
                raise OutputError(f"the id of row {line.row} is too long for a cell; write CSV instead")


def _write_text(sheet: Any, row: int, column: int, text: str) -> Any:
    # Not `write`, which would take "{=...}" for a formula.
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would copy this out as XML
        return sheet.write_rich_string(row, column, "<", "r", text[2:])
    return sheet.write_string(row, column, text)
