"""Our own parsers, on random text, against the csv and json modules.

A longer run, from other seeds: FUZZ_SEED=1 FUZZ_ROUNDS=200000 pytest tests/formats/test_fuzz.py
"""

import csv
import json
import os
import random
import re
from contextlib import suppress
from io import BytesIO, StringIO

import numpy as np
import pytest

from dartcrane.chunk import Output
from dartcrane.errors import InputError
from dartcrane.formats.csv.reading import read_csv
from dartcrane.formats.json_array import item_lines
from dartcrane.formats.output import to_block
from dartcrane.formats.source import Source
from dartcrane.scoring import score_chunk
from dartcrane.scoring.numbers import CEILING, read_lists
from tests.formats.saving import delimited, rewritten, workbook
from tests.stack import parsed

pytestmark = pytest.mark.servers  # too slow for the quick tests

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 500))
CSV_PIECES = [*'ab ,,;""\n\r\\é\0', '","', '"\n', '""', "\r\n"]
JSON_PIECES = [*'[]{}",:\\ \n\0a1', "},", '\\"', "null"]
TABLE_PIECES = [
    *'\n\n\n,,;\t\t||"\r\\ -',
    *("id", "dartResult", "Dart Result", "board", "moves", "answer", "kind", "1S2D*3T", "37", "[[1]]", "{1}"),
    *("\ndartResult,id\n", "\n|board|moves|\n", "\n|-|-|\n", "\udce9", "김", "\u2028", "\x85"),
]


@pytest.fixture
def rng():
    return random.Random(os.environ.get("FUZZ_SEED", "0"))


def noise(rng, pieces, most):
    return "".join(rng.choices(pieces, k=rng.randint(0, most)))


def mutated(rng, text, pieces):
    for _ in range(rng.choice([0, 1, 1, 3])):
        at = rng.randint(0, len(text))
        text = text[:at] + noise(rng, pieces, 1) + text[at + rng.randint(0, 1) :]
    return text


def chunks(content, name, chunk_bytes):
    return Source(BytesIO(content), {"format": name, "encoding": "utf-8"}).chunks(chunk_bytes, live=False)


def ids_read(text, chunk_bytes):
    """The id of each row that has one, by its line."""
    found = {}
    for chunk in chunks(text.encode(), "csv", chunk_bytes):
        rows = read_csv(chunk)
        found |= dict(zip(rows.numbers, rows.columns["id"].to_pylist(), strict=True))
    return {row: job_id for row, job_id in found.items() if job_id and job_id.strip(' \r\n,;"')}


def test_csv_is_read_as_the_csv_module_reads_it(rng):
    compared = 0
    for _ in range(ROUNDS):
        rows = [[noise(rng, CSV_PIECES, 3) for _ in "ab"] for _ in range(rng.randint(1, 4))]
        body = mutated(
            rng, delimited(rows, quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])), CSV_PIECES
        )
        text = f"dartResult,id\r\n1S2D3T,first\r\n{body}"
        reader = csv.reader(StringIO(text, newline="\n"), skipinitialspace=True, strict=True)
        wanted, line = {}, 1
        try:
            for cells in reader:
                if line > 1 and len(cells) > 1 and cells[1].strip(' \r\n,;"'):
                    wanted[line] = cells[1]
                line = reader.line_num + 1
        except csv.Error:
            continue
        assert ids_read(text, rng.choice([1, 30, 1000])) == wanted, text
        compared += 1
    assert compared > ROUNDS // 2


@pytest.mark.parametrize("name", ["csv", "tsv", "txt", "md"])
def test_any_table_is_refused_or_gives_the_same_outcomes_wherever_it_is_cut(rng, name):
    def outcome(content, chunk_bytes):
        found = []
        with suppress(InputError):
            for chunk in chunks(content, name, chunk_bytes):
                found += parsed(to_block(score_chunk(chunk), Output()).data)
            return found
        return []

    read = 0
    for _ in range(ROUNDS // 5):
        header = rng.choice(["", *(between.join(["id", "dartResult", "answer\n"]) for between in ",\t|")])
        content = (header + noise(rng, TABLE_PIECES, 25)).encode(errors="surrogateescape")
        if name == "md" and rng.random() < 0.5:  # or nearly every file would be refused, for a stray job
            content = content.replace(b"\n", b"\n|")
        whole = outcome(content, 1 << 20)
        assert outcome(content, rng.randint(1, 40)) == whole, content
        rows = [one["row"] for one in whole]
        assert rows == sorted(set(rows)), content
        read += bool(rows)
    assert read > ROUNDS // 50


def random_value(rng, depth=0):
    shape = rng.choice("{{[sn" if depth < 3 else "sn")
    if shape in "sn":
        return noise(rng, JSON_PIECES, 4) if shape == "s" else rng.choice([7, -1.5, None, True])
    values = [random_value(rng, depth + 1) for _ in range(rng.randint(0, 3))]
    return values if shape == "[" else {noise(rng, JSON_PIECES, 2): value for value in values}


def test_an_array_is_split_as_the_json_module_splits_it(rng):
    def items(blocks):
        with suppress(InputError):
            return b"".join(item_lines(iter(blocks))).split(b"\n")[:-1]

    for _ in range(ROUNDS):
        values = [random_value(rng) for _ in range(rng.randint(0, 5))]
        content = mutated(rng, json.dumps(values, indent=rng.choice([None, 1]))[1:], JSON_PIECES).encode()
        size = rng.randint(1, 60)
        found = items([content[at : at + size] for at in range(0, len(content), size)])
        assert found == items([content]), content
        try:
            wanted = json.loads("[" + content.decode())
        except ValueError:
            continue
        assert [json.loads(item) for item in found] == wanted, content


def test_boards_are_read_as_the_json_module_reads_them(rng):
    def by_json(text):
        # Cells of tables may also have leading zeros, and a comma after the last item.
        with suppress(ValueError):
            board = json.loads(re.sub(r"(?<=[\d\]])\s*,\s*\]", "]", re.sub(r"(?<!\d)0+(?=\d)", "", text)))
            if type(board) is list and all(type(row) is list for row in board):
                return board if all(type(cell) is int for row in board for cell in row) else None
        return None

    numbers = [0, 1, 9, 10, 99, 100, 101, -1, 2**32 + 1, 10**30]
    for _ in range(ROUNDS // 5):
        boards = [
            [rng.choices(numbers, k=rng.randint(0, 3)) for _ in range(rng.randint(0, 3))] for _ in range(9)
        ]
        texts = [mutated(rng, json.dumps(board), [*'[],-0 19.e\t\r"é']) for board in boards]
        lines = np.frombuffer("\n".join([*texts, "\n"]).encode(), np.uint8)
        lists, _, whole = read_lists(lines, len(texts), nested=True)
        for place, text in enumerate(texts):
            board = by_json(text.replace("],]", "]]"))
            assert whole[place] == (board is not None), text
            if board is not None:
                cells = [max(min(cell, CEILING), -CEILING) for row in board for cell in row]
                assert lists.numbers[lists.starts[place] : lists.ends[place]].tolist() == cells, text
                assert lists.rows[place] == len(board), text


def test_a_damaged_workbook_is_refused_or_read_but_raises_nothing_else(rng):
    book = workbook([["id", "dartResult"], [1.5, "1S2D3T"]])
    parts = ["xl/worksheets/sheet1.xml", "xl/sharedStrings.xml", "xl/workbook.xml"]
    pieces = [*'<>/"-9Ae&', "_xD800_"]
    rounds, refused = ROUNDS // 50, 0
    for _ in range(rounds):
        content = rewritten(book, lambda xml: mutated(rng, xml.decode(), pieces), rng.choice(parts))
        try:
            assert all(len(score_chunk(chunk)) for chunk in chunks(content, "xlsx", 1000))
        except InputError:
            refused += 1
    assert 0 < refused < rounds
