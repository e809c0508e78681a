"""Writes outcomes, which arrive as blocks of JSON Lines, in the other formats."""

import codecs
import csv
import re
from collections.abc import Iterable, Iterator
from io import StringIO
from itertools import chain

import msgspec

from dartcrane.chunk import Line
from dartcrane.formats.names import OutputFormat
from dartcrane.formats.new_workbook import workbook_of

COLUMNS = ("row", "id", "kind", "result", "expected", "match", "error_code", "error_field", "error_message")
_FORMULA = re.compile(r"(?!-\d+$)(?:[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])")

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
            rows = ([_cells(line, line.id) for line in decode_lines(block)] for block in blocks)
            return workbook_of(chain([[COLUMNS]], rows))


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
