"""Jobs from a path, a file or Python objects, on their way to becoming chunks."""

import os
from collections.abc import Iterable, Iterator, Mapping
from io import BytesIO, TextIOBase
from pathlib import Path
from typing import IO, Any, Self, TypedDict, cast

from msgspec.structs import replace
from pydantic import BaseModel

from dartcrane.chunk import Chunk, Head, Layout
from dartcrane.errors import InputError, InputTooLargeError
from dartcrane.formats.cutting import cut
from dartcrane.formats.json_array import json_chunks
from dartcrane.formats.names import InputFormat, input_format
from dartcrane.formats.objects import JobLike, object_blocks
from dartcrane.formats.tables import delimited_chunks, markdown_chunks, under_headers
from dartcrane.formats.text import text_blocks

Jobs = str | os.PathLike[str] | IO[bytes] | Iterable[JobLike]


class ReadOptions(TypedDict, total=False):
    format: InputFormat | None  # by default, from the file's extension
    encoding: str | None
    sheet: str | None
    relaxed: bool
    columns: Mapping[str, str] | None  # by field, the column or key that holds it; "" for none
    keep: bool
    max_bytes: int | None  # refuse input that unpacks to more


class Source:
    """Jobs, ready to be cut into chunks. A path is opened at once, and closed with the source."""

    def __init__(self, jobs: Jobs, options: ReadOptions) -> None:
        if unknown := options.keys() - ReadOptions.__optional_keys__:
            raise TypeError(f"unknown option {min(unknown)!r}")
        if isinstance(jobs, Mapping | BaseModel | bytes | TextIOBase):
            raise TypeError(
                f"jobs is {type(jobs).__name__}; give a path, a binary file or an iterable of jobs"
            )
        self._options = options
        self._owns_file = isinstance(jobs, str | os.PathLike)
        name = os.fspath(jobs) if isinstance(jobs, str | os.PathLike) else getattr(jobs, "name", None)
        self._name = repr(name) if isinstance(name, str) else "the input"
        self._format = input_format(options.get("format"), name if isinstance(name, str) else "")
        try:
            self._jobs: Any = Path(cast(str, name)).open("rb") if self._owns_file else jobs  # noqa: SIM115
        except OSError as error:
            raise InputError(f"cannot read {self._name}: {error.strerror}") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._owns_file:
            self._jobs.close()

    @property
    def share_read(self) -> float | None:
        """How much of a file on disk has been read."""
        try:
            number = self._jobs.fileno()
            return os.lseek(number, 0, os.SEEK_CUR) / os.fstat(number).st_size
        except (AttributeError, OSError, ValueError, ZeroDivisionError):
            return None

    def chunks(self, chunk_bytes: int, *, live: bool) -> Iterator[Chunk]:
        """The same content gives the same chunks, unless `live` lets a pipe's pause end one early."""
        if hasattr(self._jobs, "read"):
            chunks = self._file_chunks(chunk_bytes, live)
        else:
            chunks = cut(object_blocks(self._jobs), Layout("json"), chunk_bytes)
        relaxed, keep = self._options.get("relaxed", False), self._options.get("keep", False)
        columns = dict(self._options.get("columns") or {})
        for head, data in chunks:
            yield Chunk(replace(head, relaxed=relaxed, keep=keep, columns=columns), data)

    def _file_chunks(self, chunk_bytes: int, live: bool) -> Iterator[Chunk]:
        found = False
        try:
            for chunk in self._read(chunk_bytes, live):
                found = True
                yield chunk
        except InputError as error:
            raise type(error)(f"cannot read {self._name}: {error}") from None
        if not found:
            raise InputError(f"{self._name} holds no jobs")

    def _read(self, chunk_bytes: int, live: bool) -> Iterator[Chunk]:
        limit = self._options.get("max_bytes")
        if self._format == "xlsx":
            from dartcrane.formats.workbook import sheet_blocks  # openpyxl is slow to load

            rows = _at_most(limit, sheet_blocks(self._jobs, self._options.get("sheet")))
            return under_headers(cut(rows, Layout("cells"), chunk_bytes))
        if self._options.get("sheet") is not None:
            raise InputError("a sheet was named, but only .xlsx files have sheets")
        blocks = _at_most(limit, text_blocks(self._jobs, self._options.get("encoding"), live))
        match self._format:
            case "jsonl":
                return cut(blocks, Layout("json"), chunk_bytes)
            case "json":
                return json_chunks(blocks, chunk_bytes)
            case "md":
                return markdown_chunks(blocks, chunk_bytes)
            case _:
                return delimited_chunks(blocks, self._format, chunk_bytes)


def splits_by_lines(opening: bytes, options: ReadOptions) -> bool:
    """Whether a JSON Lines file with this first MiB may be cut at any newline, with its bytes as they are."""
    try:
        return next(text_blocks(BytesIO(opening), options.get("encoding"), live=False)) == opening
    except InputError:
        return False


def unreadable_chunk(message: str, row: int) -> Chunk:
    """Stands for a file, or the rest of one, that cannot be read."""
    return Chunk(Head(Layout("unreadable"), row, 1), message.encode(errors="backslashreplace"))


def _at_most(limit: int | None, blocks: Iterable[bytes]) -> Iterator[bytes]:
    size = 0
    for block in blocks:
        size += len(block)
        if limit is not None and size > limit:
            raise InputTooLargeError(f"it unpacks to more than {limit:,} bytes, the limit")
        yield block
