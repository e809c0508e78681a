"""Reads a `.json` file: an array, one object, or an object a line.

An array is only split at its items, by matching strings and brackets. Workers parse each item, so
a broken one spoils no other, and the producer never builds a Python object of a board.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

import msgspec

from dartcrane.chunk import MAX_ROW_BYTES, Chunk, Layout
from dartcrane.errors import InputError
from dartcrane.formats.cutting import cut
from dartcrane.formats.text import PAUSE, opening

MAX_DEPTH = 32
_STRING = r'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"'


def _nested(opening: str, closing: str) -> str:
    plain, pattern = rf'[^"{opening}{closing}]*+', "(?!)"
    for _ in range(MAX_DEPTH):
        pattern = rf"{opening}{plain}(?:(?:{_STRING}|{pattern}){plain})*+{closing}"
    return pattern


_VALUE = "|".join([_nested(r"\{", r"\}"), _nested(r"\[", r"\]"), _STRING, r'[^\s,"\[\]{}]++'])
# An item and the comma after it; failing that, all that is left.
_ITEM = rf"\s*+({_VALUE})\s*+(?:,|(?=[\]{{]))|((?s:.+))".encode()


_decode_array = msgspec.json.Decoder(list[msgspec.Raw]).decode


def json_chunks(blocks: Iterator[bytes], chunk_bytes: int) -> Iterator[Chunk]:
    head = opening(blocks, bytes.strip)
    start = head.lstrip()
    if start.startswith(b"["):
        lines = _items(chain([start[1:]], blocks))
    elif start.startswith(b"{") and _spans_lines(start):
        lines = _items(chain([start], blocks, [b"]"]))
    else:
        lines = chain([head], blocks)
    return cut(lines, Layout("json"), chunk_bytes)


def _spans_lines(start: bytes) -> bool:
    """Whether the first object is laid out over several lines, and is not just a broken first line."""
    first = re.match(_ITEM, start + b"]")
    return bool(first and b"\n" in (first[1] or b"")) or start.partition(b"\n")[0].strip() == b"{"


def _items(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """The items of an array whose opening bracket has been read, one a line."""
    rest, count = b"", 0
    for block in blocks:
        lines, rest = _valid_items(rest + block)
        found = re.findall(_ITEM, rest)
        rest = found.pop()[1] if found and found[-1][1] else b""
        lines += b"".join([item.replace(b"\n", b" ") + b"\n" for item, _ in found])
        count += lines.count(b"\n")
        if lines or block == PAUSE:
            yield lines
        if len(rest) > MAX_ROW_BYTES:
            break
    else:
        if rest.strip() == b"]":
            return
    if not rest.strip():
        raise InputError(f"the array is cut short after item {count}: its closing ] is missing")
    if rest.lstrip().startswith(b"]"):
        raise InputError(f"there is more text after the array, which ends at item {count}")
    raise InputError(
        f"item {count + 1} of the array has no end: it is cut short, lacks a quote, bracket or comma, "
        f"is nested over {MAX_DEPTH} deep, or is over {MAX_ROW_BYTES >> 20} MiB"
    )


def _valid_items(text: bytes) -> tuple[bytes, bytes]:
    """The quick way: the lines up to the last `},` if all that is valid JSON, and the text that is left."""
    if (end := text.rfind(b"},")) > 0:
        with suppress(msgspec.DecodeError, RecursionError):
            items = b"\0".join([*_decode_array(b"[%s}]" % text[:end]), b""])  # JSON never holds a NUL
            return items.replace(b"\n", b" ").replace(b"\0", b"\n"), text[end + 2 :]
    return b"", text
