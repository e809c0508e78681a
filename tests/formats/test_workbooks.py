"""Workbooks: what their cells hold, and the limits on hostile ones."""

import multiprocessing
from datetime import date
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import openpyxl
import pytest

from dartcrane.errors import InputError, InputTooLargeError
from dartcrane.formats.source import Source
from tests.formats.saving import add_sheet, open_document, rewritten, workbook

pytestmark = pytest.mark.servers  # each test starts a process

MIB = 1 << 20
GAME = "1S2D*3T"
HEADER = ["id", "dartResult"]
ROWS = [HEADER, ["a", GAME]]
BOOK = workbook(ROWS)


@pytest.mark.parametrize("date_1904", [False, True])
def test_an_id_in_a_sheet_is_its_value_as_text(outcomes, date_1904):
    ids = [
        (7, "General", "7"),
        (7, "000", "7"),
        ("007", "@", "007"),
        (1e21, "General", "1" + "0" * 21),
        (20270104123456, "0", "20270104123456"),
        (1.1 + 2.2, "General", "3.3"),
        (date(2027, 3, 1), "d-mmm", "2027-03-01"),
        (True, "General", "TRUE"),
        ("a\x01_x0041_ ", "@", "a\x01_x0041_ "),
    ]

    def fill(book):
        sheet = add_sheet(book, [HEADER, *[[None, GAME]] * (len(ids) + 1)])
        for row, (value, code, _) in enumerate(ids, 1):
            sheet.write(row, 0, value, book.add_format({"num_format": code}))
        sheet.write_rich_string(len(ids) + 1, 0, "half ", book.add_format({"bold": True}), "bold")

    found = outcomes("jobs.xlsx", workbook(fill=fill, date_1904=date_1904))
    assert [job_id for _, job_id, _ in found] == [*(shown for *_, shown in ids), "half bold"]


def test_a_formula_counts_as_its_saved_value(outcomes):
    def fill(book):
        sheet = add_sheet(book, [HEADER])
        sheet.write_formula("A2", "=ROW()", value=2)
        sheet.write_formula("B2", '="1S"&"2D*3T"', value=GAME)

    assert outcomes("jobs.xlsx", workbook(fill=fill)) == [(2, "2", 37)]


def test_a_formula_with_no_saved_value_is_not_taken_for_an_empty_answer(outcomes):
    def saved(*header):
        book, file = openpyxl.Workbook(), BytesIO()
        book.active.append(header)
        book.active.append([GAME, "=30+6"])
        book.save(file)
        return file.getvalue()

    assert outcomes("jobs.xlsx", saved("dartResult", "note")) == [(2, None, 37)]
    with pytest.raises(InputError, match="in row 2, 'answer' is a formula with no saved value"):
        outcomes("jobs.xlsx", saved("dartResult", "answer"))


def test_rows_and_cells_need_not_say_where_they_are(outcomes):
    book = rewritten(workbook([HEADER, ["a", GAME]]), lambda xml: xml.replace(b' r="', b' other="'))
    assert outcomes("jobs.xlsx", book) == [(2, "a", 37)]


def test_the_sheet_is_the_visible_one_with_jobs_unless_one_is_named(outcomes):
    def fill(book):
        add_sheet(book, [["Read me"]], "Cover")
        add_sheet(book, [HEADER, ["old", GAME]], "Draft").hide()
        add_sheet(book, [HEADER, ["new", GAME]], "3반")

    assert outcomes("jobs.xlsx", workbook(fill=fill)) == [(2, "new", 37)]
    assert outcomes("jobs.xlsx", workbook(fill=fill), sheet="draft") == [(2, "old", 37)]


def test_a_note_beside_a_sheets_table_is_passed_over(outcomes):
    assert outcomes("jobs.xlsx", workbook([HEADER, ["a", GAME, "late"]])) == [(2, "a", 37)]


def test_a_workbook_that_unpacks_past_the_limit(outcomes):
    file = BytesIO(BOOK)
    with ZipFile(file, "a", ZIP_DEFLATED, compresslevel=1) as book, book.open("padding", "w") as part:
        part.writelines([bytes(MIB)] * 256)
    with pytest.raises(InputTooLargeError, match="over 256 MiB"):
        outcomes("jobs.xlsx", file.getvalue())


def test_a_workbook_whose_cells_repeat_one_text_past_the_limit(outcomes):
    with pytest.raises(InputTooLargeError, match="over 256 MiB"):
        outcomes("jobs.xlsx", workbook([*ROWS, *[["x" * 32_000] * 100] * 90]))


@pytest.mark.parametrize("cell", ["ZZ100000", "XFD1048576"])
def test_a_tiny_workbook_with_a_far_off_cell_fills_no_memory(outcomes, cell):
    book = workbook(fill=lambda book: add_sheet(book, ROWS).write(cell, "x"))
    with pytest.raises(InputTooLargeError, match="512 MiB of memory"):
        outcomes("jobs.xlsx", book)


def test_a_row_of_a_sheet_past_the_limit_spoils_no_other(outcomes):
    book = workbook([HEADER, ["a", GAME, *["x" * 32_000] * 140], ["b", GAME]])
    assert outcomes("jobs.xlsx", book) == [(2, None, "too_large"), (3, "b", 37)]


def test_entities_in_a_workbook_are_not_expanded(outcomes):
    def declare(xml):
        return xml.replace(b"<sst", b'<!DOCTYPE sst [<!ENTITY e "a">]><sst').replace(b">a<", b">&e;<")

    with pytest.raises(InputError, match="is damaged"):
        outcomes("jobs.xlsx", rewritten(BOOK, declare, "xl/sharedStrings.xml"))


def test_a_formula_that_failed_is_not_taken_for_an_empty_answer(outcomes):
    def fill(book):
        add_sheet(book, [["dartResult", "expected"], [GAME]]).write_formula("B2", "=1/0", value="#DIV/0!")

    assert outcomes("jobs.xlsx", workbook(fill=fill)) == [(2, None, "wrong_type")]


def test_a_table_away_from_the_corner_keeps_its_rows(outcomes):
    book = workbook([[], [], *([None, None, *row] for row in ROWS)])
    assert outcomes("jobs.xlsm", book) == [(4, "a", 37)]


def test_an_open_document_is_read_and_its_unsaved_formulas_are_seen(outcomes):
    assert outcomes("jobs.ods", open_document(ROWS)) == [(2, "a", 37)]
    with pytest.raises(InputError, match="a formula with no saved value"):
        outcomes("jobs.ods", open_document([HEADER, ["=1+1", GAME]]))


def has_a_chunk(book):
    assert list(Source(BytesIO(book), {"format": "xlsx"}).chunks(MIB, live=False))


def test_a_daemonic_process_can_open_a_workbook():
    process = multiprocessing.get_context("fork").Process(target=has_a_chunk, args=[BOOK], daemon=True)
    process.start()
    process.join()
    assert process.exitcode == 0
