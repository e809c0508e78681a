"""The tables in some HTML, as the text of their cells."""

from dataclasses import dataclass, field
from html.parser import HTMLParser

from dartcrane.errors import InputError, InputTooLargeError

MOST_ELEMENTS = 200_000  # a merged cell counts for all that it covers


@dataclass
class Table:
    first_line: int
    last_line: int = 0
    rows: list[tuple[int, list[str]]] = field(default_factory=list)  # each with the line where it starts


def html_tables(html: str) -> list[Table]:
    if html.count("<") > 2 * MOST_ELEMENTS:
        raise _too_large()
    parser = _Parser()
    try:
        parser.feed(html)  # and no `close`, which takes quadratic time over tags that never end
    except AssertionError as error:  # how html.parser refuses a declaration that it does not know
        raise InputError(f"its HTML cannot be read: {error}") from None
    parser.end_table()
    return parser.tables


def _too_large() -> InputTooLargeError:
    return InputTooLargeError(
        f"its HTML has over {MOST_ELEMENTS:,} elements, the limit; save its table as CSV"
    )


class _Parser(HTMLParser):
    """As in a sheet, a merged cell has its text in its first place, and the others are empty."""

    def __init__(self) -> None:
        super().__init__()
        self.tables: list[Table] = []
        self._table: Table | None = None
        self._pieces: list[str] | None = None  # of the text of the open cell
        self._cells = 0
        self._place = 0  # of the open cell
        self._merged_until: dict[int, int] = {}  # by place, the last row that a cell reaches down to

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        line = self.getpos()[0]
        if tag == "table":
            self.end_table()
        if tag == "tr" or (tag in ("td", "th") and not self._table):
            self._end_cell()
            self._table = self._table or Table(line)
            self._table.rows.append((line, []))
        if tag in ("td", "th"):
            self._end_cell()
            self._start_cell(dict(attrs))
        elif tag in ("br", "p", "div"):
            self.handle_data(" ")

    def handle_endtag(self, tag: str) -> None:
        if tag == "table":
            self.end_table()
        elif tag in ("td", "th", "tr"):
            self._end_cell()

    def handle_data(self, data: str) -> None:
        if self._pieces is not None:
            self._pieces.append(data)
        if self._table and data.strip():
            self._table.last_line = self.getpos()[0] + data.rstrip().count("\n")

    def end_table(self) -> None:
        self._end_cell()
        if self._table:
            self._table.last_line = max(self._table.last_line, self._table.rows[-1][0])
            self.tables.append(self._table)
        self._table = None
        self._merged_until.clear()

    def _start_cell(self, attributes: dict[str, str | None]) -> None:
        assert self._table
        row, (_, cells) = len(self._table.rows), self._table.rows[-1]
        while self._merged_until.get(len(cells), 0) >= row:
            cells.append("")
        self._pieces, self._place = [], len(cells)
        width, height = _span(attributes.get("colspan")), _span(attributes.get("rowspan"))
        self._cells += width * height
        if self._cells > MOST_ELEMENTS:
            raise _too_large()
        for _ in range(width):
            self._merged_until[len(cells)] = row + height - 1
            cells.append("")

    def _end_cell(self) -> None:
        if self._table and self._pieces is not None:
            _, cells = self._table.rows[-1]
            cells[self._place] = " ".join("".join(self._pieces).split())
        self._pieces = None


def _span(value: str | None) -> int:
    if not (value and value.isdecimal() and len(value) < 6):
        return 1
    return max(int(value), 1)
