"""Reads lines with any keys and any values, and says why one that is no JSON object cannot be read."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw

from dartcrane.chunk import Head
from dartcrane.formats.cells import bare, list_text, whole_number
from dartcrane.formats.fields import FIELDS_OF_GAMES, SORTS, candidates
from dartcrane.formats.jsonl.keys import Ranks, Scalar, rows_of, stays_text, unread_keys
from dartcrane.formats.rows import A_LIST, AN_OBJECT, NOT_TEXT, Rows
from dartcrane.outcomes import Problem

KEPT_KEY = "input"  # where an outcome holds its row's own fields, so that it can be sent again
UNDECODABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)

_TOO_DEEP = Problem("too_large", None, "the row is nested too deeply; a job has lists two deep at most")
_NOT_AN_OBJECT = Problem("wrong_type", None, "the row is not an object; a job is one JSON object, in { and }")
_ARRAY = Problem("wrong_type", None, "the row is not an object but an array; to read one, use --format json")
_LEADING_ID = re.compile(rb'\s*\{\s*"id"\s*:\s*("(?:[^"\\]|\\.){0,1000}+"|-?\d{1,100})\s*[,}]')
_STRING_OR_NAN = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|NaN')
_STAND_INS = {ord("["): A_LIST, ord("{"): AN_OBJECT}
_CACHED_KEY_LENGTH = 1000

# Values stay text until they are known to be wanted, since a row of nested lists takes 50 times its size.
_decode_object = msgspec.json.Decoder(dict[str, Raw]).decode
_decode_scalar = msgspec.json.Decoder(Scalar).decode


class OddLines(NamedTuple):
    rows: Rows
    keys: tuple[str, ...]


def read_odd_lines(numbers: Sequence[int], lines: list[bytes], head: Head) -> OddLines:
    problems: dict[int, Problem] = {}
    objects: list[dict[str, Raw]] = []
    kept: list[bytes | str | None] = []
    for line in lines:
        try:
            text, found = _read_object(line, head.columns)
        except UNDECODABLE as error:
            problems[len(objects)] = _diagnose(line, error)
            text, found = line, {}
        if head.keep:
            readable = text.decode(errors="replace").strip()
            kept.append(readable if len(objects) in problems else readable.encode())
        objects.append(found)
    broken = list(problems)
    keys = tuple({key: None for found in objects for key in found})
    ranks, unread = _settled(keys, head.columns)

    def column_at(field: str, place: int) -> list[Any]:
        texts = [found.get(keys[place], b"") for found in objects]
        return texts if stays_text(field) else _scalars(texts, problems)

    rows = rows_of(numbers, keys, ranks, column_at)
    for place in broken:
        rows.columns.setdefault("id", [None] * len(lines))[place] = leading_id(lines[place])
    rows.problems.update(problems)
    rows.unread = unread
    if head.keep:
        rows.kept = kept
    return OddLines(rows, keys)


def leading_id(line: bytes) -> object:
    """The id of a row that cannot be decoded, if it comes first and is itself whole."""
    found = _LEADING_ID.match(line)
    try:
        return found and _decode_scalar(found[1])
    except UNDECODABLE:
        return None


def _read_object(line: bytes, named: Mapping[str, str]) -> tuple[bytes, dict[str, Raw]]:
    """The job's own text, and its values by key."""
    try:
        found = _decode_object(line)
    except msgspec.DecodeError:
        if line.find(b"NaN") < 0:  # several times as quick as `in`
            raise
        line = _STRING_OR_NAN.sub(lambda token: b"null" if token[0] == b"NaN" else token[0], line)
        found = _decode_object(line)
    if KEPT_KEY in found and _settled(tuple(found), named)[0].keys().isdisjoint(FIELDS_OF_GAMES):
        inner = bytes(found[KEPT_KEY])
        if inner.startswith(b"{"):
            return inner, _as_cells(_decode_object(inner), named)
    return line, found


def _as_cells(kept: dict[str, Raw], named: Mapping[str, str]) -> dict[str, Raw]:
    """What was kept may have been a table's row, so its strings are read as cells are."""
    keys = tuple(kept)
    for field, ranks in _settled(keys, named)[0].items():
        for key in [keys[place] for rank in ranks for place in rank]:
            if bytes(kept[key]).startswith(b'"'):
                kept[key] = Raw(_cell_as_json(str(_decode_scalar(kept[key])), field))
    return kept


def _cell_as_json(cell: str, field: str) -> bytes:
    if stays_text(field):
        return list_text(cell)
    if field == "id":
        return msgspec.json.encode(cell or None)
    if SORTS[field] == "number":
        return msgspec.json.encode(whole_number(cell))
    return msgspec.json.encode(bare(cell.lower() if field == "kind" else cell))


def _settled(keys: tuple[str, ...], named: Mapping[str, str]) -> tuple[Ranks, list[str]]:
    is_small = len(keys) + sum(map(len, keys)) <= _CACHED_KEY_LENGTH
    settle = _settle_once if is_small else _settle
    return settle(keys, tuple(named.items()))


def _settle(keys: tuple[str, ...], named: tuple[tuple[str, str], ...]) -> tuple[Ranks, list[str]]:
    ranks = candidates(keys, dict(named))
    return ranks, unread_keys(keys, ranks)


_settle_once = lru_cache(maxsize=256)(_settle)


def _scalars(texts: list[Any], problems: dict[int, Problem]) -> list[Any]:
    values: list[Any] = []
    for text in texts:
        try:
            values.append(_decode_scalar(text) if text else None)
        except UNDECODABLE as error:
            value = _STAND_INS.get(memoryview(text)[0])
            if value is None:
                problems[len(values)] = _diagnose(b"{" + bytes(text), error)
            values.append(value)
    return values


def _diagnose(line: bytes, error: Exception) -> Problem:
    if isinstance(error, RecursionError):
        return _TOO_DEEP
    try:
        start = line.decode().lstrip()[:1]
    except UnicodeDecodeError:
        return NOT_TEXT
    if start == "{":
        return _invalid(error)
    if isinstance(error, msgspec.ValidationError):
        return _ARRAY if start == "[" else _NOT_AN_OBJECT
    return _invalid(error, " (a table needs --format csv)")


def _invalid(error: Exception, hint: str = "") -> Problem:
    reason = str(error).removeprefix("JSON is malformed: ")
    return Problem(
        "invalid_json", None, f"the row is not valid JSON: {reason}; a row is one JSON object{hint}"
    )
