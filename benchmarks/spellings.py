"""What it costs to spell the same jobs in other ways, against a compact, clean file."""

import json
from dataclasses import replace
from functools import partial
from statistics import median

from benchmarks import report
from benchmarks.files import compact, job_file
from benchmarks.processes import program, running_service
from tests import rules

PLAIN = "compact, clean JSON Lines"
REPEAT_UNDER_RATIO = 3


def run(options):
    dart, crane = options.workload("dart"), options.workload("crane")
    with running_service() as service:
        darts, cranes = _time_all(service, dart, options.rounds), _time_all(service, crane, options.rounds)
    report.table(
        f"The time for {dart.count:,} dart jobs and {crane.count:,} crane jobs, and its ratio to the first "
        f"row. What takes over {REPEAT_UNDER_RATIO} times as long is run once.",
        ["", "dart", "ratio", "crane", "ratio"],
        [[spelling, *_cells(darts, spelling), *_cells(cranes, spelling)] for spelling in darts],
    )


def _cells(seconds, spelling):
    if spelling not in seconds:
        return "", ""
    return report.duration(seconds[spelling]), report.times(seconds[spelling] / seconds[PLAIN])


def _time_all(service, workload, rounds):
    def score(edit=None, extension="jsonl", encode=compact):
        edited = replace(workload, edit=edit)
        return service.score(edited, job_file(edited, extension, encode)).seconds

    spellings = {
        PLAIN: score,
        "spaced, other key orders, extra keys": partial(score, _shuffled, encode=json.dumps),
        "no ids or kinds": partial(score, bare),
        "lower case": partial(score, _lower_case),
        "an expected answer on every row": partial(score, _with_expected),
        "1% bad rows": partial(score, _seldom_spoiled),
        "CSV": partial(score, extension="csv"),
        "only bad rows": partial(score, _spoiled),
        "dicts in, typed outcomes out": partial(_through_python, service, workload),
    }
    if workload.name == "crane":
        del spellings["lower case"]  # a board has no letters
    seconds = {spelling: [measure()] for spelling, measure in spellings.items()}
    for _ in range(rounds - 1):
        for spelling, measure in spellings.items():
            if seconds[spelling][0] < REPEAT_UNDER_RATIO * seconds[PLAIN][0]:
                seconds[spelling].append(measure())
    return {spelling: median(runs) for spelling, runs in seconds.items()}


def _through_python(service, workload):
    with service.outcomes_of(workload) as out:
        run = service.measure(*program("from_dicts"), workload.name, workload.count, workload.seed, out)
    return float(run.output.split()[-1])


def bare(job, _):
    return {key: value for key, value in job.items() if key not in ("id", "kind")}


def _shuffled(job, rng):
    fields = [
        *job.items(),
        ("author", rng.choice(("Kim", "Lee", "Park"))),
        ("tags", ["week", rng.randint(1, 9)]),
    ]
    return dict(rng.sample(fields, len(fields)))


def _lower_case(job, _):
    return job | {"dart_result": job["dart_result"].lower()}


def _with_expected(job, _):
    return job | {"expected": rules.answer(job)}


def _seldom_spoiled(job, rng):
    return _spoiled(job, rng) if rng.random() < 0.01 else job


def _spoiled(job, rng):
    """One fault, of several sorts, in a job that keeps its size."""
    if job["kind"] == "dart":
        game = job["dart_result"]
        bad_games = ("11" + game.lstrip("0123456789"), game[:-1] + "X", game + "1S", 37)
        fault = {"dart_result": rng.choice(bad_games)}
    else:
        (*rows, last), moves = job["board"], job["moves"]
        fault = rng.choice(
            (
                {"moves": [*moves[:-1], 0]},
                {"moves": [*moves[:-1], "3"]},
                {"board": [*rows, [*last[:-1], 101]]},
                {"board": [*rows, last[:-1]]},
            )
        )
    return job | fault | {"bad": 1}
