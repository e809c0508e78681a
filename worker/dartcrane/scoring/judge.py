"""Gives the rows that are not plainly valid to their models, which have the last word."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

import msgspec
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from dartcrane.formats.fields import SORTS
from dartcrane.outcomes import Problem
from dartcrane_schemas.base import BaseJob, fields_in_words, model_for
from dartcrane_schemas.faults import quoted

MOST_LISTS = 10_000  # in one field: many times what a job has, and few enough to take little memory
_ITEM = re.compile(rb'"(?:[^"\\]|\\.)*+"|[^\s\[\],][^\[\],]*+')
_WHOLE_NUMBER = re.compile(rb"(-?)0*([0-9]{1,100})[0-9]*\s*")
_LAST_COMMA = re.compile(rb"(?<=[^\s\[,])\s*+,\s*+\]")


class _TooManyListsError(Exception):
    pass


def judge(columns: dict[str, list[Any]], count: int, relaxed: bool) -> Iterator[BaseJob | Problem]:
    """For each row, its job or why it has none."""
    context = {"relaxed": relaxed}
    list_fields = [field for field in columns if SORTS[field] in ("list", "lists")]
    for row in zip(*columns.values(), strict=True) if columns else [()] * count:
        job = dict(zip(columns, row, strict=True))
        try:
            for field in list_fields:
                job[field] = _value(job[field])
        except (_TooManyListsError, RecursionError):
            yield Problem("too_large", field, f"{field} is nested too deeply, or holds too many lists")
            continue
        job = {field: value for field, value in job.items() if value is not None}
        model = model_for(tuple(job), job.get("kind"))
        try:
            yield _validator(model)(job, context=context)
        except ValidationError as invalid:
            yield _problem(invalid.errors(include_url=False)[0], model)


@cache
def _validator(model: type[BaseJob]) -> Any:
    model.model_rebuild()
    return model.__pydantic_validator__.validate_python


def _problem(error: ErrorDetails, model: type[BaseJob]) -> Problem:
    own = error.get("ctx")
    if own and "message" in own:
        return Problem(error["type"], own["field"], own["message"])  # type: ignore[arg-type]
    field, places = str(error["loc"][0]), [place for place in error["loc"] if isinstance(place, int)]
    if error["type"] == "missing":
        kind = model.model_fields["kind"].default
        message = f"{field} is missing; a {kind} job has {fields_in_words([kind])}"
        return Problem("missing_field", field, message)
    path = field + "".join([f"[{place}]" for place in places])
    return Problem(
        "wrong_type", field, f"{path} is {quoted(error['input'])}; {model.allowed[field][len(places)]}"
    )


def _value(given: bytes | msgspec.Raw) -> object:
    """What a list's text stands for. Text that is no list at all stays text."""
    text = bytes(given)
    if not text:
        return None
    if len(text) > MOST_LISTS and text.count(b"[") + text.count(b"{") > MOST_LISTS:
        raise _TooManyListsError
    with suppress(msgspec.DecodeError, UnicodeDecodeError):
        return msgspec.json.decode(text)
    # People's lists may have leading zeros, a last comma, or words with no quotes.
    with suppress(msgspec.DecodeError, UnicodeDecodeError):
        return msgspec.json.decode(_LAST_COMMA.sub(b"]", _ITEM.sub(_as_json, text)))
    return text.decode(errors="replace")


def _as_json(item: re.Match[bytes]) -> bytes:
    if number := _WHOLE_NUMBER.fullmatch(item[0]):
        return number[1] + number[2]
    return msgspec.json.encode(item[0].decode(errors="replace").strip().strip('"'))
