"""Files that cannot be read, and input past a limit."""

import gzip
import random
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from dartcrane.errors import InputError, InputTooLargeError
from tests.formats.saving import add_sheet, rewritten, workbook

MIB = 1 << 20
JOB = '{"dartResult": "1S2D*3T"}'
ROWS = [["id", "dartResult"], ["a", "1S2D*3T"]]
BOOK = workbook(ROWS)
PICTURE = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + random.Random(0).randbytes(5000)
UNREADABLE = {
    "empty.jsonl": ("\n \n", "holds no jobs"),
    "empty.json": ("[ ]", "holds no jobs"),
    "header-only.csv": ("id,dartResult\n,\n", "holds no jobs"),
    "header-only.xlsx": (workbook(ROWS[:1]), "holds no jobs"),
    "other-header.csv": ("name,game\na,1S2D3T\n", "a table needs a column dartResult"),
    "spaces.txt": ("예제 dartResult answer\n1 1S2D*3T 37\n", "separated by spaces"),
    "prose.md": ("# Notes\n", "no row is a header"),
    "other-header.xlsx": (workbook([["name", "game"]]), "no row is a header"),
    "late-header.csv": ("a,1S2D3T\nid,dartResult\nb,1S2D3T\n", "jobs with no header above them"),
    "twice.csv": ("dartResult,answer,Result\n", "'answer' and 'Result' both stand for expected"),
    "picture.csv": (PICTURE, "it is not text"),
    "picture.xlsx": (PICTURE, "not an .xlsx workbook"),
    "no-mark.csv": ("dartResult\n1S2D3T\n".encode("utf-16-le"), "--encoding utf-16-le"),
    "open-quote.csv": ('id,dartResult\na,1S2D3T\n"b,1S2D3T\nc,1S2D3T\n', "line 3 opens a quote"),
    "long-open-quote.csv": ('id,dartResult\n"' + "b,1S2D3T\n" * MIB, "line 2 opens a quote"),
    "cut.csv.gz": (gzip.compress(b"dartResult\n1S2D3T\n")[:-9], "gzip data is damaged or cut short"),
    "cut.json": (f"[{JOB},", "closing ] is missing"),
    "cut-item.json": (f"[{JOB}, {JOB[:-1]}", "item 2 of the array has no end"),
    "two-arrays.json": (f"[{JOB}] [{JOB}]", "more text after the array"),
    "far-array.json": (f"[{JOB}]{' ' * 6 * MIB}[{JOB}]", "more text after the array"),
    "brackets.json": ("[" * 1_000_000, "nested over 32 deep"),
    "long-item.json": (f'[{{"id": "{"x" * 6 * MIB}"}}]', "is over 4 MiB"),
    "old.xls": (BOOK, "save the file as .xlsx or .csv"),
    "cut.xlsx": (rewritten(BOOK, lambda xml: xml.partition(b"</sheetData>")[0]), "is damaged"),
    "far-row.xlsx": (rewritten(BOOK, lambda xml: xml.replace(b'r="2"', b'r="9999999999"')), "is damaged"),
    "two-sheets.xlsx": (
        workbook(fill=lambda book: [add_sheet(book, ROWS, name) for name in "AB"]),
        "'A', 'B' all hold jobs; choose one with --sheet",
    ),
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_the_message_names_the_cause(outcomes, name):
    content, words = UNREADABLE[name]
    with pytest.raises(InputError, match=words):
        outcomes(name, content)


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("jobs.xlsx", {"sheet": "B"}, "no sheet 'B'; its sheets are 'Sheet1'"),
        ("jobs.csv", {"sheet": "B"}, "only .xlsx files have sheets"),
        ("jobs.csv", {"encoding": "klingon"}, "'klingon' is unknown"),
        ("jobs.csv", {"format": "yaml"}, "a format is one of"),
    ],
)
def test_an_option_that_does_not_fit_is_named(outcomes, name, options, words):
    with pytest.raises(InputError, match=words):
        outcomes(name, BOOK, **options)


def test_the_command_line_refuses_in_one_line_and_leaves_no_output(service, save, tmp_path):
    path = save("jobs.csv", UNREADABLE["open-quote.csv"][0])
    done = service.run("score", path, "-o", tmp_path / "out.csv")
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [path])
    assert done.stderr.splitlines()[-1].startswith(f"dartcrane: cannot read '{path}': the row at line 3")


@pytest.mark.parametrize(
    ("name", "top", "row"),
    [
        ("jobs.jsonl.gz", "\n", '{{"note": "{}", "dartResult": "1S2D*3T"}}\n'),
        ("jobs.csv.gz", "note,dartResult\n", '"{}",1S2D*3T\n'),
        ("jobs.md.gz", "note|dartResult\n", "x{}|1S2D*3T\n"),
    ],
)
def test_a_row_may_be_4_mib_and_a_longer_one_spoils_no_other(outcomes, name, top, row):
    rows = [row.format("x" * size) for size in (4 * MIB - len(row.format("")), 4 * MIB, 0)]
    content = gzip.compress((top + "".join(rows)).encode(), 1)
    assert outcomes(name, content) == [(2, None, 37), (3, None, "too_large"), (4, None, 37)]


def test_nesting_is_read_up_to_its_limit(outcomes):
    def nested(depth):
        return f'{{"dartResult": "1S2D*3T", "note": {"[" * depth}{"]" * depth}}}'

    assert outcomes("jobs.json", f"[{nested(31)}]") == [(1, None, 37)]
    assert outcomes("jobs.jsonl", f"{nested(1_000_000)}\n{JOB}") == [(1, None, "too_large"), (2, None, 37)]


def test_a_workbook_that_unpacks_past_the_limit(outcomes):
    file = BytesIO(BOOK)
    with ZipFile(file, "a", ZIP_DEFLATED, compresslevel=1) as book, book.open("padding", "w") as part:
        part.writelines([bytes(MIB)] * 256)
    with pytest.raises(InputTooLargeError, match="over 256 MiB"):
        outcomes("jobs.xlsx", file.getvalue())


def test_a_workbook_whose_cells_repeat_one_text_past_the_limit(outcomes):
    with pytest.raises(InputTooLargeError, match="over 256 MiB"):
        outcomes("jobs.xlsx", workbook([*ROWS, *[["x" * 32_000] * 100] * 90]))


@pytest.mark.parametrize("filler", [b"<c/>", b"<a>", b" "])
def test_a_row_of_a_workbook_past_the_limit(outcomes, filler):
    end = b"</row></sheetData>"
    book = rewritten(BOOK, lambda xml: xml.replace(end, filler * (5 * MIB // len(filler)) + end))
    with pytest.raises(InputTooLargeError, match="a row over 4 MiB"):
        outcomes("jobs.xlsx", book)


def test_a_workbook_whose_styles_would_fill_the_memory(outcomes):
    book = rewritten(
        BOOK, lambda xml: xml.replace(b"</cellXfs>", b"<xf/>" * MIB + b"</cellXfs>"), "xl/styles.xml"
    )
    with pytest.raises(InputTooLargeError, match="320 MiB of memory"):
        outcomes("jobs.xlsx", book)


def test_entities_in_a_workbook_are_not_expanded(outcomes):
    def declare(xml):
        return xml.replace(b"<sst", b'<!DOCTYPE sst [<!ENTITY e "a">]><sst').replace(b">a<", b">&e;<")

    with pytest.raises(InputError, match="declares XML entities"):
        outcomes("jobs.xlsx", rewritten(BOOK, declare, "xl/sharedStrings.xml"))
