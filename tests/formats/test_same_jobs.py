"""The same jobs give the same ids, rows and results however they were saved."""

import codecs
import csv
import gzip
import json
import re
import textwrap
from pathlib import Path

import pytest

from tests.formats.saving import HEADER, delimited, html, json_lines, markdown, rewritten, table, workbook
from tests.rules import BOARD, MOVES
from tests.stack import parsed

JOBS = [
    {"id": "007", "dart_result": "1S2D*3T", "expected": 37},
    {"id": "김하늘", "board": BOARD, "moves": MOVES, "expected": 4},
    {"id": "a, b; c", "dart_result": "1T2D3D#", "expected": -4},
    {"id": "wrong", "dart_result": "1D2S0T", "expected": 4},
]
RESULTS = [37, 4, -4, 3]
TABLE = table(JOBS)
CSV, TSV, LINES = delimited(TABLE), delimited(TABLE, delimiter="\t"), json_lines(JOBS)
TITLED = [["Class 3, final results"], [], [None] * 5, *TABLE, [None] * 5, []]
FROM_1, FROM_2, FROM_3, FROM_5 = (range(first, first + 4) for first in (1, 2, 3, 5))


def changed(field, change):
    return table([job | {field: change(job[field])} if field in job else job for job in JOBS])


def spelled(spell):
    return delimited(table(JOBS, spell=lambda value: spell(json.dumps(value))))


def with_prefixes(xml):
    return re.sub(rb"<(/?)(?=\w)", rb"<\1x:", xml).replace(b"xmlns=", b"xmlns:x=")


WAYS = {
    "plain.jsonl": (LINES, FROM_1),
    "no-extension": (LINES.rstrip(), FROM_1),
    "notepad.jsonl": ("\ufeff" + LINES.replace("\n", "\r\n\r\n"), [1, 3, 5, 7]),
    "powershell.jsonl": (LINES.replace("\n", "\r\n").encode("utf-16"), FROM_1),
    "packed.jsonl.gz": (gzip.compress(LINES.encode()), FROM_1),
    "array.json": (json.dumps(JOBS), FROM_1),
    "PRETTY.JSON": (json.dumps(JOBS, indent=4).replace("\n", "\r\n").encode("utf-16"), FROM_1),
    "one-a-line.json": (LINES, FROM_1),
    "from-jq.json": (json_lines(JOBS, indent=2), FROM_1),
    "array.json.gz": (gzip.compress(json.dumps(JOBS).encode()), FROM_1),
    "plain.csv": (CSV.replace("\r", "").rstrip(), FROM_2),
    "EXCEL.CSV": ("\ufeff" + CSV, FROM_2),
    "korean-excel.csv": (CSV.encode("cp949"), FROM_2),
    "big-endian.csv": (codecs.BOM_UTF16_BE + CSV.encode("utf-16-be"), FROM_2),
    "macintosh.csv": (CSV.replace("\n", ""), FROM_2),
    "python-on-windows.csv": (delimited([row[::-1] for row in TABLE], lineterminator="\r\r\n"), FROM_2),
    "semicolons.csv": (delimited(TABLE, delimiter=";"), FROM_2),
    "sep-line.csv": ("sep=;\r\n" + delimited(TABLE, delimiter=";"), FROM_3),
    "powershell.csv": ("#TYPE Job\r\n" + delimited(TABLE, quoting=csv.QUOTE_ALL), FROM_3),
    "titled.csv": (delimited(TITLED), FROM_5),
    "headers.csv": (delimited(table(JOBS, [" ID", "Dart Result", "BOARD ", "Moves", "Answer"])), FROM_2),
    "camel-case.csv": (delimited(table(JOBS, ["Id", "dartResult", "board", "moves", "result"])), FROM_2),
    "extra-columns.csv": (delimited([["", *row, "note", ""] for row in TABLE]), FROM_2),
    "line-breaks.csv": (spelled(lambda text: text.replace("], ", "],\r\n")), [2, 3, 8, 9]),
    "two-tables.csv": (
        delimited([*TABLE[:3], [], *(row[::-1] for row in [HEADER, *TABLE[3:]])]),
        [2, 3, 6, 7],
    ),
    "quoted-games.csv": (delimited(changed("dart_result", '"{}"'.format)), FROM_2),
    "curly-quotes.csv": (delimited(changed("dart_result", "\u201c{}\u201d".format)), FROM_2),
    "java.csv": (spelled(lambda text: text.replace("[", "{").replace("]", "}")), FROM_2),
    "pandas.csv": (delimited(changed("expected", float)), FROM_2),
    "packed.CSV.GZ": (gzip.compress(CSV.encode("cp949")), FROM_2),
    "plain.tsv": (TSV, FROM_2),
    "excel-unicode.txt": (TSV.encode("utf-16"), FROM_2),
    "plain.md": (markdown(TABLE), FROM_3),
    "no-edges.md": (markdown(TABLE, edge=""), FROM_3),
    "readme.md": (f"# Moves\n\n{markdown(TABLE)}\nWeek | Topic\n-|-\n1 | darts\n", FROM_5),
    "html-breaks.md": (markdown(TABLE).replace("], ", "],<br>"), FROM_3),
    "html.md": (html(TABLE), FROM_3),
    "html-on-a-line.md": (html(TABLE).replace("\n", ""), FROM_2),
    "in-a-list.md": ("1. Week\n\n" + textwrap.indent(markdown(TABLE), "    "), FROM_5),
    "quoted.md": (textwrap.indent(markdown(TABLE), "> "), FROM_3),
    "gap.md": (markdown(TABLE).replace("| wrong", "\n| wrong"), [3, 4, 5, 7]),
    "markdown.txt": (markdown(TABLE).replace(" | :--", "-+---"), FROM_3),
    "plain.xlsx": (workbook(TABLE), FROM_2),
    "TITLED.XLSX": (workbook(TITLED), FROM_5),
    "inline-strings.xlsx": (workbook(TABLE, constant_memory=True), FROM_2),
    "fractions.xlsx": (rewritten(workbook(TABLE), lambda xml: xml.replace(b">37<", b">37.0<")), FROM_2),
    "dotnet.xlsx": (rewritten(workbook(TABLE), with_prefixes), FROM_2),
}


def wanted(rows):
    return [
        (row, job["id"], result, job["expected"])
        for row, job, result in zip(rows, JOBS, RESULTS, strict=True)
    ]


@pytest.mark.parametrize("name", WAYS)
def test_through_the_client(client, save, name):
    content, rows = WAYS[name]
    found = client.submit(save(name, content)).results(timeout=120)
    assert [(one.row, one.id, one.result, one.expected) for one in found] == wanted(rows)


@pytest.mark.parametrize("name", ["packed.CSV.GZ"])
def test_through_the_command_line(service, save, name):
    content, rows = WAYS[name]
    done = service.run("score", save(name, content))
    assert [(one["row"], one["id"], one["result"], one["expected"]) for one in parsed(done.stdout)] == wanted(
        rows
    )
    assert (done.returncode, "4 scored, 0 rejected, 1 mismatched" in done.stderr) == (1, True)


def test_the_format_and_the_sheet_can_be_named_for_a_pipe(service):
    done = service.run("score", "-", "--format", "XLSX", "--sheet", "sheet1", stdin=workbook(TABLE))
    assert [outcome["result"] for outcome in parsed(done.stdout)] == RESULTS


@pytest.mark.parametrize(
    ("name", "results"),
    [
        ("jobs.csv", [37, 9, -4, 4, 6]),
        ("pasted.txt", [37, 9, 3, 23, 5, -4, 59, 4]),
        ("class.xlsx", [37, 9, 23, None, 4, 4]),
    ],
)
def test_the_examples(client, name, results):
    found = list(client.submit(Path(__file__).parents[2] / "examples" / name).results(timeout=120))
    assert [outcome.result for outcome in found] == results
    problems = [outcome.id for outcome in found if not outcome.match]
    assert problems == (["003", "004"] if name == "class.xlsx" else [])
