"""Where the rows and cells of CSV and Markdown begin and end. Producers and workers must agree on it."""

import csv
import re
from functools import cache
from io import StringIO

_QUOTED = re.compile(r' *"([^"]*+(?:""[^"]*+)*+)"[ \r]*')
_ESCAPED = re.compile(r"\\([!-/:-@\[-`{-~])")  # in Markdown, a backslash escapes only punctuation


def csv_cells(text: str, delimiter: str) -> list[list[str]]:
    try:
        lines = StringIO(text, newline="\n")
        return list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return _sloppy_cells(text, delimiter)


def markdown_cells(line: str) -> list[str]:
    if "\\" not in line:
        return [cell.strip() for cell in line.split("|")]
    return [_ESCAPED.sub(r"\1", cell.strip()) for cell in re.split(r"(?<!\\)\|", line)]


def _csv_cell(delimiter: str) -> str:
    # A line break belongs to a cell only if the quote is properly closed. Otherwise one stray
    # quote would swallow the rows up to the next quote.
    rest = rf"[^{delimiter}\n]*+"
    not_a_ditto = r'(?!\r?\n[^"\t\n]*+\t)' * (delimiter == "\t")  # a lone quote that ends a pasted row
    quoted = rf'"{not_a_ditto}[^"]*+(?:""[^"]*+)*+"[ \r]*+(?=[{delimiter}\n])'
    sloppy = rf'"[^"\n]*+(?:""[^"\n]*+)*+"{rest}'
    return rf' *+(?:(?!"){rest}|{quoted}|{sloppy})'


@cache
def csv_rows(delimiter: str, repeat: str) -> re.Pattern[bytes]:
    cell = _csv_cell(delimiter)
    return re.compile(rf'(?:[^"\n]*+\n|{cell}(?:[{delimiter}]{cell})*+\n){repeat}'.encode())


def _sloppy_cells(text: str, delimiter: str) -> list[list[str]]:
    """For CSV that breaks the standard, where the csv module would drop the quotes of `"Bob" Smith`."""
    rows: list[list[str]] = [[]]
    for cell, end in re.findall(rf"({_csv_cell(delimiter)})([{delimiter}\n])", text):
        quoted = _QUOTED.fullmatch(cell)
        plain = cell.lstrip(" ").rstrip("\r" if end == "\n" else "")
        rows[-1].append(quoted[1].replace('""', '"') if quoted else plain)
        rows += [[]] * (end == "\n")
    return rows[:-1]
