"""Chooses a workbook's sheet and cuts it into chunks, and reads those in workers."""

import subprocess
import sys
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, TYPE_CHECKING

import msgspec

from dartcrane.chunk import Chunk, Layout
from dartcrane.errors import InputError, InputTooLargeError
from dartcrane.formats import fields
from dartcrane.formats.headers import Grammar, find_headers, no_header, table_chunks
from dartcrane.formats.text import BLOCK_BYTES, at_most
from dartcrane.formats.workbook import unpack

if TYPE_CHECKING:
    from dartcrane.formats.rows import Rows

_HEADER_WITHIN_ROWS = 200
_TOO_LARGE = (
    f"it unpacks to over {unpack.MOST_UNPACKED_BYTES >> 20} MiB or needs over "
    f"{unpack.MOST_MEMORY_BYTES >> 20} MiB of memory, the limits for a workbook; "
    "clear any stray cell far from the table, or save it as CSV"
)
_SHEET = Grammar(
    Layout("cells"), lambda text: [msgspec.json.decode(row or "[]") for row in text.split("\n")[:-1]]
)


def workbook_chunks(
    file: IO[bytes], sheet: str | None, named: Mapping[str, str], chunk_bytes: int, max_bytes: int | None
) -> Iterator[Chunk]:
    with TemporaryDirectory(prefix="dartcrane-") as folder:
        path = _choose(_unpacked(file, Path(folder), sheet), sheet, named)
        rows = path.open("rb")  # it outlives its folder, so a process that is killed later leaves nothing
    with rows:
        blocks = at_most(max_bytes, iter(partial(rows.read, BLOCK_BYTES), b""))
        for chunk in table_chunks(blocks, _SHEET, named, chunk_bytes):
            yield _without_unsaved_formulas(chunk)


def read_sheet(chunk: Chunk) -> "Rows":
    from dartcrane.formats.table_rows import read_table  # loads Arrow

    return read_table(chunk, _SHEET, cells_can_shift=False)


def _unpacked(file: IO[bytes], folder: Path, sheet: str | None) -> unpack.Report:
    with (folder / "book").open("wb") as copy:  # a zip file is read from its end, and `file` may be a pipe
        while block := file.read(BLOCK_BYTES):
            copy.write(block)
            if copy.tell() > unpack.MOST_UNPACKED_BYTES:
                raise InputTooLargeError(_TOO_LARGE)
    # Not multiprocessing: a worker's process is daemonic, and may have no children of that kind.
    command = [sys.executable, "-P", "-m", unpack.__name__, str(folder)]
    child = subprocess.run(command, input=msgspec.json.encode(sheet), capture_output=True)
    if child.returncode > 0:
        raise RuntimeError(f"the process that opens workbooks failed: {child.stderr.decode()[-500:]}")
    if child.returncode < 0:  # ended by a signal, at its limit of memory or time
        raise InputTooLargeError(_TOO_LARGE)
    report = msgspec.json.decode(child.stdout, type=unpack.Report)
    if report.too_large:
        raise InputTooLargeError(_TOO_LARGE)
    if report.damage:
        raise InputError(f"it is not a workbook, is damaged, or has a password ({report.damage})")
    return report


def _choose(report: unpack.Report, wanted: str | None, named: Mapping[str, str]) -> Path:
    if wanted is not None and not report.written:
        raise InputError(f"it has no sheet {wanted!r}; its sheets are {fields.listed(report.names)}")
    with_jobs = [name for name, path in report.written.items() if _has_a_header(Path(path), named)]
    if len(with_jobs) > 1:
        raise InputError(f"the sheets {fields.listed(with_jobs)} all hold jobs", option="sheet")
    if not with_jobs:
        raise no_header(named)
    return Path(report.written[with_jobs[0]])


def _has_a_header(path: Path, named: Mapping[str, str]) -> bool:
    with path.open("rb") as rows:
        return any(any(find_headers(row, _SHEET, named)) for row in islice(rows, _HEADER_WITHIN_ROWS))


def _without_unsaved_formulas(chunk: Chunk) -> Chunk:
    """In a column that is read, one refuses the file. Elsewhere it is an empty cell."""
    head, data = chunk
    if unpack.UNSAVED.encode() not in data or head.layout.syntax != "cells":
        return chunk
    for row, cells in enumerate(_SHEET.cells(data), head.first_row):
        for place in head.layout.columns.values():
            if cells and cells[place] == unpack.UNSAVED:
                raise InputError(
                    f"in row {row}, {head.layout.names[place]!r} is a formula with no saved value; "
                    "save the file from a spreadsheet"
                )
    return Chunk(head, data.replace(unpack.UNSAVED.encode(), b""))
