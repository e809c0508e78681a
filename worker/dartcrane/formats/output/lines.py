"""Reads outcomes that are stored as JSON Lines, and makes a JSON array of them."""

from collections.abc import Iterable, Iterator
from typing import IO

import msgspec
from msgspec import Raw, Struct


class LineError(Struct, gc=False):
    code: str
    field: str | None
    message: str


class Line(Struct, gc=False):
    """An `Outcome`, in the form that is quickest to read."""

    row: int
    file: str | None = None
    id: str | int | None = None
    kind: str | None = None
    result: int | None = None
    expected: int | None = None
    match: bool | None = None
    error: LineError | None = None
    input: Raw = Raw(b"{}")


class _Verdict(Struct, gc=False):
    match: bool = True
    error: Raw = Raw()


encode_lines = msgspec.json.Encoder().encode_lines
decode_lines = msgspec.json.Decoder(Line).decode_lines
_decode_verdicts = msgspec.json.Decoder(_Verdict).decode_lines


def read_lines(file: IO[bytes]) -> Iterator[bytes]:
    """About a MiB of whole lines at a time."""
    begun = b""
    while data := file.read(1 << 20):
        lines, newline, begun = (begun + data).rpartition(b"\n")
        if newline:
            yield lines + newline


def select_lines(data: bytes, problems: bool, wanted: slice) -> bytes:
    lines = data.splitlines(keepends=True)
    if problems:
        verdicts = zip(lines, _decode_verdicts(data), strict=True)
        lines = [line for line, verdict in verdicts if verdict.error or not verdict.match]
    return b"".join(lines[wanted])


def json_array(pieces: Iterable[bytes]) -> Iterator[bytes]:
    before = b"[\n"
    for lines in pieces:
        if lines:
            yield before + lines[:-1].replace(b"\n", b",\n")
            before = b",\n"
        else:
            yield b""
    yield b"[]\n" if before == b"[\n" else b"\n]\n"
