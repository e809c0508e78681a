"""Turns a binary file into blocks of UTF-8. Bytes that are not text stay, and spoil only their row."""

import codecs
import gzip
import re
import select
import zlib
from collections.abc import Callable, Iterator
from io import BufferedReader, RawIOBase
from itertools import chain
from typing import IO, Any

from dartcrane.errors import InputError

BLOCK_BYTES = 1 << 20
OPENING_BYTES = 1 << 17
PAUSE = b""  # stands for a block where a live pipe had nothing more for now
ENCODINGS = ["utf_8", "utf_16", "cp949"]  # in order of preference
_PAUSE_SECONDS = 0.05
_CP949_CHARACTER = re.compile(rb"[\x81-\xfe].")
_EVERYDAY_KOREAN = re.compile(rb"[\xa1-\xa4\xa8\xa9\xb0-\xc8][\xa1-\xfe]")  # signs, and 2,350 syllables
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


def text_blocks(file: IO[bytes], encoding: str | None, live: bool) -> Iterator[bytes]:
    try:
        blocks = _as_utf8(_raw_blocks(file, live), encoding)
        head = next(blocks, b"").removeprefix(codecs.BOM_UTF8)
        if b"\0" in head and not _SIGN_OF_JOBS.search(head):
            raise InputError(
                "it is not text (for a workbook use --format xlsx; for bare UTF-16, --encoding utf-16-le)"
            )
        if b"\r" in head[:-1] and b"\r\n" not in head and head.count(b"\r") > head.count(b"\n"):
            yield from (block.replace(b"\r", b"\n") for block in chain([head], blocks))  # "CSV (Macintosh)"
        else:
            yield from chain([head], blocks)
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise InputError(f"its gzip data is damaged or cut short ({error})") from None
    except UnicodeError as error:
        raise InputError(f"it is not valid text ({error}); name its encoding with --encoding") from None
    except OSError as error:
        raise InputError(error.strerror or str(error)) from None


def opening(blocks: Iterator[bytes], tells_enough: Callable[[bytes], object]) -> bytes:
    """The first block, or as many of a slow pipe's small ones as it takes to tell the layout."""
    head = b""
    for block in blocks:
        head += block
        if len(head) >= OPENING_BYTES or tells_enough(head):
            break
    return head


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
            yield from [bytes(block), PAUSE] if paused else [bytes(block)]
            block.clear()
    yield bytes(block)


def _as_utf8(blocks: Iterator[bytes], encoding: str | None) -> Iterator[bytes]:
    for block in blocks if encoding is None else ():
        if not block.isascii():  # until now, every encoding has read the same
            if not block.endswith(b"\n"):
                block += next(blocks, b"")
            encoding, blocks = _encoding_of(block), chain([block], blocks)
            break
        yield block
    try:
        is_utf8 = "\u00e9".encode(encoding or "utf-8", "ignore") == "\u00e9".encode()
    except LookupError:
        raise InputError(
            f"the encoding {encoding!r} is unknown; try utf-8, utf-16, cp949 or cp1252"
        ) from None
    if is_utf8 or encoding is None:
        yield from blocks
    else:
        texts = codecs.iterdecode(blocks, encoding, errors="surrogateescape")
        yield from (text.encode(errors="surrogateescape") for text in texts)


def _encoding_of(block: bytes) -> str:
    from charset_normalizer import from_bytes  # slow to load, and ASCII needs none of it

    # Whole characters only: up to a newline, and an even number of bytes for UTF-16.
    end = block.rfind(b"\n") if len(block) >= BLOCK_BYTES else -1
    sample = block if end < 0 else block[: end + end % 2]
    matches = from_bytes(sample, cp_isolation=ENCODINGS, threshold=100, preemptive_behaviour=False)
    encoding = min((match.encoding for match in matches), key=ENCODINGS.index, default=ENCODINGS[0])
    return ENCODINGS[0] if encoding == "cp949" and not _is_korean(sample) else encoding


def _is_korean(sample: bytes) -> bool:
    """Western, Chinese and Japanese text is often valid CP949 too, but comes out as rare characters."""
    characters = _CP949_CHARACTER.findall(sample)
    return len(list(filter(_EVERYDAY_KOREAN.match, characters))) >= 0.8 * len(characters)
