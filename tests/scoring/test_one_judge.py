"""The models, the screens, the worker and the JSON Schema agree on every job."""

import json
import random

import pytest
from jsonschema import Draft202012Validator
from pydantic import TypeAdapter, ValidationError

from dartcrane.formats.fields import GAME_FIELDS, SORTS
from dartcrane.formats.objects import single_chunk
from dartcrane.games import GAMES
from dartcrane.scoring.packing import pack
from dartcrane_schemas import CraneJob, DartJob, Job
from tests import rules
from tests.scoring.scored import outcomes_of, scored, scored_lines, verdicts

JOB = TypeAdapter(Job)
NAN = float("nan")
ODD_VALUES = [
    *(None, NAN, True, False, 0, 1, -1, 5, 6, 100, 101, 257, 2**32 + 1, 2**64 + 1, 1.0, 37.0, 1.5, 1e30),
    *("", "3", "37.0", "5.000", "dart", "crane", "Dart", "1S2D3T", "1S2D3T\0001S2D3T", "[1]", "NaN"),
    *([], [1], [[1]], [[]], [1, [1]], {}, {"a": 1}),
]
GAME_PIECES = [*"0159SDTsx*#-; \n\0\u00a0\u0661", "10", "11", "1S", ""]
FIELDS = ["id", "kind", "expected", "dart_result", "board", "moves"]
SPELLINGS = {"dart_result": ["dartResult", "Dart Result"], "board": ["BOARD"], "kind": ["Kind"], "id": ["ID"]}


def some_job(rng):
    if rng.random() < 0.5:
        job = rules.random_dart(rng, rng.choice([3] * 12 + [0, 1, 2, 4] * 3 + [1000, 1001]))
    else:
        height, width = rng.choice(
            [(5, 5)] * 30 + [(1, 1), (4, 4), (5, 6), (6, 5)] * 2 + [(30, 30), (31, 31)]
        )
        job = rules.random_crane(rng, height, width, rng.choice([9] * 30 + [1500]))
    for _ in range(rng.choice([0, 1, 1, 2])):
        spoil(job, rng)
    return job


def spoil(job, rng):
    field = rng.choice([*job, *job, *FIELDS])
    value = job.get(field)
    if isinstance(value, str) and rng.random() < 0.7:
        place = rng.randint(0, len(value))
        job[field] = value[:place] + rng.choice(GAME_PIECES) + value[place + rng.randint(0, 1) :]
    elif isinstance(value, list) and value and rng.random() < 0.7:
        items = rng.choice([value, value[-1]]) if isinstance(value[-1], list) else value
        items[-1:] = rng.choice([[], [odd_value(rng)], [odd_value(rng)]])
    elif field in SPELLINGS and rng.random() < 0.4:
        job[rng.choice(SPELLINGS[field])] = rng.choice([job.pop(field, None), odd_value(rng)])
    elif rng.random() < 0.2:
        job.pop(field, None)
    else:
        job[field] = odd_value(rng)


def odd_value(rng):
    return json.loads(json.dumps(rng.choice(ODD_VALUES)))


def by_the_model(job, relaxed):
    try:
        return JOB.validate_python(job, context={"relaxed": relaxed})
    except ValidationError:
        return None


@pytest.fixture(scope="module")
def jobs():
    rng = random.Random(11)
    return [{"dart_result": "1S2D3T"}] + [some_job(rng) for _ in range(3000)]


@pytest.mark.parametrize("relaxed", [False, True])
def test_a_worker_scores_exactly_the_jobs_that_the_models_take(jobs, relaxed):
    lines = [json.dumps(job).encode() for job in jobs]
    found = scored_lines(lines, relaxed=relaxed)
    for job, outcome in zip(jobs, found, strict=True):
        if model := by_the_model(job, relaxed):
            given = (outcome.get("id"), outcome.get("kind"), outcome.get("expected"), outcome.get("result"))
            assert given == (model.id, model.kind, model.expected, rules.answer(vars(model))), job
        else:
            assert "error" in outcome, job
    assert 600 < sum("error" in outcome for outcome in found) < 2400


def test_a_job_has_the_same_outcome_alone_as_among_others(jobs):
    lines = [json.dumps(job).encode() for job in jobs[:1500]]
    alone = outcomes_of(map(single_chunk, lines))
    assert [outcome | {"row": 1} for outcome in scored_lines(lines)] == alone


@pytest.mark.parametrize("relaxed", [False, True])
@pytest.mark.parametrize("game", GAMES, ids=lambda game: game.kind)
def test_a_screen_passes_exactly_the_games_that_the_model_takes(jobs, game, relaxed):
    games = [{field: job.get(field) for field in GAME_FIELDS[game.kind]} for job in jobs]
    packed, whole = {}, True
    for field in GAME_FIELDS[game.kind]:
        column = [job[field] if SORTS[field] == "text" else json.dumps(job[field]).encode() for job in games]
        packed[field], _, readable = pack(column, SORTS[field])
        whole = whole & readable
    passed = whole & game.screen(**packed, relaxed=relaxed)
    assert passed.tolist() == [by_the_model(job, relaxed) is not None for job in games]


def test_the_json_schema_refuses_no_job_that_is_scored(jobs):
    schema = Draft202012Validator(JOB.json_schema())
    as_json = [json.loads(json.dumps(job), parse_constant=lambda _: None) for job in jobs[:700]]
    for job, outcome in zip(as_json, scored(as_json, relaxed=True), strict=True):
        assert "error" in outcome or schema.is_valid(job), job


@pytest.mark.parametrize(
    "job",
    [{}, {"dart_result": "11S"}, {"board": rules.BOARD}, {"board": [[101]], "moves": [1]}, {"moves": [0]}],
    ids=str,
)
def test_the_json_schema_refuses_plain_mistakes(job):
    assert not Draft202012Validator(JOB.json_schema()).is_valid(job)


def test_a_model_alone_holds_every_rule():
    with pytest.raises(ValidationError, match=r"moves\[0\] is 99; a move is a column, 1 to 5"):
        CraneJob(board=rules.BOARD, moves=[99])
    with pytest.raises(ValidationError, match="give one game"):
        DartJob(dart_result="1S2D3T", moves=[1])
    assert DartJob(dartResult="1S2D3T", kind=None, expected=32.0) == DartJob(
        dart_result="1S2D3T", expected=32
    )


def test_a_job_that_only_its_model_passes_is_scored(monkeypatch):
    monkeypatch.setattr("dartcrane.scoring.score_sheet.may_be", lambda *_: False)
    jobs = list(rules.mixed_jobs(50))
    assert verdicts(scored(jobs)) == list(map(rules.answer, jobs))
