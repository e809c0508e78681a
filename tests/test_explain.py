"""`dartcrane explain`."""

import json

from tests import rules
from tests.command import run

CRANE = json.dumps({"board": rules.BOARD, "moves": rules.MOVES})


def story(*arguments):
    return json.loads(run("explain", "--json", *arguments).stdout)


def test_each_throw_has_its_value_and_what_its_option_did():
    told = story("--relaxed", "2s# 2d* 3t* 0s#")
    assert told["result"] == rules.dart("2S#2D*3T*0S#")
    assert [(throw["text"], throw["value"], throw["points"]) for throw in told["steps"]] == [
        ("2S#", 2, -4),
        ("2D*", 4, 16),
        ("3T*", 27, 54),
        ("0S#", 0, 0),
    ]
    changes = [[tuple(change.values()) for change in throw["changes"]] for throw in told["steps"]]
    assert changes == [[(1, 2, -2)], [(1, -2, -4), (2, 4, 8)], [(2, 8, 16), (3, 27, 54)], []]


def test_each_move_has_its_doll_the_basket_and_what_vanished():
    told = story(CRANE)
    assert (told["result"], told["board"]) == (4, rules.BOARD)
    assert [(move["doll"], move["vanished"], move["basket"]) for move in told["steps"]] == [
        (4, 0, [4]),
        (3, 0, [4, 3]),
        (1, 0, [4, 3, 1]),
        (1, 2, [4, 3]),
        (3, 2, [4]),
        (2, 0, [4, 2]),
        (None, 0, [4, 2]),
        (4, 0, [4, 2, 4]),
    ]


def test_a_person_gets_the_steps_in_words():
    assert b"* doubles throw 1 (1 -> 2) and throw 2 (4 -> 8)" in run("explain", "1S2D*3T").stdout
    shown = run("explain", CRANE).stdout.decode()
    assert all(
        words in shown for words in ("  .  2  5  .  1", "two 3s vanish", "column is empty", "result: 4")
    )


def test_a_wrong_answer_is_pointed_out():
    shown = run("explain", '{"dartResult": "1S2D*3T", "expected": 3}').stdout.decode()
    assert shown.endswith("result: 37, but 3 was expected\n")
