"""Cuts a `.json` file: an array, one object, or several objects. Its items become JSON Lines.

The file is taken a block at a time, so memory stays flat. msgspec splits a block's items without
building them. What it refuses goes to the json module, which reads NaN and says where an item ends.
"""

import json
import re
from collections.abc import Iterator, Mapping
from itertools import chain

import msgspec

from dartcrane.chunk import MAX_ROW_BYTES, Chunk, Layout
from dartcrane.errors import InputError
from dartcrane.formats.cutting import count_lines, cut
from dartcrane.formats.jsonl.cutting import checked_items, checked_lines
from dartcrane.formats.text import PAUSE, opening

_decode_array = msgspec.json.Decoder(list[msgspec.Raw]).decode
_decode_first = json.JSONDecoder(parse_int=len, parse_float=len).raw_decode  # only its end is used
_SPACE = re.compile(r"[ \t\r\n]*")
_AFTER_AN_ITEM = re.compile(r"[ \t\r\n]*(?:,|(?=[\]{]))")


def json_chunks(blocks: Iterator[bytes], named: Mapping[str, str], chunk_bytes: int) -> Iterator[Chunk]:
    head = opening(blocks, bytes.strip)
    start = head.lstrip()
    if start.startswith(b"["):
        lines = checked_items(item_lines(chain([start[1:]], blocks)), named)
    elif start.startswith(b"{") and not _is_a_row_of_several(start):
        lines = checked_items(item_lines(chain([start], blocks, [b"]"])), named)
    else:
        lines = checked_lines(chain([head], blocks), named, "json")
    return cut(lines, Layout("json"), chunk_bytes)


def _is_a_row_of_several(start: bytes) -> bool:
    """Whether the first line is a row of JSON Lines, even a broken one."""
    first, _, others = start.partition(b"\n")
    return first.strip() != b"{" and others.lstrip().startswith(b"{") and not _spans_lines(start)


def _spans_lines(start: bytes) -> bool:
    try:
        _, end = _decode_first(start.decode("latin-1"))
    except (ValueError, RecursionError):
        return start.partition(b"\n")[0].rstrip().endswith(b"[")
    return b"\n" in start[:end]


def item_lines(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """The items of an array whose opening bracket has been read, one a line."""
    rest, count = b"", 0
    for block in blocks:
        most, rest = _most_items(rest + block)
        others, rest = _whole_items(rest)
        lines = _as_lines([*most, *others])
        count += count_lines(lines)
        if lines or block == PAUSE:
            yield lines
        if len(rest) > MAX_ROW_BYTES:
            raise _refusal(rest, count)
    if rest.strip() != b"]":
        raise _refusal(rest, count)


def _most_items(text: bytes) -> tuple[list[msgspec.Raw], bytes]:
    """The items up to the last `},` if all that is valid JSON, and the text that is left."""
    end = text.rfind(b"},")
    if end < 0:
        return [], text
    try:
        return _decode_array(b"[%s}]" % text[:end]), text[end + 2 :]
    except (msgspec.DecodeError, RecursionError):
        return [], text


def _whole_items(data: bytes) -> tuple[list[bytes], bytes]:
    """The items before the first that is broken or has not ended yet, and the text that is left."""
    text = data.decode("latin-1")  # a character for each byte
    items, done = [], 0
    while space := _SPACE.match(text, done):
        try:
            _, end = _decode_first(text, space.end())
        except (ValueError, RecursionError):
            break
        if not (separator := _AFTER_AN_ITEM.match(text, end)):
            break
        items.append(data[space.end() : end])
        done = separator.end()
    return items, data[done:]


def _as_lines(items: list[bytes | msgspec.Raw]) -> bytes:
    joined = b"\0".join([*items, b""])  # JSON never holds a NUL
    return joined.replace(b"\n", b" ").replace(b"\0", b"\n")


def _refusal(rest: bytes, count: int) -> InputError:
    if not rest.strip():
        return InputError(f"the array is cut short after item {count}: its closing ] is missing")
    if rest.lstrip().startswith(b"]"):
        return InputError(f"there is more text after the array, which ends at item {count}")
    try:
        _decode_first(rest.lstrip().decode("latin-1"))
    except RecursionError:
        return InputError(f"item {count + 1} is nested too deeply")
    except json.JSONDecodeError as error:
        reason = error.msg.removesuffix(" at").removesuffix(" starting").lower()
        too_large = f", or is over {MAX_ROW_BYTES >> 20} MiB" if len(rest) > MAX_ROW_BYTES else ""
        return InputError(f"item {count + 1} is not valid JSON ({reason}){too_large}")
    return InputError(f"item {count + 1} is followed by neither a comma nor the closing ]")
