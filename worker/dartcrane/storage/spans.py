"""A chunk that names where its rows lie: a span of one large file, or some whole files."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct

from dartcrane.errors import InputError
from dartcrane.formats.names import input_format
from dartcrane.storage.files import File

PIECE_BYTES = 1 << 20  # scored at a time. It is no setting, since every attempt must cut the same pieces.
SPANS_A_PROCESS = 4  # more cost Redis more; with fewer, one process is left working long after the others
MOST_FILES_TOGETHER = 50


class Span(Struct, frozen=True):
    """Number `place`, from 0, of the file's `count` equal spans. They are consecutive chunks of a batch."""

    file: File
    place: int = 0
    count: int = 1

    @property
    def start(self) -> int:
        return self.file.size * self.place // self.count

    @property
    def end(self) -> int:
        return self.file.size * (self.place + 1) // self.count


class InPlace(Struct, frozen=True, omit_defaults=True, tag=True):
    """The head of such a chunk."""

    spans: list[Span]
    options: dict[str, Any]  # how to read them
    is_only_file: bool = False
    ids_like: File | None = None  # the Parquet file whose type of id all the parts have

    @property
    def size(self) -> int:
        return sum(span.end - span.start for span in self.spans)


def format_of(file: File, chosen: str | None) -> str | None:
    """None for a format that cannot be read, which whoever opens the file reports."""
    try:
        return input_format(chosen, file.name)
    except InputError:
        return None


def can_split(file: File, chosen_format: str | None) -> bool:
    return format_of(file, chosen_format) in ("jsonl", "parquet") and not file.name.lower().endswith(".gz")


def span_size(total_bytes: int, processes: int, smallest: int, largest: int) -> int:
    """One that gives each process as many spans as the others."""
    processes = max(processes, 2)
    each = max(SPANS_A_PROCESS, math.ceil(total_bytes / (largest * processes)))
    return max(math.ceil(total_bytes / (each * processes)), smallest)


def cut(files: Iterable[File], chosen_format: str | None, span_bytes: int) -> Iterator[list[Span]]:
    """Each chunk's spans. Large files are split where their format allows, and small ones share a chunk."""
    together: list[Span] = []
    size = 0
    for file in files:
        if together and (size + file.size > span_bytes or len(together) == MOST_FILES_TOGETHER):
            yield together
            together, size = [], 0
        if file.size > span_bytes and can_split(file, chosen_format):
            count = math.ceil(file.size / span_bytes)
            yield from ([Span(file, place, count)] for place in range(count))
        else:
            together.append(Span(file))
            size += file.size
    if together:
        yield together
