"""Jobs from a path, a file, a table or Python objects, on their way to becoming chunks."""

import os
from collections.abc import Iterable, Iterator, Mapping
from io import BytesIO, TextIOBase
from itertools import chain
from pathlib import Path
from typing import IO, Any, Protocol, Self

from msgspec.structs import replace
from pydantic import BaseModel

from dartcrane.chunk import Chunk, Head, Layout
from dartcrane.errors import InputError
from dartcrane.formats.csv.cutting import COMMA_FIRST, TAB_FIRST, csv_chunks
from dartcrane.formats.cutting import cut
from dartcrane.formats.fields import JOB_COLUMNS, named_columns
from dartcrane.formats.json_array import json_chunks
from dartcrane.formats.jsonl.cutting import checked_items, checked_lines, jsonl_chunks
from dartcrane.formats.markdown import markdown_chunks
from dartcrane.formats.names import input_format
from dartcrane.formats.objects import JobLike, object_blocks
from dartcrane.formats.options import ReadOptions, checked
from dartcrane.formats.text import at_most, is_utf8, text_blocks
from dartcrane.formats.txt import txt_chunks

MOST_KEPT_COLUMNS = 1000
_STRINGS_TO_LOOK_AT = 100


class Table(Protocol):
    """What pandas, Polars, Arrow and DuckDB give."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Jobs = str | os.PathLike[str] | IO[bytes] | Table | Iterable[JobLike]


class Source:
    """Jobs, ready to be cut into chunks. A path is opened at once, and closed with the source."""

    def __init__(self, jobs: Jobs, options: ReadOptions) -> None:
        if isinstance(jobs, Mapping | BaseModel | bytes | TextIOBase):
            raise TypeError(
                f"jobs is {type(jobs).__name__}; give a path, a binary file, a table or an iterable of jobs"
            )
        self._options = checked(options)
        self._named = dict(self._options.get("columns") or {})
        self._is_table = is_table(jobs)
        self._owns_file = isinstance(jobs, str | os.PathLike)
        name = _file_name(jobs)
        self._name = repr(name) if name else "the input"
        self._format = input_format(options.get("format"), name)
        try:
            self._jobs: Any = Path(name).open("rb") if self._owns_file else jobs  # noqa: SIM115
        except OSError as error:
            raise InputError(f"cannot read {self._name}: {error.strerror}") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._owns_file:
            self._jobs.close()

    @property
    def is_columnar(self) -> bool:
        """Whether the chunks will be Arrow."""
        return self._is_table or self._format == "parquet"

    @property
    def share_read(self) -> float | None:
        """How much of a file on disk has been read."""
        try:
            number = self._jobs.fileno()
            return os.lseek(number, 0, os.SEEK_CUR) / os.fstat(number).st_size
        except (AttributeError, OSError, TypeError, ValueError, ZeroDivisionError):
            return None

    def chunks(self, chunk_bytes: int, *, live: bool) -> Iterator[Chunk]:
        """The same content gives the same chunks, unless `live` lets a pipe's pause end one early."""
        if self._is_table:
            from dartcrane.formats.arrow import table_chunks  # loads Arrow

            return self._with_options(table_chunks(self._jobs, self._options, chunk_bytes))
        if hasattr(self._jobs, "read"):
            return self._unless_empty(self.as_its_own(self._by_format(chunk_bytes, live)))
        blocks = object_blocks(_unless_mistaken(self._jobs))
        if self._named:
            blocks = checked_items(blocks, self._named)
        return self._with_options(cut(blocks, Layout("json"), chunk_bytes))

    def as_its_own(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        """Chunks that were cut from this file, with its options on them and its name in their errors."""
        return self._with_options(self._naming_errors(chunks))

    def _with_options(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        relaxed, keep = self._options.get("relaxed", False), self._options.get("keep", False)
        for head, data in chunks:
            if keep and head.layout.width > MOST_KEPT_COLUMNS:
                raise InputError(f"{self._name} has over {MOST_KEPT_COLUMNS:,} columns, too many to keep")
            yield Chunk(replace(head, relaxed=relaxed, keep=keep, columns=self._named), data)

    def _naming_errors(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        try:
            yield from chunks
        except InputError as error:
            raise type(error)(f"cannot read {self._name}: {error}", option=error.option) from None
        except OSError as error:
            raise InputError(f"cannot read {self._name}: {error.strerror or error}") from None

    def _unless_empty(self, chunks: Iterator[Chunk]) -> Iterator[Chunk]:
        is_empty = True
        for chunk in chunks:
            is_empty = False
            yield chunk
        if is_empty:
            raise InputError(f"{self._name} holds no jobs")

    def _by_format(self, chunk_bytes: int, live: bool) -> Iterator[Chunk]:
        sheet, max_bytes = self._options.get("sheet"), self._options.get("max_bytes")
        if self._format == "xlsx":
            from dartcrane.formats.workbook.sheets import workbook_chunks  # loads calamine

            yield from workbook_chunks(self._jobs, sheet, self._named, chunk_bytes, max_bytes)
            return
        if sheet is not None:
            raise InputError("a sheet was named, but only workbooks have sheets")
        if self._format == "parquet":
            from dartcrane.formats.parquet import parquet_chunks  # loads Arrow

            yield from parquet_chunks(self._jobs, self._options, chunk_bytes)
            return
        # Workers may read a JSON Lines file from the middle, knowing only its opening.
        text = text_blocks(
            self._jobs, self._options.get("encoding"), live=live, by_first_block=self._format == "jsonl"
        )
        blocks = at_most(max_bytes, text)
        match self._format:
            case "jsonl":
                yield from jsonl_chunks(blocks, self._named, chunk_bytes)
            case "json":
                yield from json_chunks(blocks, self._named, chunk_bytes)
            case "csv":
                yield from csv_chunks(blocks, COMMA_FIRST, self._named, chunk_bytes)
            case "tsv":
                yield from csv_chunks(blocks, TAB_FIRST, self._named, chunk_bytes)
            case "md":
                yield from markdown_chunks(blocks, self._named, chunk_bytes)
            case "txt":
                yield from txt_chunks(blocks, self._named, chunk_bytes)


def is_table(jobs: object) -> bool:
    return hasattr(type(jobs), "__arrow_c_stream__")


def splits_by_lines(opening: bytes, options: ReadOptions) -> bool:
    """Whether a JSON Lines file with this first MiB may be cut at any newline, with its bytes as they are.

    One with a byte order mark may not, nor one that is refused.
    """
    try:
        if options.get("sheet") is not None or not is_utf8(options.get("encoding") or "utf-8"):
            return False
        blocks = text_blocks(BytesIO(opening), options.get("encoding"), live=False)
        named = named_columns(options.get("columns") or {})
        return bool(opening.strip()) and next(checked_lines(blocks, named, "jsonl")) == opening
    except InputError:
        return False


def unreadable_chunk(message: str, row: int, options: ReadOptions) -> Chunk:
    """Stands for a file, or the rest of one, that cannot be read."""
    head = Head(Layout("unreadable"), row, 1, keep=options.get("keep", False))
    return Chunk(head, message.encode(errors="backslashreplace"))


def _file_name(jobs: Jobs) -> str:
    if isinstance(jobs, str | os.PathLike):
        return os.fspath(jobs)
    name = None if is_table(jobs) else getattr(jobs, "name", None)
    return name if isinstance(name, str) else ""


def _unless_mistaken(jobs: Iterable[JobLike]) -> Iterator[JobLike]:
    """The same jobs, unless they are something else that Python can iterate."""
    kind = type(jobs).__name__
    if kind == "LazyFrame":
        raise InputError("a LazyFrame holds no rows yet; give what its collect() returns")
    if hasattr(type(jobs), "__arrow_c_array__"):
        raise InputError(f"the {kind} is not a table; give one with the columns {JOB_COLUMNS}")
    others, first = iter(jobs), []
    for job in others:
        first.append(job)
        if not isinstance(job, str) or len(first) == _STRINGS_TO_LOOK_AT:
            break
    if first and isinstance(first[-1], str):
        raise InputError('the jobs are bare strings; give each as a dict, such as {"dart_result": "1S2D3T"}')
    if first and is_table(first[0]):
        raise InputError(f"each job is a {type(first[0]).__name__}; give one table, or each job as a dict")
    return chain(first, others)
