"""Reads a chunk of JSON Lines."""

import re
from collections.abc import Iterator
from io import BytesIO
from itertools import islice
from typing import Any

import msgspec
from msgspec import Raw, Struct

from dartcrane.chunk import Chunk, Line, Problem
from dartcrane.scoring.rows import Rows, rejected

NOT_TEXT = Problem(
    "invalid_text", None, "the row is not UTF-8 text; name the file's encoding with --encoding, such as cp949"
)
_TOO_DEEP = Problem("too_large", None, "the row is nested too deeply; a job has lists two deep at most")
_NOT_AN_OBJECT = Problem(
    "wrong_type", None, 'the row is not an object; a job is like {"dart_result": "1S2D3T"}'
)
_ARRAY = Problem("wrong_type", None, "the row is not an object but an array; to read one, use --format json")
_TWO_GAMES = Problem("conflict", "dart_result", "dart_result and dartResult differ; give one of them")
_LEADING_ID = re.compile(rb'\s*\{\s*"id"\s*:\s*("(?:[^"\\]|\\.){0,1000}+"|-?\d{1,100})\s*[,}]')
_MISSING = Raw(b"")
_LINES_AT_ONCE = 2048  # their objects stay in the processor's cache


class _Record(Struct, gc=False):
    id: Any = None
    kind: Any = None
    dart_result: Any = None
    alias: Any = msgspec.field(default=None, name="dartResult")
    board: Raw = _MISSING
    moves: Raw = _MISSING
    expected: Any = None


_decode = msgspec.json.Decoder(_Record).decode
_UNREADABLE = _Record()


def read_json(chunk: Chunk) -> Iterator[tuple[Rows, list[Line]]]:
    """The rows that are JSON objects, and an outcome for each other row that is not blank."""
    text, first_row = BytesIO(chunk.data), chunk.head.first_row
    while lines := list(islice(text, _LINES_AT_ONCE)):
        yield _read_lines(lines, first_row)
        first_row += len(lines)


def _read_lines(lines: list[bytes], first_row: int) -> tuple[Rows, list[Line]]:
    records, problems = _decode_lines(lines)
    aliased = [record for record in records if record.alias is not None]
    for place, record in enumerate(records) if aliased else ():
        if record.dart_result is None:
            record.dart_result = record.alias
        elif record.alias not in (None, record.dart_result):
            problems[place] = record.id, _TWO_GAMES
    rows = Rows(
        range(first_row, first_row + len(records)),
        [record.id for record in records],
        [record.kind for record in records],
        [record.dart_result for record in records],
        [record.board for record in records],
        [record.moves for record in records],
        _answers([record.expected for record in records]),
    )
    rejections = [rejected(first_row + place, *found) for place, found in problems.items() if found]
    return rows.without(problems), rejections


def _answers(given: list[Any]) -> list[Any]:
    """pandas writes 37.0 for 37 in a column where any row has no answer."""
    if given.count(None) == len(given) or float not in set(map(type, given)):
        return given
    return [int(answer) if type(answer) is float and answer.is_integer() else answer for answer in given]


def _decode_lines(lines: list[bytes]) -> tuple[list[_Record], dict[int, tuple[object, Problem] | None]]:
    # Line by line: a decoder of whole chunks would take two values on a line, or one over two lines.
    records: list[_Record] = []
    problems: dict[int, tuple[object, Problem] | None] = {}
    decoded = map(_decode, lines)
    while len(records) < len(lines):
        try:
            records.extend(decoded)  # keeps what it had when a line fails
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            line = lines[len(records)]
            problems[len(records)] = None if line.isspace() else (leading_id(line), _diagnose(line, error))
            records.append(_UNREADABLE)
    return records, problems


def _diagnose(line: bytes, error: Exception) -> Problem:
    if isinstance(error, RecursionError):
        return _TOO_DEEP
    try:
        line.decode()
    except UnicodeDecodeError:
        return NOT_TEXT
    if isinstance(error, msgspec.ValidationError) and not line.lstrip().startswith(b"{"):
        return _ARRAY if line.lstrip().startswith(b"[") else _NOT_AN_OBJECT
    reason = str(error).removeprefix("JSON is malformed: ")
    hint = "" if line.lstrip().startswith(b"{") else " (a table needs --format csv)"
    return Problem(
        "invalid_json", None, f"the row is not valid JSON: {reason}; a row is one JSON object{hint}"
    )


def leading_id(line: bytes) -> object:
    """The id of a row that cannot be decoded, if it comes first and is itself whole."""
    found = _LEADING_ID.match(line)
    try:
        return found and msgspec.json.decode(found[1])
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None
