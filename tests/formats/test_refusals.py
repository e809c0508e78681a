"""Files that cannot be read, and input past a limit."""

import gzip
import random

import polars as pl
import pyarrow as pa
import pytest

from dartcrane.errors import InputError
from tests.formats.saving import add_sheet, rewritten, workbook

MIB = 1 << 20
JOB = '{"dartResult": "1S2D*3T"}'
ROWS = [["id", "dartResult"], ["a", "1S2D*3T"]]
BOOK = workbook(ROWS)
PICTURE = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + random.Random(0).randbytes(5000)
UNREADABLE = {
    "empty.jsonl": ("\n \n", "holds no jobs"),
    "empty.md": ("\n", "holds no jobs"),
    "comment.json": (f"// Week 1\n[{JOB}]", "starts with a comment"),
    "empty.json": ("[ ]", "holds no jobs"),
    "header-only.csv": ("id,dartResult\n,\n", "holds no jobs"),
    "header-only.xlsx": (workbook(ROWS[:1]), "holds no jobs"),
    "other-header.csv": ("name,game\na,1S2D3T\n", "a table needs a column dart_result"),
    "spaces.txt": ("예제 dartResult answer\n1 1S2D*3T 37\n", "separated by spaces"),
    "prose.md": ("# Notes\n", "no row is a header"),
    "other-header.xlsx": (workbook([["name", "game"]]), "no row is a header"),
    "late-header.csv": ("a,1S2D3T\nid,dartResult\nb,1S2D3T\n", "jobs with no header above them"),
    "twice.csv": ("dartResult,answer,Result\n", "'answer' and 'Result' both stand for expected"),
    "picture.csv": (PICTURE, "it is not text"),
    "picture.xlsx": (PICTURE, "not a workbook"),
    "no-mark.csv": ("dartResult\n1S2D3T\n".encode("utf-16-le"), "utf-16-le"),
    "open-quote.csv": ('id,dartResult\na,1S2D3T\n"b,1S2D3T\nc,1S2D3T\n', "line 3 opens a quote"),
    "long-open-quote.csv": ('id,dartResult\n"' + "b,1S2D3T\n" * MIB, "line 2 opens a quote"),
    "cut.csv.gz": (gzip.compress(b"dartResult\n1S2D3T\n")[:-9], "gzip data is damaged or cut short"),
    "cut.json": (f"[{JOB},", "closing ] is missing"),
    "cut-item.json": (f"[{JOB}, {JOB[:-1]}", "item 2 is not valid JSON"),
    "two-arrays.json": (f"[{JOB}] [{JOB}]", "more text after the array"),
    "far-array.json": (f"[{JOB}]{' ' * 6 * MIB}[{JOB}]", "more text after the array"),
    "brackets.json": ("[" * 1_000_000, "nested too deeply"),
    "long-item.json": (f'[{{"id": "{"x" * 6 * MIB}"}}]', "is over 4 MiB"),
    "mac.numbers": (BOOK, "save the jobs as .xlsx"),
    "broken-item.json": (f'[{JOB}, {{"id": "b", oops}}, {JOB}]', "item 2 is not valid JSON"),
    "no-comma.json": (f"[{JOB}, 1 2]", "item 2 is followed by neither a comma"),
    "wrapped-lines.json": (f'{{"jobs": [\n{JOB},\n{JOB}\n]}}', "a list under 'jobs'"),
    "array-lines.jsonl": (f"[\n{JOB},\n{JOB}\n]", "its format is json"),
    "array.jsonl": (f"[{JOB}, {JOB}]\n", "its format is json"),
    "pretty.jsonl": ('{\n "dartResult": "1S2D3T"\n}\n', "its format is json"),
    "table.jsonl": ("id,dartResult\na,1S2D3T\n", "it is not JSON"),
    "python.jsonl": ("{'dartResult': '1S2D3T'}\n" * 2, "no line is a valid JSON object"),
    "other-key.jsonl": ('{"game": "1S2D3T"}\n' * 2, "the first has the keys 'game'"),
    "only-code.md": ("```\n| dartResult |\n| 1S2D3T |\n```\n", "outside code blocks"),
    "long.md": ("\n" * 250_001, "the limit for Markdown"),
    "open-tags.md": ("<table>" + "<a " * 50_000, "no row is a header"),
    "merged.md": ('<table><tr><td colspan="9999" rowspan="9999">', "over 200,000 elements"),
    "cut.xlsx": (rewritten(BOOK, lambda xml: xml.partition(b"</sheetData>")[0]), "is damaged"),
    "far-row.xlsx": (rewritten(BOOK, lambda xml: xml.replace(b'r="B2"', b'r="B9999999999"')), "is damaged"),
    "two-sheets.xlsx": (
        workbook(fill=lambda book: [add_sheet(book, ROWS, name) for name in "AB"]),
        "'A', 'B' all hold jobs",
    ),
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_the_message_names_the_cause(outcomes, name):
    content, words = UNREADABLE[name]
    with pytest.raises(InputError, match=words):
        outcomes(name, content)


@pytest.mark.parametrize(
    ("name", "option"),
    [
        ("two-sheets.xlsx", "sheet"),
        ("twice.csv", "column"),
        ("other-key.jsonl", "column"),
        ("no-mark.csv", "encoding"),
        ("table.jsonl", "format"),
    ],
)
def test_a_refusal_carries_the_option_that_settles_it(outcomes, name, option):
    with pytest.raises(InputError) as refusal:
        outcomes(name, UNREADABLE[name][0])
    assert refusal.value.option == option
    assert "--" not in str(refusal.value).rpartition(name)[2]


def test_bare_strings_get_one_error(client):
    with pytest.raises(InputError, match="bare strings"):
        client.submit(game for game in ["1S2D3T", "1T1T1T"])


@pytest.mark.parametrize(
    ("jobs", "words"),
    [
        (pl.LazyFrame({"dart_result": ["1S2D3T"]}), "collect"),
        (pa.array(["1S2D3T"]), "StringArray is not a table"),
        (pa.array([{"dart_result": "1S2D3T"}]), "StructArray is not a table"),
        ([pl.DataFrame({"dart_result": ["1S2D3T"]})], "give one table"),
    ],
)
def test_what_is_nearly_a_table_gets_one_error(client, jobs, words):
    with pytest.raises(InputError, match=words):
        client.submit(jobs)


def test_a_named_key_that_no_dict_has_gets_one_error(client):
    jobs = [{"game": "1S2D*3T", "answer": 37}]
    with pytest.raises(InputError, match="no column is called 'anwser'"):
        client.submit(jobs, columns={"dart_result": "game", "expected": "anwser"})
    batch = client.submit(jobs, columns={"dart_result": "game", "expected": "answer"})
    assert [outcome.match for outcome in batch.results()] == [True]


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("jobs.xlsx", {"sheet": "B"}, "no sheet 'B'; its sheets are 'Sheet1'"),
        ("jobs.csv", {"sheet": "B"}, "only workbooks have sheets"),
        ("jobs.csv", {"encoding": "klingon"}, "'klingon' is unknown"),
        ("jobs.csv", {"encoding": "punycode"}, "'punycode' is unknown"),
        ("jobs.csv", {"format": "yaml"}, "a format is one of"),
    ],
)
def test_an_option_that_does_not_fit_is_named(outcomes, name, options, words):
    with pytest.raises(InputError, match=words):
        outcomes(name, BOOK, **options)


@pytest.mark.servers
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
