"""Columns of jobs become columns of outcomes: the plain ones all at once, and the others by their models."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from dartcrane.chunk import Head
from dartcrane.formats.fields import ANSWER, FIELDS_OF_GAMES, GAME_FIELDS, SORTS
from dartcrane.formats.rows import Column, Rows
from dartcrane.games import GAMES
from dartcrane.games.game import Integers, Mask
from dartcrane.outcomes import Outcomes, Problem
from dartcrane.scoring.judge import judge
from dartcrane.scoring.packing import Packed, pack
from dartcrane.scoring.shared_fields import answers_of, ids_of, listed, may_be
from dartcrane_schemas.base import BaseJob

KINDS = tuple(game.kind for game in GAMES)


def score_rows(rows: Rows, head: Head) -> Outcomes:
    plain = np.ones(len(rows.numbers), np.bool_)
    ids = ids_of(rows.columns.get("id"), plain)
    expected = answers_of(rows.columns, plain)
    sheet = _ScoreSheet(len(rows.numbers), rows.problems, head.relaxed)
    sheet.solve_plain(rows.columns, plain & sheet.waiting)
    if np.count_nonzero(sheet.waiting):
        _score_the_others(rows, plain, sheet)
    return Outcomes(
        rows=_as_array(rows.numbers),
        ids=ids,
        kind_names=KINDS,
        kinds=sheet.kinds,
        results=sheet.results,
        expected=expected,
        errors=sheet.errors,
        file=head.file,
        kept=rows.kept,
        unread=rows.unread,
    )


def _score_the_others(rows: Rows, plain: Mask, sheet: "_ScoreSheet") -> None:
    """The rows that the first pass left waiting. `plain` tells whose id and answer are in order."""
    places = np.flatnonzero(sheet.waiting)
    others = some_of(rows, places)
    if plain[places].all():
        # These two were judged by column, and need not be again.
        others.pop("id", None)
        others.pop("expected", None)
    if not all(isinstance(column, list) for column in rows.columns.values()):
        # Arrow's strings were still as they had been typed. Now that they are clean, most are plain.
        sheet.solve_plain(others, plain[places], places)
        left = np.flatnonzero(sheet.waiting[places])
        others = {field: listed(column, field, left) for field, column in others.items()}
        places = places[left]
    sheet.ask_models(others, places)


class _ScoreSheet:
    """What the rows have come to so far. Those that are `waiting` have neither a result nor an error."""

    def __init__(self, count: int, errors: dict[int, Problem], relaxed: bool) -> None:
        self.kinds, self.results = np.zeros(count, np.uint8), np.zeros(count, np.int64)
        self.errors = dict(errors)
        self.waiting = np.ones(count, np.bool_)
        if errors:
            self.waiting[list(errors)] = False
        self._relaxed = relaxed

    def solve_plain(
        self, columns: dict[str, Column], candidates: Mask, places: Integers | None = None
    ) -> None:
        """Solve the candidates that are plainly valid. The columns hold the rows at `places`, or all."""
        if not np.count_nonzero(candidates):
            return
        packed = {field: pack(columns[field], SORTS[field]) for field in FIELDS_OF_GAMES if field in columns}
        for number, game in enumerate(GAMES):
            own = GAME_FIELDS[game.kind]
            if not own.keys() <= packed.keys():
                continue
            chosen = candidates & may_be(game.kind, columns.get("kind"))
            for field, column in packed.items():
                chosen &= column.whole if field in own else ~column.given
            if not np.count_nonzero(chosen):
                continue
            jobs = _jobs(packed, game.kind, chosen)
            passed = game.screen(**jobs, relaxed=self._relaxed)
            if np.count_nonzero(passed) < len(passed):
                chosen[chosen.copy()] = passed
                jobs = _jobs(packed, game.kind, chosen)
            if np.count_nonzero(passed):
                self._record(chosen if places is None else places[chosen], number, game.solve(**jobs))

    def ask_models(self, columns: dict[str, list[Any]], places: Integers) -> None:
        verdicts = judge(columns, len(places), self._relaxed)
        for place, verdict in zip(places.tolist(), verdicts, strict=True):
            if isinstance(verdict, Problem):
                self.errors[place] = verdict
            else:
                number = KINDS.index(verdict.kind)
                self._record(np.array([place]), number, GAMES[number].solve(**packed_job(verdict)))

    def _record(self, rows: Mask | Integers, game: int, results: Integers) -> None:
        where = slice(None) if len(results) == len(self.results) else rows
        self.kinds[where] = game
        self.results[where] = results
        self.waiting[where] = False


def packed_job(job: BaseJob) -> dict[str, Any]:
    """One valid job in the form that its game takes."""
    packed = {}
    for field in GAME_FIELDS[job.kind]:
        value = getattr(job, field)
        column = [msgspec.json.encode(value) if isinstance(value, list) else value]
        packed[field] = pack(column, SORTS[field]).values
    return packed


def some_of(rows: Rows, places: Integers) -> dict[str, list[Any]]:
    """Some rows' values of the fields that models have."""
    return {field: listed(column, field, places) for field, column in rows.columns.items() if field != ANSWER}


def _jobs(packed: dict[str, Packed], kind: str, chosen: Mask) -> dict[str, Any]:
    return {field: packed[field].where(chosen) for field in GAME_FIELDS[kind]}


def _as_array(numbers: Sequence[int]) -> Integers:
    if isinstance(numbers, range):
        return np.arange(numbers.start, numbers.stop)
    return np.array(numbers, np.int64)
