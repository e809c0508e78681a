"""Writes jobs as other programs do."""

import csv
import json
import re
from io import BytesIO, StringIO
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile

import xlsxwriter

HEADER = ["id", "dart_result", "board", "moves", "expected"]


def table(jobs, header=HEADER, spell=json.dumps):
    """The header, and a row for each job."""
    rows = [header]
    for job in jobs:
        values = [job.get(field) for field in HEADER]
        rows.append([spell(value) if isinstance(value, list) else value for value in values])
    return rows


def delimited(rows, **dialect):
    text = StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def json_lines(jobs, **options):
    return "".join(json.dumps(job, ensure_ascii=False, **options) + "\n" for job in jobs)


def markdown(rows, edge="|"):
    cells = [
        [re.sub(r"([|*\\])", r"\\\1", "" if cell is None else str(cell)) for cell in row] for row in rows
    ]
    cells.insert(1, [":--"] * len(rows[0]))
    return "".join(f"{edge} {' | '.join(row)} {edge}\n" for row in cells)


def html(rows):
    lines = []
    for row in rows:
        cells = "".join(f"<td>{escape('' if cell is None else str(cell))}</td>" for cell in row)
        lines.append(f"<tr>{cells}</tr>\n")
    return f"<table>\n{''.join(lines)}</table>\n"


def workbook(rows=(), *, fill=None, **options):
    """One sheet of rows, or whatever `fill` puts in the book."""
    file = BytesIO()
    with xlsxwriter.Workbook(file, {"strings_to_formulas": False, **options}) as book:
        if fill:
            fill(book)
        else:
            add_sheet(book, rows)
    return file.getvalue()


def add_sheet(book, rows, name=None):
    sheet = book.add_worksheet(name)
    for number, row in enumerate(rows):
        sheet.write_row(number, 0, row)
    return sheet


def open_document(rows):
    """An `.ods` file of text, and of formulas that have no saved value."""

    def cell(text):
        if text.startswith("="):
            return f'<table:table-cell table:formula="of:{text}"/>'
        return (
            f'<table:table-cell office:value-type="string"><text:p>{escape(text)}</text:p></table:table-cell>'
        )

    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    sheet = f'<office:spreadsheet><table:table table:name="A">{body}</table:table></office:spreadsheet>'
    file = BytesIO()
    with ZipFile(file, "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f"<office:document-content>{sheet}</office:document-content>")
    return file.getvalue()


def rewritten(book, change, part="xl/worksheets/sheet1.xml"):
    """A workbook with the XML of one part changed."""
    file = BytesIO()
    with ZipFile(BytesIO(book)) as old, ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == part else old.read(name))
    return file.getvalue()
