"""Checking answers, and jobs outside the official sizes."""

import re

import pytest

from tests.formats.saving import delimited, table
from tests.stack import parsed
from tests.test_cli import on_a_terminal

GRADED = "id,dartResult,answer\n김하늘,1S2D*3T,37\nb,1S2D*3T,36\nc,11S2D3T,1\nd,1T2D3D#,\n"


def test_problems_are_the_mismatches_and_errors_of_a_table(service, save):
    done = service.run("score", save("class.csv", GRADED), "--problems")
    mismatch, error = parsed(done.stdout)
    assert mismatch == {"row": 3, "id": "b", "kind": "dart", "result": 37, "expected": 36, "match": False}
    assert (error["row"], error["error"]["code"]) == (4, "out_of_range")
    assert (done.returncode, "3 scored, 1 rejected, 1 mismatched" in done.stderr) == (1, True)


def test_right_answers_give_no_problems_and_exit_0(service, save):
    done = service.run("score", save("class.csv", "dartResult,result\n1S2D*3T,37\n"), "--problems")
    assert (done.returncode, done.stdout) == (0, b"")


def test_a_terminal_gets_columns_that_line_up(service, save):
    shown = on_a_terminal("score", save("class.csv", GRADED + '"\x1b[2J\n",1D2S0T'), redis_url=service.url)
    plain = re.sub(r"\x1b\[[\d;]*m", "", shown).replace("\r\n", "\n")
    assert "\x1b[2J" not in shown
    assert "row  id           kind   result\n" in plain
    assert (
        "  2  김하늘       dart       37  as expected\n"
        "  3  b            dart       37  expected 36\n"
        "  4  c            out_of_range: throw 1 is 11; a throw is 0 to 10\n"
        "  5  d            dart       -4\n" in plain
    )
    assert "\\u001b[2J\\n" in plain


@pytest.mark.parametrize(
    ("job", "relaxed_result"),
    [
        ({"dart_result": "2T"}, 8),
        ({"dart_result": "1S" * 1000}, 1000),
        ({"dart_result": "1S" * 1001}, None),
        ({"dart_result": "11S"}, None),
        ({"board": [[1]], "moves": [1]}, 0),
        ({"board": [[1] * 500], "moves": [1, 500]}, 2),
        ({"board": [[1]] * 500, "moves": [1] * 100_000}, 500),
        ({"board": [[1]] * 501, "moves": [1]}, None),
        ({"board": [[1]], "moves": [1] * 100_001}, None),
        ({"board": [[101]], "moves": [1]}, None),
        ({"board": [[1], [1, 1]], "moves": [1]}, None),
    ],
)
def test_relaxed_lifts_only_the_sizes_and_is_suggested_only_where_it_helps(client, save, job, relaxed_result):
    path = save("jobs.csv", delimited(table([job])))
    batches = client.submit(path), client.submit(path, relaxed=True)  # one worker serves both at once
    official, relaxed = (next(batch.results(timeout=120)) for batch in batches)
    assert relaxed.result == relaxed_result
    assert ("--relaxed" in official.error.message) == (relaxed_result is not None)


def test_relaxed_on_the_command_line(service, save):
    done = service.run("score", save("games.txt", "2T\n"), "--relaxed")
    assert (done.returncode, parsed(done.stdout)) == (0, [{"row": 1, "kind": "dart", "result": 8}])
