"""Puts columns through a schema, and words the refusals that both games share."""

from collections.abc import Mapping
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from dartcrane.chunk import Problem
from dartcrane.scoring.rows import Rows, quoted
from dartcrane_schemas.columns import Columns

RELAXED_HINT = " (--relaxed allows this size)"


def refusals(schema: type[Columns], rows: Rows, **measures: list[Any] | NDArray[np.int64]) -> dict[int, str]:
    """The place of each job that the schema refuses, and the first column that does."""
    # A measurement takes few values, and the schema need see each of them only once.
    columns = {"id": rows.id, "expected": rows.expected, "kind": rows.kind} | {
        name: column if isinstance(column, list) else _distinct(column) for name, column in measures.items()
    }
    try:
        schema.model_validate(columns)
    except ValidationError as invalid:
        return _blame(invalid, columns, measures)
    return {}


def _distinct(column: NDArray[np.int64]) -> list[int]:
    ordered = np.sort(column)
    return [int(ordered[0]), *ordered[1:][ordered[1:] != ordered[:-1]].tolist()]


def _blame(
    invalid: ValidationError, columns: Mapping[str, Any], measures: Mapping[str, Any]
) -> dict[int, str]:
    refused: dict[str, list[Any]] = {}
    for error in invalid.errors(include_url=False, include_context=False, include_input=False):
        refused.setdefault(str(error["loc"][0]), []).append(error["loc"][1])
    blamed: dict[int, str] = {}
    for name, places in reversed(refused.items()):
        if isinstance(measures.get(name), np.ndarray):
            values = [columns[name][place] for place in places]
            places = np.flatnonzero(np.isin(measures[name], values)).tolist()
        blamed.update(zip(places, repeat(name)))
    return blamed


def common_problem(rows: Rows, place: int, column: str) -> Problem | None:
    if column == "id":
        return Problem("wrong_type", "id", f"id is {quoted(rows.id[place])}; an id is a string or an integer")
    if column == "expected":
        message = f"expected is {quoted(rows.expected[place])}; an answer is a plain whole number, such as 37"
        return Problem("wrong_type", "expected", message)
    if column == "kind" and rows.kind[place] not in ("dart", "crane"):
        return Problem(
            "malformed", "kind", f'kind is {quoted(rows.kind[place])}; a kind is "dart" or "crane"'
        )
    return None
