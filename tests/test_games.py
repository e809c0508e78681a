"""The answers are right."""

import itertools
import json
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from dartcrane import DartcraneError, score_crane, score_dart
from dartcrane.games.crane.solver import _play
from dartcrane.games.dart.solver import play
from dartcrane.games.game import _wanted_texts
from dartcrane.scoring import warm_up
from dartcrane.scoring.numbers import _measure_all, _read_all, separate
from tests import rules
from tests.scoring.scored import scored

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
    # A throw's worth depends only on the next, so a game is its two pairs less the throw that they share.
    pairs = np.array([[rules.dart(first + second) for second in rules.THROWS] for first in rules.THROWS])
    alone = np.array(list(map(rules.dart, rules.THROWS)))
    right = (pairs[:, :, None] + pairs[None, :, :] - alone[None, :, None]).ravel()
    assert right[::997].tolist() == list(map(rules.dart, games[::997]))
    results = client.submit(pa.table({"dart_result": games})).to_arrow()["result"]
    assert np.array_equal(results.to_numpy(), right)


def test_random_boards_of_the_official_sizes(client):
    rng = random.Random(1)
    jobs = [rules.random_crane(rng, side, side, 1000) for side in rng.choices(range(5, 31), k=500)]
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


def test_importing_the_direct_calls_loads_no_compiler():
    code = "import sys; from dartcrane import score_dart; print({'numba', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_no_loop_is_left_to_compile_after_warming_up():
    warm_up()
    loops = [play, _play, _wanted_texts, _read_all, _measure_all, separate]
    compiled = [len(loop.signatures) for loop in loops]
    jobs = list(rules.mixed_jobs(100, bad_share=0.1))
    as_cells = {
        field: [str(job.get(field, "")) for job in jobs] for field in ("dart_result", "board", "moves")
    }
    as_lists = pa.Table.from_struct_array(pa.array(jobs))
    for source in jobs, [{"dart_result": "1S1S1S"}], pa.table(as_cells), as_lists:
        scored(source)
    assert [len(loop.signatures) for loop in loops] == compiled
