"""Reads tables: finds the delimiter and each header, and leaves the rows below to the workers."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from msgspec.structs import replace

from dartcrane.chunk import Chunk, Layout
from dartcrane.errors import InputError
from dartcrane.formats.cutting import cut
from dartcrane.formats.headers import NO_HEADER, cells_of, find_headers, header_columns, holds_a_job
from dartcrane.formats.text import OPENING_BYTES, opening

_DELIMITERS = {"csv": ",;\t|", "tsv": "\t,;|", "txt": "\t,;"}
_FIRST_JOB = re.compile(rb"\d[SDTsdt]|[\[{]\s*\d")
_GAMES = Layout("games", columns={"dart_result": 0}, width=1)
_MARKDOWN = Layout("markdown", "|")


def delimited_chunks(blocks: Iterator[bytes], format_name: str, chunk_bytes: int) -> Iterator[Chunk]:
    head = opening(blocks, _FIRST_JOB.search)
    blocks, top = chain([head], blocks), head[:OPENING_BYTES] + b"\n"
    if format_name == "txt" and any(b"|" in top[start:end] for start, end, _ in find_headers(top, _MARKDOWN)):
        return markdown_chunks(blocks, chunk_bytes)
    layouts = [Layout("csv", delimiter) for delimiter in _DELIMITERS[format_name]]
    if headers := [header.layout for layout in layouts for header in find_headers(top, layout)]:
        best = max(headers, key=lambda layout: (len(layout.columns), layout.width))
        return under_headers(cut(blocks, Layout("csv", best.delimiter), chunk_bytes))
    if any(find_headers(top, Layout("csv", " "))):
        raise InputError("its columns are separated by spaces; separate them with tabs or commas")
    if format_name == "txt":
        return cut(blocks, _GAMES, chunk_bytes)
    if head.strip():
        raise InputError(NO_HEADER)
    return iter(())


def under_headers(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    """Give each row the layout of the last header above it. Titles above the first are passed over."""
    layout = None
    for chunk in chunks:
        if chunk.head.layout.syntax == "oversized":
            yield chunk
            continue
        start, row = 0, chunk.head.first_row
        for header in find_headers(chunk.data, chunk.head.layout):
            if layout and _is_a_note(header.layout, layout):
                continue
            yield from _section(chunk, start, header.start, row, layout)
            row += chunk.data.count(b"\n", start, header.end)
            start, layout = header.end, header.layout
        yield from _section(chunk, start, len(chunk.data), row, layout)
    if layout is None:
        raise InputError(NO_HEADER)


def _is_a_note(found: Layout, current: Layout) -> bool:
    """Whether a supposed header is a row of the current table, with `dart_result` in a column of notes."""
    place = current.columns.get("dart_result")
    is_alike = place is not None and found.width == current.width and len(found.columns) == 1
    return is_alike and found.columns["dart_result"] != place


def _section(chunk: Chunk, start: int, end: int, row: int, layout: Layout | None) -> Iterator[Chunk]:
    data = chunk.data[start:end]
    if layout is None and any(map(holds_a_job, cells_of(data, chunk.head.layout))):
        raise InputError(
            "there are jobs with no header above them; a header names dartResult, or board and moves"
        )
    if layout and not _is_blank(data, layout.delimiter):
        lines = chunk.head.lines if data is chunk.data else data.count(b"\n")
        yield Chunk(replace(chunk.head, layout=layout, first_row=row, lines=lines), data)


def _is_blank(rows: bytes, delimiter: str) -> bool:
    return bool(re.fullmatch(rf'(?:(?:"")?[ \r]*+[{delimiter}\n])*+'.encode(), rows))


def markdown_chunks(blocks: Iterable[bytes], chunk_bytes: int) -> Iterator[Chunk]:
    return under_headers(_only_job_tables(cut(blocks, _MARKDOWN, chunk_bytes)))


def _only_job_tables(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    """Blank out prose, rules and other tables, so that every line keeps its number."""
    in_table, after_pipes, next_row = False, False, 1
    for head, data in chunks:
        if head.first_row != next_row:  # blank lines make no chunk, but they do end a table
            in_table = after_pipes = False
        next_row = head.first_row + head.lines
        if head.layout.syntax == "oversized":
            yield from [Chunk(head, data)] * in_table
            continue
        lines = []
        for number, line in enumerate(data.split(b"\n")[:-1], head.first_row):
            row = line.rstrip().lstrip(b" \t>").removeprefix(b"|")
            row = row if row.endswith(b"\\|") else row.removesuffix(b"|")
            if b"|" not in line:
                in_table = False
            elif not in_table:
                [cells] = cells_of(row + b"\n", _MARKDOWN)
                # Jobs where a header would be are the rest of a table that a gap has broken.
                in_table = bool(header_columns(cells)) or (holds_a_job(cells) and not after_pipes)
            if not in_table and holds_a_job(re.split("[|\t]", row.decode(errors="replace"))):
                raise InputError(f"line {number} holds a job, but is in no Markdown table that has a header")
            after_pipes = b"|" in line
            lines.append(row if in_table and row.strip(b" \t:|+-") else b"")
        yield Chunk(head, b"\n".join(lines) + b"\n")
