"""A bad row gets one error that says what is wrong, and harms no other row."""

import io
import json
import random
from typing import get_args

import pytest
from pydantic import TypeAdapter, ValidationError

from dartcrane_schemas import ErrorCode, Job, Outcome
from tests import rules
from tests.rules import BOARD, MOVES
from tests.scoring.scored import scored_lines

GOOD_DART = b'{"dart_result":"1S2D*3T"}'
JOB = TypeAdapter(Job)
HINT = " (--relaxed allows this size)"


def line(**job):
    return json.dumps(job).encode()


def dart(game):
    return line(dart_result=game)


def crane(board=BOARD, moves=MOVES, **more):
    return line(board=board, moves=moves, **more)


def with_cell(cell):
    return crane([*BOARD[:4], [3, 5, cell, 3, 1]])


def square(side):
    return [[1] * side] * side


BAD_ROWS = [
    (b'{"dart_result": "1S2D3T"', "invalid_json", None, "the row is not valid JSON"),
    (GOOD_DART + GOOD_DART, "invalid_json", None, "trailing characters"),
    (GOOD_DART + b"," + GOOD_DART, "invalid_json", None, "trailing characters"),
    (b"hello", "invalid_json", None, "a row is one JSON object"),
    (b"\xff\xfe\x00\x80", "invalid_text", None, "not UTF-8"),
    (b'{"id":"\xff","dart_result":"1S2D3T"}', "invalid_text", None, "not UTF-8"),
    (b"[1,2]", "wrong_type", None, "an array; to read one, use --format json"),
    (b"null", "wrong_type", None, "the row is not an object"),
    (b'{"board":' + b"[" * 1_000_000, "too_large", None, "nested too deeply"),
    (b"{}", "missing_field", None, "the row has no job"),
    (line(kind="dart"), "missing_field", "dart_result", "dart_result is missing"),
    (line(board=BOARD), "missing_field", "moves", "moves is missing"),
    (crane(None), "missing_field", "board", "board is missing"),
    (line(kind="crane", dart_result="1S2D3T"), "conflict", "kind", 'kind is "crane", but'),
    (crane(kind="dart"), "conflict", "kind", 'kind is "dart", but'),
    (crane(dart_result="1S2D3T"), "conflict", "dart_result", "give one game"),
    (line(dart_result="1S2D3T", dartResult="1S1S1S"), "conflict", "dart_result", "differ"),
    (crane(kind="chess"), "malformed", "kind", 'kind is "chess"'),
    (crane(kind=["crane"]), "malformed", "kind", "kind is a list"),
    (crane(id=1.5), "wrong_type", "id", "id is 1.5"),
    (crane(id=True), "wrong_type", "id", "id is true"),
    (crane(expected="four"), "wrong_type", "expected", 'expected is "four"'),
    (crane(expected=4.5), "wrong_type", "expected", "expected is 4.5"),
    (crane(expected=True), "wrong_type", "expected", "expected is true"),
    (dart(37), "wrong_type", "dart_result", "dart_result is 37"),
    (dart(0), "wrong_type", "dart_result", "dart_result is 0"),
    (dart("11S2D3T"), "out_of_range", "dart_result", "throw 1 is 11; a throw is 0 to 10"),
    (dart("1S-2D3T"), "out_of_range", "dart_result", "throw 2 is -2"),
    (dart("1S2D03T"), "out_of_range", "dart_result", "throw 3 is 03"),
    (dart("1X2S3S"), "malformed", "dart_result", 'throw 1 has "X" after its number'),
    (dart("1 S2S3S"), "malformed", "dart_result", 'throw 1 has " " after its number'),
    (dart("1S2S3"), "malformed", "dart_result", "throw 3 has nothing after its number"),
    (dart("1S*#2S3S"), "malformed", "dart_result", 'throw 1 has a stray "#"'),
    (dart("1S2S3S;"), "malformed", "dart_result", 'throw 4 starts with ";"'),
    (dart("hello"), "malformed", "dart_result", 'throw 1 starts with "h"'),
    (dart("\u0661S2S3S"), "malformed", "dart_result", "throw 1 starts with"),
    (dart("\x9b2S3S"), "malformed", "dart_result", 'throw 1 starts with "\\x9b"'),
    (dart(""), "wrong_size", "dart_result", "the game has 0 throws; a game has exactly 3"),
    (dart("1S"), "wrong_size", "dart_result", "the game has 1 throw; a game has exactly 3" + HINT),
    (dart("1S" * 1001), "wrong_size", "dart_result", "the game has over 1,000 throws"),
    (with_cell(101), "out_of_range", "board", "board[4][2] is 101; a cell is 0 to 100"),
    (with_cell(-1), "out_of_range", "board", "board[4][2] is -1"),
    (with_cell(257), "out_of_range", "board", "board[4][2] is 257"),
    (with_cell(2**32 + 1), "out_of_range", "board", "board[4][2] is 4294967297"),
    (with_cell(2**64 + 1), "out_of_range", "board", "board[4][2] is 18446744073709551617"),
    (with_cell(True), "wrong_type", "board", "board[4][2] is true; a cell is a whole number, 0 to 100"),
    (with_cell(1.5), "wrong_type", "board", "board[4][2] is 1.5"),
    (with_cell(1.0), "wrong_type", "board", "board[4][2] is 1.0"),
    (with_cell("3"), "wrong_type", "board", 'board[4][2] is "3"'),
    (with_cell(None), "wrong_type", "board", "board[4][2] is null"),
    (with_cell([1]), "wrong_type", "board", "board[4][2] is [1]"),
    (crane([BOARD]), "wrong_type", "board", "board[0][0] is [0, 0, 0, 0, 0]"),
    (crane([*BOARD[:2], 7, *BOARD[3:]]), "wrong_type", "board", "board[2] is 7"),
    (crane(json.dumps(BOARD)), "wrong_type", "board", 'board is "[[0'),
    (crane([*BOARD[:3], [1] * 4, [1] * 6]), "malformed", "board", "board[3] has 4 cells and board[0] has 5"),
    (crane([], [1]), "wrong_size", "board", "the board is 0x0"),
    (crane([[]], [1]), "wrong_size", "board", "the board is 1x0"),
    (crane(square(4), [1]), "wrong_size", "board", "4x4; a board is square, with sides of 5 to 30" + HINT),
    (crane(square(31)), "wrong_size", "board", "the board is 31x31"),
    (crane([*BOARD, BOARD[4]]), "wrong_size", "board", "the board is 6x5"),
    (crane(moves=[1, 0]), "out_of_range", "moves", "moves[1] is 0; a move is a column, 1 to 5"),
    (crane(moves=[6]), "out_of_range", "moves", "moves[0] is 6; a move is a column, 1 to 5"),
    (crane(moves=[257]), "out_of_range", "moves", "moves[0] is 257"),
    (crane(square(4), [5]), "out_of_range", "moves", "moves[0] is 5"),
    (crane(moves=[1, "2"]), "wrong_type", "moves", 'moves[1] is "2"'),
    (crane(moves=[[1]]), "wrong_type", "moves", "moves[0] is [1]"),
    (crane(moves=3), "wrong_type", "moves", "moves is 3"),
    (crane(moves=[]), "wrong_size", "moves", "there are 0 moves; a game has 1 to 1,000"),
    (crane(moves=[1] * 1001), "wrong_size", "moves", "there are 1,001 moves; a game has 1 to 1,000" + HINT),
]


def outcomes(client, *lines, **options):
    return list(client.submit(io.BytesIO(b"\n".join(lines)), encoding="utf-8", **options).results())


@pytest.mark.parametrize(("row", "code", "field", "words"), BAD_ROWS, ids=[case[3] for case in BAD_ROWS])
def test_a_bad_row_gets_its_error_and_its_neighbours_their_results(client, row, code, field, words):
    before, bad, after = map(Outcome.model_validate, scored_lines([GOOD_DART, row, crane()]))
    assert [(before.row, before.result), (bad.row, bad.result), (after.row, after.result)] == [
        (1, 37),
        (2, None),
        (3, 4),
    ]
    assert (bad.error.code, bad.error.field) == (code, field)
    assert words in bad.error.message
    assert client.score(row).error == bad.error


def test_all_the_bad_rows_in_one_file_are_counted_by_code(client):
    batch = client.submit(io.BytesIO(b"\n".join(case[0] for case in BAD_ROWS)), encoding="utf-8")
    codes = [case[1] for case in BAD_ROWS]
    assert [outcome.error.code for outcome in batch.results()] == codes
    assert batch.status().errors == {
        code: codes.count(code) for code in set(get_args(ErrorCode)) - {"crashed", "unreadable_file"}
    }


def test_relaxed_is_offered_to_exactly_the_jobs_that_it_admits(client):
    rows = [case[0] for case in BAD_ROWS]
    offered = [HINT in outcome.error.message for outcome in outcomes(client, *rows)]
    assert offered == [outcome.error is None for outcome in outcomes(client, *rows, relaxed=True)]


def test_a_job_that_is_split_over_two_lines_is_not_joined(client):
    found = outcomes(client, GOOD_DART + GOOD_DART, b'{"dart_result":', b'"1S2D3T"}', GOOD_DART)
    assert [outcome.result for outcome in found] == [None, None, None, 37]


def test_blank_rows_get_no_outcome_and_keep_their_numbers(client):
    batch = client.submit(io.BytesIO(b"\n" + GOOD_DART + b"\r\n \t\r\n" + GOOD_DART + b"\n\n"))
    assert [outcome.row for outcome in batch.results()] == [2, 4]
    assert batch.status().total == 2


@pytest.mark.parametrize("job_id", ["007", "김하늘", "", 0, -5, 2**70, '}}\n"match":false}'])
def test_an_id_comes_back_as_given(client, job_id):
    good = line(id=job_id, dart_result="1S2D3T")
    found = outcomes(client, good, line(id=job_id, dart_result="x"), good[:-3])
    assert [(type(outcome.id), outcome.id) for outcome in found] == [(type(job_id), job_id)] * 3


def test_other_keys_and_null_fields_are_ignored(client):
    job = {
        "dartResult": "1S2D*3T",
        "board": None,
        "moves": None,
        "kind": None,
        "result": "pass",
        "__type__": {"a": [1]},
    }
    assert client.score(job).model_dump(exclude_none=True) == {"row": 1, "kind": "dart", "result": 37}


def test_the_published_model_takes_no_row_that_workers_refuse():
    for row, *_ in BAD_ROWS:
        with pytest.raises(ValidationError):
            JOB.validate_json(row)


def test_mangled_jobs_get_either_an_error_or_the_right_answer(client):
    rng = random.Random(3)
    rows = []
    for job in rules.mixed_jobs(5000, seed=3):
        row = bytearray(json.dumps(job).encode())
        place = rng.randrange(12, len(row))
        row[place : place + rng.randint(0, 2)] = rng.choices(b'[],-.e0159 "SD*#', k=rng.randint(0, 2))
        rows.append(bytes(row))
    found = outcomes(client, *rows)
    assert [outcome.result for outcome in found] == list(map(literal_answer, rows))
    assert 250 < sum(outcome.error is None for outcome in found) < 4750


def literal_answer(row):
    try:
        job = JOB.validate_json(row).model_dump()
    except ValidationError:
        return None
    return rules.answer(job)


def test_answers_as_pandas_writes_them_are_checked(client):
    found = outcomes(client, crane(expected=4.0), crane(expected=None), crane(expected=5.0))
    assert [(outcome.expected, outcome.match) for outcome in found] == [(4, True), (None, None), (5, False)]
