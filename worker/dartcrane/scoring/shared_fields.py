"""The passes by column over the fields that all games share: `id`, `kind` and `expected`."""

from functools import cache
from types import ModuleType
from typing import Annotated, Any

import numpy as np
from pydantic import FailFast, GetPydanticSchema, TypeAdapter
from pydantic_core import core_schema

from dartcrane.formats.fields import ANSWER
from dartcrane.formats.rows import Column
from dartcrane.games.game import Integers, Mask, mask_of
from dartcrane.outcomes import Values
from dartcrane_schemas.base import Answer, Id, JobId

_REFUSED = object()
_OrRefused = GetPydanticSchema(
    lambda type_, schema_of: core_schema.with_default_schema(
        schema_of(type_), default=_REFUSED, on_error="default"
    )
)


class _Check:
    """Judges a column with the type that the models give its field."""

    def __init__(self, judged: Any, *plain_types: Any) -> None:
        self._each = _validator(list[Annotated[judged, _OrRefused]])
        self._plain = list(map(_list_validator, plain_types))

    def is_plain(self, column: list[Any]) -> bool:
        return any(plain.isinstance_python(column) for plain in self._plain)

    def each(self, column: list[Any]) -> list[Any]:
        """The values as a model would hold them, and `_REFUSED` for those that it would not."""
        return list(self._each.validate_python(column))


def _list_validator(item: Any) -> Any:
    return _validator(Annotated[list[item], FailFast()])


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
    expected = others = None
    if "expected" in columns:
        expected = _without_refused(_whole_numbers(columns["expected"], _STRICTLY), plain)
    if ANSWER in columns:
        others = _whole_numbers(columns[ANSWER], _LENIENTLY)
    if expected is None:
        return others
    if others is None:
        return expected
    return [other if own is None else own for own, other in zip(expected, others, strict=True)]


def may_be(kind: str, column: "Column | None") -> Mask | bool:
    """Which rows give this kind, or none."""
    if column is None:
        return True
    if isinstance(column, list):
        return column.count(kind) == len(column) or mask_of([given in (kind, None) for given in column])
    if _arrow().all_are(kind, column):
        return True
    kinds, places = _arrow().distinct(column, "kind")
    agrees: Mask = np.array([given in (kind, None) for given in kinds])[places]
    return agrees


class _JudgedAnswers(dict[object, object]):
    """Answers repeat, so those that are not plain are each judged once."""

    MOST, LONGEST = 1 << 16, 20

    def __init__(self, if_refused: object) -> None:
        self._if_refused = if_refused

    def __missing__(self, given: object) -> object:
        [judged] = _ANSWERS.each([given])
        if judged is _REFUSED:
            judged = self._if_refused
        if len(self) >= self.MOST:
            self.clear()
        could_be_a_bool = given in (0, 1)  # which a dict would take for the same key
        if not could_be_a_bool and len(str(given)) <= self.LONGEST:
            self[given] = judged
        return judged


_STRICTLY, _LENIENTLY = _JudgedAnswers(_REFUSED), _JudgedAnswers(None)


def _whole_numbers(column: Column, judged: _JudgedAnswers) -> Values:
    if isinstance(column, list):
        return column if _ANSWERS.is_plain(column) else list(map(judged.__getitem__, column))
    if (integers := _arrow().integers(column)) is not None:
        return integers
    values, places = _arrow().distinct(column, "expected")
    return list(np.array([judged[value] for value in values], object)[places].tolist())


def _without_refused(values: Values, plain: Mask) -> Values:
    if isinstance(values, list) and not _ANSWERS.is_plain(values):
        refused = [place for place, value in enumerate(values) if value is _REFUSED]
        for place in refused:
            values[place] = None
        plain[refused] = False
    return values


@cache
def _arrow() -> ModuleType:
    from dartcrane.scoring import arrow_columns  # Arrow is slow to load

    return arrow_columns
