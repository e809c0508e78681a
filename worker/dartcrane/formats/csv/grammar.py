"""Where the rows and cells of CSV begin and end."""

import re
from functools import cache, partial

from dartcrane.chunk import Layout
from dartcrane.formats.cutting import lines_end
from dartcrane.formats.headers import Grammar

_QUOTED = r'"[^"]*+(?:""[^"]*+)*+"'
_QUOTED_CELL = re.compile(rf"({_QUOTED})[ \r]*")


def _cell(delimiter: str) -> str:
    """The pattern of a cell, which allows what people type, such as `"Bob" Smith` and `5'11"`.

    A line break belongs to a cell only if the quote is properly closed. Otherwise one stray quote
    would swallow the rows up to the next quote.
    """
    rest = rf"[^{delimiter}\n]*+"
    quoted = rf"{_QUOTED}[ \r]*+(?=[{delimiter}\n])"
    if delimiter == "\t":  # a lone quote that ends a pasted row is a ditto mark
        quoted = rf'(?!"\r?\n[^"\t\n]*+\t){quoted}'
    partly_quoted = rf'"[^"\n]*+(?:""[^"\n]*+)*+"{rest}'
    return rf' *+(?:(?!"){rest}|{quoted}|{partly_quoted})'


@cache
def _rows(delimiter: str, repeat: str) -> re.Pattern[bytes]:
    cell = _cell(delimiter)
    return re.compile(rf'(?:[^"\n]*+\n|{cell}(?:[{delimiter}]{cell})*+\n){repeat}'.encode())


def _rows_end(delimiter: str, data: bytes | bytearray, start: int, limit: int) -> int:
    if data.find(b'"', start, limit) < 0:
        return lines_end(data, start, limit)
    rows = _rows(delimiter, "*+").match(data, start, limit)
    return rows.end() if rows else start


def _row_end(delimiter: str, data: bytes, start: int) -> int:
    row = _rows(delimiter, "").match(data, start)
    return row.end() if row else start


def _split(delimiter: str, text: str) -> list[list[str]]:
    if '"' not in text and f"{delimiter} " not in text and "\n " not in f"\n{text}":
        return [line.rstrip("\r").split(delimiter) for line in text.split("\n")[:-1]]
    rows, cells = [], []
    for cell, end in re.findall(rf" *+({_cell(delimiter)})([{delimiter}\n])", text):
        if cell.startswith('"') and (quoted := _QUOTED_CELL.fullmatch(cell)):
            cells.append(quoted[1][1:-1].replace('""', '"'))
        else:
            cells.append(cell.rstrip("\r") if end == "\n" else cell)
        if end == "\n":
            rows.append(cells)
            cells = []
    return rows


def csv_grammar(delimiter: str) -> Grammar:
    split = partial(_split, delimiter)
    rows_end = partial(_rows_end, delimiter)
    row_end = partial(_row_end, delimiter)
    return Grammar(Layout("csv", delimiter), split, rows_end, row_end)


def has_only_whole_quotes(data: bytes, delimiter: str) -> bool:
    whole = rf"(?<![^{delimiter}\n]){_QUOTED}(?=[{delimiter}\r\n])"
    return bool(re.fullmatch(rf'[^"]*+(?:{whole}[^"]*+)*+'.encode(), data))
