"""The passes by column over the fields that all games share: `id`, `kind` and `expected`."""

from collections.abc import Callable
from functools import cache
from types import ModuleType
from typing import Annotated, Any

import numpy as np
from pydantic import FailFast, GetPydanticSchema, TypeAdapter
from pydantic_core import core_schema

from dartcrane.formats.fields import ANSWER
from dartcrane.formats.rows import Column
from dartcrane.games.game import Integers, Mask
from dartcrane.outcomes import Values
from dartcrane_schemas.base import Answer, Id, JobId

_REFUSED = NotImplemented
_OrRefused = GetPydanticSchema(
    lambda type_, schema_of: core_schema.with_default_schema(
        schema_of(type_), default=_REFUSED, on_error="default"
    )
)


class _Check:
    """Judges a column with the type that the models give its field."""

    def __init__(self, judged: Any, *plain_types: Any) -> None:
        self.each: Callable[[list[Any]], list[Any]] = _validator(
            list[Annotated[judged, _OrRefused]]
        ).validate_python
        self._plain = [_validator(Annotated[list[type_], FailFast()]) for type_ in plain_types]

    def is_plain(self, column: list[Any]) -> bool:
        return any(plain.isinstance_python(column) for plain in self._plain)


def _validator(type_: Any) -> Any:
    return TypeAdapter(type_, config={"strict": True}).validator


_IDS = _Check(Id, str, int, JobId)  # one type is checked more quickly than a choice of them
_ANSWERS = _Check(Answer, int | None)


def listed(column: Column, field: str, places: Integers) -> list[Any]:
    """Some rows of a column, as a Python list."""
    if isinstance(column, list):
        return [column[place] for place in places.tolist()]
    return list(_arrow().listed(column, field, places))


def ids_of(column: "Column | None", plain: Mask) -> Values:
    """The ids for the outcomes. A row whose id is refused has none, and is no longer `plain`."""
    if column is None:
        return None
    if not isinstance(column, list):
        if (ids := _arrow().plain_ids(column)) is not None:
            return ids
        column = listed(column, "id", np.arange(len(column)))
    if _IDS.is_plain(column):
        return column
    return _without_refused(_IDS.each(column), plain)


def answers_of(columns: dict[str, Column], plain: Mask) -> Values:
    """The expected answers. A refused one costs its row `plain` only under the name `expected`."""
    expected = _whole_numbers(columns["expected"], plain) if "expected" in columns else None
    if ANSWER not in columns:
        return expected
    others = _whole_numbers(columns[ANSWER], None)
    if expected is None:
        return others
    assert others is not None
    return [other if own is None else own for own, other in zip(expected, others, strict=True)]


def may_be(kind: str, column: "Column | None") -> Mask | bool:
    """Which rows give this kind, or none."""
    if column is None:
        return True
    if isinstance(column, list):
        return column.count(kind) == len(column) or np.array([given in (kind, None) for given in column])
    kinds, places = _arrow().distinct(column, "kind")
    agrees: Mask = np.array([given in (kind, None) for given in kinds])[places]
    return agrees


def _whole_numbers(column: Column, plain: Mask | None) -> Values:
    # Answers repeat, so each is judged once.
    if isinstance(column, list):
        if _ANSWERS.is_plain(column):
            return column
        return _without_refused(_each_once(column), plain)
    if (integers := _arrow().integers(column)) is not None:
        return integers
    values, places = _arrow().distinct(column, "expected")
    return _without_refused(np.array(_ANSWERS.each(values), object)[places].tolist(), plain)


def _each_once(column: list[Any]) -> list[Any]:
    if bool in set(map(type, column)):  # a set takes True for 1
        return _ANSWERS.each(column)
    values = list(set(column))
    judged = dict(zip(values, _ANSWERS.each(values), strict=True))
    return [judged[value] for value in column]


def _without_refused(values: list[Any], plain: Mask | None) -> list[Any]:
    refused = [place for place, value in enumerate(values) if value is _REFUSED]
    for place in refused:
        values[place] = None
    if plain is not None:
        plain[refused] = False
    return values


@cache
def _arrow() -> ModuleType:
    from dartcrane.scoring import arrow_columns  # Arrow is slow to load

    return arrow_columns
