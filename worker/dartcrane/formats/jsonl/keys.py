"""Turns a column for each key into a column for each field, where rows spell a field in several ways."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from dartcrane.formats.fields import LIST_SORTS, SORTS, read_as, unread
from dartcrane.formats.rows import Rows
from dartcrane.outcomes import Problem
from dartcrane_schemas.faults import shortened

Scalar = str | int | float | bool | None
Ranks = dict[str, list[list[int]]]  # as `fields.candidates` gives them


def stays_text(field: str) -> bool:
    return SORTS[field] in LIST_SORTS


def missing(field: str) -> bytes | None:
    return b"" if stays_text(field) else None


def rows_of(
    numbers: Sequence[int], keys: Sequence[str], ranks: Ranks, column_at: Callable[[str, int], list[Any]]
) -> Rows:
    """`column_at` takes a field, and the place of a key that stands for it."""
    rows = Rows(numbers, {})
    for field, (best, *others) in ranks.items():
        if len(best) == 1 and not others:
            rows.columns[read_as(field, keys[best[0]])] = column_at(field, best[0])
        else:
            columns = [
                {keys[place]: column_at(field, place) for place in sorted(rank, key=keys.__getitem__)}
                for rank in (best, *others)
            ]
            _merge(field, columns, rows)
    return rows


def unread_keys(keys: Sequence[str], ranks: Ranks) -> list[str]:
    return unread(keys, {place for ranked in ranks.values() for rank in ranked for place in rank})


def _merge(field: str, ranked: list[dict[str, list[Any]]], rows: Rows) -> None:
    """A row's value is that of its best key. Two that are as good as each other have to agree."""
    better: list[Any] | None = None
    for rank in ranked:
        if stays_text(field):
            rank = {key: [_text_or_none(text) for text in column] for key, column in rank.items()}
        merged = reduce(_either, rank.values())
        if any(_either(column, merged) != merged for column in list(rank.values())[1:]):
            _find_conflicts(field, rank, better, rows.problems)
        name = read_as(field, next(iter(rank)))
        if name in rows.columns:
            merged = _either(rows.columns[name], merged)
        rows.columns[name] = better = merged
    if stays_text(field):
        rows.columns[field] = [text or b"" for text in rows.columns[field]]


def _text_or_none(text: Any) -> bytes | None:
    text = bytes(text)
    return None if text in (b"", b"null") else text


def _either(first: list[Any], second: list[Any]) -> list[Any]:
    return [other if value is None else value for value, other in zip(first, second, strict=True)]


def _find_conflicts(
    field: str, rank: dict[str, list[Any]], better: list[Any] | None, problems: dict[int, Problem]
) -> None:
    for place, values in enumerate(zip(*rank.values(), strict=True)):
        if len({None, *values}) > 2 and (better is None or better[place] is None):
            keys = sorted(shortened(key) for key, column in rank.items() if column[place] is not None)
            problems[place] = Problem("conflict", field, f"{' and '.join(keys[:5])} differ; give one of them")
