"""Outcomes as a table for a terminal. It is printed as they come, so the first ones set its widths."""

from collections.abc import Iterable, Iterator
from itertools import chain

import click
from rich.cells import cell_len

from dartcrane.cli.wording import harmless, one_line
from dartcrane.formats.output.lines import Line, decode_lines

WIDEST_ID = 40


def table(json_lines: Iterable[bytes], *, keep: bool) -> Iterator[str]:
    pages = filter(None, map(decode_lines, json_lines))
    first = next(pages, None)
    if first is None:
        return
    row_width = max(len(str(first[-1].row)), len("row"))
    id_width = min(max(cell_len(text) for text in ["id", *map(_id, first)]), WIDEST_ID)
    yield click.style(f"{'row':>{row_width}}  {'id':<{id_width}}  kind   result", bold=True) + "\n"
    file = None
    for lines in chain([first], pages):
        shown = []
        for line in lines:
            if line.file is not None and line.file != file:
                file = line.file
                shown.append(click.style(one_line(file), bold=True))
            text = f"{line.row:>{row_width}}  {_padded(_id(line), id_width)}  {_verdict(line)}"
            if keep:
                text += "  " + click.style(one_line(bytes(line.input).decode()), dim=True)
            shown.append(text)
        yield "\n".join(shown) + "\n"


def _id(line: Line) -> str:
    return "" if line.id is None else one_line(str(line.id))


def _padded(text: str, width: int) -> str:
    return text + " " * (width - cell_len(text))


def _verdict(line: Line) -> str:
    if line.error:
        return click.style(f"{line.error.code}: {harmless(line.error.message)}", fg="red")
    result = f"{line.kind:<5}  {line.result:>6}"
    if line.match is None:
        return result
    if line.match:
        return f"{result}  {click.style('as expected', fg='green')}"
    return f"{result}  {click.style(f'expected {line.expected}', fg='yellow')}"
