"""Columns of jobs become columns of outcomes: the plain ones all at once, and the others by their models."""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from dartcrane.chunk import Head
from dartcrane.formats.fields import ANSWER, GAME_FIELDS, SORTS
from dartcrane.formats.rows import Column, Rows
from dartcrane.games import GAMES
from dartcrane.games.game import Integers, Mask
from dartcrane.outcomes import Outcomes, Problem
from dartcrane.scoring.common import answers_of, ids_of, listed, may_be
from dartcrane.scoring.judge import judge
from dartcrane.scoring.packing import pack
from dartcrane_schemas.base import BaseJob

KINDS = tuple(game.kind for game in GAMES)
_FIELDS_OF_GAMES = [field for fields in GAME_FIELDS.values() for field in fields]

# A game's place in GAMES, the places of some of its jobs, and their results.
Solved = tuple[int, Integers, Integers]


def score_rows(rows: Rows, head: Head) -> Outcomes:
    count = len(rows.numbers)
    plain = np.ones(count, np.bool_)
    ids, expected = ids_of(rows.columns.get("id"), plain), answers_of(rows.columns, plain)
    kinds, results = np.zeros(count, np.uint8), np.zeros(count, np.int64)
    errors = dict(rows.problems)
    waiting = np.ones(count, np.bool_)
    if errors:
        waiting[list(errors)] = False

    def record(solved: Solved) -> None:
        game, places, found = solved
        kinds[places], results[places], waiting[places] = game, found, False

    for solved in solve_plain(rows.columns, plain & waiting, head.relaxed):
        record(solved)
    if waiting.any() and not all(isinstance(column, list) for column in rows.columns.values()):
        # Arrow's strings were still as they had been typed. Cleaned, most are plain.
        places = np.flatnonzero(waiting)
        for game, among, found in solve_plain(some_of(rows, places), plain[places], head.relaxed):
            record((game, places[among], found))
    if waiting.any():
        places = np.flatnonzero(waiting)
        verdicts = judge(some_of(rows, places), len(places), head.relaxed)
        for place, verdict in zip(places.tolist(), verdicts, strict=True):
            if isinstance(verdict, Problem):
                errors[place] = verdict
            else:
                game = KINDS.index(verdict.kind)
                kinds[place], results[place] = game, GAMES[game].solve(**packed_job(verdict))[0]
    numbers = rows.numbers
    row_numbers = (
        np.arange(numbers.start, numbers.stop) if isinstance(numbers, range) else np.array(numbers, np.int64)
    )
    return Outcomes(
        row_numbers, ids, KINDS, kinds, results, expected, errors, head.file, rows.kept, rows.unread
    )


def solve_plain(columns: dict[str, Column], candidates: Mask, relaxed: bool) -> Iterator[Solved]:
    """Solve the candidates that are plainly valid jobs of some game."""
    if not candidates.any():
        return
    packed = {field: pack(columns[field], SORTS[field]) for field in _FIELDS_OF_GAMES if field in columns}
    for number, game in enumerate(GAMES):
        own = GAME_FIELDS[game.kind]
        if not own.keys() <= packed.keys():
            continue
        chosen = candidates & may_be(game.kind, columns.get("kind"))
        for field, column in packed.items():
            chosen &= column.whole if field in own else ~column.given
        places = np.flatnonzero(chosen)
        if not len(places):
            continue
        jobs = {field: packed[field].where(chosen) for field in own}
        passed = game.screen(**jobs, relaxed=relaxed)
        if not passed.all():
            chosen[places[~passed]] = False
            places = places[passed]
            jobs = {field: packed[field].where(chosen) for field in own}
        if len(places):
            yield number, places, game.solve(**jobs)


def packed_job(job: BaseJob) -> dict[str, Any]:
    """One valid job in the form that its game takes."""
    packed = {}
    for field in GAME_FIELDS[job.kind]:
        value = getattr(job, field)
        column = [msgspec.json.encode(value) if isinstance(value, list) else value]
        packed[field] = pack(column, SORTS[field]).values
    return packed


def some_of(rows: Rows, places: Integers) -> dict[str, Any]:
    return {field: listed(column, field, places) for field, column in rows.columns.items() if field != ANSWER}
