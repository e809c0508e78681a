"""Turns a binary file into blocks of UTF-8. Bytes that are not text stay, and spoil only their row."""

import codecs
import gzip
import re
import select
import zlib
from collections.abc import Callable, Iterable, Iterator
from io import BufferedReader, RawIOBase
from itertools import chain, islice
from typing import IO, Any

from dartcrane.errors import InputError, InputTooLargeError

BLOCK_BYTES = 1 << 20
OPENING_BYTES = 1 << 17
PAUSE = b""  # stands for a block where a live pipe had nothing more for now
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp949", "cp1252"]
_NOT_FOR_FILES = ("punycode", "idna")  # for host names, and they take quadratic time
_PAUSE_SECONDS = 0.05
_WORD_BYTES = bytes(byte for byte in range(256) if byte > 127 or chr(byte).isalpha())
_WORD_PAST_ASCII = re.compile(rb"([\x80-\xff]+)[A-Za-z]?")  # a letter may be the second byte of CP949
_SIGN_OF_JOBS = re.compile(rb"result|moves|(?:\d[sdt][*#]?\d?){3}", re.IGNORECASE)


class _Borrowed(RawIOBase):
    """Any object with `read`, as a stream that `BufferedReader` takes and whose closing leaves it open."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def text_blocks(
    file: IO[bytes], encoding: str | None, *, live: bool, by_first_block: bool = False
) -> Iterator[bytes]:
    """With no `encoding`, the first block that is not ASCII settles it, or else `by_first_block` does."""
    try:
        blocks = _raw_blocks(file, live)
        blocks = _recoded(blocks, encoding) if encoding else _detected(blocks, by_first_block)
        head = next(blocks, b"").removeprefix(codecs.BOM_UTF8)
        if b"\0" in head and not _SIGN_OF_JOBS.search(head):
            raise _not_text(head)
        if _has_macintosh_lines(head):
            yield from (block.replace(b"\r", b"\n") for block in chain([head], blocks))
        else:
            yield from chain([head], blocks)
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise InputError(f"its gzip data is damaged or cut short ({error})") from None
    except UnicodeError as error:
        raise InputError(f"it is not valid text ({error})", option="encoding") from None


def at_most(limit: int | None, blocks: Iterable[bytes]) -> Iterator[bytes]:
    size = 0
    for block in blocks:
        size += len(block)
        if limit is not None and size > limit:
            raise InputTooLargeError(f"it unpacks to more than {limit:,} bytes, the limit")
        yield block


def opening(blocks: Iterator[bytes], tells_enough: Callable[[bytes], object]) -> bytes:
    """The first block, or as many of a slow pipe's small ones as it takes to tell the layout."""
    head = b""
    for block in blocks:
        head += block
        if len(head) >= OPENING_BYTES or tells_enough(head):
            break
    return head


def _not_text(head: bytes) -> InputError:
    if _SIGN_OF_JOBS.search(head.replace(b"\0", b"")):
        return InputError("it seems to be utf-16-le or utf-16-be, with no byte order mark", option="encoding")
    return InputError("it is not text, but may be a workbook or Parquet", option="format")


def _has_macintosh_lines(head: bytes) -> bool:
    has_returns = 0 <= head.find(b"\r") < len(head) - 1
    return has_returns and b"\r\n" not in head and head.count(b"\r") > head.count(b"\n")


def _raw_blocks(file: IO[bytes], live: bool) -> Iterator[bytes]:
    stream = file if isinstance(file, BufferedReader) else BufferedReader(_Borrowed(file))
    if stream.peek(2).startswith(b"\x1f\x8b"):
        return _blocks(gzip.GzipFile(fileobj=stream).read)
    if live and stream is file and not stream.seekable():
        return _pipe_blocks(stream)
    return _blocks(stream.read)


def _blocks(read: Callable[[int], bytes]) -> Iterator[bytes]:
    while block := read(BLOCK_BYTES):
        yield block
        if len(block) < BLOCK_BYTES:  # reading on, a terminal would want a second Ctrl-D
            return


def _pipe_blocks(pipe: BufferedReader) -> Iterator[bytes]:
    block = bytearray()
    while piece := pipe.read1(BLOCK_BYTES):
        block += piece
        paused = b"\n" in piece and not select.select([pipe], [], [], _PAUSE_SECONDS)[0]
        if paused or len(block) >= BLOCK_BYTES:
            yield bytes(block)
            block.clear()
        if paused:
            yield PAUSE
    yield bytes(block)


def _detected(blocks: Iterator[bytes], by_first_block: bool) -> Iterator[bytes]:
    for block in blocks:
        if not block.isascii():  # until now, every encoding has read the same
            yield from _recoded(chain([block], blocks), _encoding_of(block))
            return
        yield block
        if by_first_block and len(block) >= BLOCK_BYTES:
            yield from blocks


def is_utf8(encoding: str) -> bool:
    try:
        if codecs.lookup(encoding).name in _NOT_FOR_FILES:
            raise LookupError
        return "\u00e9".encode(encoding, "ignore").removeprefix(codecs.BOM_UTF8) == "\u00e9".encode()
    except (LookupError, ValueError):
        raise InputError(
            f"the encoding {encoding!r} is unknown; try utf-8, utf-16, cp949 or cp1252"
        ) from None


def _recoded(blocks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    if is_utf8(encoding):
        return blocks
    texts = codecs.iterdecode(blocks, encoding, errors="surrogateescape")
    return (text.encode(errors="surrogateescape") for text in texts)


def _encoding_of(block: bytes) -> str:
    import chardet  # slow to load, and ASCII needs none of it

    found = chardet.detect(_sample(block), include_encodings=ENCODINGS, no_match_encoding=None)
    return found["encoding"] or "utf-8"


def _sample(block: bytes) -> bytes:
    """The words that tell, each once. Among rows of jobs, or repeated, Korean passes for Western text."""
    if block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return block[:2]
    if len(block) >= BLOCK_BYTES:
        block = block.rstrip(_WORD_BYTES)  # its last character may be cut in two
    words = {found[1]: found[0] for found in islice(_WORD_PAST_ASCII.finditer(block), 5000)}
    return b" ".join(words.values()) + b" "
