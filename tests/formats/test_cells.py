"""What people type into cells, and ids that must come back as they went in."""

import os
import time
from threading import Thread

import pytest

from dartcrane.errors import InputError
from tests.formats.saving import delimited
from tests.rules import BOARD, MOVES

GAME = "1S2D*3T"
HEADER = ["id", "dartResult"]


def test_a_text_file_holds_a_game_a_line(outcomes):
    found = outcomes("games.txt", f'{GAME}\r\n\r\n"1d 2s 0t"\r\nhello')
    assert found == [(1, None, 37), (3, None, 3), (4, None, "malformed")]


def test_a_json_file_may_hold_one_object(outcomes):
    assert outcomes("one.json", f'{{"note": {{}}\n, "id": 7,\n "dartResult": "{GAME}"}}') == [(1, 7, 37)]


def test_an_item_of_an_array_that_is_no_job_spoils_no_other(outcomes):
    good = f'{{"dartResult": "{GAME}"}}'
    found = outcomes("jobs.json", f'[{good}, {{"id": "b", "expected": NaN}}, 7, {good},]')
    assert found == [(1, None, 37), (2, "b", "missing_field"), (3, None, "wrong_type"), (4, None, 37)]


def test_a_board_with_bare_commas_is_not_shifted_into_other_columns(outcomes):
    assert outcomes("jobs.csv", f"id,board,moves\na,{BOARD},{MOVES}\n") == [(2, "a", "malformed")]


def test_a_bare_pipe_in_markdown_does_not_cut_an_id_short(outcomes):
    assert outcomes("jobs.md", f"| dartResult | id |\n| {GAME} | a|b |\n")[0][2] == "malformed"


def test_a_row_of_other_separators_is_not_taken_for_a_blank_one(outcomes):
    assert outcomes("jobs.csv", 'id,dartResult\n"",\n;|\n') == [(3, ";|", "missing_field")]
    assert outcomes("jobs.csv", 'id,dartResult\n\r""\n') == [(2, '\r""', "missing_field")]


def test_boards_and_moves_as_code_and_as_typed(outcomes):
    java = "new int[][]" + str(BOARD).replace("[", "{").replace("]", "}") + ";"
    floats = str([[float(cell) for cell in row] for row in BOARD])
    rows = [["board", "moves"], [java, "1 5 3 5 1 2 1 4"], [floats, "1,5,3,5,1,2,1,4"], [BOARD, "1.5"]]
    assert outcomes("jobs.csv", delimited(rows)) == [(2, None, 4), (3, None, 4), (4, None, "wrong_type")]


def test_answers_as_sheets_show_them(client, save):
    read = {
        "37.00": 37,
        "37,0": 37,
        "1,234": 1234,
        "5,000": 5000,
        "1\u202f234": 1234,
        "\u22124": -4,
        "(4)": -4,
        "**37**": 37,
    }
    read |= {"\uff13\uff17": 37, "": None, "N/A": None}
    refused = ["37.5", "5.000", "2\u00b2", "#REF!", "about 37"]
    rows = [["dartResult", "expected"], *([GAME, answer] for answer in [*read, *refused])]
    found = client.submit(save("jobs.csv", delimited(rows))).results(timeout=120)
    wanted = [*read.values(), *["expected"] * len(refused)]
    assert [one.error.field if one.error else one.expected for one in found] == wanted


@pytest.mark.parametrize(
    ("name", "line", "job_id"),
    [
        ("pasted.txt", '"Bob" Smith\t{}', '"Bob" Smith'),
        ("jobs.csv", '"Bob" , {}', "Bob"),
        ("jobs.csv", "5'11\",{}", "5'11\""),
        ("jobs.csv", '"a\rb",{}', "a\rb"),
        ("jobs.csv", "NA,{}", "NA"),
        ("jobs.md", r"| LAB\kim \| 1\_ | {} |", r"LAB\kim | 1_"),
    ],
)
def test_an_id_comes_back_unchanged(outcomes, name, line, job_id):
    header = {"txt": "\t", "csv": ",", "md": "|"}[name.partition(".")[2]].join(HEADER)
    assert outcomes(name, f"{header}\n{line.format(GAME)}\n") == [(2, job_id, 37)]


@pytest.mark.parametrize(
    ("format_name", "pieces", "row"),
    [
        ("csv", ["Title\n", "id,dartResult\n", f"a,{GAME}\n"], 3),
        ("json", ["\n", f'[{{"dartResult":"{GAME}"}}]'], 1),
    ],
)
def test_a_slow_pipe_is_read_like_a_file(client, format_name, pieces, row):
    reading, writing = os.pipe()

    def trickle():
        for piece in pieces:
            os.write(writing, piece.encode())
            time.sleep(0.1)  # the pause is the input under test
        os.close(writing)

    Thread(target=trickle).start()
    with os.fdopen(reading, "rb") as pipe, client.stream(pipe, format=format_name) as batch:
        assert [(one.row, one.result) for one in batch.results(timeout=120)] == [(row, 37)]


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("two.txt", f"dartResult\tanswer\n{GAME}\t9\n\n| dartResult |\n| {GAME} |\n", "line 2 holds a job"),
        ("gap.md", f"| dartResult |\n| {GAME} |\n\n| 1S2D3X |\n| {GAME} |\n", "line 5 holds a job"),
        ("typo.md", f"| dartResult |\n\n| board | move |\n| {BOARD} | [1] |\n", "line 4 holds a job"),
        ("ditto.txt", f'dartResult\tnote\n{GAME}\t"\n{GAME}\t"\n', "line 2 opens a quote"),
    ],
)
def test_a_job_that_would_be_passed_over_refuses_the_file(outcomes, name, text, words):
    with pytest.raises(InputError, match=words):
        outcomes(name, text)


def test_a_note_that_names_a_field_is_no_header(outcomes):
    rows = [[*HEADER, "note"], ["a", "1S2D3X", "dart_result"], ["b", GAME, ""]]
    assert outcomes("jobs.csv", delimited(rows)) == [(2, "a", "malformed"), (3, "b", 37)]
