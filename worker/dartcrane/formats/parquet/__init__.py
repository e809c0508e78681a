"""Cuts a Parquet file into chunks of Arrow, a few rows at a time."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from dartcrane.chunk import Chunk
from dartcrane.errors import InputError, InputTooLargeError
from dartcrane.formats.arrow.cutting import cut_batches, plan
from dartcrane.formats.parquet.groups import READ_BYTES, Group
from dartcrane.formats.text import at_most

_ENCRYPTED = b"PARE"


def parquet_chunks(
    file: IO[bytes],
    options: Mapping[str, Any],
    chunk_bytes: int,
    span: tuple[int, int] = (0, 1),
) -> Iterator[Chunk]:
    """`span` is a place and a count: which of that many runs of row groups, about equal in rows, to read."""
    keep, max_bytes = options.get("keep", False), options.get("max_bytes")
    with _seekable(file, max_bytes) as source, _clear_errors(source):
        opened = pq.ParquetFile(source)
        metadata, names = opened.metadata, opened.schema_arrow.names
        places, layout = plan(names, options.get("columns") or {}, keep)
        groups, first_row = _groups_of_span(metadata, *span)
        leaves = [leaf for leaf, place in enumerate(_owners(opened.schema_arrow)) if place in places]
        batches = (batch for group in groups for batch in Group(metadata, group, leaves).batches(source))
        size = 0
        for chunk in cut_batches(batches, layout, first_row, chunk_bytes, keep=keep):
            size += len(chunk.data)
            if max_bytes is not None and size > max_bytes:
                raise InputTooLargeError(f"it unpacks to more than {max_bytes:,} bytes, the limit")
            yield chunk


def first_row_of(file: IO[bytes], span: tuple[int, int]) -> int:
    with _clear_errors(file):
        return _groups_of_span(pq.ParquetFile(file).metadata, *span)[1]


def has_integer_ids(file: IO[bytes], options: Mapping[str, Any]) -> bool:
    """Whether every id that the file can give fits a column of 64-bit integers."""
    with _clear_errors(file):
        opened = pq.ParquetFile(file)
        schema = opened.schema_arrow
        places, layout = plan(schema.names, options.get("columns") or {}, keep=False)
        if "id" not in layout.columns:
            return False
        place = places[layout.columns["id"]]
        type_ = schema.types[place]
        if type_ != pa.uint64():
            return bool(pa.types.is_integer(type_) or pa.types.is_floating(type_))
        leaf, metadata = _owners(schema).index(place), opened.metadata
        ranges = [
            metadata.row_group(group).column(leaf).statistics for group in range(metadata.num_row_groups)
        ]
        return all(known is not None and known.has_min_max and known.max < 1 << 63 for known in ranges)


@contextmanager
def _seekable(file: IO[bytes], max_bytes: int | None) -> Iterator[IO[bytes]]:
    """Parquet is read from its end, so what comes through a pipe goes to disk first."""
    if hasattr(file, "seekable") and file.seekable():
        yield file
        return
    with TemporaryFile() as copy:
        copy.writelines(at_most(max_bytes, iter(lambda: file.read(READ_BYTES), b"")))
        yield copy


@contextmanager
def _clear_errors(file: IO[bytes]) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise InputTooLargeError("it unpacks to more than there is memory for") from None
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        if isinstance(error, OSError) and error.errno is not None:  # the disk's fault, not the file's
            raise
        file.seek(0)
        if file.read(len(_ENCRYPTED)) == _ENCRYPTED or "crypt" in str(error).lower():
            raise InputError("it is an encrypted Parquet file; save it without encryption") from None
        reason = str(error).partition("\n")[0][:200]
        raise InputError(f"it is not a Parquet file, or is damaged ({reason!a})") from None


def _owners(schema: pa.Schema) -> list[int]:
    """For each column that Parquet stores, the place of the table's column that it is a part of."""
    return [place for place, type_ in enumerate(schema.types) for _ in range(_leaf_count(type_))]


def _leaf_count(type_: pa.DataType) -> int:
    type_ = getattr(type_, "storage_type", type_)
    return sum(_leaf_count(type_.field(place).type) for place in range(type_.num_fields)) or 1


def _groups_of_span(metadata: pq.FileMetaData, place: int, count: int) -> tuple[list[int], int]:
    """The row groups whose middles lie in the span, and the number of their first row."""
    sizes = [max(metadata.row_group(group).num_rows, 0) for group in range(metadata.num_row_groups)]
    total = max(sum(sizes), 1)
    groups, first_row, before = [], 1, 0
    for group, size in enumerate(sizes):
        owner = min((before + size // 2) * count // total, count - 1)
        if owner < place:
            first_row += size
        elif owner == place:
            groups.append(group)
        before += size
    return groups, first_row
