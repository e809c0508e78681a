"""Writes jobs as other programs do."""

import csv
import json
import re
from io import BytesIO, StringIO
from zipfile import ZIP_DEFLATED, ZipFile

import xlsxwriter

HEADER = ["id", "dart_result", "board", "moves", "expected"]


def table(jobs, header=HEADER, spell=json.dumps):
    """The header, and a row for each job."""
    rows = [[job.get(field) for field in HEADER] for job in jobs]
    return [header, *([spell(cell) if isinstance(cell, list) else cell for cell in row] for row in rows)]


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


def workbook(rows=(), *, fill=None, **options):
    """One sheet of rows, or whatever `fill` puts in the book."""
    file = BytesIO()
    with xlsxwriter.Workbook(file, {"strings_to_formulas": False, **options}) as book:
        (fill or (lambda book: add_sheet(book, rows)))(book)
    return file.getvalue()


def add_sheet(book, rows, name=None):
    sheet = book.add_worksheet(name)
    for number, row in enumerate(rows):
        sheet.write_row(number, 0, row)
    return sheet


def rewritten(book, change, part="xl/worksheets/sheet1.xml"):
    """A workbook with the XML of one part changed."""
    file = BytesIO()
    with ZipFile(BytesIO(book)) as old, ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == part else old.read(name))
    return file.getvalue()
