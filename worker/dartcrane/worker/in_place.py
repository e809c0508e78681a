"""Reads a claimed chunk's spans where they lie, through the same readers as a producer would."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import partial
from typing import IO, cast

from msgspec.structs import replace

from dartcrane.chunk import Chunk, Output
from dartcrane.errors import DartcraneError, FileAccessError, InputError
from dartcrane.formats.options import ReadOptions
from dartcrane.formats.source import Source, splits_by_lines, unreadable_chunk
from dartcrane.storage import lines, places
from dartcrane.storage.files import File, Reader
from dartcrane.storage.roots import Roots
from dartcrane.storage.spans import PIECE_BYTES, InPlace, Span, format_of
from dartcrane.store import work
from dartcrane.worker.lease import Lease, UnwantedError

_TABLE_PIECE_BYTES = 4 * PIECE_BYTES  # Arrow costs more for each piece
_OPENING_BYTES = 1 << 20
_SHORTEST_WAIT_SECONDS = 0.1


class SpanReader:
    def __init__(self, lease: Lease, roots: Roots, head: InPlace) -> None:
        self._lease, self._roots, self._head = lease, roots, head
        self._options = cast(ReadOptions, head.options)
        self._next_row = 1  # of the file that is being read
        self.failure = ""  # why the batch's only file could not be read to its end

    def output(self) -> Output:
        """How to write the part. All parts must have one type of id, and one file settles it."""
        if self._head.ids_like is None:
            return self._lease.claim.output
        from dartcrane.formats.parquet import has_integer_ids  # slow to load

        with self._reading(self._head.ids_like) as reader:
            try:
                integer_ids = has_integer_ids(cast(IO[bytes], reader), self._options)
            except InputError:  # the file's own chunk reports it
                integer_ids = False
        return replace(self._lease.claim.output, integer_ids=integer_ids)

    def chunks(self) -> Iterator[Chunk]:
        for span in self._head.spans:
            file = span.file.name if self._lease.claim.output.with_file else None
            for head, data in self._chunks_or_error(span):
                yield Chunk(replace(head, file=file), data)

    def _chunks_or_error(self, span: Span) -> Iterator[Chunk]:
        read_before, self._next_row = self._lease.bytes_read, 1
        try:
            with self._reading(span.file) as reader:
                for chunk in self._chunks_of(reader, span):
                    self._next_row = chunk.head.first_row + chunk.head.lines
                    if span.start <= reader.reached <= span.end:
                        self._lease.bytes_read = read_before + reader.reached - span.start
                    yield chunk
        except Exception as error:
            cause = self._cause_in_the_file(error, span.file)
            if cause is None:
                raise
            if self._head.is_only_file:
                self.failure = cause
            else:
                yield unreadable_chunk(cause, self._next_row, self._options)

    def _cause_in_the_file(self, error: Exception, file: File) -> str | None:
        if isinstance(error, InputError) and not isinstance(error, FileAccessError):
            return error.with_option()
        # An error that no reader foresaw may be this worker's own, so others get to try first.
        if not isinstance(error, DartcraneError) and self._lease.is_suspect:
            return f"cannot read {file.name!r}: its reader failed with {type(error).__name__}"
        return None

    def _chunks_of(self, reader: Reader, span: Span) -> Iterator[Chunk]:
        source = Source(cast(IO[bytes], reader), self._options)
        if span.count > 1:
            is_parquet = format_of(span.file, self._options.get("format")) == "parquet"
            if is_parquet and self._parquet_opens(reader, span):
                return source.as_its_own(self._row_groups(reader, span.place, span.count))
            if not is_parquet and splits_by_lines(reader.read_at(0, _OPENING_BYTES), self._options):
                return source.as_its_own(self._lines(reader, span))
        # If the file turns out not to split, its first span takes all of it.
        if span.place == 0:
            reader.seek(0)
            return source.chunks(PIECE_BYTES, live=False)
        return iter(())

    def _parquet_opens(self, reader: Reader, span: Span) -> bool:
        from dartcrane.formats.parquet import first_row_of  # slow to load

        try:
            list(self._row_groups(reader, place=1, count=1))  # past the last span, so only the footer is read
        except InputError:
            return False
        self._next_row = first_row_of(cast(IO[bytes], reader), (span.place, span.count))
        return True

    def _row_groups(self, reader: Reader, place: int, count: int) -> Iterator[Chunk]:
        from dartcrane.formats.parquet import parquet_chunks  # slow to load

        return parquet_chunks(cast(IO[bytes], reader), self._options, _TABLE_PIECE_BYTES, (place, count))

    def _lines(self, reader: Reader, span: Span) -> Iterator[Chunk]:
        began = time.monotonic()
        marks = lines.survey(reader, span)
        lines_before = self._lines_before(span, lines.newlines_in(marks), time.monotonic() - began)
        return lines.chunks(reader, marks, lines_before)

    def _lines_before(self, span: Span, own_lines: int, counting_takes: float) -> int:
        """Post the span's count of lines, and learn those before it. One that is late is counted here."""
        lease = self._lease
        first = lease.claim.chunk - span.place
        known: tuple[int, int] | None = (lease.claim.chunk, own_lines)
        awaited, late_at = None, 0.0
        while True:
            counted = lease.with_redis(partial(work.count_lines, lease.server, lease.claim, first, known))
            if counted is None:
                raise UnwantedError("the chunk is no longer wanted")
            if counted.lines_before is not None:
                return counted.lines_before
            known = None
            if counted.first_uncounted != awaited:
                awaited = counted.first_uncounted
                late_at = time.monotonic() + max(2 * counting_takes, _SHORTEST_WAIT_SECONDS)
            if time.monotonic() < late_at:
                time.sleep(max(counting_takes / 4, 0.002))
                continue
            with self._reading(span.file) as other:
                marks = lines.survey(other, replace(span, place=awaited - first))
            known = awaited, lines.newlines_in(marks)

    def _reading(self, file: File) -> AbstractContextManager[Reader]:
        return places.reading(file, self._roots.require(file.url, file.name), self._lease.with_storage)
