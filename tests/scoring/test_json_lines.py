"""However JSON Lines spell a job, each line is read for itself."""

import json
import random
import subprocess
import sys

import pytest

from dartcrane.scoring import score_chunk
from tests import rules
from tests.scoring.scored import chunks_of, scored, scored_lines, verdicts

GOOD = b'{"id":"a","kind":"dart","dart_result":"1S2D*3T"}'
NAMES = {
    "id": ["id", "ID", "custom_id", "학번"],
    "dart_result": ["dart_result", "dartResult", "DART RESULT"],
    "board": ["board", "Board"],
    "moves": ["moves", "MOVES"],
    "expected": ["expected", "Answer", "expected_output", "정답"],
}


def among_many(*lines, **options):
    """The lines' outcomes when they come late in a file, after its keys have been learnt."""
    found = scored_lines([GOOD] * 30 + [*lines, GOOD], **options)
    assert verdicts([*found[:30], found[-1]]) == [37] * 31
    return found[30:-1]


def test_each_row_may_spell_its_fields_in_its_own_way():
    rng = random.Random(5)
    jobs = [job | {"expected": rules.answer(job)} for job in rules.mixed_jobs(11_000, seed=5)]
    lines = []
    for job in jobs:
        answer = job["expected"]
        spelt = job | {"expected": rng.choice([answer, float(answer), str(answer)])}
        pairs = [(rng.choice(NAMES[field]), value) for field, value in spelt.items()]
        pairs.append((f"note {rng.randrange(300)}", [{"a": float("nan")}]))
        lines.append(
            json.dumps(dict(rng.sample(pairs, len(pairs))), ensure_ascii=rng.random() < 0.5).encode()
        )
    found = [(outcome["id"], outcome["result"], outcome["match"]) for outcome in scored_lines(lines)]
    assert found == [(job["id"], job["expected"], True) for job in jobs]


def test_records_that_span_or_share_lines_are_not_taken_for_rows():
    found = among_many(GOOD + GOOD, b'{"id":"a","kind":"dart","dart_result":', b'"1S2D3T"}')
    assert verdicts(found) == ["invalid_json", "invalid_json", "wrong_type"]


def test_a_game_cannot_pass_for_two():
    assert verdicts(among_many(b'{"kind":"dart","dart_result":"1S2D3T\\u00001S2D3T"}')) == ["malformed"]


def test_nan_is_null_but_not_inside_a_string():
    job_id = 'x": NaN, \\":NaN'
    [found] = among_many(
        json.dumps({"id": job_id, "dart_result": "1S1S1S", "expected": float("nan")}).encode()
    )
    assert found == {"row": 31, "id": job_id, "kind": "dart", "result": 3}


@pytest.mark.parametrize("value", ["pass", True, 1.5, [37], {"a": 1}, ""], ids=repr)
def test_only_under_expected_does_an_odd_answer_cost_the_result(value):
    lines = [json.dumps({"dart_result": "1S1S1S", name: value}).encode() for name in ("result", "expected")]
    lenient, strict = among_many(*lines)
    assert lenient == {"row": 31, "kind": "dart", "result": 3}
    assert (strict["error"]["code"], strict["error"]["field"]) == ("wrong_type", "expected")


def test_true_is_never_the_answer_one():
    jobs = [{"dart_result": "1S0S0S", "expected": answer} for answer in (1.0, True, 1, "1", True)]
    assert verdicts(scored(jobs)) == [1, "wrong_type", 1, 1, "wrong_type"]


def test_a_fields_own_name_comes_first_and_equal_names_must_agree():
    own, agreed, doubtful = among_many(
        b'{"dart_result":"1S1S1S","id":1,"custom_id":2,"expected":3,"answer":4,"result":5}',
        b'{"dart_result":"1S1S1S","answer":4,"result":4}',
        b'{"dart_result":"1S1S1S","answer":4,"result":5}',
    )
    assert (own["id"], own["expected"], agreed["expected"]) == (1, 3, 4)
    assert doubtful["error"]["message"] == "answer and result differ; give one of them"


def test_the_user_can_name_a_key_or_none():
    jobs = [{"game": "1S1S1S", "id": "x", "who": 7, "expected": 99}] * 20
    found = scored(jobs, columns={"dartResult": "game", "id": "who", "expected": ""})
    assert found[-1] == {"row": 20, "id": 7, "kind": "dart", "result": 3}


def test_keys_that_stand_for_no_field_are_reported():
    [chunk] = chunks_of([{"dart_result": "1S1S1S", "grade": 3, "outcome_row": 1}] * 20)
    assert [name for name in score_chunk(chunk).tally if name.startswith("unread:")] == ["unread:grade"]


def test_each_row_keeps_its_own_fields():
    odd = b' {"dart_result":"x","tags":[1],"note":"\xff"}\r'
    found = among_many(odd, b"", b"not json", keep=True)
    assert [(outcome["row"], outcome["input"]) for outcome in found] == [
        (31, {"dart_result": "x", "tags": [1], "note": "\ufffd"}),
        (33, {"raw_row": "not json"}),
    ]


UNDER_A_LIMIT = """
import resource, sys
from dartcrane.chunk import Chunk, Head, Layout
from dartcrane.scoring import score_chunk, warm_up

warm_up()
good = b'{"id":1,"dart_result":"1S2D*3T","board":null}\\n'
with open("/proc/self/statm") as status:
    limit = int(status.read().split()[0]) * resource.getpagesize() + (80 << 20)
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
for field in "id", "kind", "expected", "dart_result", "board", "moves", "answer", "note":
    row = b'{"%s":[%s]}\\n' % (field.encode(), b",".join([b"[[[[]]]]"] * 460_000))
    outcomes = score_chunk(Chunk(Head(Layout("json"), 1, 41), good * 20 + row + good * 20))
    print(outcomes.tally["scored"], *outcomes.errors)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on address space")
@pytest.mark.servers
def test_a_row_of_nested_lists_costs_only_itself_under_a_memory_limit():
    done = subprocess.run([sys.executable, "-c", UNDER_A_LIMIT], capture_output=True, text=True)
    assert done.stdout.splitlines() == ["40 20"] * 8, done.stderr
