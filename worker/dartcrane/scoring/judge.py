"""Gives the rows that are not plainly valid to their models, which have the last word."""

import re
from collections import defaultdict
from contextlib import suppress
from functools import cache
from typing import Any, get_args

import msgspec
from pydantic import TypeAdapter, ValidationError

from dartcrane.formats.fields import LIST_SORTS, SORTS
from dartcrane.outcomes import Problem
from dartcrane_schemas.base import BaseJob, fields_in_words, model_for
from dartcrane_schemas.faults import ErrorCode, quoted

MOST_LISTS = 10_000  # in one field: many times what a job has, and few enough to take little memory
_ITEM = re.compile(rb'"(?:[^"\\]|\\.)*+"|[^\s\[\],][^\[\],]*+')
_WHOLE_NUMBER = re.compile(rb"(-?)0*([0-9]{1,100})[0-9]*\s*")
_LAST_COMMA = re.compile(rb"(?<=[^\s\[,])\s*+,\s*+\]")
_JOBS_AT_ONCE = 256
_CODES = frozenset(get_args(ErrorCode))

Fields = dict[str, Any]  # of a job that has not been judged


class _TooManyListsError(Exception):
    pass


def judge(columns: dict[str, list[Any]], count: int, relaxed: bool) -> list[BaseJob | Problem]:
    """For each row, its job or why it has none."""
    verdicts: dict[int, BaseJob | Problem] = {}
    for start in range(0, count, _JOBS_AT_ONCE):
        places = range(start, min(start + _JOBS_AT_ONCE, count))
        by_model: dict[type[BaseJob], dict[int, Fields]] = defaultdict(dict)
        for place, job in zip(places, _jobs(columns, places, verdicts), strict=True):
            if place not in verdicts:
                by_model[model_for(tuple(job), job.get("kind"))][place] = job
        for model, jobs in by_model.items():
            verdicts.update(zip(jobs, _verdicts(model, list(jobs.values()), relaxed), strict=True))
    return [verdicts[place] for place in range(count)]


def _jobs(
    columns: dict[str, list[Any]], places: range, verdicts: dict[int, BaseJob | Problem]
) -> list[Fields]:
    jobs: list[Fields] = [{} for _ in places]
    for field, column in columns.items():
        values = column[places.start : places.stop]
        if SORTS[field] in LIST_SORTS:
            for at, text in enumerate(values):
                try:
                    values[at] = _value(text)
                except (_TooManyListsError, RecursionError):
                    message = f"{field} is nested too deeply, or holds too many lists"
                    verdicts[places[at]] = Problem("too_large", field, message)
        for job, value in zip(jobs, values, strict=True):
            if value is not None:
                job[field] = value
    return jobs


def _verdicts(model: type[BaseJob], jobs: list[Fields], relaxed: bool) -> list[BaseJob | Problem]:
    try:
        return list(_adapter(model).validate_python(jobs, context={"relaxed": relaxed}))
    except ValidationError as invalid:
        errors = invalid.errors(include_url=False)
    problems: dict[int | str, Problem] = {}
    for error in errors:
        place = error["loc"][0]
        if place not in problems:  # a job with several faults is told of the first
            problems[place] = _problem(error, model)
    return [problems.get(place) or _verdicts(model, [job], relaxed)[0] for place, job in enumerate(jobs)]


@cache
def _adapter(model: type[BaseJob]) -> TypeAdapter[list[BaseJob]]:
    return TypeAdapter(list[model])  # type: ignore[valid-type]


def _problem(error: Any, model: type[BaseJob]) -> Problem:
    if error["type"] in _CODES:
        field = error["ctx"]["field"] if "ctx" in error else error["loc"][1]
        return Problem(error["type"], field, error["msg"])
    field = error["loc"][1]
    if error["type"] == "missing":
        return _missing(field, model)
    places = [f"[{place}]" for place in error["loc"][2:] if isinstance(place, int)]
    message = f"{field}{''.join(places)} is {quoted(error['input'])}; {model.allowed[field][len(places)]}"
    return Problem("wrong_type", field, message)


@cache
def _missing(field: str, model: type[BaseJob]) -> Problem:
    kind = model.model_fields["kind"].default
    return Problem("missing_field", field, f"{field} is missing; a {kind} job has {fields_in_words([kind])}")


def _value(given: bytes | msgspec.Raw) -> object:
    """What a list's text stands for. Text that is no list at all stays text."""
    text = bytes(given)
    if not text:
        return None
    if len(text) > MOST_LISTS and text.count(b"[") + text.count(b"{") > MOST_LISTS:
        raise _TooManyListsError
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return _as_typed(text)


def _as_typed(text: bytes) -> object:
    # People's lists may have leading zeros, a last comma, or words with no quotes.
    with suppress(msgspec.DecodeError, UnicodeDecodeError):
        return msgspec.json.decode(_LAST_COMMA.sub(b"]", _ITEM.sub(_as_json, text)))
    return text.decode(errors="replace")


def _as_json(item: re.Match[bytes]) -> bytes:
    if number := _WHOLE_NUMBER.fullmatch(item[0]):
        return number[1] + number[2]
    return msgspec.json.encode(item[0].decode(errors="replace").strip().strip('"'))
