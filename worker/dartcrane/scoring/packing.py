"""Packs a column into the form that games take."""

from typing import Any, NamedTuple

import numpy as np

from dartcrane.formats.fields import Sort
from dartcrane.formats.rows import Column
from dartcrane.games.game import CEILING, END, Integers, Lists, Mask, Texts, mask_of
from dartcrane.scoring.numbers import read_lists

_END = chr(END)


class Packed(NamedTuple):
    values: Texts | Lists | Integers
    given: Mask  # where the row has the field
    whole: Mask  # where `values` holds it

    def where(self, wanted: Mask) -> Texts | Lists | Integers:
        if np.count_nonzero(wanted) == len(wanted):
            return self.values
        return self.values[wanted] if isinstance(self.values, np.ndarray) else self.values.where(wanted)


def pack(column: Column, sort: Sort) -> Packed:
    if not isinstance(column, list):
        from dartcrane.scoring.arrow_columns import pack_array  # Arrow is slow to load

        return pack_array(column, sort)
    if sort == "text":
        return _pack_texts(column)
    if sort == "number":
        return _pack_numbers(column)
    return _pack_lists(column, nested=sort == "lists")


def _pack_texts(column: list[Any]) -> Packed:
    try:
        texts = _joined(column)
        given = whole = np.ones(len(column), np.bool_)
    except TypeError:
        given, whole = _given(column), mask_of([type(value) is str for value in column])
        column = [value if type(value) is str else "" for value in column]
        texts = _joined(column)
    if len(texts.data) - np.count_nonzero(texts.data) > len(column):  # some text holds END
        whole = whole & mask_of([_END not in text for text in column])
        texts = _joined([text.replace(_END, "") for text in column])
    return Packed(texts, given, whole)


def _joined(column: list[str]) -> Texts:
    data = (_END.join(column) + _END).encode(errors="replace")
    return Texts(np.frombuffer(data, np.uint8), len(column))


def _pack_numbers(column: list[Any]) -> Packed:
    whole = [type(value) is int and abs(value) <= CEILING for value in column]
    numbers = [value if is_number else 0 for value, is_number in zip(column, whole, strict=True)]
    return Packed(np.array(numbers, np.int64), _given(column), mask_of(whole))


def _pack_lists(column: list[Any], *, nested: bool) -> Packed:
    text = np.frombuffer(b"\n".join([*column, b"\n"]), np.uint8)
    return Packed(*read_lists(text, len(column), nested=nested))


def _given(column: list[Any]) -> Mask:
    return mask_of([value is not None for value in column])
