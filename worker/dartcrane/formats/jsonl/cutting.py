"""Cuts JSON Lines, after a look at the opening, so that a file that is wrong as a whole gets one refusal."""

import json
import re
from collections.abc import Iterator, Mapping
from itertools import chain

from dartcrane.chunk import Chunk, Layout
from dartcrane.errors import InputError
from dartcrane.formats import fields
from dartcrane.formats.cutting import cut
from dartcrane.formats.text import opening
from dartcrane_schemas.base import plain_name

_OBJECT_LINE = re.compile(rb'^[ \t]*+\{[ \t\r]*+["}].*', re.MULTILINE)
_ARRAY = re.compile(rb"\s*+\[\s*+\{(?![^\n]*\][ \t\r]*+\n\s*+\S)")  # and not just a bad first row
_FENCE = re.compile(rb"\s*+```")
_SEVERAL_ROWS = re.compile(rb"\s*+[^\n]++\n\s*+\S")
_A_JOB = 'a job is like {"dart_result": "1S2D3T"}'


def jsonl_chunks(blocks: Iterator[bytes], named: Mapping[str, str], chunk_bytes: int) -> Iterator[Chunk]:
    return cut(checked_lines(blocks, named, "jsonl"), Layout("json"), chunk_bytes)


def checked_lines(blocks: Iterator[bytes], named: Mapping[str, str], format_name: str) -> Iterator[bytes]:
    head = opening(blocks, lambda head: _job_keys(head, named))
    if _FENCE.match(head):
        raise InputError("it starts with ```, a fence from Markdown; remove the fences round the JSON")
    if _ARRAY.match(head):
        raise InputError("it is an array, so its format is json", option="format")
    if keys := _job_keys(head, named):
        _check_names(keys, head, named)
    elif _SEVERAL_ROWS.match(head):  # a lone row's own outcome says best what is wrong with it
        raise _no_job_key(head, named) or _no_objects(head, format_name)
    return chain([head], blocks)


def checked_items(lines: Iterator[bytes], named: Mapping[str, str]) -> Iterator[bytes]:
    """The items of an array, one a line."""
    head = opening(lines, lambda head: _job_keys(head, named))
    if keys := _job_keys(head, named):
        _check_names(keys, head, named)
    elif head:
        raise _no_job_key(head, named) or InputError(f"its items are not objects; {_A_JOB}")
    return chain([head], lines)


def _objects(head: bytes) -> Iterator[dict[str, object]]:
    for line in _OBJECT_LINE.finditer(head):
        try:
            found = json.loads(line[0].decode(errors="replace"), parse_int=len)
        except (ValueError, RecursionError):
            continue
        yield found
        if isinstance(found.get("input"), dict):  # an outcome that was written with `keep`
            yield found["input"]


def _job_keys(head: bytes, named: Mapping[str, str]) -> list[str]:
    """The keys of the first row that has a field of some game."""
    for keys in map(list, _objects(head)):
        found = fields.candidates(keys, named)
        if any(field in found for game in fields.GAME_FIELDS.values() for field in game):
            return keys
    return []


def _check_names(keys: list[str], head: bytes, named: Mapping[str, str]) -> None:
    """Refuse doubt among a job's keys, and a named key that no row has."""
    missing = {field: name for field, name in named.items() if name}
    for found in _objects(head):
        present = fields.candidates(list(found), named)
        missing = {field: name for field, name in missing.items() if field not in present}
        if not missing:
            break
    # Two spellings of one name are left to the workers, which compare their values.
    keys = list({plain_name(key) or key: key for key in keys}.values())
    present = fields.candidates(keys, named)
    fields.settle(keys, {field: name if field in present else "" for field, name in named.items()} | missing)


def _no_job_key(head: bytes, named: Mapping[str, str]) -> InputError | None:
    first = next(_objects(head), None)
    if first is None:
        return None
    for key, value in first.items():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            return InputError(f"it has a list under {key[:40]!r}, but no job; save that list alone as .json")
    return InputError(
        f"no row has {fields.needed_names(named)}; the first has the keys {fields.listed(list(first))}",
        option="column",
    )


def _no_objects(head: bytes, format_name: str) -> InputError:
    if format_name == "jsonl" and head.lstrip().partition(b"\n")[0].strip() == b"{":
        return InputError("its objects span several lines, so its format is json", option="format")
    if head.lstrip().startswith((b"//", b"/*", b"#")):
        return InputError("it starts with a comment, which JSON does not allow; remove it")
    if head.lstrip().startswith((b"{", b"[")):
        return InputError(f"no line is a valid JSON object; {_A_JOB}")
    return InputError("it is not JSON; a table has the format csv, tsv, md or txt", option="format")
