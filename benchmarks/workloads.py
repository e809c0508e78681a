"""Seeded jobs, with the answers that the tests' literal model of the games gives."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import cycle

from tests import rules

SIZES = {"dart": 3_000_000, "small crane": 800_000, "crane": 100_000}

# A long workload repeats its jobs under new ids, but only after several megabytes: further apart
# than any chunk or compressor can see. Nothing that is measured remembers answers.
_DISTINCT = {"dart": 100_000, "small crane": 30_000, "crane": 4_000, "mixed": 8_000}
NUMBER = "@"  # stands for a job's number in its id


@dataclass(frozen=True)
class Workload:
    name: str
    count: int
    seed: int
    edit: Callable[[dict, random.Random], dict] | None = None
    """Spells a job another way. It marks a job that it spoils with the key `bad`."""

    def sample(self):
        """The distinct jobs. Their ids are `j` and the placeholder NUMBER."""
        return self._distinct()[0]

    def answers(self):
        """Each distinct job's result, or None if it must be rejected."""
        return self._distinct()[1]

    def jobs(self):
        """Every job, with the ids j0, j1, ..."""
        for number, job in zip(range(self.count), cycle(self.sample())):
            yield job | {"id": f"j{number}"}

    def _distinct(self):
        return _sample(self.name, min(self.count, _DISTINCT[self.name]), self.seed, self.edit)


@cache
def _sample(name, count, seed, edit):
    rng = random.Random(seed)
    if edit:
        jobs, answers = _sample(name, count, seed, None)
        jobs = [edit(job, rng) for job in jobs]
        return jobs, [None if "bad" in job else answer for job, answer in zip(jobs, answers, strict=True)]
    jobs = [{"id": f"j{NUMBER}", **_MAKERS[name](rng)} for _ in range(count)]
    return jobs, [rules.answer(job) for job in jobs]


def _dart(rng):
    return {"kind": "dart", **rules.random_dart(rng)}


def _crane(rng, side, most_moves):
    """Dolls rest on the floor. Few kinds of doll make many pairs, and many kinds make long numbers."""
    kinds = range(1, 1 + rng.choice((2, 3, 5, 10, 100)))
    gaps = [rng.randint(0, side) for _ in range(side)]
    board = [
        [doll if depth >= gap else 0 for doll, gap in zip(rng.choices(kinds, k=side), gaps, strict=True)]
        for depth in range(side)
    ]
    moves = rng.choices(range(1, side + 1), k=rng.randint(1, most_moves))
    return {"kind": "crane", "board": board, "moves": moves}


_MAKERS = {
    "dart": _dart,
    "small crane": lambda rng: _crane(rng, 5, 20),
    "crane": lambda rng: _crane(rng, rng.randint(5, 30), 1_000),
    "mixed": lambda rng: _MAKERS[rng.choice(("dart", "crane"))](rng),
}
