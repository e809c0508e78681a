"""The passes by column that games build their screens from.

Each has Pydantic look at a whole column in one step, and at single values only if that fails.
They give no reasons: a job that does not pass goes to its model.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from pydantic_core import SchemaValidator, core_schema

from dartcrane.games.game import END, Integers, Mask, Texts, mask_of
from dartcrane_schemas.limits import Span


def matching(texts: Texts, pattern: str) -> Mask:
    """Which texts match the pattern, which must not be able to match END."""
    all_match, each_or_none = _text_validators(pattern)
    if all_match(texts.data.tobytes()):
        return np.ones(texts.size, np.bool_)
    return mask_of([text is not None for text in each_or_none(texts.listed())])


def within(limits: Sequence[tuple[Integers, Span]]) -> Mask:
    """For which jobs each measurement is in its span."""
    measures = np.array([measure for measure, _ in limits])
    extremes = zip(measures.min(axis=1).tolist(), measures.max(axis=1).tolist(), strict=True)
    passed = np.ones(measures.shape[1], np.bool_)
    for (measure, span), both in zip(limits, extremes, strict=True):
        each_or_none = _number_validator(span.low, span.high)
        if None in each_or_none(both):
            allowed = [number for number in each_or_none(np.unique(measure).tolist()) if number is not None]
            passed &= np.isin(measure, allowed)
    return passed


@cache
def _text_validators(pattern: str) -> tuple[Callable[[bytes], bool], Callable[[Any], list[str | None]]]:
    column = SchemaValidator(core_schema.str_schema(pattern=f"^(?:(?:{pattern})\\x{END:02x})*$"))
    return column.isinstance_python, _each_or_none(core_schema.str_schema(pattern=f"^(?:{pattern})$"))


@cache
def _number_validator(low: int, high: int) -> Callable[[Any], list[int | None]]:
    return _each_or_none(core_schema.int_schema(ge=low, le=high))


def _each_or_none(schema: core_schema.CoreSchema) -> Callable[[Any], list[Any]]:
    item = core_schema.with_default_schema(schema, default=None, on_error="default")
    return SchemaValidator(core_schema.list_schema(item), {"cache_strings": False}).validate_python
