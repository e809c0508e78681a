"""Tables in Markdown, between pipes or in HTML.

markdown-it tells code and HTML from the rest. Its own tables are not used: it drops the cells past
the header's last in silence, and passes over a table that lacks its rule or has a gap.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from dartcrane.chunk import Chunk, Layout
from dartcrane.errors import InputError, InputTooLargeError
from dartcrane.formats.headers import Grammar, holds_a_job, is_header, no_header, table_chunks
from dartcrane.formats.markdown.html import html_tables

if TYPE_CHECKING:
    from dartcrane.formats.rows import Rows

MOST_BYTES = 16 << 20
MOST_LINES = 250_000
_ESCAPED = re.compile(r"\\([!-/:-@\[-`{-~])")  # a backslash escapes only punctuation


class _Line(NamedTuple):
    number: int
    text: str


def _cells(row: str) -> list[str]:
    if "\\" not in row:
        return [cell.strip() for cell in row.split("|")]
    return [_ESCAPED.sub(r"\1", cell.strip()) for cell in re.split(r"(?<!\\)\|", row)]


MARKDOWN = Grammar(Layout("markdown", "|"), lambda text: [_cells(row) for row in text.split("\n")[:-1]])


def markdown_chunks(blocks: Iterable[bytes], named: Mapping[str, str], chunk_bytes: int) -> Iterator[Chunk]:
    text = _whole_text(blocks)
    rows: list[str] = []  # each at its own line, unless an earlier row has taken that
    for number, row in _job_rows(_lines(text), named):
        rows += [""] * (number - 1 - len(rows))
        rows.append(row)
    if not text.strip():
        return iter(())
    if not rows:
        raise no_header(named, "no row is a header, outside code blocks")
    return table_chunks(["\n".join(rows).encode(errors="surrogateescape")], MARKDOWN, named, chunk_bytes)


def read_markdown(chunk: Chunk) -> "Rows":
    from dartcrane.formats.table_rows import read_table  # loads Arrow

    return read_table(chunk, MARKDOWN)


def _whole_text(blocks: Iterable[bytes]) -> str:
    data, lines = bytearray(), 0
    for block in blocks:
        data += block
        lines += block.count(b"\n")
        if len(data) > MOST_BYTES or lines > MOST_LINES:
            raise InputTooLargeError(
                f"it is over {MOST_BYTES >> 20} MiB or {MOST_LINES:,} lines, the limit for Markdown; "
                "save it as CSV"
            )
    return data.decode(errors="surrogateescape").replace("\r", "")


def _lines(text: str) -> list[_Line]:
    """The text without its code blocks, and with the rows of its HTML tables between pipes."""
    from markdown_it import MarkdownIt  # slow to load

    parser = MarkdownIt("zero", {"html": True}).enable(["code", "fence", "html_block"]).disable("inline")
    lines = text.split("\n")
    html = [""] * len(lines)
    for block in parser.parse(text):
        start, end = block.map or (0, 0)
        is_indented = block.type == "code_block"  # as a table may be too, under an item of a list
        if block.type == "html_block" or (is_indented and block.content.lstrip().startswith("<")):
            html[start:end] = lines[start:end]
        elif block.type == "fence" or (is_indented and "|" not in block.content):
            lines[start:end] = [""] * (end - start)
    found = dict(enumerate(lines, 1))
    from_html = []
    for table in html_tables("\n".join(html)):
        from_html.append(_Line(table.first_line, ""))
        from_html += [_Line(number, _between_pipes(cells)) for number, cells in table.rows]
        from_html.append(_Line(table.last_line, ""))
        for number in range(table.first_line, table.last_line + 1):
            found.pop(number, None)
    others = [_Line(number, line) for number, line in found.items()]
    return sorted(others + from_html, key=lambda line: line.number)


def _between_pipes(cells: list[str]) -> str:
    return "| {} |".format(" | ".join(re.sub(r"([\\|])", r"\\\1", cell) for cell in cells))


def _job_rows(lines: list[_Line], named: Mapping[str, str]) -> Iterator[_Line]:
    """The headers and rows of the tables of jobs. A job anywhere else refuses the file."""
    for has_pipes, run in groupby(lines, lambda line: "|" in line.text):
        in_table = False
        for place, (number, text) in enumerate(run):
            row = _without_edges(text)
            if has_pipes and not in_table:
                # Jobs where a header would be are the rest of a table that a gap has broken.
                in_table = is_header(_cells(row), named) or (place == 0 and holds_a_job(_cells(row)))
            if in_table and row.strip(" \t:|+-"):
                yield _Line(number, row)
            elif holds_a_job(re.split("[|\t]|</?t[dh]>", row)):
                raise InputError(f"line {number} holds a job, but is in no Markdown table that has a header")


def _without_edges(line: str) -> str:
    row = line.rstrip().lstrip(" \t>").removeprefix("|")
    return row if row.endswith("\\|") else row.removesuffix("|")
