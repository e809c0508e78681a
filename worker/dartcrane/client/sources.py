"""What a producer was given, as the chunks of one batch: rows to upload, or spans for workers to read."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import groupby
from pathlib import PurePath
from typing import IO, TYPE_CHECKING, Self, TypeAlias, cast

from msgspec.structs import replace

from dartcrane.chunk import Chunk
from dartcrane.client.listing import Listed, Listing, Place, as_places
from dartcrane.errors import FileAccessError, InputError
from dartcrane.formats.options import ReadOptions, checked
from dartcrane.storage import places, spans
from dartcrane.storage.files import File
from dartcrane.storage.roots import Roots, is_url
from dartcrane.storage.spans import InPlace

if TYPE_CHECKING:
    from dartcrane.formats.source import Jobs, Source

Given: TypeAlias = "Jobs | Sequence[Place]"

# The largest span, in chunks. A stream's outcomes wait in Redis until their whole span is finished.
_STORED_SPAN_CHUNKS = 32
_STREAMED_SPAN_CHUNKS = 8


class Sources:
    """One source that is uploaded is opened at once, so that a wrong name is reported before any batch is."""

    def __init__(
        self,
        given: Given,
        options: ReadOptions,
        roots: Roots,
        *,
        to: str | None = None,
        only_in_place: bool = False,
    ) -> None:
        self._options, self._roots = checked(options), roots
        self._opened = ExitStack()
        self._lone: Source | None = None
        self._files: list[Listed] = []
        self._bytes_sent = 0
        self.with_file = False
        named = as_places(given)
        if named is None:
            self._lone = self._opened.enter_context(self._source(cast("Jobs", given)))
            self.name = _own_name(given)
            return
        listing = Listing(named, roots, to=to, only_in_place=only_in_place)
        self.name, self.with_file = listing.name, listing.with_file
        self._files = listing.files
        if not self.with_file and not self._is_in_place(self._files[0]):
            self._lone = self._open(self._files[0], self._opened)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    @property
    def is_columnar(self) -> bool:
        if self._lone:
            return self._lone.is_columnar
        chosen = self._options.get("format")
        return all(
            isinstance(file, File) and spans.format_of(file, chosen) == "parquet" for file in self._files
        )

    @property
    def share_sent(self) -> float | None:
        if self._lone:
            return self._lone.share_read
        return self._bytes_sent / max(_size(self._files), 1)

    def chunks(self, chunk_bytes: int, processes: int, *, streamed: bool) -> Iterator[Chunk | InPlace]:
        """The same content and sizes give the same chunks, unless a streamed pipe pauses."""
        if self._lone:
            yield from self._lone.chunks(chunk_bytes, live=streamed)
            return
        largest = chunk_bytes * (_STREAMED_SPAN_CHUNKS if streamed else _STORED_SPAN_CHUNKS)
        span_bytes = spans.span_size(_size(self._files), processes, chunk_bytes, largest)

        def goes_in_place(file: Listed) -> bool:
            return self._is_in_place(file) and not (streamed and self._is_one_long_task(file, largest))

        for is_in_place, files in groupby(self._files, goes_in_place):
            if is_in_place:
                yield from self._in_place(cast(Iterator[File], files), span_bytes)
                continue
            for file in files:
                yield from self._uploaded(file, chunk_bytes)

    def _is_in_place(self, file: Listed) -> bool:
        # A name that is not text cannot be put in a head. A file of no size may be a device's.
        return (
            isinstance(file, File)
            and file.size > 0
            and self._roots.holding(file.url) is not None
            and as_text(file.name + file.url) == file.name + file.url
        )

    def _is_one_long_task(self, file: Listed, largest: int) -> bool:
        """Its outcomes would all wait in Redis until the last, so a stream does better to upload it."""
        chosen = self._options.get("format")
        return isinstance(file, File) and file.size > largest // 8 and not spans.can_split(file, chosen)

    def _in_place(self, files: Iterator[File], span_bytes: int) -> Iterator[InPlace]:
        options = {name: value for name, value in self._options.items() if value}
        ids_like = None
        if self.is_columnar and all(map(self._is_in_place, self._files)):
            ids_like = cast(File, self._files[0])
        for chunk_spans in spans.cut(files, self._options.get("format"), span_bytes):
            head = InPlace(chunk_spans, options, is_only_file=len(self._files) == 1, ids_like=ids_like)
            self._bytes_sent += head.size
            yield head

    def _uploaded(self, file: Listed, chunk_bytes: int) -> Iterator[Chunk]:
        from dartcrane.formats.source import unreadable_chunk

        name = as_text(file.name) if self.with_file else None
        next_row = 1
        try:
            with ExitStack() as opened:
                for head, data in self._open(file, opened).chunks(chunk_bytes, live=False):
                    next_row = head.first_row + head.lines
                    yield Chunk(replace(head, file=name), data)
        except InputError as error:
            if len(self._files) == 1 or isinstance(error, FileAccessError):
                raise
            head, data = unreadable_chunk(error.with_option(), next_row, self._options)
            yield Chunk(replace(head, file=name), data)
        self._bytes_sent += _size([file])

    def _open(self, file: Listed, opened: ExitStack) -> Source:
        if not isinstance(file, File) and file.error:
            raise file.error
        if isinstance(file, File) and is_url(file.url):
            reader = opened.enter_context(places.reading(file))
            return self._source(cast(IO[bytes], reader))
        path = file.url if file.name.startswith("file://") else file.name
        return opened.enter_context(self._source(path))

    def _source(self, jobs: Jobs) -> Source:
        from dartcrane.formats.source import Source

        return Source(jobs, self._options)


def as_text(name: str) -> str:
    return name.encode(errors="backslashreplace").decode()


def _size(files: list[Listed]) -> int:
    return sum(file.size for file in files if isinstance(file, File))


def _own_name(given: object) -> str | None:
    name = getattr(given, "name", None) if hasattr(type(given), "read") else None
    return PurePath(name).name if isinstance(name, str | os.PathLike) else None
