"""Turns a column for each key into a column for each field, where rows spell a field in several ways."""

from collections.abc import Callable, Sequence
from typing import Any

from dartcrane.formats.fields import SORTS, read_as, unread
from dartcrane.formats.rows import Rows
from dartcrane.outcomes import Problem
from dartcrane_schemas.faults import shortened

Scalar = str | int | float | bool | None
Ranks = dict[str, list[list[int]]]  # as `fields.candidates` gives them


def stays_text(field: str) -> bool:
    return SORTS[field] in ("list", "lists")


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
            columns = [{keys[place]: column_at(field, place) for place in rank} for rank in (best, *others)]
            _merge(field, columns, rows)
    return rows


def unread_keys(keys: Sequence[str], ranks: Ranks) -> list[str]:
    return unread(keys, {place for field in ranks.values() for rank in field for place in rank})


def _merge(field: str, ranked: list[dict[str, list[Any]]], rows: Rows) -> None:
    """A row's value is that of its best key. Two that are as good as each other have to agree."""
    nothing = missing(field)
    settled = [False] * len(rows.numbers)
    for rank in ranked:
        merged: list[Any] = [nothing] * len(rows.numbers)
        for key, column in rank.items():
            if stays_text(field):
                column = [b"" if text == b"null" else text for text in map(bytes, column)]
            for place in _differences(merged, column, nothing):
                if not settled[place]:
                    names = " and ".join(shortened(name) for name in rank if rank[name][place] != nothing)
                    rows.problems[place] = Problem("conflict", field, f"{names} differ; give one of them")
            merged = _either(merged, column, nothing)
            name = read_as(field, key)
        rows.columns[name] = _either(rows.columns[name], merged, nothing) if name in rows.columns else merged
        settled = [value != nothing for value in merged]


def _either(first: list[Any], second: list[Any], nothing: object) -> list[Any]:
    return [other if value == nothing else value for value, other in zip(first, second, strict=True)]


def _differences(first: list[Any], second: list[Any], nothing: object) -> list[int]:
    pairs = enumerate(zip(first, second, strict=True))
    return [place for place, (value, other) in pairs if value != nothing and other not in (nothing, value)]
