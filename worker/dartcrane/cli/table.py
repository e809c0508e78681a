"""Outcomes as a table for a terminal. It is printed as they come, so the first ones set its widths."""

from collections.abc import Iterable, Iterator

import click
from rich.cells import cell_len

from dartcrane.cli.wording import harmless
from dartcrane.formats.output.lines import Line, decode_lines

WIDEST_ID = 40


def table(blocks: Iterable[bytes]) -> Iterator[str]:
    row_width = id_width = 0
    for lines in map(decode_lines, blocks):
        ids = [
            "" if line.id is None else harmless(str(line.id).translate({9: "\\t", 10: "\\n"}))
            for line in lines
        ]
        if not row_width:
            row_width = max(len(str(lines[-1].row)), len("row"))
            id_width = min(max(map(cell_len, [*ids, "id"])), WIDEST_ID)
            yield click.style(f"{'row':>{row_width}}  {'id':<{id_width}}  kind   result", bold=True) + "\n"
        yield "".join(
            f"{line.row:>{row_width}}  {job_id}{' ' * (id_width - cell_len(job_id))}  {_verdict(line)}\n"
            for line, job_id in zip(lines, ids, strict=True)
        )


def _verdict(line: Line) -> str:
    if line.error:
        return click.style(f"{line.error.code}: {harmless(line.error.message)}", fg="red")
    result = f"{line.kind:<5}  {line.result:>6}"
    if line.match is None:
        return result
    check = (
        click.style("as expected", fg="green")
        if line.match
        else click.style(f"expected {line.expected}", fg="yellow")
    )
    return f"{result}  {check}"
