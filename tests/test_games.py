"""The answers are right."""

import itertools
import json
import random
from pathlib import Path

import numpy as np
import pytest

from dartcrane import DartcraneError, score_crane, score_dart
from tests import rules

CASES = sorted(Path(__file__).with_name("cases").glob("*.jsonl"))
KNOWN = [json.loads(line) for path in CASES for line in path.read_text().splitlines()]


@pytest.mark.parametrize("job", KNOWN, ids=lambda job: job.get("catches", "official"))
def test_known_answers(job):
    result = (
        score_dart(job["dart_result"]) if job["kind"] == "dart" else score_crane(job["board"], job["moves"])
    )
    assert result == rules.answer(job) == job["expected"]


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.name)
def test_known_answers_through_a_worker(client, path):
    matches = [outcome.match for outcome in client.submit(path).results()]
    assert matches == [True] * len(path.read_text().splitlines())


def test_every_dart_game(client):
    games = list(map("".join, itertools.product(rules.THROWS, repeat=3)))
    assert len(games) == 970_299
    with client.stream({"dart_result": game} for game in games) as batch:
        assert [outcome.result for outcome in batch.results()] == list(map(rules.dart, games))


def test_random_boards_of_the_official_sizes(client):
    rng = random.Random(1)
    jobs = [rules.random_crane(rng, side, side, 1000) for side in rng.choices(range(5, 31), k=1500)]
    assert [outcome.result for outcome in client.submit(jobs).results()] == list(map(rules.answer, jobs))


def test_random_games_of_relaxed_sizes(client):
    rng = random.Random(2)
    jobs = [rules.random_crane(rng, rng.randint(1, 40), rng.randint(1, 40), 1500) for _ in range(500)]
    jobs += [rules.random_dart(rng, rng.randint(1, 40)) for _ in range(500)]
    rng.shuffle(jobs)
    outcomes = client.submit(jobs, relaxed=True).results()
    assert [outcome.result for outcome in outcomes] == list(map(rules.answer, jobs))


def test_the_largest_relaxed_games():
    assert score_dart("10T*" * 1000, relaxed=True) == 4000 * 999 + 2000
    assert score_crane([[7] * 500] * 500, [1 + n % 500 for n in range(100_000)], relaxed=True) == 100_000


@pytest.mark.parametrize("game", ["1s2d*3t", " 1S 2D* 3T ", "1S\t2D*\u00a03T\n"])
def test_a_dart_game_may_have_either_case_and_spaces(game):
    assert score_dart(game) == 37


def test_a_board_may_be_tuples_or_an_array():
    assert score_crane(np.array(rules.BOARD), tuple(rules.MOVES)) == 4


def test_a_direct_call_raises_the_error_that_a_worker_would_give():
    with pytest.raises(DartcraneError, match="throw 1 is 11; a throw is 0 to 10") as raised:
        score_dart("11S2D3T")
    assert (raised.value.code, raised.value.field) == ("out_of_range", "dart_result")
